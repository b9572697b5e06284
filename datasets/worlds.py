"""A world: a prior over scenes, a renderer, and the questions that can be asked about them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, dataclass_transform

import numpy as np
import torch
from torch import Tensor

from .fields import make_dataclass
from .language.compositional import compositional_grammar
from .language.geometry import DIRECTIONS, GEOMETRY
from .language.grammar import Grammar
from .language.programs import Operation
from .language.schema import Schema
from .prior import Independent, Prior, sample_scenes
from .scenes import Scenes


class Likelihood(Protocol):
    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        """[particles] float64: log p(images[image_of] | scenes), up to a constant."""
        ...


@dataclass_transform(kw_only_default=True, frozen_default=True)
@dataclass(frozen=True, kw_only=True)
class SceneModel:
    """Any simulator: its latents may be continuous, and its objects vary in number.

    Annotated attributes are its settings.
    """

    synonyms: ClassVar[Mapping[str, str]] = {"none": "0"}  # what else a reply may call an answer
    format: ClassVar[str] = "folder"  # in which it is exported, unless another is asked for
    least_side: ClassVar[int] = 0  # of a square image in which the smallest object is still plain
    # An image is of this world if, over every square of this side, its mean colour is so near
    # (out of 1) to that of a rendering.
    tolerance: ClassVar[tuple[int, float]] = 5, 0.25
    reported_by: ClassVar[Sequence[str]] = ()  # tags whose breakdowns are printed with its results

    def __init_subclass__(cls) -> None:
        make_dataclass(cls, frozen=True)

    @property
    def schema(self) -> Schema:
        raise NotImplementedError(f"{type(self).__name__} must define schema")

    @property
    def objects(self) -> int:
        """The most that a scene can have."""
        raise NotImplementedError(f"{type(self).__name__} must define objects")

    @property
    def height_and_width(self) -> tuple[int, int]:
        raise NotImplementedError(f"{type(self).__name__} must define height_and_width")

    def sample_scenes(self, keys: Tensor) -> Scenes:
        """One scene from the prior for each int64 key, and a function of that key alone."""
        raise NotImplementedError(f"{type(self).__name__} must define sample_scenes(self, keys)")

    def render(self, scenes: Scenes) -> Tensor:
        """[scenes, height, width, 3] uint8 RGB, on the scenes' device."""
        raise NotImplementedError(f"{type(self).__name__} must define render(self, scenes)")

    def grammar(self) -> Grammar:
        raise NotImplementedError(f"{type(self).__name__} must define grammar(self)")

    def observe(self, scenes: Scenes, keys: Tensor) -> Tensor:
        """Images, with whatever varies between two of one scene drawn from [scenes] keys."""
        return self.render(scenes)

    @property
    def answers(self) -> tuple[str, ...]:
        return self.schema.answers(self.objects)

    def latents(self, scenes: Scenes) -> Sequence[Tensor]:
        """The arrays that fix these scenes."""
        return scenes.arrays

    def framed(self, images: Tensor) -> Tensor:
        """Images of other proportions, cut so that scaling gives the view that `render` does."""
        return images

    def alike(self, found: Scenes, true: Scenes) -> Tensor | None:
        """[scenes] bool: whether each inferred scene counts as the true one, if one can say."""
        return None

    def annotate(
        self, scenes: Scenes, image_of: Tensor, tags: Mapping[str, Sequence]
    ) -> Mapping[str, np.ndarray]:
        """Numbers that say how hard each question is in its scene, such as a `margin`."""
        return {}

    def diagnose(self, columns: Mapping[str, Iterable]) -> Mapping[str, float | None]:
        """Figures for a whole result, from each question's `image`, `answer` and tags."""
        return {}


class World(SceneModel):
    """Subclass this, give each field a value, and write `objects`, `placements`, `place`, `render`.

    A scene is one choice for each object. That choice is its placement: an integer that stands for
    all that the model says about the object, such as its position, shape and colour.
    """

    size: int  # an image's height and width
    radius: int  # how far an object reaches from its centre
    colors: tuple[str, ...]
    shapes: tuple[str, ...]

    operations: ClassVar[Sequence[Operation]] = ()  # its own, beyond those of a flat image
    synonyms: ClassVar[Mapping[str, str]] = {
        **SceneModel.synonyms,
        **dict.fromkeys(["rectangle", "rectangular"], "square"),
        **dict.fromkeys(["round", "circular"], "circle"),
    }

    @property
    def placements(self) -> int:
        """How many values one object's placement can take."""
        raise NotImplementedError(f"{type(self).__name__} must define placements")

    def place(self, placements: Tensor) -> Scenes:
        """What [scenes, objects] placements stand for. Each object depends on its own alone."""
        raise NotImplementedError(f"{type(self).__name__} must define place(self, placements)")

    def prior(self) -> Prior:
        """That of the first object."""
        return Independent(torch.ones(self.placements))

    def grammar(self) -> Grammar:
        return compositional_grammar(self.colors, self.shapes)

    def likelihood(self, width: float | None) -> Likelihood | None:
        """One that allows for that variation. None leaves it to a kernel about `render`."""
        return None

    @property
    def schema(self) -> Schema:
        attributes = {"color": self.colors, "shape": self.shapes}
        constants = {"size": self.size, "radius": self.radius}
        return Schema(attributes, DIRECTIONS, (*GEOMETRY, *self.operations), constants)

    @property
    def height_and_width(self) -> tuple[int, int]:
        return self.size, self.size

    def sample_scenes(self, keys: Tensor) -> Scenes:
        return sample_scenes(self, keys)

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

    def latents(self, scenes: Scenes) -> Sequence[Tensor]:
        return (self.encode(scenes),)

    def alike(self, found: Scenes, true: Scenes) -> Tensor:
        return (self.encode(found) == self.encode(true)).all(-1)
