"""Malinowski et al., "Ask Your Neurons", and Gao et al., "Are You Talking to a Machine?" (2015).

An LSTM writes the answer a token at a time: an item of a set, or else a word. Departures: it
starts from `stacked-attention`'s reading of the image and the question, where theirs have one
vector for the whole image; and a beam finds the likeliest answer, where Malinowski's is greedy.
"""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from ..datasets.devices import moved
from ..datasets.examples import Examples, Questions
from ..datasets.task import Task
from ..harness.contract.method import Batch
from ..harness.contract.network import ink
from ..harness.contract.prediction import Prediction
from ..harness.contract.recipe import Trained
from ..harness.contract.vocabulary import Vocabulary
from .stacked_attention import StackedAttention

END, IGNORED = 0, -100  # END also stands before the first token
LONGEST, BEAMS = 8, 4


class Writer(nn.Module):
    """Token n + 1 is `tokens[n]`."""

    def __init__(self, reader: nn.Module, width: int, tokens: Sequence[str], sets: bool) -> None:
        super().__init__()
        self.reader, self.tokens, self.sets = reader, tokens, sets
        self.numbers = {token: n for n, token in enumerate(tokens, start=1)}
        self.embedding = nn.Embedding(len(tokens) + 1, 32)
        self.norm = nn.LayerNorm(width)
        self.lstm = nn.LSTM(width + 32, width, batch_first=True)
        self.head = nn.Linear(2 * width, len(tokens) + 1)

    def forward(self, read: Tensor, written: Tensor) -> Tensor:
        """[answers, length, tokens + 1]: the logits of what follows each of the tokens written."""
        context = self.norm(read)[:, None].expand(-1, written.shape[1], -1)
        states, _ = self.lstm(torch.cat([context, self.embedding(written)], dim=-1))
        return self.head(torch.cat([context, states], dim=-1))

    def search(self, read: Tensor) -> list[list[int]]:
        """Each question's likeliest answer: at least one token, and no item of a set twice."""
        questions = torch.arange(len(read), device=read.device)[:, None]
        written = torch.full((len(read), 1, 1), END, device=read.device)
        totals = read.new_zeros(len(read), 1)
        for length in range(LONGEST + 1):
            beams = written.shape[1]
            logits = self(read.repeat_interleave(beams, 0), written.flatten(0, 1))[:, -1]
            scores = logits.log_softmax(-1).unflatten(0, (-1, beams))
            if self.sets:
                scores.scatter_(2, written[..., 1:], -torch.inf)
            if length == LONGEST:
                scores[..., END + 1 :] = -torch.inf
            if length == 0:
                scores[..., END] = -torch.inf
            else:
                ended = written[..., -1] == END
                scores[ended] = -torch.inf
                scores[..., END] = scores[..., END].masked_fill(ended, 0)
            candidates = (totals[..., None] + scores).flatten(1)
            totals, best = candidates.topk(min(BEAMS, candidates.shape[1]))
            beam, token = best // scores.shape[-1], best % scores.shape[-1]
            written = torch.cat([written[questions, beam], token[..., None]], dim=-1)
            if (token[:, 0] == END).all():  # no other beam can gain by going on
                break
        return [[token for token in own if token != END] for own in written[:, 0].tolist()]


class Decoder(StackedAttention):
    """An LSTM that writes an answer of several words or items."""

    slow = True

    def head(self, vocabulary: Vocabulary) -> nn.Module:
        return nn.Identity()

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        words = dict.fromkeys(word for answer in vocabulary.answers for word in answer.split())
        tokens = vocabulary.answers if task.answer_sets else list(words)
        return self.with_dropout(
            Writer(self.build(vocabulary), self.width, tokens, task.answer_sets)
        )

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        writer = cast(Writer, trained.network)
        questions = examples.questions
        read, _ = _read(trained, examples.images, questions.texts, questions.image_of)
        answers = [torch.tensor([*own, END]) for own in _tokens(trained, questions)]
        wanted = moved(nn.utils.rnn.pad_sequence(answers, True, IGNORED), read.device)
        logits = writer(read, nn.functional.pad(wanted[:, :-1].clamp(min=END), (1, 0), value=END))
        return self._cross_entropy(logits.flatten(0, 1), wanted.flatten())

    def scores(self, trained: Trained, examples: Examples) -> Mapping[str, Tensor]:
        writer = cast(Writer, trained.network)
        questions = examples.questions
        read, _ = _read(trained, examples.images, questions.texts, questions.image_of)
        form = set if writer.sets else list
        pairs = zip(writer.search(read), _tokens(trained, questions), strict=True)
        right = torch.tensor([form(said) == form(truth) for said, truth in pairs])
        return {"accuracy": right[questions.answers.cpu() >= 0]}

    def answer(self, batch: Batch) -> Prediction:
        writer = cast(Writer, (trained := self.trained["network"]).network)
        read, extras = _read(trained, batch.images, batch.questions, batch.image_of)
        between = ", " if writer.sets else " "
        texts = [between.join(writer.tokens[n - 1] for n in own) for own in writer.search(read)]
        return Prediction(texts, attention=extras["attention"])


def _read(trained: Trained, images: Tensor, texts: Sequence[str], image_of: Tensor) -> Any:
    words = moved(trained.vocabulary.encode(texts), images.device)
    return cast(Writer, trained.network).reader(ink(images), words, image_of)


def _tokens(trained: Trained, questions: Questions) -> list[list[int]]:
    """Of each question's set, or else of its commonest answer. One never taught is IGNORED."""
    writer = cast(Writer, trained.network)
    answers = trained.vocabulary.answers
    if writer.sets and questions.references:
        parts: Sequence[Sequence[str]] = questions.references
    else:
        known = [answers[n] if 0 <= n < len(answers) else "" for n in questions.answers.tolist()]
        parts = [[answer] if writer.sets else answer.split() for answer in known]
    return [[writer.numbers.get(token, IGNORED) for token in own] for own in parts]
