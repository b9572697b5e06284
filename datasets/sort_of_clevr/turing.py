"""Geman, Geman, Hallonquist and Younes, "Visual Turing test for computer vision systems" (2015).

An image gets a story line of yes-or-no questions, each of which the prior, given the true answers
so far, leaves about evenly open. Departures: the prior is the simulator's own, not a count over
labelled images; and a question describes its objects, where theirs point back at earlier ones.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from .. import streams
from ..examples import Mix, Questions
from ..language.compositional import is_among
from ..language.geometry import HALVES, RELATIONS
from ..language.grammar import Question, Templates
from ..language.programs import Program
from ..language.schema import call
from ..suites.generated import Generated
from ..suites.suite import Suite
from ..task import Task, world_task
from .suites import Standard
from .world import SortOfClevr

STORY = ("existence", "uniqueness", "attribute", "relation") * 2  # the family of each turn
POOL = 2**15  # scenes that stand for the prior. Each answer leaves about half of them
CANDIDATES, TOLERANCE = 24, 0.1  # for a turn; and how far from a half its chance may be
_ANSWERS, _YES = ("yes", "no"), 0


@dataclass(frozen=True, kw_only=True)
class Turing(Generated):
    """Story lines, in which the earlier questions and answers give nothing away."""

    title = "turing"
    mix = Mix(len(STORY), 1 / 4)

    @cached_property
    def task(self) -> Task:
        return _task()

    def teacher(self, learns_from: str) -> Suite:
        return self if learns_from == "answers" else Standard()

    @cached_property
    def questions(self) -> Questions:
        task = self.task
        keys = streams.fold(self.key("questions"), torch.arange(self.images))
        answers = task.solve(task.templates.programs, self.scenes)
        parts = zip((answers == _YES).split(16), keys.split(16), strict=True)
        stories = torch.cat([_tell(*part) for part in parts])
        image_of, turn = (stories >= 0).nonzero(as_tuple=True)
        asked = stories[image_of, turn]
        questions = Questions.of(
            task.templates.questions, image_of, answers[image_of, asked], asked
        )
        turns = (stories >= 0).cumsum(1)[image_of, turn]
        return replace(questions, tags={**questions.tags, "turn": turns.tolist()})


def _tell(truths: Tensor, keys: Tensor) -> Tensor:
    """[images, turns]: each turn's question, or -1 where none is open enough.

    Only the story so far, and never the scene, decides what is asked next.
    """
    prior = _prior()
    needs = _needs()
    rows = np.arange(len(keys))
    possible = np.full((len(keys), prior.shape[1]), ~np.uint64(0))
    affirmed = np.zeros((len(keys), len(prior) + 1), bool)
    affirmed[:, -1], turns = True, []
    for turn, family in enumerate(STORY):
        own = np.flatnonzero([q.family == family for q in _task().templates.questions])
        order = streams.uniform(streams.split(streams.fold(keys, turn), len(own))).numpy()
        # A story goes on with an object that it has singled out, if it can.
        order = np.where(affirmed[:, needs[own]], order / np.where(needs[own] < 0, 1, 4), 1)
        tried = own[order.argsort(axis=1, kind="stable")[:, :CANDIDATES]]

        lean = np.abs(_count(prior[tried] & possible[:, None]) / _count(possible)[:, None] - 0.5)
        open_ = (lean <= TOLERANCE) & affirmed[rows[:, None], needs[tried]]
        chosen = tried[rows, np.where(open_, lean - (needs[tried] >= 0), 1).argmin(1)]
        asked = open_.any(1)
        truth = truths.numpy()[rows, chosen]
        possible[asked] &= np.where(truth[:, None], prior[chosen], ~prior[chosen])[asked]
        affirmed[rows, chosen] |= asked & truth
        turns.append(np.where(asked, chosen, -1))
    return torch.from_numpy(np.stack(turns, axis=1))


def _count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(-1, dtype=np.int32)


@cache
def _prior() -> np.ndarray:
    """[questions, POOL / 64] bits: the pool's scenes in which its answer is yes."""
    task = _task()
    keys = streams.fold(streams.key("turing", "prior"), torch.arange(POOL))
    parts = (task.solve(task.templates.programs, task.sample(own)) for own in keys.split(2048))
    truths = torch.cat([answers.T == _YES for answers in parts], dim=1)
    return np.packbits(truths.numpy(), axis=1).view(np.uint64)


@cache
def _needs() -> np.ndarray:
    """[questions]: the one whose yes singles out the object that it describes, or else -1."""
    questions = _task().templates.questions
    singling = {
        _subject(question, "count"): n
        for n, question in enumerate(questions)
        if question.family == "uniqueness"
    }
    return np.array([singling.get(_subject(question, "unique"), -1) for question in questions])


def _subject(question: Question, operation: str) -> Program | str | None:
    """What it gives to that operation, if it has it."""
    uses = (part for part in question.program.parts() if part.operation == operation)
    return next((part.arguments[0] for part in uses), None)


@cache
def _task() -> Task:
    world = SortOfClevr()
    grammar = Templates(tuple(_questions(world)))
    return replace(world_task(world, grammar), answers=_ANSWERS)


def _questions(world: SortOfClevr) -> Iterator[Question]:
    def question(text: str, program: Program, family: str) -> Question:
        kind = "relational" if family == "relation" else "non_relational"
        return Question(f"Is {text}?", program, family, (), kind)

    halves = {f"the {word} half": call("half", way) for word, way in HALVES.items()}
    quarters = {
        f"the {a} {b} quarter": call("and", call("half", HALVES[a]), call("half", b))
        for a, b in itertools.product(("top", "bottom"), ("left", "right"))
    }
    groups = {f"object in {name}": region for name, region in quarters.items()}
    for (name, region), shape in itertools.product((halves | quarters).items(), world.shapes):
        groups[f"{shape} in {name}"] = call("filter", shape, region)
    for name, group in groups.items():
        yield question(f"there any {name}", call("exists", group), "existence")
        exactly_one = call("as_many", call("count", group), call("1"))
        yield question(f"there exactly one {name}", exactly_one, "uniqueness")

    named = {f"the {color} object": call("find", color) for color in world.colors}
    described = {f"the only {name}": group for name, group in groups.items()}
    attributes = {f"a {shape}": call("find", shape) for shape in world.shapes}
    attributes |= {f"in {name}": half for name, half in halves.items()}
    for name, one in (named | described).items():
        for attribute, objects in attributes.items():
            yield question(f"{name} {attribute}", is_among(one, objects), "attribute")
        for (other, two), (words, way) in itertools.product(named.items(), RELATIONS.items()):
            if other != name:
                related = is_among(one, call("relate", way, two))
                yield question(f"{name} {words} {other}", related, "relation")
