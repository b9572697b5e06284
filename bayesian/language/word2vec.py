"""Question inference by approximate Bayesian computation (the paper's sections 3.3 and 4.4)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.errors import InputError
from ...datasets.language.grammar import UNEXPLAINED, Templates, tokenize
from ...datasets.language.programs import Program
from ...harness.contract.prediction import Readings
from .vectors import Vectors


class WordVectorKernel:
    """p(text | question) is a Gaussian between the means of their word vectors."""

    def __init__(self, grammar: Templates, vectors: Vectors, width: float) -> None:
        self.grammar, self.vectors, self.width = grammar, vectors, width
        self.known: dict[str, Tensor | str] = {}
        # Published vectors often lack words such as "of". That is harmless unless meanings merge.
        self.skipped = {word for word in grammar.words if word not in vectors}
        seen: dict[tuple[str, ...], Program] = {}
        for question in grammar.questions:
            bag = tuple(sorted(self._words(question.text)))
            if not bag or seen.setdefault(bag, question.program) != question.program:
                missing = ", ".join(sorted(self.skipped))
                raise InputError(f"The word vectors lack words that questions need: {missing}.")
        self.embeddings = torch.stack([self._embed(q.text) for q in grammar.questions])
        if not self.embeddings.isfinite().all():
            raise InputError("The word vectors hold numbers that are not finite.")

    def infer(self, texts: Sequence[str], seeds: Tensor, samples: int | None) -> Readings:
        """Weigh every question of the grammar or, as the paper does, `samples` from its prior."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        scored = [self._log_likelihood(text) for text in rows]
        reasons = {row: why for row, why in enumerate(scored) if isinstance(why, str)}
        flat = torch.zeros(len(self.embeddings), dtype=torch.float64)
        table = torch.stack([flat if isinstance(s, str) else s for s in scored]).to(seeds.device)
        row_of = [rows[text] for text in texts]
        declined = {n: reasons[row] for n, row in enumerate(row_of) if row in reasons}

        if samples is None:
            posterior = self._by_program(table.softmax(1))[row_of]
        else:
            text_keys = seeds.new_tensor([streams.key(text) for text in rows])[row_of]
            drawn = self.grammar.sample(streams.split(streams.fold(seeds, text_keys), samples))
            copies = torch.zeros_like(table[row_of], dtype=torch.int64)
            copies.scatter_add_(1, drawn, torch.ones_like(drawn))
            posterior = self._by_program((table[row_of] + copies.double().log()).softmax(1))
        posterior[list(declined)] = 0
        question, program = posterior.nonzero(as_tuple=True)
        weights = posterior[question, program]
        return Readings(self.grammar.programs, question, program, weights, declined)

    def _by_program(self, over_questions: Tensor) -> Tensor:
        return over_questions @ torch.nn.functional.one_hot(self.grammar.meanings).to(
            over_questions
        )

    def _log_likelihood(self, text: str) -> Tensor | str:
        """[the grammar's questions], or why none of them explains the text."""
        if text not in self.known:
            self.known[text] = self._score(text)
        return self.known[text]

    def _score(self, text: str) -> Tensor | str:
        # Skipping an unknown word would read "purple" as some other colour, with certainty.
        if strange := [word for word in self._words(text) if word not in self.vectors]:
            return f"it does not know the word {strange[0]!r}"
        if not self._words(text):
            return "the question has no words"
        squares = ((self.embeddings - self._embed(text)) / self.width).square().sum(1)
        dimensions = self.embeddings.shape[1]
        if squares.min() > dimensions + 6 * (2 * dimensions) ** 0.5:  # far in the χ² tail
            return UNEXPLAINED
        return -squares / 2

    def _words(self, text: str) -> list[str]:
        return [word for word in tokenize(text) if word not in self.skipped]

    def _embed(self, text: str) -> Tensor:
        vectors = [self.vectors[word] for word in self._words(text)]
        return torch.from_numpy(np.mean(vectors, axis=0, dtype=np.float64))
