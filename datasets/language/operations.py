"""The operations that every schema has: on sets, on numbers, and on each of its attributes."""

from functools import cache, partial, reduce

import torch
from torch import Tensor

from .programs import Operation, operation
from .rows import Rows, greatest, has, of, size


@operation(gives="objects")
def everything(rows: Rows) -> Tensor:
    return rows.present.expand(-1, len(rows.word), -1)


@operation("attribute", gives="objects")
def find(rows: Rows) -> Tensor:
    def having(word: Tensor) -> Tensor:
        first, named = len(rows.directions), []
        for name, words in rows.attributes.items():
            named.append(rows[name] == word - first)
            first += len(words)
        return reduce(torch.logical_or, named) & rows.present

    if rows.present.shape[1] > 1:
        return having(rows.word)
    distinct, own = rows.word.unique(return_inverse=True)  # all rows have the same scenes
    return having(distinct[:, None]).index_select(1, own[:, 0])


@operation("attribute", "objects", gives="objects")
def filter_(rows: Rows, objects: Tensor) -> Tensor:
    return objects & find.run(rows)


@operation("one", gives="objects")
def unique(rows: Rows, one: Tensor) -> Tensor:
    return one


@operation("objects", "objects", gives="objects")
def and_(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    return a & b


@operation("objects", "objects", gives="objects")
def or_(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    return a | b


@operation("direction", "one", gives="objects", hop=True)
def relate(rows: Rows, one: Tensor) -> Tensor:
    """Those whose centres lie further that way, by more than the schema's margin."""
    return (rows.along > of(one, rows.along) + rows.constants.get("margin", 0)) & rows.present


@operation("objects", gives="number")
def count(rows: Rows, objects: Tensor) -> Tensor:
    return size(objects & rows.present)


@operation("objects", gives="truth")
def exists(rows: Rows, objects: Tensor) -> Tensor:
    return count.run(rows, objects).bool()


@operation("number", "number", gives="truth")
def more(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    return a > b


@operation("number", "number", gives="truth")
def fewer(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    return a < b


@operation("number", "number", gives="truth")
def as_many(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    return a == b


COMMON = (everything, find, filter_, unique, and_, or_, relate, count, exists, more, fewer, as_many)


@cache
def about(name: str) -> tuple[Operation, ...]:
    """For "shape": `shape`, `same_shape`, `others_of_shape` and `equal_shape`."""
    return (
        Operation(name, ("objects",), name, partial(_shared, name)),
        Operation(f"same_{name}", ("one",), "objects", partial(_same, name), hop=True),
        Operation(f"others_of_{name}", ("one",), "objects", partial(_others, name), hop=True),
        Operation(f"equal_{name}", (name, name), "truth", as_many.run),
    )


def _shared(name: str, rows: Rows, objects: Tensor) -> Tensor:
    """Objects that tie, say for closest, still give an answer if they agree on it."""
    objects = objects & rows.present
    value = greatest(objects, rows[name])
    rows.require(~has(objects, 0) & has(objects & (rows[name] - value).bool(), 0))
    return value


def _same(name: str, rows: Rows, one: Tensor) -> Tensor:
    return (rows[name] == of(one, rows[name])) & rows.present


def _others(name: str, rows: Rows, one: Tensor) -> Tensor:
    return _same(name, rows, one) & ~one
