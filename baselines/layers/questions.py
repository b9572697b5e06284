"""From a question's words to one vector."""

import torch
from torch import Tensor, nn

from ...datasets import streams
from ...harness.contract.vocabulary import PADDING, Vocabulary


class QuestionEncoder(nn.Module):
    """Words as [questions, width]: an LSTM's states, averaged. Repeated texts are read once."""

    def __init__(self, vocabulary: Vocabulary, width: int = 64) -> None:
        super().__init__()
        self.width = width
        self.embedding = nn.Embedding(len(vocabulary.words), 32, padding_idx=PADDING)
        self.lstm = nn.LSTM(32, width, batch_first=True)
        self.norm = nn.LayerNorm(width)

    def forward(self, words: Tensor) -> Tensor:
        if not words.is_cpu:  # it is quicker to read them all than to wait and learn which differ
            return self.norm(self._read(words))
        prints, row = streams.fingerprint(words).unique(return_inverse=True)
        distinct = words.new_empty(len(prints), words.shape[1]).index_copy_(0, row, words)
        lengths, order = (distinct != PADDING).sum(1).sort(stable=True)
        # Where a few texts are far longer than the rest, the rest need not be read to that length.
        parts = 4 if len(order) >= 64 and lengths[-1] > 2 * lengths.median() else 1
        groups = zip(order.tensor_split(parts), lengths.tensor_split(parts), strict=True)
        means = torch.cat(
            [self._read(distinct[rows, : max(1, int(own[-1]))]) for rows, own in groups]
        )
        return self.norm(means).index_select(0, order.argsort()[row])

    def _read(self, words: Tensor) -> Tensor:
        states, _ = self.lstm(self.embedding(words))
        present = (words != PADDING)[..., None]
        return (states * present).sum(1) / present.sum(1).clamp(min=1)


class ConvolutionalQuestion(nn.Module):
    """Unigram, bigram and trigram filters, each max-pooled over the question."""

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(vocabulary.words), 32, padding_idx=PADDING)
        self.filters = nn.ModuleList(nn.Conv1d(32, width // 3, n, padding=n - 1) for n in (1, 2, 3))

    def forward(self, words: Tensor) -> Tensor:
        embedded, absent = self.embedding(words).mT, (words == PADDING)[:, None]
        grams = torch.cat([f(embedded)[..., : words.shape[1]] for f in self.filters], dim=1)
        return grams.tanh().masked_fill(absent, -1).amax(-1)


class BidirectionalQuestion(nn.Module):
    """A GRU's states in each direction, max-pooled over the question."""

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(vocabulary.words), 96, padding_idx=PADDING)
        self.embedding.weight.data *= 0.3  # so that a rare word's few updates tell
        self.onward, self.back = (nn.GRU(96, width // 2, batch_first=True) for _ in range(2))
        self.norm = nn.LayerNorm(width)

    def forward(self, words: Tensor) -> Tensor:
        absent = words == PADDING
        last = (~absent).sum(1, keepdim=True) - 1
        mirrored = (last - torch.arange(words.shape[1], device=words.device)) % words.shape[1]
        embedded = self.embedding(words)
        backwards = embedded.gather(1, mirrored[..., None].expand_as(embedded))
        states = torch.cat([self.onward(embedded)[0], self.back(backwards)[0]], dim=-1)
        return self.norm(states.masked_fill(absent[..., None], -1).amax(1))
