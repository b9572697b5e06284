"""The one way from a free reply to an answer. Where a reply could mean two things, it gives none.

Thoughts and an echoed question are cut away. Then the last explicit answer is read or, if there is
none, the prose that is left.
"""

import re
from collections.abc import Collection, Iterator, Mapping

from .labels import ARTICLES, Labels, Words, numerals, plain, spelling, words
from .sets import items, listed

_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis|scratchpad|explanation)"
_OPENING, _CLOSING = rf"[<\[]{_THOUGHT}[>\]]", rf"[<\[]/{_THOUGHT}[>\]]"
_MARKER = re.compile(
    r"""<(?:final_)?answer>
      | (?<![a-z])answer["'*_ ]{0,6}(?:[:=]|(?<=\ )[-\u2013\u2014]\ |\n)
      | (?<!this\ )(?<![a-z])answer\ (?:to\ (?:the|this|your)\ question\ )?
        (?:is|would\ be|must\ be|should\ be)\b(?!\ (?:based|derived|determined))""",
    re.VERBOSE,
)
_JSON_ANSWER = re.compile(
    r"""["'](?:final[_ ]?)?answer["']\s*:\s*(?:"([^"]*)"|'([^']*)'|([^,}\s]+))"""
)
_SENTENCE_END = re.compile(r"(?<=[.!?;:)])[\"'*_]*\s+|\n")
_CLAUSE_END = re.compile(r",\s|\s[-\u2013\u2014(]\s?|\u2014|\b(?:but|because|since|so|and it)\b")
_NOT_A_STATEMENT = re.compile(
    r".*\?\W*$|\W*(?:question:|(?:please )?(?:answer|reply|respond) (?:with|in|using|only|the)\b)"
)
_DOUBT = re.compile(
    r"\b(?:or|either|cannot|can't|unable|unsure|uncertain|unknown|unclear|no idea|yes and no)\b"
    r"|(?:\bnot|n't) (?:sure|certain|know|tell)\b"
)
_PRONOUN_ONE = re.compile(r"(?<=\w )one\b|\bone(?= (?:of|that|which|word|can|could|might)\b)")
_COUNTING = re.compile(r"\b(?:how many|number of|count)\b")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_DENIALS = _set("not no never neither nor than if whether unlike instead")
_LEADS = _set("and then well wait actually therefore thus hence finally ok okay hmm")
_CONCLUSIONS = _set("so therefore thus hence")
_AFTER_NO = ARTICLES | _set("it it's its there there's they they're this that he she i")
_NOUNS = _set("1 it object objects thing things item items color colour shape")
# In an open vocabulary, any other neighbour may be part of the answer: "hot dog", "dog food".
_BEFORE = ARTICLES | _set(
    """is are was were be it's that's there's they're he's she's look looks like appears seems see
    shows show has have contains count only just exactly probably likely clearly definitely
    option choice say guess"""
)
_AFTER = _NOUNS | _set("is are was were in on at as with here there that which colored coloured")


