"""How a data set's answers are spelt, and which of them a phrase names."""

import re
import unicodedata
from collections.abc import Collection, Mapping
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
    if _is_tidy(label):
        return label
    text = " ".join(plain(label).split())
    text = re.sub(r"(?<=\w)\.$|(?<=[^\W\d])!$", "", text)
    text = re.sub(r"\bgrey\b", "gray", text)
    number = _numeral(numerals(text))
    return number if re.fullmatch(r"\d+(\.\d+)?", number) else text


def numerals(text: str) -> str:
    return alpha2digit(text, "en", threshold=0)


def words(text: str) -> Words:
    return tuple(filter(None, map(_word, text.split())))


def _is_tidy(label: str) -> bool:
    """Whether each word is as it would be spelt. VQA has 200,000 labels, but few distinct words."""
    return all(map(_is_tidy_word, label.split(" ")))


@lru_cache(2**16)
def _is_tidy_word(word: str) -> bool:
    return re.fullmatch("[a-z0-9]+", word) is not None and _word(numerals(word)) == word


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
        worded = [(_words_of(label), label) for label in labels]
        aliases = [
            ((alias,), label)
            for alias, label in (_TRUTHS | {**synonyms}).items()
            if label in labels
        ]
        bare = [(_without_article(key), x) for key, x in worded if key and key[0] in ARTICLES]
        spaced = [(words(plain(x).replace("_", " ")), x) for x in labels if "_" in x]
        self.phrases = dict(aliases) | _unique(spaced) | _unique(bare) | _unique(worded)
        self.longest = max(map(len, self.phrases), default=1)

    def spelt(self, text: str) -> str | None:
        return self._spelt.get(text) or self._spelt.get(spelling(text))

    def named(self, phrase: Words) -> str | None:
        return self.phrases.get(phrase) or self.phrases.get(_without_article(phrase))


def _words_of(label: str) -> Words:
    return tuple(label.split()) if _is_tidy(label) else words(numerals(plain(label)))


def _without_article(phrase: Words) -> Words:
    article = len(phrase) > 1 and phrase[0] in ARTICLES and not _LETTER_A.match(" ".join(phrase))
    return phrase[1:] if article else phrase


def _unique(pairs: Collection[tuple[Words, str]]) -> dict[Words, str]:
    """Each phrase's only label, or the one that it is to the letter, as "yes" beside "yes?"."""
    found = dict(pairs)
    shared = {phrase for phrase, label in pairs if found[phrase] != label} | {()}
    exact = {key: x for key, x in pairs if key in shared and x == " ".join(key)}
    return {phrase: label for phrase, label in found.items() if phrase not in shared} | exact
