"""Hu et al., "Learning to Reason" (2017), and Andreas et al., "Learning to Compose" (2016).

A policy reads a question and lays out Hu's modules for SHAPES, from the root down. It is taught by
REINFORCE, with the log probability of the right answer as its reward. Departures: each attribute
and direction in the question gets one module, where Hu's modules attend softly to all the words;
and a layout's baseline is the mean reward of the others that were drawn for its question.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...datasets.devices import moved
from ...datasets.language.grammar import tokenize
from ...datasets.language.programs import Program
from ...datasets.language.schema import Schema
from ...harness.contract.vocabulary import PADDING, Vocabulary

WIDTH = 64
DRAWS, ENTROPY = 4, 0.02  # layouts for each training question, and the reward for variety
_DONE = -1


class Drawn(NamedTuple):
    layouts: list[Program | None]  # None for a text with no attribute in it
    log_probability: Tensor  # [layouts]


class Policy(nn.Module):
    """Action 0 is `and`. Action n + 1 is the module of word n: `step` or `find`."""

    def __init__(self, schema: Schema, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.schema, self.vocabulary = schema, vocabulary
        self.directions = torch.tensor([word in schema.directions for word in vocabulary.words])
        self.attributes = torch.tensor([word in schema.words for word in vocabulary.words])
        self.attributes &= ~self.directions
        self.embedding = nn.Embedding(len(vocabulary.words), 32, padding_idx=PADDING)
        self.encoder = nn.LSTM(32, WIDTH // 2, batch_first=True, bidirectional=True)
        self.decoder = nn.GRUCell(WIDTH, WIDTH)
        self.pointer = nn.Linear(WIDTH, WIDTH)
        self.conjunction = nn.Parameter(torch.zeros(WIDTH))
        self.layout = lru_cache(2**16)(self._layout)

    def forward(self, texts: Sequence[str], draws: int = 1) -> Drawn:
        """So many layouts for each text in turn. Outside training, each choice is the likeliest."""
        device = self.conjunction.device
        numbers = {t: n for n, t in enumerate(dict.fromkeys(texts))}
        row = torch.tensor([numbers[text] for text in texts]).repeat_interleave(draws)
        words = self.vocabulary.encode(list(numbers))
        read = self.encoder(self.embedding(moved(words, device)))[0]
        options = torch.cat([self.conjunction.expand(len(read), 1, -1), read], dim=1)
        options = options.index_select(0, moved(row, device))
        finds, steps = (kind[words[row]] for kind in (self.attributes, self.directions))
        longest = int((2 * finds.sum(1) + steps.sum(1)).max()) - 1
        finds, steps = moved(finds, device), moved(steps, device)

        state = last = options.amax(1)
        open_ = finds.any(1).long()  # inputs that still need a module
        actions = [torch.full_like(open_, _DONE)]
        total = state.new_zeros(len(row))
        for _ in range(longest):
            state = self.decoder(last, state)
            scores = (options @ self.pointer(state)[..., None])[..., 0] / WIDTH**0.5
            log_p = scores.masked_fill(~_allowed(open_, finds, steps), -1e9).log_softmax(1)
            noise = -torch.empty_like(log_p).exponential_().log() if self.training else 0
            action = (log_p + noise).argmax(1)
            going = open_ > 0
            chosen = nn.functional.one_hot(action, log_p.shape[1]).bool() & going[:, None]
            total = total + (log_p * chosen).sum(1)
            last = (options * chosen[..., None]).sum(1)
            open_ = open_ + chosen[:, 0].long() - (chosen[:, 1:] & finds).sum(1)
            finds, steps = finds & ~chosen[:, 1:], steps & ~chosen[:, 1:]
            actions.append(action.masked_fill(~going, _DONE))
        written = map(tuple, torch.stack(actions, dim=1).tolist())
        return Drawn([*map(self.layout, (t for t in texts for _ in range(draws)), written)], total)

    def _layout(self, text: str, actions: tuple[int, ...]) -> Program | None:
        words = tokenize(text)
        call = self.schema.call
        left = [action for action in reversed(actions) if action != _DONE]

        def subtree() -> Program:
            if (action := left.pop()) == 0:
                return call("and", subtree(), subtree())
            word = words[action - 1]
            return (
                call("step", word, subtree())
                if word in self.schema.directions
                else call("find", word)
            )

        return call("exists", subtree()) if left else None


def _allowed(open_: Tensor, finds: Tensor, steps: Tensor) -> Tensor:
    """[layouts, actions]: those after which the words that are left can still all be used."""
    branches = finds.sum(1) > open_
    ends = (open_ > 1) | ~(branches | steps.any(1))
    return torch.cat([branches[:, None], (finds & ends[:, None]) | steps], dim=1)


def reinforce(drawn: Drawn, rewards: Tensor) -> Tensor:
    """The policy's loss, from [questions × DRAWS] rewards."""
    rewards = (rewards - ENTROPY * drawn.log_probability).detach().view(-1, DRAWS)
    advantages = (rewards - rewards.mean(1, keepdim=True)) * DRAWS / (DRAWS - 1)
    return -(advantages.flatten() * drawn.log_probability).mean()