class Reader:
    """Reads replies as one of a suite's labels.

    `synonyms` is given for a simulator's answers. Those are all that there can be, so a word
    beside one cannot turn it into another.
    """

    def __init__(self, labels: Collection[str], synonyms: Mapping[str, str] | None = None) -> None:
        self.labels = Labels(frozenset(labels), synonyms or {})
        self.closed = synonyms is not None
        self._choices: dict[tuple[str, ...], dict[str, int]] = {}

    def __call__(self, reply: str | None, question: str = "") -> str | None:
        """The label that a reply names."""
        return self.answer(self.stated(reply, question))

    def answer(self, stated: str | None) -> str | None:
        """What was stated, if it is an answer that the suite has."""
        return self.labels.spelt(stated or "")

    def stated(self, reply: str | None, question: str = "") -> str | None:
        """That label; or else the one number that the reply gives; or else its words, if any."""
        return reply and (self.labels.spelt(reply) or self._read(reply, question))

    def label(self, text: str) -> str | None:
        """The label that the whole of a text is, in whatever spelling."""
        text = text.strip()
        return self.labels.spelt(text) or self.labels.named(_words(plain(text)))

    def spell(self, text: str) -> str:
        """As that label or, if it is none, as one would be."""
        return self.label(text) or spelling(text)

    def choices(self, names: tuple[str, ...]) -> dict[str, int]:
        """The column of each answer, among probabilities whose columns have these names."""
        if names not in self._choices:
            read = [self.label(name) or name for name in names]
            distinct = read if len(set(read)) == len(read) else names
            self._choices[names] = {answer: n for n, answer in enumerate(distinct)}
        return self._choices[names]

    def _read(self, reply: str, question: str) -> str | None:
        if (text := _without_thoughts(plain(reply))) is None:
            return None
        text = _without_markup(text)
        if whole := self.label(text):
            return whole
        text = _without_echo(text, question)
        if not (markers := list(_MARKER.finditer(text))):
            sentences = _statements(text)
            return self._prose(sentences, question) or _spelt(sentences)
        stated = re.split(r"</\w+>", text[markers[-1].end() :])[0].lstrip(" \n:*_`")
        sentences = _statements(stated)
        return (
            self.label(stated.partition("\n")[0])
            or self._prose(sentences[:1], question)
            or (self._prose(sentences, question) if markers[-1][0].endswith(">") else None)
            or _spelt(sentences[:1])
        )

    def _prose(self, sentences: list[str], question: str) -> str | None:
        """The first kind of evidence that the text has decides, and it must name one label."""
        if whole := self.label(" ".join(sentences)):
            return whole
        evidence = (
            lambda: {label for text in sentences if (label := self._bare(text))},
            lambda: self._verdicts(sentences),
            lambda: self._mentions(_conclusion(sentences), question),
            lambda: self._emphasised(sentences, question),
            lambda: self._mentions(sentences, question),
        )
        found = next((labels for gather in evidence if (labels := gather())), set())
        return found.pop() if len(found) == 1 else None

    def _bare(self, text: str) -> str | None:
        phrase = _words(text)
        while len(phrase) > 1 and phrase[0] in _LEADS | _CONCLUSIONS | {"but"}:
            phrase = phrase[1:]
        return self.labels.named(phrase)

    def _verdicts(self, sentences: list[str]) -> set[str]:
        """ "Yes, the square is on the left" means yes; "no idea" does not mean no."""
        found = set()
        for sentence in sentences:
            for clause in _clauses(sentence):
                verdict, following = [*(w for w in words(clause) if w not in _LEADS), "", ""][:2]
                if verdict in ("yes", "no") and following in _AFTER_NO | {""}:
                    found.add(self.labels.named((verdict,)))
                    if re.search(r"\bor (?:\w+ )?(?:yes|no)\b", sentence):
                        found.add("")
        return {verdict for verdict in found if verdict is not None}

    def _emphasised(self, sentences: list[str], question: str) -> set[str]:
        spans = re.findall(r"\*\*([^*]+)\*\*", " ".join(sentences))
        bold = {label for span in spans if (label := self.label(span))}
        return bold & self._mentions(sentences, question) if spans else set()

    def _mentions(self, sentences: list[str], question: str) -> set[str]:
        """The labels and numbers that the text asserts, less those that only point to an object."""
        if not sentences or any(map(_DOUBT.search, sentences)):
            return set()
        asked = _words(plain(question))
        pointing, named = set(), set()
        for clause in (_words(part) for sentence in sentences for part in _clauses(sentence)):
            if any(word in _DENIALS or word.endswith("n't") for word in clause):
                continue
            for label, phrase, following in self._spans(clause, asked):
                points = following in _NOUNS and not _is_number(label)
                (pointing if points or set(phrase) <= set(asked) else named).add(label)
        if _COUNTING.search(plain(question)):
            named = set(filter(_is_number, named)) or named
        return named or pointing

    def _spans(self, clause: Words, asked: Words) -> Iterator[tuple[str, Words, str]]:
        """Each label in a clause, the longest first, with its words and the word after them."""
        start = 0
        while start < len(clause):
            end, label = self._longest(clause, start)
            before = clause[start - 1] if start else ""
            after = "".join(clause[end : end + 1])
            alone = (not before or before in _BEFORE or before in asked[-1:]) and (
                not after or after in _AFTER or after in asked or _is_number(label or "")
            )
            article = clause[start:end] == ("a",) and after not in ("", "is")
            if label and (self.closed or alone) and not article:
                yield label, clause[start:end], after
            start = end

    def _longest(self, clause: Words, start: int) -> tuple[int, str | None]:
        for end in range(min(len(clause), start + self.labels.longest), start, -1):
            if label := self.labels.phrases.get(clause[start:end]):
                return end, label
        return start + 1, clause[start] if _is_number(clause[start]) else None


