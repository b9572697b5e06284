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
from .instructions import compiler_for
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
        self.device = device
        self.rows = len(program_of)
        self._compiler = compiler_for(schema)
        code, starts = self._compiler.compile(programs)
        self._operations, self._words, self._slots = code.T
        self._starts = starts[program_of.cpu().numpy()]

    def run(self, apply: Callable[..., Tensor]) -> Iterator[tuple[str, Tensor, Tensor]]:
        """Calls `apply(step, *inputs)`, and yields the type, rows and value of those that end."""
        stacks: dict[str, Tensor] = {}
        height = int(self._slots.max(initial=0)) + 1
        for operation, step, places, ended in self._plan():
            inputs = [
                stacks[type_].index_select(-2, places + n * self.rows if n else places)
                for n, type_ in enumerate(operation.inputs)
            ]
            value = apply(step, *inputs)
            type_ = operation.result
            if ended.numel() == places.numel():
                yield type_, step.rows, value
                continue
            if ended.numel():
                yield type_, step.rows[ended], value.index_select(-2, ended)
            if type_ not in stacks:
                shape = *value.shape[:-2], height * self.rows, value.shape[-1]
                stacks[type_] = value.new_empty(shape)
            stacks[type_][..., places, :] = value  # `index_copy_` goes an element at a time

    def _plan(self) -> Iterator[tuple[Operation, Step, Tensor, Tensor]]:
        """Each step, its rows' places on the stack, and which of them end.

        It depends on no value, so that the whole plan can go to the device at once.
        """
        schedule = list(self._schedule())
        arrays = [array for _, own in schedule for array in own]
        joined = torch.from_numpy(np.concatenate([np.empty(0, np.int64), *arrays]))
        sent = iter(moved(joined, self.device).split_with_sizes([*map(len, arrays)]))
        for operation, own in schedule:
            rows, words, places, ended = islice(sent, len(own))
            yield operation, Step(operation.name, rows, words), places, ended

    def _schedule(self) -> Iterator[tuple[Operation, tuple[np.ndarray, ...]]]:
        """The operation that most rows wait on goes next."""
        counters = self._starts.copy()
        end = self._compiler.end
        while (waiting := np.bincount(next_ := self._operations[counters])[:end]).any():
            (rows,) = (next_ == (number := waiting.argmax())).nonzero()
            at = counters[rows]
            places = self._slots[at] * self.rows + rows
            (ended,) = (self._operations[at + 1] == end).nonzero()
            counters[rows] += 1
            yield self._compiler.operations[number], (rows, self._words[at], places, ended)
