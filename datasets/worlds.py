"""A world: a prior over scenes, a renderer, and the questions that can be asked about them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, dataclass_transform

import torch
from torch import Tensor

from . import streams
from .fields import make_dataclass
from .language.compositional import compositional_grammar
from .language.grammar import Grammar
from .scenes import ABSENT, Scenes


class Prior(Protocol):
    """The distribution of the next object's placement, in each scene of a batch."""

    def sample(self, keys: Tensor) -> Tensor: ...

    def log_prob(self, placements: Tensor) -> Tensor:
        """[scenes] float64."""
        ...

    def after(self, placements: Tensor) -> "Prior":
        """That of the object after this one, given this one's placements."""
        ...

    def table(self) -> Tensor:
        """[placements] weights in a batch of one scene, for engines that run a trace at a time."""
        ...


class Likelihood(Protocol):
    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        """[particles] float64: log p(images[image_of] | scenes), up to a constant."""
        ...


@dataclass(frozen=True)
class Independent:
    """A prior under which every object is placed by the same weights, whatever the others do."""

    weights: Tensor  # [placements]

    def sample(self, keys: Tensor) -> Tensor:
        log_weights = self.weights.to(keys.device, torch.float64).log()
        return streams.inverse_cdf(log_weights, streams.uniform(keys))

    def log_prob(self, placements: Tensor) -> Tensor:
        weights = self.weights.to(placements.device, torch.float64)
        return (weights / weights.sum()).log()[placements]

    def after(self, placements: Tensor) -> "Independent":
        return self

    def table(self) -> Tensor:
        return self.weights


@dataclass_transform(kw_only_default=True, frozen_default=True)
@dataclass(frozen=True, kw_only=True)
class World:
    """Subclass this, give each field a value, and write `objects`, `placements`, `place`, `render`.

    A scene is one choice for each object. That choice is its placement: an integer that stands for
    all that the model says about the object, such as its position, shape and colour.
    """

    size: int  # an image's height and width
    radius: int  # how far an object reaches from its centre
    colors: tuple[str, ...]
    shapes: tuple[str, ...]

    synonyms: ClassVar[Mapping[str, str]] = {  # other words that a reply may use for an answer
        "none": "0",
        "rectangle": "square",
        "rectangular": "square",
        "round": "circle",
        "circular": "circle",
    }

    def __init_subclass__(cls) -> None:
        make_dataclass(cls, frozen=True)

    @property
    def objects(self) -> int:
        """The most that a scene can have."""
        raise NotImplementedError(f"{type(self).__name__} must define objects")

    @property
    def placements(self) -> int:
        """How many values one object's placement can take."""
        raise NotImplementedError(f"{type(self).__name__} must define placements")

    def place(self, placements: Tensor) -> Scenes:
        """What [scenes, objects] placements stand for. Each object depends on its own alone."""
        raise NotImplementedError(f"{type(self).__name__} must define place(self, placements)")

    def render(self, scenes: Scenes) -> Tensor:
        """[scenes, size, size, 3] uint8 RGB, on the scenes' device."""
        raise NotImplementedError(f"{type(self).__name__} must define render(self, scenes)")

    def prior(self) -> Prior:
        """That of the first object."""
        return Independent(torch.ones(self.placements))

    def grammar(self) -> Grammar:
        return compositional_grammar(self.colors, self.shapes)

    def observe(self, scenes: Scenes, keys: Tensor) -> Tensor:
        """Images, with whatever varies between two of one scene drawn from [scenes] keys."""
        return self.render(scenes)

    def likelihood(self, width: float | None) -> Likelihood | None:
        """One that allows for that variation. None leaves it to a kernel about `render`."""
        return None

    @property
    def answers(self) -> tuple[str, ...]:
        return ("yes", "no", *self.shapes, *self.colors, *map(str, range(self.objects + 1)))

    @property
    def axes(self) -> list[int]:
        """A placement as digits, for engines that choose it a part at a time."""
        return [self.placements]

    @property
    def addresses(self) -> tuple[str, ...]:
        """The names of the model's choices, in order."""
        return tuple(f"object-{n}" for n in range(self.objects))

    def decode(self, placements: Tensor) -> Scenes:
        return replace(self.place(placements), placements=placements)

    def encode(self, scenes: Scenes) -> Tensor:
        """The inverse of `decode`."""
        if scenes.placements is None:
            raise ValueError("make this world's scenes with world.decode(placements)")
        return scenes.placements

    def describe(self, scenes: Scenes) -> list[list[dict[str, str | int]]]:
        """Each scene's objects, as plain data."""
        parts = (part.tolist() for part in (scenes.color_indices, scenes.shapes, scenes.centres))
        return [
            [
                {"color": self.colors[color], "shape": self.shapes[shape], "x": x, "y": y}
                for color, shape, (x, y) in zip(*objects, strict=True)
                if shape != ABSENT
            ]
            for objects in zip(*parts, strict=True)
        ]
