"""What a CLEVR scene holds. The common operations are all that its questions need."""

from ..language.schema import Schema

MOST_OBJECTS = 10
HALF_EXTENTS = {"small": 0.35, "large": 0.7}  # also the height of an object's centre
COLORS = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
_X, _Y = 0.6563112735748291, 0.7544902563095093  # "right" on the ground, wherever the camera is

SCHEMA = Schema(
    attributes={
        "size": tuple(HALF_EXTENTS),
        "color": tuple(COLORS),
        "material": ("rubber", "metal"),
        "shape": ("cube", "sphere", "cylinder"),
    },
    directions={"left": (-_X, -_Y), "right": (_X, _Y), "front": (_Y, -_X), "behind": (-_Y, _X)},
    constants={"margin": 0.2},
)
call = SCHEMA.call
