"""Programs as a stack machine's code."""

from array import array
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .programs import Program
from .schema import Schema

_REMEMBERED = 2**13  # programs: the same ones come up in batch after batch


class Compiler:
    """Postfix: an instruction is an operation's number, its word's, and the slot of its result."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.operations = list(schema.table.values())
        self.end = len(self.operations)  # in place of an operation, after each program
        self._codes = {name: number for number, name in enumerate(schema.table)}
        self._words = {
            ("direction" if word in schema.directions else "attribute", word): number
            for number, word in enumerate(schema.words)
        }
        self._code_of = lru_cache(_REMEMBERED)(self._whole)

    def compile(self, programs: Sequence[Program]) -> tuple[np.ndarray, np.ndarray]:
        """[instructions, 3] int64, and [programs]: where each starts among them."""
        code = np.frombuffer(b"".join(map(self._code_of, programs)), np.int64).reshape(-1, 3)
        ends = np.flatnonzero(code[:, 0] == self.end)
        return code, np.append(0, ends + 1)[:-1]

    def _whole(self, program: Program) -> bytes:
        code: list[int] = []
        self._emit(program, 0, code)
        return array("q", [*code, self.end, 0, 0]).tobytes()

    def _emit(self, program: Program, slot: int, code: list[int]) -> None:
        operation = self.schema.operation(program.operation)
        word = 0
        free = slot
        for argument in program.arguments:
            if not isinstance(argument, str):
                self._emit(argument, free, code)
                free += 1
            elif (word := self._words.get((kind := operation.parameters[0], argument))) is None:
                raise ValueError(f"{argument!r} in {program} is no {kind} of this world")
        code += self._codes[program.operation], word, slot


compiler_for = lru_cache(maxsize=4)(Compiler)
