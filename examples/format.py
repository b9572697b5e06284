"""A format and its metric:
harness run prior --suite data.counts:format=examples/format.py:Counts
"""

import math

from sortofclevr.harness import Format, Item, Metric


class Nearness(Metric):
    name = "nearness"
    note = "1 for the right count, and half as much for each that it is off by"

    def __call__(self, said, references):
        counts = [int(answer) if answer and answer.isdecimal() else math.inf for answer in said]
        return [0.5 ** abs(n - int(right)) for n, (right,) in zip(counts, references, strict=True)]


class Counts(Format):
    """Each line is a split, an image, a kind of thing and how many there are, between spaces."""

    metrics = (Nearness,)

    def recognises(self, path):
        return path.suffix == ".counts"

    def read(self, path):
        for line in filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines()):
            split, image, things, count = line.split()
            question = f"How many {things} are there?"
            yield Item(path.parent / image, question, count, split, tags={"things": things})
