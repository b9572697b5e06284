"""All that the executor needs to know of a world: no renderer and no prior."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from ..errors import InputError
from ..scenes import Scenes
from .comparisons import SIDES
from .geometry import DIRECTIONS, GEOMETRY
from .operations import COMMON, about
from .programs import Operation, Program


@dataclass(frozen=True)
class Schema:
    attributes: Mapping[str, Sequence[str]]  # the words for each, as `Scenes` numbers them
    directions: Mapping[str, Sequence[float]] = field(default_factory=dict)  # each is a vector
    operations: Sequence[Operation] = ()  # its own. One with a common one's name replaces that
    constants: Mapping[str, float] = field(default_factory=dict)  # for operations to read

    def __post_init__(self) -> None:
        if len(set(self.words)) < len(self.words):
            raise InputError("In this world, attributes and directions must be distinct words.")

    def __hash__(self) -> int:
        return hash(self.words)  # its mappings have no hash

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Those that a program may hold."""
        return (*self.directions, *(word for words in self.attributes.values() for word in words))

    @cached_property
    def table(self) -> dict[str, Operation]:
        """Every operation, by name."""
        each = [one for attribute in self.attributes for one in about(attribute)]
        return {one.name: one for one in (*COMMON, *each, *self.operations)}

    def operation(self, name: str) -> Operation:
        if name not in self.table:
            raise TypeError(f"there is no operation {name!r}, only {', '.join(self.table)}")
        return self.table[name]

    def call(self, operation: str, *arguments: Program | str) -> Program:
        """A program, checked against the operation's signature."""
        return self.operation(operation)(*arguments)

    def answers(self, objects: int) -> tuple[str, ...]:
        """All that its common operations can give, in scenes of at most so many objects."""
        return ("yes", "no", *self.words[len(self.directions) :], *map(str, range(objects + 1)))

    def spoken(self, type_: str, most: int) -> Sequence[str]:
        """The answer that each value of a type stands for. Numbers go up to `most`."""
        if type_ in ("objects", "scale"):
            raise TypeError(f"a question's program must give an answer, not {type_}")
        if type_ == "number":
            return [str(n) for n in range(most + 1)]
        return ("no", "yes") if type_ == "truth" else {**SIDES, **self.attributes}[type_]

    def describe(self, scenes: Scenes) -> list[list[dict[str, str | float]]]:
        """Each scene's objects, as plain data."""
        names = dict.fromkeys([*self.attributes, *scenes.attributes])
        columns = {name: scenes.attribute(name).tolist() for name in names}
        columns |= dict(zip("xyz", scenes.centres.movedim(-1, 0).tolist(), strict=False))

        def value(name: str, number: float) -> str | float:
            return self.attributes[name][int(number)] if name in self.attributes else number

        return [
            [
                {name: value(name, column[scene][n]) for name, column in columns.items()}
                for n, there in enumerate(present)
                if there
            ]
            for scene, present in enumerate(scenes.present.tolist())
        ]


FLAT = Schema({"color": (), "shape": ()}, DIRECTIONS, GEOMETRY)  # what every `World` has
call = FLAT.call


def comparing(operation: str, a: Program, b: Program) -> Program:
    """An operation on the sizes of two sets of objects, such as `more`."""
    return call(operation, call("count", a), call("count", b))


def op(operation: str, *first: Program | str) -> Callable[..., Program]:
    """A rule's meaning: the operation, on these arguments and then the rule's phrases."""
    return partial(FLAT.operation(operation), *first)
