"""Image-text-to-text models, which continue a prompt."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from .model import Inputs, Model, Tokens, equally_long

_ENCODED = "mm_encoder_outputs"  # the argument by which a network takes an encoded image
_USUAL_OUTPUTS = {"pooler_output", "last_hidden_state", "hidden_states", "attentions"}


@dataclass
class Prompted(Model):
    loader = "AutoModelForImageTextToText"

    instruction: str
    size: int
    tiles: bool

    def __post_init__(self) -> None:
        if hasattr(self.processor.image_processor, "do_image_splitting"):
            self.processor.image_processor.do_image_splitting = self.tiles

    def batches(
        self, questions: Sequence[str], picture: Image.Image | None
    ) -> Iterator[tuple[list[int], Inputs]]:
        picture = picture and self._resized(picture)
        prompts = (self.prompt(question, picture) for question in questions)
        first = next(prompts)
        if (encoded := self._encoded(first)) is None:
            yield from equally_long([first, *prompts])
            return
        texts = [_without_pixels(first), *map(_without_pixels, prompts)]
        for rows, inputs in equally_long(texts):
            yield rows, inputs | {_ENCODED: {"image": _repeated(encoded, len(rows))}}

    def reply(self, inputs: Inputs, max_tokens: int) -> list[str]:
        tokens = self.network.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        start = 1 if self.network.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        ends = self.network.generation_config.eos_token_id
        return self.decoded(tokens[:, start:], ends if isinstance(ends, list) else [ends])

    def logits(self, inputs: Inputs, start: Tokens) -> Tensor:
        steps = len(start) + 1
        only_those = _accepted(self.network.forward, {"logits_to_keep": steps})
        return self.network(**_extended(inputs, start), **only_those).logits[:, -steps:]

    def spellings(self, answer: str) -> set[Tokens]:
        """Whatever follows them."""
        texts = [space + form for space in ("", " ") for form in (answer, answer.capitalize())]
        encode = self.processor.tokenizer.encode
        return {tuple(encode(text, add_special_tokens=False)) for text in texts}

    def prompt(self, question: str, picture: Image.Image | None) -> Inputs:
        text = self._as_text(f"{question} {self.instruction}")
        if self.processor.chat_template:
            content = [{"type": "image"}] * bool(picture) + [{"type": "text", "text": text}]
            message = {"role": "user", "content": content}
            text = self.processor.apply_chat_template([message], add_generation_prompt=True)
        elif picture:
            text = self._placeholder + text
        return self._tokenized(text, picture)

    def _resized(self, picture: Image.Image) -> Image.Image:
        scale = self.size / max(picture.size)
        width, height = (max(1, round(side * scale)) for side in picture.size)
        return picture.resize((width, height), Image.Resampling.BICUBIC)

    @cached_property
    def _placeholder(self) -> str:
        """Without a template, some processors put the image in by themselves, and some do not."""
        if not (marker := str(getattr(self.processor, "image_token", None) or "")):
            return ""
        with suppress(ValueError):
            tokens = self._tokenized("?", Image.new("RGB", (self.size, self.size)))["input_ids"]
            if self.processor.tokenizer.convert_tokens_to_ids(marker) in tokens:
                return ""
        return f"{marker}\n"

    def _as_text(self, text: str) -> str:
        """With a space inside each special token, so that `<image>` in a question is no image."""
        tokens = self.processor.tokenizer.added_tokens_decoder.values()
        for token in {token.content for token in tokens if token.special and token.content in text}:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def _tokenized(self, text: str, picture: Image.Image | None) -> Inputs:
        start = self.processor.tokenizer.bos_token  # which a template may have written already
        once = {"add_special_tokens": False} if start and text.startswith(start) else {}
        return self.processed(text=text, images=picture and [picture], **once)

    def _encoded(self, prompt: Inputs) -> Any:
        """The prompt's image. None: the network must be given its pixels with every question."""
        encode = getattr(self.network.base_model, "get_image_features", None)
        takes_it = _ENCODED in inspect.signature(self.network.forward).parameters
        if not (encode and takes_it and "pixel_values" in prompt):
            return None
        shown = _accepted(encode, prompt)
        if any("input_ids" in name for name in shown):  # it reads the question too
            return None
        encoded = encode(**shown, return_dict=True)
        return encoded if encoded.keys() <= _USUAL_OUTPUTS else None  # which `_repeated` knows


def _accepted(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Inputs:
    names = inspect.signature(function).parameters
    return {name: value for name, value in arguments.items() if name in names}


def _without_pixels(prompt: Inputs) -> Inputs:
    return {name: value for name, value in prompt.items() if not name.startswith("pixel_")}


def _repeated(encoded: Any, times: int) -> Any:
    """As if the image had been encoded for each of so many questions."""
    once = encoded.pooler_output
    copies = torch.cat([once] * times) if isinstance(once, Tensor) else list(once) * times
    return type(encoded)(pooler_output=copies)


def _extended(inputs: Inputs, tokens: Tokens) -> Inputs:
    """Prompts with the start of a reply after them. Other inputs for each token mark it as text."""
    ids = inputs["input_ids"]
    tail = ids.new_tensor([tokens] * len(ids))
    tails = {"input_ids": tail, "attention_mask": torch.ones_like(tail)}
    return inputs | {
        name: torch.cat([value, tails.get(name, 0 * tail)], 1)
        for name, value in inputs.items()
        if isinstance(value, Tensor) and value.shape == ids.shape
    }
