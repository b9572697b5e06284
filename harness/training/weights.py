"""Weights files: safetensors, with the record of how they were made."""

import hashlib
import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ...datasets import fields
from ...datasets.errors import InputError
from ...datasets.task import Task
from ..contract import parameters
from ..contract.recipe import Recipe, Trained
from ..contract.vocabulary import Vocabulary
from ..system.files import digest, replacing

FORMAT = 1


@dataclass(frozen=True)
class Weights:
    tensors: dict[str, Tensor]
    record: dict[str, Any]

    @property
    def digest(self) -> str:
        content = hashlib.sha256()
        for name, tensor in sorted(self.tensors.items()):
            content.update(name.encode() + tensor.flatten().view(torch.uint8).numpy().tobytes())
        return content.hexdigest()[:16]

    def write(self, path: Path) -> None:
        header = {"format": str(FORMAT), "record": json.dumps(self.record)}
        with replacing(path) as partial:
            partial.write_bytes(save(self.tensors, header | {"checksum": self._checksum()}))

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with safe_open(path, "pt") as file:
                header = file.metadata() or {}
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            weights = cls(tensors, json.loads(header["record"]))
            written_in = int(header["format"])
            intact = header["checksum"] == weights._checksum()
        except (SafetensorError, OSError, KeyError, ValueError):
            raise _damaged(path) from None
        if written_in > FORMAT:
            raise InputError(f"{path} was written by a newer release. Upgrade to open it.")
        if not intact:
            raise _damaged(path)
        return weights

    @property
    def vocabulary(self) -> Vocabulary:
        stored = self.record["vocabulary"]
        return Vocabulary(tuple(stored["words"]), tuple(stored["answers"]), stored["length"])

    def restore(self, recipe: Recipe, task: Task, device: torch.device) -> Trained:
        vocabulary = self.vocabulary
        network = recipe.create(task, vocabulary)
        network.load_state_dict(self.tensors)
        network.to(device)  # not chained: some libraries' modules return None from it
        return Trained(network.eval(), vocabulary)

    def _checksum(self) -> str:
        return digest([self.digest, self.record])


def _damaged(path: Path) -> InputError:
    return InputError(f"The weights in {path} are damaged. Restore the file, or use --retrain.")


def vocabulary_in(checkpoint: Path | None) -> Vocabulary | None:
    """The words and answers that it was built for, if it is a weights file of ours."""
    with suppress(InputError):
        return checkpoint and Weights.read(checkpoint.expanduser()).vocabulary
    return None


def find_shipped(recipe: Recipe, suite: str, seed: int) -> Path | None:
    """Look for weights made by the same recipe, in `weights/` beside its module or its packages."""
    cls = type(recipe)
    source = getattr(sys.modules.get(cls.__module__), "__file__", None)
    if source is None:
        return None
    wanted = parameters.as_json(fields.values(recipe))
    # A parameter that is newer than the weights must default to what they were made with.
    usual = parameters.as_json(fields.defaults(cls))
    folders = Path(source).parents[: max(1, cls.__module__.count("."))]
    for path in (
        p for f in folders for p in sorted(f.glob(f"weights/{cls.__name__}.*.safetensors"))
    ):
        record = Weights.read(path).record
        if (usual | record["recipe"], record["suite"], record["seed"]) == (wanted, suite, seed):
            return path
    return None
