"""How CLEVR's generator places objects, as a function of a key."""

import math

import torch
from torch import Tensor

from .. import streams
from ..scenes import ABSENT, Scenes
from .camera import JITTER, RIG
from .renderer import all_visible
from .schema import HALF_EXTENTS, MOST_OBJECTS, SCHEMA

FEWEST_OBJECTS, EXTENT, TRIES = 3, 3.0, 50
LEAST_GAP, LEAST_OFFSET = 0.25, 0.4  # between objects' circles, and along each direction
LEAST_PIXELS = 200  # that every object shows


def sample(keys: Tensor) -> Scenes:
    """A scene that fails starts again, with as many objects and the same camera and lamps."""
    choices = MOST_OBJECTS - FEWEST_OBJECTS + 1
    counts = FEWEST_OBJECTS + streams.integers(streams.fold(keys, "count"), choices)
    moves = 2 * streams.uniform(streams.split(streams.fold(keys, "rig"), RIG.size)) - 1
    rig = torch.from_numpy(RIG) + torch.from_numpy(JITTER) * moves.view(-1, *RIG.shape)

    attempts = keys.clone()
    waiting = torch.arange(len(keys))
    while len(waiting):
        scenes, placed = _arrange(counts[waiting], rig[waiting], attempts[waiting])
        waiting = waiting[~(placed & all_visible(scenes, LEAST_PIXELS))]
        attempts[waiting] = streams.fold(attempts[waiting], "again")
    return _arrange(counts, rig, attempts)[0]


def _arrange(counts: Tensor, rig: Tensor, keys: Tensor) -> tuple[Scenes, Tensor]:
    """One attempt at scenes of so many objects, and whether each object found a place."""
    present = torch.arange(MOST_OBJECTS) < counts[:, None]

    def draws(name: str) -> Tensor:
        return streams.split(streams.fold(keys, name), MOST_OBJECTS)

    named = {n: streams.integers(draws(n), len(words)) for n, words in SCHEMA.attributes.items()}
    halves = torch.tensor([*HALF_EXTENTS.values()], dtype=torch.float64)[named["size"]]
    axes = torch.tensor([SCHEMA.directions[way] for way in ("right", "behind")]).double().T
    places = halves.new_zeros(*halves.shape, 2)
    placed = torch.ones_like(present)
    for n, own in enumerate(draws("place").T):
        tries = EXTENT * (2 * torch.stack(streams.uniform_pair(streams.split(own, TRIES)), -1) - 1)
        apart = tries[:, :, None] - places[:, None, :n]  # [scenes, tries, earlier objects, 2]
        gaps = apart.norm(dim=-1) - (halves[:, :n] + halves[:, n, None])[:, None]
        free = ((gaps >= LEAST_GAP) & ((apart @ axes).abs() >= LEAST_OFFSET).all(-1)).all(-1)
        places[:, n] = tries[torch.arange(len(keys)), free.byte().argmax(1)]
        placed[:, n] = free.any(1)

    attributes = {name: values.where(present, ABSENT) for name, values in named.items()}
    attributes["rotation"] = 2 * math.pi * streams.uniform(draws("rotation")) * present
    centres = torch.cat([places, halves[..., None]], -1) * present[..., None]
    return Scenes(centres, attributes=attributes, rig=rig), (placed | ~present).all(1)
