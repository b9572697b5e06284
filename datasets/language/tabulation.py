"""Operations by look-up, for when many rows have the same scenes.

One that takes only a direction, one object, or both, has few possible inputs. So it is run once on
each of those, and any number of rows then read their results from that table.
"""

from dataclasses import replace

import torch
from torch import Tensor

from .operations import unique
from .programs import Operation
from .rows import Rows, of

MOST_OBJECTS = 15  # a set of them is the bits of an int16
_FEW_INPUTS = (("direction",), ("one",), ("direction", "one"))


def worth_tabulating(operation: Operation, rows: Rows) -> bool:
    if operation.parameters not in _FEW_INPUTS or operation.result != "objects":
        return False
    if operation is unique:  # it does nothing
        return False
    objects, groups, _ = rows.column("present").shape
    return groups == 1 and objects <= MOST_OBJECTS and objects < len(rows.word)


class Table:
    """`run` gives what the operation's own does, wherever that is well-posed."""

    def __init__(self, operation: Operation, rows: Rows) -> None:
        objects, _, scenes = rows.present.shape
        anchors = objects if operation.inputs else 1
        words = len(rows.directions) if "direction" in operation.parameters else 1
        numbers = torch.arange(objects, device=rows.word.device)[:, None, None]
        cases = torch.arange(anchors * words, device=rows.word.device)[:, None]
        every = replace(rows, groups=0 * cases[:, 0], word=(cases % words).int(), posed=None)
        inputs = [(numbers == cases // words) & rows.present for _ in operation.inputs]
        results = operation.run(every, *inputs).expand(objects, len(cases), scenes)

        self.bits = (1 << numbers).to(torch.uint8 if objects <= 8 else torch.int16)
        self.results = of(results, self.bits).view(anchors, words, scenes)
        self.posed = None  # or like `results`, if the operation requires anything of its own
        if every.posed is not None:
            self.posed = every.posed.expand(len(cases), scenes).reshape(anchors, words, scenes)

    def run(self, rows: Rows, one: Tensor | None = None) -> Tensor:
        def read(table: Tensor) -> Tensor:
            if table.shape[1] > 1:
                table = table.index_select(1, rows.word[:, 0])
            return table[0] if one is None else of(one, table)

        if self.posed is not None:
            rows.require(read(self.posed))
        return (read(self.results) & self.bits).bool()
