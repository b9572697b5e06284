"""Telling that a user's files hold this world's images or questions."""

from dataclasses import replace

import torch

from ..images.files import Cache, Files
from ..images.sources import CHUNK, Images, Rendered
from ..packing import Arrays
from ..scenes import Scenes
from ..suites.contents import Contents, Split
from ..suites.suite import Suite
from ..task import Task
from .families import COMMUNITY_TERNARY
from .recovery import recover_scenes
from .suites import Programs, Standard, Ternary
from .world import SortOfClevr, template_task

WORLD = SortOfClevr()
BINARY_TASK, TERNARY_TASK = Standard().task, Ternary().task
COMMUNITY_TASK = template_task(WORLD, COMMUNITY_TERNARY)


def recognised(contents: Contents, cache: Cache) -> Contents:
    """With a grammar that has every text, and with the scenes if the simulator drew every image."""
    task = replace(contents.task, answers=())
    simulator = Standard()
    for known, suite in _known():
        if parsed := contents.parsed(known.grammar.parse):
            task = replace(task, known_grammar=known.grammar, answers=known.answers)
            contents, simulator = parsed, suite
            break
    splits = {}
    for name, split in contents.splits.items():
        if (scenes := _scenes(split.images, cache)) is None:
            return contents.under(task)
        splits[name] = Split(rendered(scenes), split.questions, scenes)
    contents = replace(contents, splits=splits, simulator=simulator)
    return contents.under(replace(task, known_world=WORLD))


def rendered(scenes: Scenes) -> Rendered:
    return Rendered(lambda rows: WORLD.render(scenes[rows]), scenes.arrays)


def _known() -> list[tuple[Task, Suite]]:
    own = [(suite.task, suite) for suite in (Standard(), Ternary(), Programs())]
    return [*own, (COMMUNITY_TASK, Standard())]


def _scenes(images: Images, cache: Cache) -> Scenes | None:
    if images.sizes != {WORLD.height_and_width}:
        return None
    if isinstance(images, Files) and len(images) > CHUNK:
        notice = f"Looking for Sort-of-CLEVR's scenes in {images.paths[0].parent}."
        found = cache(images.paths, lambda: _recovered(images), notice)
    else:
        found = _recovered(images)
    return WORLD.decode(found["placements"]) if found else None


def _recovered(images: Images) -> Arrays:
    """Nothing, unless every image is a scene."""
    placements = []
    for rows in torch.arange(len(images)).split(CHUNK):
        scenes, verified = recover_scenes(images.load(rows), WORLD)
        if not verified.all():
            return {}
        placements.append(WORLD.encode(scenes))
    return {"placements": torch.cat(placements)}
