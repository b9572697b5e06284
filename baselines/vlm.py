"""Any Hugging Face image-text-to-text model, prompted and not trained."""

from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from annotated_types import Interval
from PIL import Image
from torch import Tensor

from ..datasets.errors import InputError, require_extra
from ..harness.contract import Answers, Batch, Method
from ..harness.parameters import Count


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

    def __post_init__(self) -> None:
        if Path(self.model).is_dir():  # as a path, what it holds is part of a result's identity
            self.model = Path(self.model)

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

    def images_per_batch(self) -> int:
        return 1

    def answer(self, batch: Batch) -> Answers:
        """A question at a time: padding a batch would change the answers slightly."""
        pictures = [self._enlarge(image) for image in batch.images]
        pairs = zip(batch.questions, batch.image_of.tolist(), strict=True)
        prompts = (self._prompt(question, pictures[image]) for question, image in pairs)
        if self.scoring == "open":
            return [self._generate(prompt) for prompt in prompts]
        return torch.stack([self._choose(prompt) for prompt in prompts])

    def _enlarge(self, image: Tensor) -> Image.Image:
        picture = Image.fromarray(image.cpu().numpy())
        width, height = (round(side * self.size / max(picture.size)) for side in picture.size)
        return picture.resize((width, height), Image.Resampling.BICUBIC)

    def _prompt(self, question: str, picture: Image.Image) -> Any:
        content = [{"type": "image"}] * self.image + [
            {"type": "text", "text": f"{question} {self.instruction}"}
        ]
        text = self.processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True
        )
        inputs = self.processor(
            text=text, images=[picture] if self.image else None, return_tensors="pt"
        )
        return inputs.to(self.device, self.network.dtype)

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
