"""The prior of Agrawal et al., "Don't Just Assume; Look and Answer" (2018): an answer by type."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from ..language.grammar import tokenize

TYPE = "question_type"  # the tag
OPENING = 3  # words, which are a question's type where the files give none


def question_types(texts: Sequence[str], tags: Mapping[str, Sequence]) -> Sequence[Hashable]:
    return tags.get(TYPE) or [tuple(tokenize(text)[:OPENING]) for text in texts]


def usual_answers(types: Iterable[Hashable], answers: Iterable[str | None]) -> dict[Hashable, str]:
    """Each type's commonest answer."""
    counts = Counter(zip(types, answers, strict=True))
    return {type_: answer for (type_, answer), _ in reversed(counts.most_common()) if answer}
