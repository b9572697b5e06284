"""Wu-Palmer similarity between WordNet's nouns, equal to NLTK's to the last bit.

NLTK only finds the files. Its reader parses every part of speech before the first look-up, and
walks the hierarchy again for each pair of senses, which would be most of the time of `score`.
"""

import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

_FILES = "index.noun", "data.noun", "noun.exc"
_PLURALS = {
    **{"s": "", "ses": "s", "ves": "f", "xes": "x", "zes": "z"},
    **{"ches": "ch", "shes": "sh", "men": "man", "ies": "y"},
}


@dataclass(frozen=True, eq=False)
class Sense:
    name: str  # such as dog.n.01
    hops: dict["Sense", int]  # up to itself and to each ancestor, by the shortest way
    least_depth: int
    most_depth: int

    def similarity(self, other: "Sense") -> float:
        if not (shared := self.hops.keys() & other.hops.keys()):
            return 0.0
        lowest = min(shared, key=lambda sense: (-sense.least_depth, sense is not self, sense.name))
        depth = lowest.most_depth + 1
        return 2 * depth / (self._distance(lowest) + other._distance(lowest) + 2 * depth)

    def _distance(self, ancestor: "Sense") -> int:
        """It may be shorter to climb past the ancestor and come down again."""
        return min(self.hops[top] + down for top, down in ancestor.hops.items())


class Nouns:
    """From the texts of WordNet's files, whose lines are parsed only when they are needed."""

    def __init__(self, index: str, data: str, exceptions: str) -> None:
        self._index, self._data, self._irregular = map(_by_first_word, (index, data, exceptions))
        self._sense = cache(self._read_sense)
        self._senses = cache(self._find_senses)
        self.similarity = cache(self._similarity)

    def _similarity(self, word: str, other: str) -> float:
        """Of their two nearest senses, and 0 if either is no noun."""
        pairs = ((a, b) for a in self._senses(word) for b in self._senses(other))
        return max((a.similarity(b) for a, b in pairs), default=0.0)

    def _find_senses(self, word: str) -> set[Sense]:
        """Of the word, and of whatever it may be the plural of."""
        word = word.replace(" ", "_")
        singulars = self._irregular.get(word, "").split() or [
            word.removesuffix(plural) + ending
            for plural, ending in _PLURALS.items()
            if word.endswith(plural)
        ]
        return {self._sense(at) for form in (word, *singulars) for at in self._offsets(form)}

    def _offsets(self, lemma: str) -> Sequence[str]:
        fields = self._index.get(lemma, "").split()
        return fields and fields[-int(fields[1]) :]

    def _read_sense(self, offset: str) -> Sense:
        fields = self._data[offset].partition("|")[0].split()
        lemma = fields[3].lower()
        name = f"{lemma}.n.{self._offsets(lemma).index(offset) + 1:02}"
        parents = [self._sense(fields[n + 1]) for n, f in enumerate(fields) if f in ("@", "@i")]
        least = min((parent.least_depth + 1 for parent in parents), default=0)
        most = max((parent.most_depth + 1 for parent in parents), default=0)
        sense = Sense(name, {}, least, most)
        sense.hops[sense] = 0
        for parent in parents:
            for ancestor, hops in parent.hops.items():
                sense.hops[ancestor] = min(hops + 1, sense.hops.get(ancestor, hops + 1))
        return sense


def how_to_install() -> str | None:
    """None if WordNet is there."""
    download = "python -m nltk.downloader wordnet"
    if importlib.util.find_spec("nltk") is None:
        return f"pip install '.[wordnet]' && {download}"
    try:
        nouns()
    except LookupError:
        return download
    return None


@cache
def nouns() -> Nouns:
    from nltk import data

    def read(name: str) -> str:
        with data.find(f"corpora/wordnet/{name}").open() as file:
            return file.read().decode()

    return Nouns(*map(read, _FILES))


def _by_first_word(text: str) -> Mapping[str, str]:
    """The rest of each line. Those of the licence start with a space."""
    lines = (line.partition(" ") for line in text.splitlines())
    return {first: rest for first, _, rest in lines if first}