class SetReader(Reader):
    """Where an answer is a set of labels. Every comma ends an item, which is read on its own."""

    def answer(self, stated: str | None) -> str | None:
        return stated if stated and all(map(self.labels.spelt, items(stated))) else None

    def label(self, text: str) -> str | None:
        return None if "," in text else super().label(text)  # "table, lamp" is no table lamp

    def _prose(self, sentences: list[str], question: str) -> str | None:
        found = []
        for item in items(" ".join(sentences)):
            joined = [*map(self.label, item.split(" and "))]
            if all(joined) and not self.label(item):
                found += joined
            else:
                found.append(super()._prose(own := _statements(item), question) or _spelt(own))
        return listed(filter(None, found)) or None


def _without_thoughts(text: str) -> str | None:
    """None if a thought never ends. A chat template may have opened the first one itself."""
    kept, thinking = [], False
    for part in re.split(f"({_OPENING}|{_CLOSING})", text):
        if re.fullmatch(_OPENING, part):
            thinking = True
        elif re.fullmatch(_CLOSING, part):
            kept = kept if thinking else []
            thinking = False
        elif not thinking:
            kept.append(part)
    return None if thinking else "\n".join(kept)


def _without_markup(text: str) -> str:
    """An answer in LaTeX or JSON is put in answer tags, and the rest of their syntax dropped."""

    def tagged(json: re.Match[str]) -> str:
        values = _JSON_ANSWER.findall(json[0].replace('\\"', ""))
        return f"<answer>{''.join(values[-1])}</answer>" if values else json[0]

    text = re.sub(r"\\+(?:text|math)\w*\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"(?:\\+b|\x08)oxed\{([^{}]*)\}", r"<answer>\1</answer>", text)
    text = re.sub(r"\{[^{}]*\}", tagged, text)
    text = re.sub(r"\$([^$\s]+)\$", r"\1", text)
    text = re.sub(r"```\w*(?=\n)|\\[()\[\]]|<\|\w+\|>|<end_of_\w+>", " ", text)
    text = re.sub(r"</?(?:s|p|b|i|em|strong|span|div|br)\b[^<>]*>|\x1b\[[\d;]*m|\x00", " ", text)
    if len(re.findall(step := r"(?m)^ *\d+[.)] (?=\S)", text)) > 1:  # a numbered list
        text = re.sub(step, "", text)
    return re.split(r"\bassistant ?[:\n]|\[/inst\]", text)[-1].strip()


def _without_echo(text: str, question: str) -> str:
    """Word for word, whatever its punctuation. Two words or fewer may be the answer itself."""
    asked = re.findall(r"\w+", plain(question))
    if len(asked) <= 2 or not all(word in text for word in asked):
        return text
    return re.sub(r"(?<!\w)" + r"\W{1,4}".join(asked) + r"(?!\w)\??", "\n", text)


def _statements(text: str) -> list[str]:
    sentences = (sentence.strip() for sentence in _SENTENCE_END.split(text))
    return [s for s in sentences if re.search(r"\w", s) and not _NOT_A_STATEMENT.match(s)]


def _spelt(sentences: list[str]) -> str | None:
    return spelling(" ".join(sentences)) or None


def _conclusion(sentences: list[str]) -> list[str]:
    return [last for last in sentences[-1:] if _CONCLUSIONS.intersection(words(last)[:1])]


def _clauses(sentence: str) -> list[str]:
    return _CLAUSE_END.split(sentence)


def _words(text: str) -> Words:
    """With numbers as numerals. "There is one" counts, and "the red one" does not."""

    def resolved(one: re.Match[str]) -> str:
        before = words(text[max(0, one.start() - 20) : one.start()])[-2:]
        counts = before and before[-1] in _BEFORE - ARTICLES and before != ("the", "only")
        compound = before and _is_number(numerals(before[-1]))
        return one[0] if counts or compound else "it"

    return words(numerals(_PRONOUN_ONE.sub(resolved, text)).replace("!", "."))


def _is_number(word: str) -> bool:
    return re.fullmatch(r"-?\d*\.?\d+", word) is not None
