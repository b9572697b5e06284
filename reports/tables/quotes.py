"""Published figures under measured ones. A line's `quoted` lists those that compare with it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from .cells import Line
from .formats import MISSING, Table


def quotes_of(lines: Sequence[Line]) -> list[Line]:
    """Of one suite's lines. An older result may not know its protocol, or may lack a metric."""
    every = [line.get("quoted") or [] for line in lines]
    return max(every, key=lambda quotes: sum(len(quote["figures"]) for quote in quotes))


def quoted_keys(lines: Sequence[Line]) -> set[str]:
    return {key for quote in quotes_of(lines) for key in quote["figures"]}


def citation(quote: Line) -> str:
    return ": ".join(filter(None, [quote["source"], quote["remark"]])).rstrip(".") + "."


def quote_under(table: Table, lines: Sequence[Line], keys: Mapping[str, str]) -> Table:
    """Adds the quotes that have a figure for any of its columns, whose `keys` are by header."""
    rows, numbers = [], dict[str, int]()
    for quote in quotes_of(lines):
        cells = [quote["printed"].get(keys.get(header)) for header in table.headers[1:]]
        if any(cells):
            number = numbers.setdefault(citation(quote), len(numbers) + 1)
            rows.append([f"{quote['model']} [{number}]", *(cell or MISSING for cell in cells)])
    sources = [f"[{number}] {text}" for text, number in numbers.items()]
    return replace(table, quoted=rows, notes=[*table.notes, *sources])
