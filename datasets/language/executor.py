"""The batched executor: Algorithm 3. It both labels the suites and solves for Bayesian methods."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from ..scenes import ABSENT, Scenes
from ..worlds import World
from .programs import DIRECTIONS, OPERATIONS, UNDEFINED, WORDS, Program
from .stack_machine import StackMachine, Step

BAND = 12  # how near a line, in pixels, counts as near


def words_of(world: World) -> tuple[str, ...]:
    """Those that a program may hold."""
    return (*DIRECTIONS, *world.colors, *world.shapes)


def execute(
    programs: Sequence[Program],
    program_of: Tensor,
    scenes: Scenes,
    group_of: Tensor,
    world: World,
    answers: Sequence[str],
) -> Tensor:
    """Each row's program, on each scene of the row's group: [rows, scenes in a group].

    The scenes have two leading axes, [groups, scenes in a group]; a group is, say, one image's
    particles. The result indexes `answers`, or is UNDEFINED.
    """
    parts = *scenes.centres.unbind(-1), scenes.shapes, scenes.color_indices
    x, y, shapes, colors = (part.permute(2, 0, 1).int().contiguous() for part in parts)
    attributes = {"x": x, "y": y, "shapes": shapes, "colors": colors, "present": shapes != ABSENT}
    posed = torch.ones(len(program_of), x.shape[-1], dtype=torch.bool, device=x.device)

    def apply(step: Step, *inputs: Tensor) -> Tensor:
        operations = _Operations(world, attributes, group_of[step.rows], step.words)
        value = operations.apply(step.operation, inputs)
        if operations.posed is not None:
            posed.index_copy_(0, step.rows, posed.index_select(0, step.rows) & operations.posed)
        return value

    spoken = {
        "truth": ("no", "yes"),
        "number": [str(n) for n in range(len(x) + 1)],
        "shape": world.shapes,
        "color": world.colors,
    }
    said = torch.empty_like(posed, dtype=torch.int32)
    for type_, rows, value in StackMachine(programs, program_of, words_of(world)).run(apply):
        if type_ not in spoken:
            raise TypeError(f"a question's program must give an answer, not {type_}")
        indices = [answers.index(word) if word in answers else UNDEFINED for word in spoken[type_]]
        found = said.new_tensor(indices).index_select(0, value.int().flatten())
        said.index_copy_(0, rows, found.view_as(value))
    return said.masked_fill_(~posed, UNDEFINED).long()


class _Operations:
    """Each operation is a method. A set of objects is an [objects, rows, scenes] mask.

    Objects lie along the first axis, so that reducing over those few stays vectorised.
    """

    def __init__(
        self, world: World, attributes: dict[str, Tensor], groups: Tensor, words: Tensor
    ) -> None:
        self.world, self.attributes, self.groups = world, attributes, groups
        self.word = words.int()[:, None]
        self.posed: Tensor | None = None

    def apply(self, operation: str, inputs: Sequence[Tensor]) -> Tensor:
        parameters = [p for p in OPERATIONS[operation].parameters if p not in WORDS]
        checked = [
            self._one(value) if parameter == "one" else value
            for parameter, value in zip(parameters, inputs, strict=True)
        ]
        return getattr(self, {"and": "and_", "or": "or_"}.get(operation, operation))(*checked)

    # Operations that give a set of objects.

    def everything(self) -> Tensor:
        return self._present.expand(-1, len(self.word), -1)

    def find(self) -> Tensor:
        color = self.word - len(DIRECTIONS)
        shape = color - len(self.world.colors)
        named = (self._own("colors") == color) | (self._own("shapes") == shape)
        return named & self._present

    def filter(self, objects: Tensor) -> Tensor:
        return objects & self.find()

    def half(self) -> Tensor:
        dx, dy = self._direction
        return (2 * (self._x * dx + self._y * dy) > self.world.size * (dx + dy)) & self._present

    def unique(self, one: Tensor) -> Tensor:
        return one

    def and_(self, a: Tensor, b: Tensor) -> Tensor:
        return a & b

    def or_(self, a: Tensor, b: Tensor) -> Tensor:
        return a | b

    def relate(self, one: Tensor) -> Tensor:
        """Those whose centres lie strictly further that way."""
        dx, dy = self._direction
        along = (self._x * dx).addcmul_(self._y, dy).add_(self.world.size)
        return (along > _of(one, along)) & self._present

    def step(self, objects: Tensor) -> Tensor:
        """The places one object's width that way from any of them, even if they are empty."""
        dx, dy = (2 * self.world.radius * part for part in self._direction)
        moved = (self._x[:, None] == self._x + dx) & (self._y[:, None] == self._y + dy)
        return (moved & objects).any(1)

    def closest(self, one: Tensor) -> Tensor:
        return self.closest_among(self._present, one)

    def furthest(self, one: Tensor) -> Tensor:
        return self.furthest_among(self._present, one)

    def closest_among(self, objects: Tensor, one: Tensor) -> Tensor:
        nearness = 2 * self.world.size**2 - self._distance_from(one)
        return _greatest(objects & self._present & ~one, nearness)

    def furthest_among(self, objects: Tensor, one: Tensor) -> Tensor:
        return _greatest(objects & self._present & ~one, self._distance_from(one))

    def same_shape(self, one: Tensor) -> Tensor:
        shapes = self._own("shapes")
        return shapes == _of(one, shapes)

    def others_of_shape(self, one: Tensor) -> Tensor:
        return self.same_shape(one) & ~one

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """The others in the closed box that the two span."""
        (ax, ay), (bx, by) = self._offsets_from(a), self._offsets_from(b)
        return (ax * bx <= 0) & (ay * by <= 0) & ~(a | b)

    def near_line(self, a: Tensor, b: Tensor) -> Tensor:
        length = _of(b, self._distance_from(a))
        return (self._cross(a, b).long().square() <= BAND**2 * length) & ~(a | b)

    def vertically_near_line(self, a: Tensor, b: Tensor) -> Tensor:
        run = _of(b, self._offsets_from(a)[0].abs())
        return (self._cross(a, b).abs() <= BAND * run) & ~(a | b)

    def obtuse(self, a: Tensor, b: Tensor) -> Tensor:
        """The others that make an obtuse triangle with the two. Three in a line are no triangle."""
        return (self._bluntness(a, b) > 0) & (self._cross(a, b) != 0)

    def right_or_obtuse(self, a: Tensor, b: Tensor) -> Tensor:
        return (self._bluntness(a, b) >= 0) & (self._cross(a, b) != 0)

    # Operations that give an answer.

    def count(self, objects: Tensor) -> Tensor:
        return _size(objects & self._present)

    def exists(self, objects: Tensor) -> Tensor:
        return self.count(objects) > 0

    def in_half(self, one: Tensor) -> Tensor:
        return self.exists(one & self.half())

    def more(self, a: Tensor, b: Tensor) -> Tensor:
        return a > b

    def fewer(self, a: Tensor, b: Tensor) -> Tensor:
        return a < b

    def as_many(self, a: Tensor, b: Tensor) -> Tensor:
        return a == b

    def shape(self, objects: Tensor) -> Tensor:
        return self._shared(objects & self._present, self._own("shapes"))

    def color(self, objects: Tensor) -> Tensor:
        return self._shared(objects & self._present, self._own("colors"))

    def _shared(self, objects: Tensor, attribute: Tensor) -> Tensor:
        """Objects that tie, say for closest, still give an answer if they agree on it."""
        value = _of(objects, attribute)
        self._require((_size(objects) > 0) & (_size(objects & (attribute != value)) == 0))
        return value

    def _one(self, objects: Tensor) -> Tensor:
        objects = objects & self._present
        self._require(_size(objects) == 1)
        return objects

    def _require(self, condition: Tensor) -> None:
        self.posed = condition if self.posed is None else self.posed & condition

    def _own(self, name: str) -> Tensor:
        """An attribute in each row's own group of scenes. A single group broadcasts."""
        values = self.attributes[name]
        return values if values.shape[1] == 1 else values.index_select(1, self.groups)

    @cached_property
    def _x(self) -> Tensor:
        return self._own("x")

    @cached_property
    def _y(self) -> Tensor:
        return self._own("y")

    @cached_property
    def _present(self) -> Tensor:
        return self._own("present")

    @property
    def _direction(self) -> tuple[Tensor, ...]:
        return self.word.new_tensor(list(DIRECTIONS.values()))[self.word].unbind(-1)

    def _distance_from(self, one: Tensor) -> Tensor:
        """Squared, so that it is an integer and ties are exact."""
        dx, dy = self._offsets_from(one)
        return dx.mul_(dx).add_(dy.mul_(dy))

    def _offsets_from(self, one: Tensor) -> tuple[Tensor, Tensor]:
        return self._x - _of(one, self._x), self._y - _of(one, self._y)

    def _cross(self, a: Tensor, b: Tensor) -> Tensor:
        """Twice the signed area of each object's triangle with the two."""
        (ax, ay), (bx, by) = self._offsets_from(a), self._offsets_from(b)
        return ax * by - ay * bx

    def _bluntness(self, a: Tensor, b: Tensor) -> Tensor:
        """The square of that triangle's longest side, less those of the other two."""
        from_a, from_b = self._distance_from(a), self._distance_from(b)
        base = _of(b, from_a)
        return 2 * from_a.maximum(from_b).maximum(base) - (from_a + from_b + base)


def _size(objects: Tensor) -> Tensor:
    return objects.view(torch.uint8).sum(0, dtype=torch.uint8)


def _of(objects: Tensor, attribute: Tensor) -> Tensor:
    """A non-negative attribute of the one object in a set, or its greatest among several."""
    return (attribute * objects).amax(0)


def _greatest(objects: Tensor, attribute: Tensor) -> Tensor:
    return objects & (attribute == _of(objects, attribute))
