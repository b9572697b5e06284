"""Any Hugging Face image-text-to-text model, prompted and not trained."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from annotated_types import Interval
from PIL import Image
from torch import Tensor

from ..datasets.errors import InputError, require_extra
from ..datasets.images.views import BLIND, OWN, View
from ..datasets.task import Task
from ..harness.contract.method import Batch, Method
from ..harness.contract.parameters import Count
from ..harness.contract.prediction import Answers


class Vlm(Method):
    """A pretrained vision-language model, by name or folder."""

    slow = downloads = True

    model: Path | str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    scoring: Literal["open", "choice"] = "open"  # its own words, or the likelihood of each answer
    size: Annotated[int, Interval(ge=16, le=4096)] = 512  # images are enlarged to this
    image: bool = True  # False withholds the image
    tiles: bool = False  # whether a processor that can may also cut the image into tiles
    instruction: str = "Answer with one word or number."
    max_tokens: Count = 12

    def check(self) -> None:
        require_extra("transformers", "hf")

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = {"max_tokens": "with scoring=choice"} if self.scoring == "choice" else {}
        return unused | ({} if self.image else dict.fromkeys(["size", "tiles"], "with image=False"))

    def prepare(self) -> None:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        try:
            self.processor: Any = AutoProcessor.from_pretrained(self.model)
            dtype = "auto" if self.device.type == "cuda" else torch.float32
            network: Any = AutoModelForImageTextToText.from_pretrained(self.model, dtype=dtype)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot load {self.model}: {str(error).strip().splitlines()[0]}"
            ) from None
        self.network = network.to(self.device).eval()
        if hasattr(self.processor.image_processor, "do_image_splitting"):
            self.processor.image_processor.do_image_splitting = self.tiles

    def image_view(self, task: Task) -> View:
        return OWN if self.image else BLIND

    def images_per_batch(self) -> int:
        return 1

    def answer(self, batch: Batch) -> Answers:
        """A question at a time: padding a batch would change the answers slightly."""
        pictures = [self._enlarge(image) if self.image else None for image in batch.images]
        pairs = zip(batch.questions, batch.image_of.tolist(), strict=True)
        prompts = (self._prompt(question, pictures[image]) for question, image in pairs)
        if self.scoring == "open":
            return [self._generate(prompt) for prompt in prompts]
        return torch.stack([self._choose(prompt) for prompt in prompts])

    def _enlarge(self, image: Tensor) -> Image.Image:
        picture = Image.fromarray(image.cpu().numpy())
        width, height = (round(side * self.size / max(picture.size)) for side in picture.size)
        return picture.resize((width, height), Image.Resampling.BICUBIC)

    def _prompt(self, question: str, picture: Image.Image | None) -> Any:
        text = self._as_text(f"{question} {self.instruction}")
        if self.processor.chat_template:
            content = [{"type": "image"}] * self.image + [{"type": "text", "text": text}]
            message = {"role": "user", "content": content}
            text = self.processor.apply_chat_template([message], add_generation_prompt=True)
        elif self.image:
            text = self._placeholder + text
        return self._encode(text, picture).to(self.device, self.network.dtype)

    @cached_property
    def _placeholder(self) -> str:
        """Without a template, some processors put the image in by themselves, and some do not."""
        if not (marker := str(getattr(self.processor, "image_token", None) or "")):
            return ""
        with suppress(ValueError):
            tokens = self._encode("?", Image.new("RGB", (self.size, self.size)))["input_ids"]
            if self.processor.tokenizer.convert_tokens_to_ids(marker) in tokens:
                return ""
        return f"{marker}\n"

    def _as_text(self, text: str) -> str:
        """With a space inside each special token, so that `<image>` in a question is no image."""
        tokens = self.processor.tokenizer.added_tokens_decoder.values()
        for token in {token.content for token in tokens if token.special and token.content in text}:
            text = text.replace(token, f"{token[0]} {token[1:]}")
        return text

    def _encode(self, text: str, picture: Image.Image | None) -> Any:
        start = self.processor.tokenizer.bos_token  # which a template may have written already
        once = {"add_special_tokens": False} if start and text.startswith(start) else {}
        images = [picture] if self.image else None
        return self.processor(text=text, images=images, return_tensors="pt", **once)

    def _generate(self, prompt: Any) -> str:
        tokens = self.network.generate(**prompt, max_new_tokens=self.max_tokens, do_sample=False)
        start = 0 if self.network.config.is_encoder_decoder else prompt["input_ids"].shape[1]
        return self.processor.decode(tokens[0, start:], skip_special_tokens=True).strip()

    def _choose(self, prompt: Any) -> Tensor:
        """Each answer's probability as the start of the reply, over the ways of spelling it."""
        after: dict[tuple[int, ...], Tensor] = {}  # the next token's log probabilities

        def log_probability(tokens: tuple[int, ...]) -> Tensor:
            if tokens[:-1] not in after:
                logits = self.network(**_extended(prompt, tokens[:-1])).logits[0, -len(tokens) :]
                after.update(
                    {tokens[:n]: row for n, row in enumerate(logits.float().log_softmax(-1))}
                )
            return torch.stack([after[tokens[:n]][token] for n, token in enumerate(tokens)]).sum()

        def spellings(answer: str) -> set[tuple[int, ...]]:
            texts = [space + form for space in ("", " ") for form in (answer, answer.capitalize())]
            return {
                tuple(self.processor.tokenizer.encode(text, add_special_tokens=False))
                for text in texts
            }

        totals = [
            torch.stack(
                [*map(log_probability, sorted(spellings(a), key=len, reverse=True))]
            ).logsumexp(0)
            for a in self.task.answers
        ]
        return torch.stack(totals).softmax(0)


def _extended(prompt: Any, tokens: tuple[int, ...]) -> dict[str, Any]:
    """A prompt with the start of a reply after it. Other inputs for each token mark it as text."""
    ids = prompt["input_ids"]
    tail = ids.new_tensor([tokens])
    tails = {"input_ids": tail, "attention_mask": torch.ones_like(tail)}
    return {
        name: torch.cat([value, tails.get(name, 0 * tail)], 1)
        if value.shape == ids.shape
        else value
        for name, value in prompt.items()
    }
