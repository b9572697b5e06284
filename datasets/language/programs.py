"""Programs, which are what questions mean: a small typed language of the CLEVR kind."""

from typing import Literal, NamedTuple

UNDEFINED = -1  # in place of the answer, where a program is ill-posed or hangs on a tie
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "above": (0, -1), "below": (0, 1)}

Type = Literal["objects", "number", "truth", "shape", "color"]
# "one" takes objects, and is ill-posed unless there is exactly one. The last two are plain words:
# a colour or a shape of the world, and one of DIRECTIONS. A word is always the first argument.
Parameter = Type | Literal["one", "attribute", "direction"]
WORDS = ("attribute", "direction")


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...]
    result: Type
    hop: bool = False  # whether it goes from an object to others, which is what depth counts


_FROM_ONE = Signature(("one",), "objects", hop=True)
_FROM_TWO = Signature(("one", "one"), "objects", hop=True)
_AMONG = Signature(("objects", "one"), "objects", hop=True)
OPERATIONS = {
    "everything": Signature((), "objects"),
    "find": Signature(("attribute",), "objects"),
    "filter": Signature(("attribute", "objects"), "objects"),
    "half": Signature(("direction",), "objects"),
    "unique": Signature(("one",), "objects"),
    **dict.fromkeys(["and", "or"], Signature(("objects", "objects"), "objects")),
    "relate": Signature(("direction", "one"), "objects", hop=True),
    "step": Signature(("direction", "objects"), "objects", hop=True),
    **dict.fromkeys(["closest", "furthest", "same_shape", "others_of_shape"], _FROM_ONE),
    **dict.fromkeys(["closest_among", "furthest_among"], _AMONG),
    **dict.fromkeys(["between", "near_line", "vertically_near_line"], _FROM_TWO),
    **dict.fromkeys(["obtuse", "right_or_obtuse"], _FROM_TWO),
    "count": Signature(("objects",), "number"),
    "exists": Signature(("objects",), "truth"),
    "in_half": Signature(("direction", "one"), "truth"),
    **dict.fromkeys(["more", "fewer", "as_many"], Signature(("number", "number"), "truth")),
    "shape": Signature(("objects",), "shape"),
    "color": Signature(("objects",), "color"),
}


class Program(NamedTuple):
    """An operation on words and other programs, such as `shape(closest(find(red)))`."""

    operation: str
    arguments: tuple["Program | str", ...]

    @property
    def type(self) -> Type:
        return OPERATIONS[self.operation].result

    @property
    def depth(self) -> int:
        """The hops on its longest chain."""
        inner = [argument.depth for argument in self.arguments if not isinstance(argument, str)]
        return OPERATIONS[self.operation].hop + max(inner, default=0)

    def __str__(self) -> str:
        return f"{self.operation}({', '.join(map(str, self.arguments))})"


_ACCEPTS = {
    name: [{"one": "objects", "attribute": "word", "direction": "word"}.get(p, p) for p in takes]
    for name, (takes, _, _) in OPERATIONS.items()
}


def call(operation: str, *arguments: Program | str) -> Program:
    """A program, checked against the operation's signature."""
    if operation not in OPERATIONS:
        raise TypeError(f"there is no operation {operation!r}, only {', '.join(OPERATIONS)}")
    given = ["word" if isinstance(argument, str) else argument.type for argument in arguments]
    if given != _ACCEPTS[operation]:
        expected = ", ".join(OPERATIONS[operation].parameters)
        raise TypeError(f"{operation} takes ({expected}), not ({', '.join(given)})")
    return Program(operation, arguments)
