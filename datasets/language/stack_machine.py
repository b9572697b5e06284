"""Running many different programs together: all that wait on one operation take it at once.

What the operations do is the caller's: the executor's are exact, and a module network's are learnt.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..devices import moved
from .programs import Operation, Program
from .schema import Schema


class Step(NamedTuple):
    operation: str
    rows: Tensor  # [rows taking it] int64
    words: Tensor  # [rows taking it] int64: each one's word, as an index into the schema's `words`


class StackMachine:
    """A row is one run of one program. A value's rows lie along its last axis but one."""

    def __init__(
        self, programs: Sequence[Program], program_of: Tensor, schema: Schema, device: torch.device
    ) -> None:
        self.device, self.rows, self.schema = device, len(program_of), schema
        self._table = list(schema.table.values())
        self._codes = {name: number for number, name in enumerate(schema.table)}
        self._done = len(self._table)
        self._numbers = {word: number for number, word in enumerate(schema.words)}
        code, starts = [], []
        for program in programs:
            starts.append(len(code) // 3)
            self._compile(program, 0, code)
            code += self._done, 0, 0
        self._operations, self._words, self._slots = np.array(code, np.int64).reshape(-1, 3).T
        self._starts = np.array(starts, np.int64)[program_of.cpu().numpy()]

    def run(self, apply: Callable[..., Tensor]) -> Iterator[tuple[str, Tensor, Tensor]]:
        """Calls `apply(step, *inputs)`, and yields the type, rows and value of those that end."""
        plan = list(self._plan())
        arrays = [array for _, own in plan for array in own]
        joined = torch.from_numpy(np.concatenate([np.empty(0, np.int64), *arrays]))
        sent = iter(moved(joined, self.device).split([*map(len, arrays)]) if arrays else ())

        stacks: dict[str, Tensor] = {}
        height = int(self._slots.max(initial=0)) + 1
        for operation, own in plan:
            rows, words, places, ended = islice(sent, len(own))
            inputs = [
                stacks[type_].index_select(-2, places + n * self.rows)
                for n, type_ in enumerate(operation.inputs)
            ]
            value, type_ = apply(Step(operation.name, rows, words), *inputs), operation.result
            if len(ended) == len(rows):
                yield type_, rows, value
                continue
            if len(ended):
                yield type_, rows[ended], value.index_select(-2, ended)
            if type_ not in stacks:
                shape = *value.shape[:-2], height * self.rows, value.shape[-1]
                stacks[type_] = value.new_empty(shape)
            stacks[type_].index_copy_(-2, places, value)

    def _plan(self) -> Iterator[tuple[Operation, tuple[np.ndarray, ...]]]:
        """Each step's rows, their words, their places on the stack, and which of them end.

        It depends on no value, so that the whole plan can go to the device at once.
        """
        counters = self._starts.copy()
        while (waiting := np.bincount(next_ := self._operations[counters])[: self._done]).any():
            rows = np.flatnonzero(next_ == (number := waiting.argmax()))
            at = counters[rows]
            places = self._slots[at] * self.rows + rows
            ended = np.flatnonzero(self._operations[at + 1] == self._done)
            counters[rows] += 1
            yield self._table[number], (rows, self._words[at], places, ended)

    def _compile(self, program: Program, slot: int, code: list[int]) -> None:
        """Postfix: each instruction is an operation, its word, and the slot of its result."""
        operation, word, free = self.schema.operation(program.operation), 0, slot
        for argument in program.arguments:
            if not isinstance(argument, str):
                self._compile(argument, free, code)
                free += 1
            else:
                word, kind = self._numbers.get(argument, -1), operation.parameters[0]
                if word < 0 or (argument in self.schema.directions) != (kind == "direction"):
                    raise ValueError(f"{argument!r} in {program} is no {kind} of this world")
        code += self._codes[program.operation], word, slot
