"""Exact inference in a probabilistic grammar: the inside algorithm, from the top down.

p(meaning, text) = Σ p(derivation) p(text | the derivation's words), over its derivations.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any, NamedTuple

from .grammar import UNEXPLAINED, tokenize

MAX_WORDS, MAX_READINGS = 200, 2000
TOO_LONG = f"it is longer than {MAX_WORDS} words"
_LOOKAHEAD = 3  # words
_REMEMBERED = 2**14  # pairs of a symbol and a text's ending: more than the longest text has

Words = tuple[str, ...]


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
    negligible: float = 0  # a reading with less than this share of the likeliest's is dropped

    def after(self, word: str, written: Words) -> list[tuple[Words, float]]:
        """For each way in which a text can start with this word: the rest, and the likelihood."""
        ways, likelihood = [], 1.0
        for n, own in enumerate(written):
            if own == word:
                ways.append((written[n + 1 :], likelihood))
            elif self.synonyms.get(own) == word:
                ways.append((written[n + 1 :], likelihood * self.slip))
            if own not in self.fillers:
                break
            likelihood *= self.slip
        return [*ways, (written, self.slip)] if word in self.omissible else ways


class Production(NamedTuple):
    parts: Sequence[str]  # words, and symbols in braces
    meaning: Callable[..., Hashable]
    probability: float


class _TooAmbiguous(Exception):
    pass


class Parser:
    """Its chart is indexed by the words that are left, so texts that end alike share the work."""

    def __init__(self, productions: Mapping[str, Sequence[Production]], wording: Wording) -> None:
        self.productions = {f"{{{symbol}}}": rules for symbol, rules in productions.items()}
        self.wording = wording
        parts = {part for rules in productions.values() for rule in rules for part in rule.parts}
        self.known = parts | wording.synonyms.keys() | wording.fillers
        self._chart = lru_cache(_REMEMBERED)(self._inside)
        self._candidates = cache(self._fitting)

    def parse(self, symbol: str, text: str) -> dict[Any, float] | str:
        """Each meaning's joint probability with the text, or why there is none."""
        if len(words := tokenize(text)) > MAX_WORDS:
            return TOO_LONG
        if strange := [word for word in words if word not in self.known]:
            return f"it does not know the word {strange[0]!r}"
        try:
            spans = self._inside(f"{{{symbol}}}", words)
        except _TooAmbiguous:
            return "it can be read in too many ways"
        joint = defaultdict(float)
        for (rest, meaning), probability in spans:
            if self.wording.fillers.issuperset(rest):
                joint[meaning] += probability * self.wording.slip ** len(rest)
        least = self.wording.negligible * max(joint.values(), default=0)
        possible = {meaning: chance for meaning, chance in joint.items() if chance > least}
        return possible or UNEXPLAINED

    def _inside(self, symbol: str, words: Words) -> list[tuple[tuple[Words, Any], float]]:
        """For the symbol at the start of the words: each rest and meaning, and its probability."""
        total = {}
        for rule, _ in self._candidates(symbol, words[:_LOOKAHEAD]):
            for rest, meanings, probability in self._match(rule, words):
                if (meaning := rule.meaning(*meanings)) is not None:
                    total[rest, meaning] = total.get((rest, meaning), 0) + probability
        return list(total.items())

    def _match(self, rule: Production, words: Words) -> list[tuple[Words, tuple, float]]:
        states = [(words, (), rule.probability)]
        for part in rule.parts:
            earlier, states = states, []
            for left, meanings, so_far in earlier:
                if part in self.productions:
                    for (rest, meaning), chance in self._chart(part, left):
                        states.append((rest, (*meanings, meaning), so_far * chance))
                else:
                    for rest, chance in self.wording.after(part, left):
                        states.append((rest, meanings, so_far * chance))
            if not states:
                break
            if len(states) > MAX_READINGS:
                raise _TooAmbiguous
        return states

    def _fitting(self, symbol: str, opening: Words) -> list[tuple[Production, set[Words]]]:
        """The productions that a text with this opening might match, and what each leaves of it."""
        fitting = []
        for rule in self.productions[symbol]:
            rests = {opening}
            for part in rule.parts:
                rests = {rest for left in rests for rest in self._leaves(part, left)}
            if rests:
                fitting.append((rule, rests))
        return fitting

    def _leaves(self, part: str, opening: Words) -> list[Words]:
        """Nothing is known beyond an opening, so any part might lie there."""
        if not opening:
            return [()]
        if part in self.productions:
            return [rest for _, rests in self._candidates(part, opening) for rest in rests]
        beyond = [()] if self.wording.fillers.issuperset(opening) else []
        return beyond + [rest for rest, _ in self.wording.after(part, opening)]
