"""What a frozen, pretrained network sees in an image, in place of its pixels."""

import hashlib
import inspect
import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..errors import InputError
from .views import Size, View, scaled

SIDE, GRID = 224, 8  # each way: of the pixels that the network sees, and of the cells that are kept
_FILES = ["*.json", "*.safetensors"]
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


@dataclass(frozen=True, kw_only=True)
class Features(View):
    """[GRID, GRID, channels] float16: a model's last layer, then each cell's mean colour."""

    model: str  # a name on the Hugging Face hub, or a folder
    size: Size = (SIDE, SIDE)

    def of(self, images: Tensor) -> Tensor:
        """An image at a time, so that its features never depend on the others."""
        encode = _encoder(self.folder, images.device)
        return torch.stack([encode(image) for image in scaled(images, self.size)])

    def kept(self, print_: bytes, read: Callable[[], Tensor]) -> Tensor:
        """Of the image with that fingerprint. It is read only if they are not yet on disk."""
        try:
            return torch.from_numpy(np.load(self._file(print_)))
        except (OSError, ValueError, EOFError):
            features = self.of(read()[None])[0].cpu()
        partial = self._store / f".{uuid.uuid4().hex}.npy"
        np.save(partial, features.numpy())
        partial.replace(self._file(print_))
        return features

    def is_kept(self, print_: bytes) -> bool:
        return self._file(print_).exists()

    @property
    def is_here(self) -> bool:
        """Whether the model needs no download."""
        return _on_disk(self.model) is not None

    @cached_property
    def folder(self) -> Path:
        from huggingface_hub import snapshot_download

        try:
            return _on_disk(self.model) or Path(
                snapshot_download(self.model, allow_patterns=_FILES)
            )
        except Exception as error:  # the hub's client passes on those of its HTTP library
            raise _unloadable(self.model, error) from None

    @cached_property
    def _store(self) -> Path:
        """Beside the downloaded models. It is another folder once a model's files change."""
        from huggingface_hub import cached_assets_path

        files = sorted(file.resolve() for kind in _FILES for file in self.folder.glob(kind))
        state = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        version = hashlib.sha256(repr([state, self.size, GRID]).encode()).hexdigest()[:16]
        return cached_assets_path("sortofclevr", Path(self.model).name or "model", version)

    def _file(self, print_: bytes) -> Path:
        return self._store / f"{print_.hex()}.npy"


def _on_disk(model: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if (folder := Path(model).expanduser()).is_dir():
        return folder.resolve()
    try:
        found = try_to_load_from_cache(model, "model.safetensors")
    except ValueError:
        raise InputError(f"{model} is neither a folder nor the name of a model.") from None
    return Path(found).parent if isinstance(found, str) else None


def _unloadable(model: object, error: Exception) -> InputError:
    return InputError(f"Cannot load the image model {model}: {str(error).strip():.200}")


@cache
def _encoder(folder: Path, device: torch.device) -> Callable[[Tensor], Tensor]:
    from transformers import AutoModel

    try:
        with torch.random.fork_rng([]):  # whether features were at hand must not change training
            model: Any = AutoModel.from_pretrained(folder, dtype=torch.float32)
    except (OSError, ValueError, ImportError) as error:
        raise _unloadable(folder, error) from None
    model = getattr(model, "vision_model", model).to(device).eval()
    accepted = inspect.signature(model.forward).parameters
    if "pixel_values" not in accepted:
        raise InputError(f"The model in {folder} takes no images.")
    options = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in accepted else {}
    settings = folder / "preprocessor_config.json"
    own = json.loads(settings.read_bytes()) if settings.exists() else {}
    mean, std = (
        torch.tensor(own.get(k, v), device=device).view(-1, 1, 1) for k, v in _IMAGENET.items()
    )

    @torch.no_grad()
    def encode(image: Tensor) -> Tensor:
        pixels = image.permute(2, 0, 1) / 255
        [last] = model(pixel_values=((pixels - mean) / std)[None], **options).last_hidden_state
        if last.ndim == 2:  # a transformer's tokens: a few special ones, then a square of patches
            side = int(len(last) ** 0.5)
            last = last[-side * side :].T.unflatten(1, (side, side))
        cells = [nn.functional.adaptive_avg_pool2d(planes, GRID) for planes in (last, pixels)]
        return torch.cat(cells).permute(1, 2, 0).half().contiguous()

    return encode
