"""The baselines of Antol et al., "VQA" (2015), that only count or look up training examples."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..datasets.images.views import BLIND, USUAL, View
from ..datasets.language.grammar import tokenize
from ..datasets.task import Task
from ..harness.contract.method import Batch, Fitted
from ..harness.contract.network import ink
from ..harness.contract.parameters import Count
from ..harness.contract.prediction import Prediction


class Prior(Fitted):
    """The commonest answer, whatever is asked."""

    needs_examples = False

    def image_view(self, task: Task) -> View:
        return BLIND

    def fit(self, batch: Batch, answers: Tensor) -> None:
        counts = answers.bincount(minlength=len(self.answers)).double() + (not len(answers))
        self.overall = counts / counts.sum()

    def votes(self, batch: Batch) -> Tensor:
        """[questions, answers]: the training examples that speak for each answer."""
        return self.overall.new_zeros(len(batch.questions), len(self.answers))

    def answer(self, batch: Batch) -> Prediction:
        counts = self.votes(batch) + self.overall  # which also stands in where there are no votes
        return Prediction(counts / counts.sum(1, keepdim=True), columns=self.answers)


class QuestionPrior(Prior):
    """The commonest answer to each question."""

    def fit(self, batch: Batch, answers: Tensor) -> None:
        from scipy import sparse

        super().fit(batch, answers)
        distinct = dict.fromkeys(map(self.key, dict.fromkeys(batch.questions)))
        self.numbers = {words: n for n, words in enumerate(distinct, start=1)}
        # Sparse, since there can be as many texts as questions, and thousands of answers.
        self.asked = self.number(batch.questions)
        shape, cells = (len(distinct) + 1, len(self.answers)), (self.asked.cpu(), answers.cpu())
        self.counts = sparse.csr_array(
            (np.ones(len(answers)), tuple(c.numpy() for c in cells)), shape
        )

    def key(self, text: str) -> tuple[str, ...]:
        """Equal for questions that count as the same."""
        return tokenize(text)

    def number(self, texts: Sequence[str]) -> Tensor:
        """0 for a question that training never asked."""
        known = {text: self.numbers.get(self.key(text), 0) for text in set(texts)}
        return torch.tensor([known[text] for text in texts], dtype=torch.int64, device=self.device)

    def votes(self, batch: Batch) -> Tensor:
        rows = self.number(batch.questions).cpu().numpy()
        return torch.from_numpy(self.counts[rows].toarray()).to(self.device)


class QuestionTypePrior(QuestionPrior):
    """The commonest answer to each type of question, such as "how many" or "what color is the".

    A question's type is its longest opening that at least `least` training questions share.
    """

    words: Count = 4  # in an opening, at most
    least: Count = 30

    def fit(self, batch: Batch, answers: Tensor) -> None:
        self.openings = Counter(start for text in batch.questions for start in self._starts(text))
        super().fit(batch, answers)

    def key(self, text: str) -> tuple[str, ...]:
        return next((s for s in self._starts(text) if self.openings[s] >= self.least), ())

    def _starts(self, text: str) -> list[tuple[str, ...]]:
        """The longest first."""
        words = tokenize(text)[: self.words]
        return [words[:n] for n in range(len(words), 0, -1)]


class NearestNeighbor(QuestionPrior):
    """The answers that the same question had on the most similar training images."""

    needs_examples = True

    neighbors: Count = 25

    def image_view(self, task: Task) -> View:
        return USUAL if View.at_most(75, task.image_size) == USUAL else View((32, 32))

    def fit(self, batch: Batch, answers: Tensor) -> None:
        super().fit(batch, answers)
        self.thumbnails = _thumbnails(batch.images)
        self.remembered = answers
        self.image_of = batch.image_of
        self.by_question = self.asked.argsort(stable=True).split(self.asked.bincount().tolist())

    def votes(self, batch: Batch) -> Tensor:
        ours = _thumbnails(batch.images)
        theirs = self.thumbnails
        # Whole numbers, with the image's own as the last digits: exact, and never tied.
        distances = (theirs.square().sum(1) - 2 * ours @ theirs.T) * len(theirs)
        distances += torch.arange(len(theirs), device=self.device)
        asked = self.number(batch.questions)
        votes = self.overall.new_zeros(len(asked), len(self.answers))
        for number in asked.unique().tolist():
            rows = (asked == number).nonzero()
            examples = self.by_question[number]
            near = distances[batch.image_of[rows], self.image_of[examples]]
            nearest = near.topk(min(self.neighbors, len(examples)), largest=False).indices
            votes.index_put_(
                (rows, self.remembered[examples[nearest]]), votes.new_ones(()), accumulate=True
            )
        return votes

    def images_per_batch(self) -> int:
        return 250


def _thumbnails(images: Tensor) -> Tensor:
    small = [torch.nn.functional.adaptive_avg_pool2d(ink(part), 4) for part in images.split(256)]
    return (4096 * torch.cat(small)).round().flatten(1).double()
