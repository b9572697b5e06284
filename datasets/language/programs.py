"""Programs, which are what questions mean: a small typed language of the CLEVR kind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

UNDEFINED = -1  # in place of the answer, where a program is ill-posed or hangs on a tie
WORDS = ("attribute", "direction")


class Program(NamedTuple):
    """An operation on words and other programs, such as `shape(closest(find(red)))`."""

    operation: str
    arguments: tuple["Program | str", ...]
    type: str
    depth: int  # the hops on its longest chain

    def parts(self) -> Iterator["Program"]:
        """Itself, and every program within it."""
        yield self
        for argument in self.arguments:
            yield from () if isinstance(argument, str) else argument.parts()

    def ordered(self) -> "Program":
        """The same for programs that differ only in the order within an `and` or an `or`."""
        arguments = [a if isinstance(a, str) else a.ordered() for a in self.arguments]
        symmetric = self.operation in ("and", "or")
        return self._replace(
            arguments=tuple(sorted(arguments, key=str) if symmetric else arguments)
        )

    def __str__(self) -> str:
        if self.operation.isdecimal():
            return self.operation
        return f"{self.operation}({', '.join(map(str, self.arguments))})"


@dataclass(frozen=True, eq=False)
class Operation:
    """Calling one builds a program, and checks its types.

    A type is "objects", "number", "truth", "scale", an attribute's name or one of SIDES. A
    parameter can also be "one", which takes objects and is ill-posed unless there is exactly one;
    or, if it is the first, one of WORDS: a value of any attribute, or a direction.
    """

    name: str
    parameters: tuple[str, ...]
    result: str
    run: Callable[..., Tensor]  # given the executor's `Rows`, and each argument but a word
    hop: bool = False  # whether it goes from an object to others, which is what depth counts

    @cached_property
    def inputs(self) -> list[str]:
        """The types of the values that `run` is given."""
        return [type_ for type_ in self._accepts if type_ != "word"]

    @cached_property
    def _accepts(self) -> list[str]:
        return ["word" if p in WORDS else "objects" if p == "one" else p for p in self.parameters]

    def __call__(self, *arguments: Program | str) -> Program:
        given, depth = [], 0
        for argument in arguments:
            if isinstance(argument, str):
                given.append("word")
            else:
                given.append(argument.type)
                if argument.depth > depth:
                    depth = argument.depth
        if given != self._accepts:
            expected = ", ".join(self.parameters)
            raise TypeError(f"{self.name} takes ({expected}), not ({', '.join(given)})")
        return Program(self.name, arguments, self.result, self.hop + depth)


def operation(
    *parameters: str, gives: str, hop: bool = False
) -> Callable[[Callable[..., Tensor]], Operation]:
    """A decorator. The function's name, less any final underscore, is the operation's."""
    return lambda run: Operation(run.__name__.rstrip("_"), parameters, gives, run, hop)
