"""How a data set's answers are spelt, and which of them a phrase names."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from text_to_num import alpha2digit

ARTICLES = frozenset({"a", "an", "the"})
_EDGES = ".,;:?\"'`*_~#()[]{}\u201c\u201d\u2018\u2013\u2014"
_TRUTHS = {"true": "yes", "false": "no", "yes": "true", "no": "false"}
_LETTER_A = re.compile(r"a (major|minor|flat|sharp|positive|negative|plus|minus)\b")

Words = tuple[str, ...]


def plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2019", "'").lower().strip()


@lru_cache(2**16)
def spelling(label: str) -> str:
    """One spelling for each label: case, spacing, a final stop and a number's form do not count.

    Nothing else is touched, so that labels which differ stay apart.
    """
    text = " ".join(plain(label).split())
    text = re.sub(r"(?<=\w)\.$|(?<=[^\W\d])!$", "", text)
    text = re.sub(r"\bgrey\b", "gray", text)
    number = _numeral(numerals(text))
    return number if re.fullmatch(r"\d+(\.\d+)?", number) else text


def numerals(text: str) -> str:
    return alpha2digit(text, "en", threshold=0)


def words(text: str) -> Words:
    return tuple(filter(None, map(_word, text.split())))


@lru_cache(2**16)
def _word(text: str) -> str:
    """Without the punctuation around it. A point that starts a number is part of it."""
    word = text.rstrip(_EDGES) if re.match(r"\.\d", text) else text.strip(_EDGES)
    return "gray" if word == "grey" else _numeral(word) if word.strip("-") else ""


def _numeral(word: str) -> str:
    if re.fullmatch(r"\d{1,3}(,\d{3})+|\d+\.0+", word):
        return word.replace(",", "").partition(".")[0]
    return word


class Labels:
    """Finds labels by their words. A loose match never overrules a close one, or picks of two."""

    def __init__(self, labels: Collection[str], synonyms: Mapping[str, str] = {}) -> None:
        self._spelt = {spelling(label): label for label in labels} | {x: x for x in labels}
        worded = [(words(numerals(plain(label))), label) for label in labels]
        aliases = [
            ((alias,), label)
            for alias, label in (_TRUTHS | {**synonyms}).items()
            if label in labels
        ]
        bare = [(_without_article(key), label) for key, label in worded]
        spaced = [(words(plain(x).replace("_", " ")), x) for x in labels if "_" in x]
        self.phrases = dict(aliases) | _unique(spaced) | _unique(bare) | _unique(worded)
        self.longest = max(map(len, self.phrases), default=1)

    def spelt(self, text: str) -> str | None:
        return self._spelt.get(text) or self._spelt.get(spelling(text))

    def named(self, phrase: Words) -> str | None:
        return self.phrases.get(phrase) or self.phrases.get(_without_article(phrase))


def _without_article(phrase: Words) -> Words:
    article = len(phrase) > 1 and phrase[0] in ARTICLES and not _LETTER_A.match(" ".join(phrase))
    return phrase[1:] if article else phrase


def _unique(pairs: Iterable[tuple[Words, str]]) -> dict[Words, str]:
    found: dict[Words, set[str]] = {}
    for phrase, label in pairs:
        found.setdefault(phrase, set()).add(label)
    for phrase, own in found.items():
        if len(own) > 1:  # beside "yes?", the word yes still names "yes"
            own &= {" ".join(phrase)}
    return {phrase: own.pop() for phrase, own in found.items() if phrase and len(own) == 1}
