"""A file of CLEVR's scenes, to and from ours."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...clevr.camera import project
from ...clevr.renderer import rigs
from ...clevr.schema import MOST_OBJECTS, SCHEMA
from ...errors import InputError
from ...packing import Arrays, pack, unpack
from ...scenes import ABSENT, Scenes
from ..lists import fault, read_list

_AXES = ("right", "behind")
_OURS = np.array([SCHEMA.directions[way] for way in _AXES])


def convert(path: Path) -> Arrays:
    entries = read_list(path, "scenes")
    words = np.full((len(entries), MOST_OBJECTS, len(SCHEMA.attributes)), ABSENT, np.int64)
    places = np.zeros((len(entries), MOST_OBJECTS, 4))
    names = {}
    for n, entry in enumerate(entries):
        try:
            if names.setdefault(str(entry["image_filename"]), n) != n:
                raise InputError(f"an earlier scene is also of {entry['image_filename']}")
            if len(objects := entry["objects"]) > MOST_OBJECTS:
                raise InputError(f"it has more than CLEVR's {MOST_OBJECTS} objects")
            for k, one in enumerate(objects):
                words[n, k] = [_number(name, one[name]) for name in SCHEMA.attributes]
                places[n, k] = *one["3d_coords"], one.get("rotation", 0)
            if "directions" in entry:  # turn the scene, so that its own directions are ours
                theirs = np.array([entry["directions"][way][:2] for way in _AXES], float)
                places[n, :, :2] = places[n, :, :2] @ theirs.T @ _OURS
            if not np.isfinite(places[n]).all():
                raise InputError("a coordinate is not a number")
        except (InputError, LookupError, TypeError, ValueError) as error:
            raise fault(path, f"scene {n}", error) from None
    arrays = {"words": torch.from_numpy(words), "places": torch.from_numpy(places)}
    return arrays | {"names": pack(list(names))}


def restore(arrays: Arrays, images: Sequence[str], path: Path) -> Scenes:
    """Those of the images, by name."""
    rows = {name: n for n, name in enumerate(unpack(arrays["names"]))}
    if missing := [name for name in images if name not in rows]:
        raise InputError(f"{path} has no scene for {missing[0]}, which a question is about.")
    chosen = torch.tensor([rows[name] for name in images])
    words, places = arrays["words"][chosen], arrays["places"][chosen]
    named = dict(zip(SCHEMA.attributes, words.unbind(-1), strict=True))
    return Scenes(places[..., :3], attributes=named | {"rotation": places[..., 3]})


def describe(scenes: Scenes) -> Iterator[dict[str, Any]]:
    """As the release has them. Where objects are in the image is given if the camera is known."""
    directions = {way: [*vector, 0.0] for way, vector in SCHEMA.directions.items()}
    for objects, rig in zip(SCHEMA.describe(scenes), rigs(scenes), strict=True):
        centres = np.array([[one.pop(axis) for axis in "xyz"] for one in objects]).reshape(-1, 3)
        entries: list[dict[str, Any]] = [*objects]
        for one, centre, (x, y, depth) in zip(
            entries, centres.tolist(), project(centres, rig[0]).tolist(), strict=True
        ):
            one["3d_coords"] = centre
            if scenes.rig is not None:
                one["pixel_coords"] = [math.floor(x + 0.5), math.floor(y + 0.5), depth]
        yield {
            "objects": entries,
            "directions": directions | {"above": [0.0, 0.0, 1.0], "below": [0.0, 0.0, -1.0]},
            "relationships": {way: _beyond(centres @ to) for way, to in directions.items()},
        }


def _beyond(along: np.ndarray) -> list[list[int]]:
    return [np.flatnonzero(along > own + SCHEMA.constants["margin"]).tolist() for own in along]


def _number(attribute: str, word: object) -> int:
    words = SCHEMA.attributes[attribute]
    if (spelt := str(word).lower()) not in words:
        raise InputError(f"CLEVR has no {attribute} {word!r:.40}")
    return words.index(spelt)
