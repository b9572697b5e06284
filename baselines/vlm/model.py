"""What `vlm` asks of a Hugging Face model, whatever its kind."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from PIL import Image
from torch import Tensor

MOST_QUESTIONS = 16  # in one pass through the network
Inputs = dict[str, Any]  # a network's keyword arguments, with a row for each question
Tokens = tuple[int, ...]


@dataclass
class Model:
    loader: ClassVar[str] = "AutoModelForVisualQuestionAnswering"  # its name in transformers

    network: Any
    processor: Any

    def batches(
        self, questions: Sequence[str], picture: Image.Image | None
    ) -> Iterator[tuple[list[int], Inputs]]:
        """Some of the questions' numbers, and the inputs that ask those."""
        raise NotImplementedError

    def reply(self, inputs: Inputs, max_tokens: int) -> list[str]:
        """In its own words, taking the likeliest token at each step."""
        raise NotImplementedError

    def logits(self, inputs: Inputs, start: Tokens) -> Tensor:
        """[questions, len(start) + 1, tokens], for each step of a reply that starts so."""
        raise NotImplementedError

    def spellings(self, answer: str) -> set[Tokens]:
        """The replies that count as this answer."""
        raise NotImplementedError

    def choose(self, inputs: Inputs, answers: Sequence[str]) -> Tensor:
        """[questions, answers]: each one's probability as the reply, given that it is one."""
        spellings = [sorted(self.spellings(answer)) for answer in answers]
        replies = sorted({reply for own in spellings for reply in own}, key=lambda r: (-len(r), r))
        sharing: dict[Tokens, list[Tokens]] = {}  # a pass for a long reply scores shorter ones too
        passes: dict[Tokens, Tokens] = {}
        for reply in replies:
            start = passes.get(reply[:-1], reply[:-1])
            passes |= {start[:n]: start for n in range(len(start) + 1)}
            sharing.setdefault(start, []).append(reply)

        scores = {}
        for start, own in sharing.items():
            steps = self.logits(inputs, start).float().log_softmax(-1)
            scores |= {reply: steps[:, range(len(reply)), list(reply)].sum(1) for reply in own}
        totals = [torch.stack([scores[reply] for reply in own]).logsumexp(0) for own in spellings]
        return torch.stack(totals, 1).softmax(1)

    def processed(self, **what: Any) -> Inputs:
        """Text, images or both, as the network takes them."""
        inputs = self.processor(**what, return_tensors="pt")
        return {
            name: value.to(self.network.device, self.network.dtype)
            if value.is_floating_point()
            else value.to(self.network.device)
            for name, value in inputs.items()
        }

    def decoded(self, replies: Tensor, ends: Sequence[int | None]) -> list[str]:
        """Each up to its end, after which it was only padded to wait for the others."""
        texts = []
        for tokens in replies.tolist():
            length = next((n for n, token in enumerate(tokens) if token in ends), len(tokens))
            texts.append(self.processor.decode(tokens[:length], skip_special_tokens=True).strip())
        return texts


def equally_long(prompts: Sequence[Mapping[str, Tensor]]) -> Iterator[tuple[list[int], Inputs]]:
    """Batches that need no padding, which not every model masks: BLIP's decoder attends to it."""
    by_length = defaultdict(list)
    for n, prompt in enumerate(prompts):
        by_length[prompt["input_ids"].shape[1]].append(n)
    for numbers in by_length.values():
        for first in range(0, len(numbers), MOST_QUESTIONS):
            rows = numbers[first : first + MOST_QUESTIONS]
            yield rows, {name: torch.cat([prompts[n][name] for n in rows]) for name in prompts[0]}
