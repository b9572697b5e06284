"""The words and answers that a network was built for. They are stored with its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...datasets.language.grammar import tokenize

PADDING, UNKNOWN = 0, 1


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]  # padding and the unknown word come first
    answers: tuple[str, ...]
    length: int  # of the longest training question

    @classmethod
    def of(cls, texts: Sequence[str], answers: tuple[str, ...]) -> Self:
        questions = [tokenize(text) for text in texts]
        words = sorted({word for question in questions for word in question})
        return cls(("<padding>", "<unknown>", *words), answers, max(1, *map(len, questions)))

    def encode(self, texts: Sequence[str]) -> Tensor:
        """[texts, words] indices, padded on the right to `length`, or further if one is longer."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        coded = [[self._index.get(word, UNKNOWN) for word in tokenize(text)] for text in rows]
        table = np.full((len(coded), max([self.length, *map(len, coded)])), PADDING, np.int64)
        for row, words in zip(table, coded, strict=True):
            row[: len(words)] = words
        return torch.from_numpy(table[[rows[text] for text in texts]])

    @cached_property
    def labels(self) -> dict[str, int]:
        """Each answer's index."""
        return {answer: index for index, answer in enumerate(self.answers)}

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}
