"""The families of questions: what each means, and its two wordings."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from ..language.grammar import Kind, Question, Templates
from ..language.programs import Program
from ..language.schema import call


@dataclass(frozen=True)
class Family:
    name: str
    kind: Kind
    meaning: Callable[..., Program]  # given the program that finds each named object
    templates: tuple[str, ...]


UNARY = (
    Family(
        "shape",
        "non_relational",
        lambda it: call("shape", it),
        ("What is the shape of the {} object?", "Is the {} object a square or a circle?"),
    ),
    Family(
        "left",
        "non_relational",
        lambda it: call("in_half", "left", it),
        ("Is the {} object on the left?", "Is the {} object in the left half of the image?"),
    ),
    Family(
        "top",
        "non_relational",
        lambda it: call("in_half", "above", it),
        ("Is the {} object at the top?", "Is the {} object in the top half of the image?"),
    ),
)

# Asked only in free wording.
MIRRORED = (
    Family("right", "non_relational", lambda it: call("in_half", "right", it), ()),
    Family("bottom", "non_relational", lambda it: call("in_half", "below", it), ()),
)

BINARY = (
    Family(
        "closest",
        "relational",
        lambda it: call("shape", call("closest", it)),
        (
            "What is the shape of the object closest to the {} object?",
            "Which shape is nearest to the {} object?",
        ),
    ),
    Family(
        "furthest",
        "relational",
        lambda it: call("shape", call("furthest", it)),
        (
            "What is the shape of the object furthest from the {} object?",
            "Which shape is farthest from the {} object?",
        ),
    ),
    Family(
        "count",
        "relational",
        lambda it: call("count", call("same_shape", it)),
        (
            "How many objects have the shape of the {} object?",
            "Including it, how many objects are shaped like the {} object?",
        ),
    ),
)

_BETWEEN = Family(
    "between",
    "ternary",
    lambda a, b: call("count", call("between", a, b)),
    (
        "How many other objects are centred in the box spanned by the {0} and {1} objects?",
        "How many other centres lie within the box whose corners are the {1} and {0} objects?",
    ),
)

TERNARY = (
    _BETWEEN,
    Family(
        "on-band",
        "ternary",
        lambda a, b: call("exists", call("near_line", a, b)),
        (
            "Is any other object within 12 pixels of the line through the {0} and {1} objects?",
            "Does the line through the {1} and {0} objects pass within 12 pixels of a third?",
        ),
    ),
    Family(
        "obtuse",
        "ternary",
        lambda a, b: call("count", call("obtuse", a, b)),
        (
            "How many other objects form an obtuse triangle with the {0} and {1} objects?",
            "How many triangles of the {1} object, the {0} object and a third are obtuse?",
        ),
    ),
)

# The community generator's rules, worded to say what they are.
COMMUNITY_TERNARY = (
    _BETWEEN,
    Family(
        "on-band",
        "ternary",
        lambda a, b: call("exists", call("vertically_near_line", a, b)),
        (
            "Is any other object within 12 pixels above or below the line through the "
            "{0} and {1} objects?",
            "Does the line through the {1} and {0} objects pass vertically within "
            "12 pixels of a third?",
        ),
    ),
    Family(
        "obtuse",
        "ternary",
        lambda a, b: call("count", call("right_or_obtuse", a, b)),
        (
            "How many other objects form a right or obtuse triangle with the {0} and {1} objects?",
            "How many triangles of the {1} object, the {0} object and a third are right or obtuse?",
        ),
    ),
)


@cache
def template_grammar(
    colors: tuple[str, ...], families: tuple[Family, ...] = UNARY + BINARY
) -> Templates:
    """A ternary family is symmetric in its two objects, so it is asked once for each pair."""
    return Templates(
        tuple(
            Question(
                template.format(*named),
                family.meaning(*(call("find", color) for color in named)),
                family.name,
                named,
                family.kind,
            )
            for family in families
            for named in itertools.combinations(colors, 2 if family.kind == "ternary" else 1)
            for template in family.templates
        )
    )
