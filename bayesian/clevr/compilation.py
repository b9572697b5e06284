"""Training the proposal for CLEVR, on simulated scenes alone."""

from collections.abc import Mapping
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from ...datasets.clevr.camera import project
from ...datasets.clevr.renderer import rigs
from ...datasets.examples import Examples
from ...datasets.scenes import Scenes
from ...datasets.task import Task
from ...harness.contract.parameters import Count
from ...harness.contract.recipe import Recipe, Trained
from ...harness.contract.vocabulary import Vocabulary
from .network import DEPTH_UNIT, NEAR, OFFSET_UNIT, Sightings, TwoLooks, halved
from .objects import CUBE

HEAT_WIDTH = 4.5  # of a peak, in pixels
SECOND_LOOKS = 4  # an image, on average


class Truth(NamedTuple):
    """About the object whose centre is nearest to each of some places."""

    distances: Tensor
    seen: Tensor  # [..., 3]: x, y and depth
    attributes: Mapping[str, Tensor]

    @classmethod
    def at(cls, places: Tensor, image_of: Tensor, scenes: Scenes) -> "Truth":
        seen = torch.from_numpy(project(scenes.centres.cpu().numpy(), rigs(scenes)[:, 0]))
        seen = seen.to(places).masked_fill(~scenes.present[..., None], torch.inf)
        distances, nearest = (seen[image_of, :, :2] - places[..., None, :]).norm(dim=-1).min(-1)
        attributes = {name: own[image_of, nearest] for name, own in scenes.attributes.items()}
        return cls(distances, seen[image_of, nearest], attributes)


class ClevrCompilation(Recipe):
    """Minimises −log q of each object, under both looks."""

    learns_from = "latents"

    examples: Count = 96_000

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        return TwoLooks()

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        network = cast(TwoLooks, trained.network)
        scenes = examples.latents
        glance = network.glance(halves := halved(examples.images))
        every = torch.arange(len(halves), device=halves.device)[:, None]

        truth = Truth.at(glance.cells.places, every, scenes)
        heat = (-0.5 * (truth.distances / HEAT_WIDTH) ** 2).exp()
        centres = binary_cross_entropy_with_logits(glance.cells.log_odds, heat, reduction="sum")
        near = truth.distances.topk(4 * scenes.centres.shape[1] + 16, largest=False).indices
        cells = glance.cells[every, near]
        first = centres / heat.sum() + _error(cells, Truth.at(cells.places, every, scenes))

        chosen = _doubtful(glance.cells[every, glance.peaks], SECOND_LOOKS * len(halves))
        image_of = chosen // glance.peaks.shape[1]
        cell = glance.peaks.flatten()[chosen]
        seen = network.look_again(examples.images, halves, glance, image_of, cell)
        truth = Truth.at(seen.places, image_of, scenes)
        present = binary_cross_entropy_with_logits(seen.log_odds, (truth.distances < NEAR).float())
        return first + present + _error(seen, truth)

    def scores(self, trained: Trained, examples: Examples) -> Mapping[str, Tensor]:
        """Whether the likeliest scene has just the true objects, each with all its attributes."""
        seen = trained.network(examples.images)
        scenes = examples.latents
        every = torch.arange(len(scenes), device=scenes.device)[:, None]
        truth = Truth.at(seen.centres, every, scenes)
        found = seen.log_odds > 0
        right = [own.argmax(-1) == truth.attributes[n] for n, own in seen.log_words.items()]
        right = torch.stack([truth.distances < NEAR, *right]).all(0)
        return {"scene": (right | ~found).all(1) & (found.sum(1) == scenes.present.sum(1))}


def _error(seen: Sightings, truth: Truth) -> Tensor:
    """The mean over those places that are near an object."""

    def misfit(errors: Tensor) -> Tensor:
        return smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=0.1)

    words = sum(
        -own.gather(-1, truth.attributes[name][..., None])[..., 0]
        for name, own in seen.log_words.items()
    )
    turn = 4 * truth.attributes["rotation"].float()
    turn = misfit(seen.part("turn") - torch.stack([turn.cos(), turn.sin()], -1)).sum(-1)
    offset = misfit((seen.centres - truth.seen[..., :2]) / OFFSET_UNIT).sum(-1)
    depth = misfit((seen.depths / truth.seen[..., 2]).log() / DEPTH_UNIT)
    pose = offset + depth + turn * (truth.attributes["shape"] == CUBE)
    near = truth.distances < NEAR
    return ((words + pose / 4) * near).sum() / near.sum().clamp(min=1)


def _doubtful(candidates: Sightings, count: int) -> Tensor:
    """A sample that favours those of which the first look is unsure.

    The choice must not depend on the truth, or the second look would learn to contradict the first.
    """
    chance = (candidates.log_odds.detach() + 2).sigmoid()  # even a true peak's heat is below 1
    entropy = sum(-(own.exp() * own).sum(-1).detach() for own in candidates.log_words.values())
    doubt = chance * (0.02 + entropy + (0.85 - chance).clamp(min=0))
    return (doubt / torch.empty_like(doubt).exponential_()).flatten().topk(count).indices
