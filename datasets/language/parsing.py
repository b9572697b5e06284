"""Exact inference in a probabilistic grammar: the inside algorithm, from the top down.

p(meaning, text) = Σ p(derivation) p(text | the derivation's words), over its derivations.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .grammar import UNEXPLAINED, tokenize

MAX_WORDS, MAX_READINGS = 200, 2000


@dataclass(frozen=True)
class Wording:
    """The question likelihood. A derivation's word is written as it is, except by a slip.

    A slip writes a synonym in its place, adds a filler or leaves out an omissible word, and
    multiplies the likelihood by `slip`. No other change is possible, so a word that could alter
    the meaning is never passed over.
    """

    synonyms: Mapping[str, str] = field(default_factory=dict)  # as written: the grammar's word
    fillers: frozenset[str] = frozenset()
    slip: float = 0.05
    omissible: frozenset[str] = frozenset()


class Production(NamedTuple):
    parts: Sequence[str]  # words, and symbols in braces
    meaning: Callable[..., Hashable]
    probability: float


class _TooAmbiguous(Exception):
    pass


class Parser:
    def __init__(self, productions: Mapping[str, Sequence[Production]], wording: Wording) -> None:
        self.productions = {f"{{{symbol}}}": rules for symbol, rules in productions.items()}
        self.wording = wording
        parts = {part for rules in productions.values() for rule in rules for part in rule.parts}
        self.known = parts | wording.synonyms.keys() | wording.fillers
        self._openers: dict[tuple[str, str], list[Production]] = {}

    def parse(self, symbol: str, text: str) -> dict[Any, float] | str:
        """Each meaning's joint probability with the text, or why there is none."""
        words = tokenize(text)
        if len(words) > MAX_WORDS:
            return f"it is longer than {MAX_WORDS} words"
        if strange := [word for word in words if word not in self.known]:
            return f"it does not know the word {strange[0]!r}"
        chart, joint = _Chart(self, words), defaultdict(float)
        try:
            spans = chart.spans(f"{{{symbol}}}", 0)
        except _TooAmbiguous:
            return "it can be read in too many ways"
        for (end, meaning), probability in spans.items():
            if self.wording.fillers.issuperset(words[end:]):
                joint[meaning] += probability * self.wording.slip ** (len(words) - end)
        possible = {meaning: probability for meaning, probability in joint.items() if probability}
        return possible or UNEXPLAINED

    def starting(self, symbol: str, word: str) -> list[Production]:
        """The symbol's productions that can begin with this word of the grammar."""
        if (symbol, word) not in self._openers:
            self._openers[symbol, word] = [
                rule
                for rule in self.productions[symbol]
                if (first := rule.parts[0]) == word
                or (first in self.productions and self.starting(first, word))
            ]
        return self._openers[symbol, word]


class _Chart:
    def __init__(self, parser: Parser, words: Sequence[str]) -> None:
        self.parser, self.found = parser, {}
        # For each position: the words of the grammar that could come next, and where each ends.
        self.next: list[dict[str, list[tuple[int, float]]]] = [{} for _ in range(len(words) + 1)]
        wording = parser.wording
        for n, word in reversed(list(enumerate(words))):
            here = self.next[n]
            if word in wording.fillers:
                for later, ends in self.next[n + 1].items():
                    here[later] = [(end, chance * wording.slip) for end, chance in ends]
            here.setdefault(word, []).append((n + 1, 1))
            if word in wording.synonyms:
                here.setdefault(wording.synonyms[word], []).append((n + 1, wording.slip))
        for n, here in enumerate(self.next):
            for word in sorted(wording.omissible):
                here[word] = [*here.get(word, ()), (n, wording.slip)]

    def spans(self, symbol: str, start: int) -> dict[tuple[int, Any], float]:
        """The probability of each end and meaning that the symbol can have from here."""
        if (symbol, start) not in self.found:
            total = self.found[symbol, start] = defaultdict(float)
            rules = {
                id(r): r for word in self.next[start] for r in self.parser.starting(symbol, word)
            }
            for rule in rules.values():
                for end, meanings, probability in self._match(rule, start):
                    if (meaning := rule.meaning(*meanings)) is not None:
                        total[end, meaning] += probability
        return self.found[symbol, start]

    def _match(self, rule: Production, start: int) -> list[tuple[int, tuple, float]]:
        states = [(start, (), rule.probability)]
        for part in rule.parts:
            if part in self.parser.productions:
                states = [
                    (end, (*meanings, meaning), so_far * chance)
                    for at, meanings, so_far in states
                    for (end, meaning), chance in self.spans(part, at).items()
                ]
            else:
                states = [
                    (end, meanings, so_far * chance)
                    for at, meanings, so_far in states
                    for end, chance in self.next[at].get(part, ())
                ]
            if not states:
                break
            if len(states) > MAX_READINGS:
                raise _TooAmbiguous
        return states
