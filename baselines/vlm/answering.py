"""Models that were trained to answer questions, and take one with no prompt around it."""

from collections.abc import Iterator, Sequence

import torch
from PIL import Image
from torch import Tensor

from .model import Inputs, Model, Tokens, equally_long


class Blip(Model):
    """Li et al., "BLIP" (2022): a decoder writes the answer from the question's encoding.

    The network's own `generate` would encode the image again for each question.
    """

    def batches(
        self, questions: Sequence[str], picture: Image.Image | None
    ) -> Iterator[tuple[list[int], Inputs]]:
        patches = self.network.vision_model(**self.processed(images=picture or _grey()))[0]
        prompts = [self.processed(text=question, truncation=True) for question in questions]
        for rows, inputs in equally_long(prompts):
            seen = patches.expand(len(rows), -1, -1)
            read = self.network.text_encoder(inputs["input_ids"], encoder_hidden_states=seen)[0]
            yield rows, {"encoder_hidden_states": read}

    def reply(self, inputs: Inputs, max_tokens: int) -> list[str]:
        config = self.network.config.text_config
        tokens = self.network.text_decoder.generate(
            self._started(inputs, ()),
            **inputs,
            eos_token_id=config.sep_token_id,
            pad_token_id=config.pad_token_id,
            max_new_tokens=max_tokens,
            do_sample=False,
        )
        return self.decoded(tokens[:, 1:], [config.sep_token_id])

    def logits(self, inputs: Inputs, start: Tokens) -> Tensor:
        return self.network.text_decoder(self._started(inputs, start), **inputs).logits

    def spellings(self, answer: str) -> set[Tokens]:
        """The answer and nothing more, as it was trained to give one."""
        tokens = self.processor.tokenizer.encode(answer, add_special_tokens=False)
        return {(*tokens, self.network.config.text_config.sep_token_id)}

    def _started(self, inputs: Inputs, start: Tokens) -> Tensor:
        read = inputs["encoder_hidden_states"]
        tokens = [self.network.config.text_config.bos_token_id, *start]
        return torch.tensor([tokens] * len(read), device=read.device)


class Vilt(Model):
    """Kim et al., "ViLT" (2021): a classifier, which reads image and question together."""

    def batches(
        self, questions: Sequence[str], picture: Image.Image | None
    ) -> Iterator[tuple[list[int], Inputs]]:
        pixels = self.processed(images=picture or _grey())
        longest = {"truncation": True, "max_length": self.network.config.max_position_embeddings}
        return equally_long([self.processed(text=text, **longest) | pixels for text in questions])

    def reply(self, inputs: Inputs, max_tokens: int) -> list[str]:
        best = self.network(**inputs).logits.argmax(1)
        return [self.network.config.id2label[n] for n in best.tolist()]


def _grey() -> Image.Image:
    """In place of an image that is withheld, since these networks cannot do without one."""
    return Image.new("RGB", (64, 64), "gray")
