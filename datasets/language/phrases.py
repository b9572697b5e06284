"""A probabilistic grammar of phrases, for questions that are too many to list."""

import itertools
import math
import re
from bisect import bisect
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from random import Random
from typing import Any

from .grammar import Grammar, Kind, Question, tokenize
from .parsing import Parser, Production, Wording
from .programs import Program

START = "question"
_SLOT = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Rule:
    """One way to word a symbol, such as "the object closest to {one}".

    No rule may start with its own symbol, and every recursion must pass through a hop. A meaning
    of None rules that derivation out.
    """

    text: str
    meaning: Callable[..., Any] = lambda only: only  # hashable, given the meaning of each slot
    weight: float = 1  # against the symbol's other rules
    hops: int = 0  # that it adds to the depth
    family: str = ""  # for the rules of "question"
    asked: bool = True  # False: it is understood, but no suite words a question so

    @cached_property
    def slots(self) -> list[str]:
        return _SLOT.findall(self.text)

    @cached_property
    def pattern(self) -> str:
        return _SLOT.sub("{}", self.text)


def words(*choices: str, suffix: str = "") -> list[Rule]:
    """Rules for words that mean themselves."""
    return [Rule(word + suffix, lambda word=word: word) for word in choices]


@dataclass(frozen=True, eq=False)
class _Options:
    """The ways in which a symbol can have one depth."""

    expansions: list[tuple[Rule, list["_Options"]]]  # a rule, and the options for each slot
    sums: list[float]  # running, of their probabilities

    @property
    def probability(self) -> float:
        return self.sums[-1] if self.sums else 0

    def sample(self, random: Random) -> tuple[str, Any]:
        """A text, and its meaning."""
        rule, slots = self.expansions[bisect(self.sums, random.random() * self.sums[-1])]
        if not slots:
            return rule.text, rule.meaning()
        if len(slots) == 1:  # most rules, which are faster without the lists
            text, meaning = slots[0].sample(random)
            return rule.pattern.format(text), rule.meaning(meaning)
        texts, meanings = zip(*[slot.sample(random) for slot in slots], strict=True)
        return rule.pattern.format(*texts), rule.meaning(*meanings)

    @cached_property
    def longest(self) -> str:
        texts = (
            rule.pattern.format(*(slot.longest for slot in slots))
            for rule, slots in self.expansions
        )
        return max(texts, key=_length, default="")


@dataclass(frozen=True, eq=False)
class Phrases(Grammar):
    rules: Mapping[str, Sequence[Rule]]  # by symbol. A question is the symbol "question"
    depths: range = range(4)  # of the questions that are asked
    wording: Wording = field(default_factory=Wording)
    everyday: Grammar | None = None  # reads whatever is not worded exactly as it would be asked

    def __reduce__(self) -> tuple[Any, ...]:
        return Phrases, (self.rules, self.depths, self.wording, self.everyday)  # without its caches

    def families(self, depth: int) -> list[str]:
        """Those that have questions of this depth."""
        return list(dict.fromkeys(r.family for r, _ in self._options(START, depth).expansions))

    def sample(self, family: str, depth: int, random: Random) -> Question:
        """From the grammar's own distribution, given the family and the depth."""
        text, program = self._options(START, depth, family).sample(random)
        return _question(text, program, family, depth)

    def parse(self, text: str) -> Question | None:
        readings = self._exact.parse(START, text)
        if isinstance(readings, str):
            return None
        family, program = max(readings, key=readings.__getitem__)
        return _question(text, program, family, program.depth)

    def readings(self, text: str) -> dict[Program, float] | str:
        """p(program | text), summed exactly over every derivation; or why there is none."""
        if self.everyday is not None:
            question = self.parse(text)
            return {question.program: 1.0} if question else self.everyday.readings(text)
        joint = self._lenient.parse(START, text)
        if isinstance(joint, str):
            return joint
        total, posterior = sum(joint.values()), {}
        for (_, program), probability in joint.items():
            posterior[program] = posterior.get(program, 0) + probability / total
        return posterior

    @cached_property
    def texts(self) -> list[str]:
        """Too many to list: these are fragments that have every word, and the longest question."""
        asked = [rule for rules in self.rules.values() for rule in rules if rule.asked]
        longest = max((self._options(START, depth).longest for depth in self.depths), key=_length)
        return [longest, *(_SLOT.sub(" ", rule.text) for rule in asked)]

    def _options(self, symbol: str, depth: int, family: str | None = None) -> _Options:
        if (key := (symbol, depth, family)) not in self._known:
            rules = [rule for rule in self.rules[symbol] if rule.asked]
            total = sum(rule.weight for rule in rules)
            expansions = []
            chances = []
            for rule in (rule for rule in rules if family in (None, rule.family)):
                inner = depth - rule.hops
                for depths in itertools.product(range(inner + 1), repeat=len(rule.slots)):
                    if max(depths, default=0) != inner:
                        continue
                    slots = list(map(self._options, rule.slots, depths))
                    if chance := math.prod(slot.probability for slot in slots):
                        expansions.append((rule, slots))
                        chances.append(rule.weight / total * chance)
            self._known[key] = _Options(expansions, list(itertools.accumulate(chances)))
        return self._known[key]

    @cached_property
    def _known(self) -> dict[tuple[str, int, str | None], _Options]:
        return {}

    @cached_property
    def _exact(self) -> Parser:
        return Parser(self._productions(lambda rule: rule.asked), Wording())

    @cached_property
    def _lenient(self) -> Parser:
        return Parser(self._productions(lambda rule: True), self.wording)

    def _productions(self, wanted: Callable[[Rule], bool]) -> dict[str, list[Production]]:
        def production(symbol: str, rule: Rule, total: float) -> Production:
            parts = [
                part
                for n, piece in enumerate(_SLOT.split(rule.text))
                for part in ([f"{{{piece}}}"] if n % 2 else tokenize(piece))
            ]
            meaning = partial(_with_family, rule) if symbol == START else rule.meaning
            return Production(parts, meaning, rule.weight / total)

        chosen = {symbol: list(filter(wanted, rules)) for symbol, rules in self.rules.items()}
        return {
            symbol: [production(symbol, rule, sum(r.weight for r in rules)) for rule in rules]
            for symbol, rules in chosen.items()
        }


def kind_at(depth: int) -> Kind:
    return "relational" if depth else "non_relational"


def _with_family(rule: Rule, *parts: Hashable) -> tuple[str, Hashable] | None:
    return None if (program := rule.meaning(*parts)) is None else (rule.family, program)


def _question(text: str, program: Program, family: str, depth: int) -> Question:
    return Question(text, program, family, (), kind_at(depth), depth)


def _length(text: str) -> int:
    return len(tokenize(text))
