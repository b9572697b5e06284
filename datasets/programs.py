"""Programs, which are what questions mean, and their batched executor: Algorithm 3.

The one executor both labels the suites and solves for the Bayesian methods.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from .scenes import SHAPES, Scenes, World

UNDEFINED = -1  # in place of an answer that hangs on a tie
BAND = 12  # how near a line, in pixels, counts as near


@dataclass(frozen=True)
class Program:
    """An operation on the results of other programs, such as `shape(closest(find(red)))`."""

    operation: str
    arguments: tuple["Program | str", ...]

    def __str__(self) -> str:
        return f"{self.operation}({', '.join(map(str, self.arguments))})"


def call(operation: str, *arguments: Program | str) -> Program:
    return Program(operation, arguments)


def execute(
    programs: Sequence[Program], scenes: Scenes, world: World, answers: Sequence[str]
) -> Tensor:
    """Every program on every scene: [scenes, programs] indices into `answers`, or UNDEFINED."""
    if not programs:
        return scenes.shapes.new_empty(len(scenes), 0)
    executor = _Executor(scenes, world, answers)
    return torch.stack([executor.run(program) for program in programs], dim=1)


class _Executor:
    """Each operation is a method. A set of objects is an [objects, scenes] mask.

    Scenes lie along the last axis, so that reducing over a few objects stays vectorised.
    """

    def __init__(self, scenes: Scenes, world: World, answers: Sequence[str]) -> None:
        self.world, self.answers = world, answers
        self.x, self.y = scenes.centres.permute(2, 1, 0).int().contiguous()
        self.shapes = scenes.shapes.T.int().contiguous()
        self.results: dict[Program, Tensor] = {}

    def run(self, program: Program) -> Tensor:
        if program not in self.results:
            operation: Callable[..., Tensor] = getattr(self, program.operation)
            inputs = [a if isinstance(a, str) else self.run(a) for a in program.arguments]
            self.results[program] = operation(*inputs)
        return self.results[program]

    # Operations that give a set of objects.

    def find(self, color: str) -> Tensor:
        chosen = torch.zeros_like(self.shapes, dtype=torch.bool)
        chosen[self.world.colors.index(color)] = True
        return chosen

    def closest(self, one: Tensor) -> Tensor:
        distance = self._distance_from(one).masked_fill(one, 2 * self.world.size**2)
        return distance == distance.amin(0)

    def furthest(self, one: Tensor) -> Tensor:
        distance = self._distance_from(one)
        return distance == distance.amax(0)

    def same_shape(self, one: Tensor) -> Tensor:
        return self.shapes == _of(one, self.shapes)

    def between(self, a: Tensor, b: Tensor) -> Tensor:
        """The others in the closed box that the two span."""
        (ax, ay), (bx, by) = self._offsets_from(a), self._offsets_from(b)
        return (ax * bx <= 0) & (ay * by <= 0) & ~(a | b)

    def near_line(self, a: Tensor, b: Tensor) -> Tensor:
        length = _of(b, self._distance_from(a))
        return (self._cross(a, b).square() <= BAND**2 * length) & ~(a | b)

    def vertically_near_line(self, a: Tensor, b: Tensor) -> Tensor:
        run = _of(b, self._offsets_from(a)[0].abs())
        return (self._cross(a, b).abs() <= BAND * run) & ~(a | b)

    def obtuse(self, a: Tensor, b: Tensor) -> Tensor:
        """The others that make an obtuse triangle with the two. Three in a line are no triangle."""
        return (self._bluntness(a, b) > 0) & (self._cross(a, b) != 0)

    def right_or_obtuse(self, a: Tensor, b: Tensor) -> Tensor:
        return (self._bluntness(a, b) >= 0) & (self._cross(a, b) != 0)

    # Operations that give an answer.

    def exists(self, objects: Tensor) -> Tensor:
        return self._say(objects.any(0), ("no", "yes"))

    def shape(self, objects: Tensor) -> Tensor:
        """Objects that tie, say for closest, still give an answer if they share their shape."""
        shape = _of(objects, self.shapes)
        disputed = _of(objects, self.shapes != shape)
        return self._say(shape, SHAPES).masked_fill(disputed, UNDEFINED)

    def is_left(self, one: Tensor) -> Tensor:
        return self._say(2 * _of(one, self.x) < self.world.size, ("no", "yes"))

    def is_top(self, one: Tensor) -> Tensor:
        return self._say(2 * _of(one, self.y) < self.world.size, ("no", "yes"))

    def is_right(self, one: Tensor) -> Tensor:
        return self._say(2 * _of(one, self.x) > self.world.size, ("no", "yes"))

    def is_bottom(self, one: Tensor) -> Tensor:
        return self._say(2 * _of(one, self.y) > self.world.size, ("no", "yes"))

    def count(self, objects: Tensor) -> Tensor:
        return self._say(objects.sum(0), self._numerals)

    @cached_property
    def _numerals(self) -> list[str]:
        return [str(n) for n in range(len(self.shapes) + 1)]

    def _distance_from(self, one: Tensor) -> Tensor:
        """Squared, so that it is an integer and ties are exact."""
        dx, dy = self._offsets_from(one)
        return dx * dx + dy * dy

    def _offsets_from(self, one: Tensor) -> tuple[Tensor, Tensor]:
        return self.x - _of(one, self.x), self.y - _of(one, self.y)

    def _cross(self, a: Tensor, b: Tensor) -> Tensor:
        """Twice the signed area of each object's triangle with the two."""
        (ax, ay), (bx, by) = self._offsets_from(a), self._offsets_from(b)
        return ax * by - ay * bx

    def _bluntness(self, a: Tensor, b: Tensor) -> Tensor:
        """The square of that triangle's longest side, less those of the other two."""
        from_a, from_b = self._distance_from(a), self._distance_from(b)
        base = _of(b, from_a)
        return 2 * from_a.maximum(from_b).maximum(base) - (from_a + from_b + base)

    def _say(self, values: Tensor, words: Sequence[str]) -> Tensor:
        indices = [self.answers.index(w) if w in self.answers else UNDEFINED for w in words]
        return torch.tensor(indices, device=values.device).index_select(0, values.int())


def _of(objects: Tensor, attribute: Tensor) -> Tensor:
    """A non-negative attribute of the one object in a set, or its greatest among several."""
    return (attribute * objects).amax(0)
