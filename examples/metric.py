"""A metric: harness run film --metric examples/metric.py:SameType"""

from sortofclevr.harness import Metric


def type_of(answer):
    return "number" if answer.isdecimal() else "truth" if answer in ("yes", "no") else "word"


class SameType(Metric):
    name = "same_type"
    note = "the answer is of the right type, whether or not it is right"

    def __call__(self, said, references):
        pairs = zip(said, references, strict=True)
        return [bool(answer) and type_of(answer) == type_of(own[0]) for answer, own in pairs]
