"""A Hugging Face model that is prompted, or that answers questions. Neither is trained here."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from annotated_types import Interval
from PIL import Image

from ...datasets.errors import InputError, require_extra
from ...datasets.images.views import BLIND, OWN, View
from ...datasets.task import Task
from ...harness.contract.method import Batch, Method
from ...harness.contract.parameters import Count
from ...harness.contract.prediction import Answers
from .answering import Blip, Vilt
from .model import Model
from .prompted import Prompted

_ANSWERING = {"BlipForQuestionAnswering": Blip, "ViltForQuestionAnswering": Vilt}
_PROMPTING = ("instruction", "size", "tiles")


class Vlm(Method):
    """A pretrained vision-language model, by name or folder."""

    slow = downloads = True

    model: Path | str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    revision: str | None = None  # of a model on the hub. By default, its latest commit
    scoring: Literal["open", "choice"] = "open"  # its own words, or the likelihood of each answer
    size: Annotated[int, Interval(ge=16, le=4096)] = 512  # an image's longer side is made this
    image: bool = True  # False withholds the image
    tiles: bool = False  # whether a processor that can may also cut the image into tiles
    instruction: str = "Answer with one word or number."
    max_tokens: Count = 12

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """A name alone would serve, or resume, the answers of weights that have been replaced."""
        model = settings.get("model", cls.model)
        return {} if _folder(model) or "revision" in settings else {"revision": _commit(str(model))}

    def check(self) -> None:
        require_extra("transformers", "hf")
        if self._kind is Vilt and self.scoring == "choice":
            raise InputError(f"{self.model} has its own list of answers. Leave scoring out.")

    def ignored_parameters(self) -> Mapping[str, str]:
        cases = [
            (self.scoring == "choice", ["max_tokens"], "with scoring=choice"),
            (not self.image, ["size", "tiles"], "with image=False"),
            (self._kind is not Prompted, _PROMPTING, "by a question-answering model"),
            (self._kind is Vilt, ["max_tokens"], "by a classifier"),
            (_folder(self.model), ["revision"], "for a folder"),
        ]
        return {name: when for holds, names, when in cases if holds for name in names}

    def prepare(self) -> None:
        dtype = "auto" if self.device.type == "cuda" else torch.float32
        processor = self._load("AutoProcessor")
        network = self._load(self._kind.loader, dtype=dtype).to(self.device).eval()
        own = {name: getattr(self, name) for name in _PROMPTING if self._kind is Prompted}
        self.loaded = self._kind(network, processor, **own)

    def image_view(self, task: Task) -> View:
        return OWN if self.image else BLIND

    def images_per_batch(self) -> int:
        return 1

    def answer(self, batch: Batch) -> Answers:
        """Only questions about one image share a pass, so not even rounding follows the batch."""
        said = {}
        for image in batch.image_of.unique().tolist():
            rows: list[int] = (batch.image_of == image).nonzero()[:, 0].tolist()
            picture = Image.fromarray(batch.images[image].cpu().numpy()) if self.image else None
            for some, inputs in self.loaded.batches([batch.questions[n] for n in rows], picture):
                if self.scoring == "open":
                    given = self.loaded.reply(inputs, self.max_tokens)
                else:
                    given = self.loaded.choose(inputs, self.task.answers)
                said |= {rows[n]: answer for n, answer in zip(some, given, strict=True)}
        answers = [said[n] for n in range(len(said))]
        return answers if self.scoring == "open" else torch.stack(answers)

    @cached_property
    def _kind(self) -> type[Model]:
        [architecture, *_] = self._load("AutoConfig").architectures or [""]
        return _ANSWERING.get(architecture, Prompted)

    def _load(self, loader: str, **options: Any) -> Any:
        import transformers

        source = _folder(self.model) or self.model
        load = getattr(transformers, loader)
        try:
            return load.from_pretrained(str(source), revision=self.revision, **options)
        except (OSError, ValueError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(f"Cannot load {self.model}: {reason}") from None


def _folder(model: Path | str) -> Path | None:
    return path if (path := Path(model).expanduser()).is_dir() else None


@cache
def _commit(name: str) -> str | None:
    """The hub's latest or, offline, the cache's. None: loading it will say what is wrong."""
    with suppress(OSError, ValueError):
        require_extra("transformers", "hf")
        from transformers.utils.hub import cached_file

        if config := cached_file(name, "config.json"):
            return Path(config).parent.name
    return None
