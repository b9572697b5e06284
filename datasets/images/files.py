"""Images on disk, in any mix of sizes. A data set may be far larger than memory."""

import hashlib
import os
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError, Unsupported
from ..packing import Arrays
from ..threads import in_threads
from .codec import read_image
from .features import Features
from .sources import CHUNK, Images, fingerprint
from .views import BLIND, USUAL, Size, View, scaled

KEPT_BYTES = 400 * 2**20  # of decoded images, for all data sets together


class Cache(Protocol):
    def __call__(self, files: Sequence[Path], make: Callable[[], Arrays], notice: str) -> Arrays:
        """What `make` gives, kept under the notice for as long as the files do not change."""
        ...


@dataclass(frozen=True)
class Index:
    """What one reading of every file found. So a damaged one is named before any training."""

    prints: Tensor  # [images, 32] uint8
    sizes: Tensor  # [images, 2] int64: height and width, or 0 and 0 if there are no files

    @classmethod
    def of(cls, paths: Sequence[Path], cache: Cache) -> "Index":
        def read(path: Path) -> tuple[bytes, Sequence[int]]:
            return fingerprint(image := read_image(path)), image.shape[:2]

        def arrays(found: Sequence[tuple[bytes, Sequence[int]]]) -> Arrays:
            prints = np.frombuffer(bytearray().join(print_ for print_, _ in found), np.uint8)
            sizes = torch.tensor([size for _, size in found])
            return {"prints": torch.from_numpy(prints).view(-1, 32), "sizes": sizes}

        def make() -> Arrays:
            return arrays(list(in_threads(read, paths, os.cpu_count() or 1)))

        if not any(path.exists() for path in paths):
            names = (f"{path.parent.name}/{path.name}".encode() for path in paths)
            return cls(**arrays([(hashlib.sha256(name).digest(), (0, 0)) for name in names]))
        notice = f"Reading {len(paths):,} images in {paths[0].parent}. Later runs use an index."
        return cls(**(cache(paths, make, notice) if len(paths) > CHUNK else make()))

    @property
    def commonest_size(self) -> Size:
        return Counter(map(tuple, self.sizes.tolist())).most_common(1)[0][0]


@dataclass(frozen=True, eq=False)
class Files(Images):
    paths: Sequence[Path]
    index: Index
    usual: Size

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def sizes(self) -> set[Size]:
        return {(height, width) for height, width in self.index.sizes.tolist()}

    @property
    def content(self) -> Sequence[Tensor]:
        return self.index.prints, self.index.sizes

    @cached_property
    def fingerprints(self) -> list[bytes]:
        return [row.tobytes() for row in self.index.prints.numpy()]

    def require(self, view: View) -> None:
        if view != BLIND and not self.index.sizes[0].any():
            raise Unsupported(f"it needs the images, and none is there, such as {self.paths[0]}.")

    def load(self, rows: Tensor, view: View = USUAL) -> Tensor:
        self.require(view)
        if isinstance(view, Features):
            return torch.stack([self.features(view, row) for row in rows.tolist()])
        size = self.usual if view == USUAL else view.size
        if isinstance(size, str):
            if len(own := self.index.sizes[rows].unique(dim=0)) > 1:
                raise Unsupported("it needs a batch of images at their own sizes, which differ.")
            size = int(own[0, 0]), int(own[0, 1])
        images = torch.empty(len(rows), *size, 3, dtype=torch.uint8)
        if view == BLIND:
            return images
        keys = [(self.fingerprints[row], size) for row in rows.tolist()]
        missing = [n for n, key in enumerate(keys) if not _KEPT.fill(images[n], key)]
        decoded = in_threads(
            lambda n: self._read(int(rows[n]), size), missing, torch.get_num_threads()
        )
        for n, image in zip(missing, decoded, strict=True):
            images[n] = _KEPT.add(keys[n], image)
        return images

    def features(self, view: Features, row: int, device: torch.device | str = "cpu") -> Tensor:
        return view.kept(self.fingerprints[row], lambda: self._read(row, view.size).to(device))

    def _read(self, row: int, size: Size) -> Tensor:
        if fingerprint(image := read_image(self.paths[row])) != self.fingerprints[row]:
            raise InputError(f"{self.paths[row]} has changed since the run began. Run it again.")
        return scaled(image[None], size)[0]


class _Kept:
    """The images that were last used, by fingerprint and size."""

    def __init__(self) -> None:
        self.images: OrderedDict[tuple[bytes, Size], Tensor] = OrderedDict()
        self.bytes = 0

    def fill(self, out: Tensor, key: tuple[bytes, Size]) -> bool:
        if key in self.images:
            self.images.move_to_end(key)
            out.copy_(self.images[key])
        return key in self.images

    def add(self, key: tuple[bytes, Size], image: Tensor) -> Tensor:
        self.bytes += image.numel() * (key not in self.images)
        self.images[key] = image
        while self.bytes > KEPT_BYTES:
            self.bytes -= self.images.popitem(last=False)[1].numel()
        return image


_KEPT = _Kept()
