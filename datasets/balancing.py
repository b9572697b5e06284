"""Asking a phrase grammar's questions so that the text alone says nothing about the answer.

The program comes first. It is run on a whole block of scenes, and then asked of equally many with
each answer. So it is never asked where it is ill-posed, nor at all if it cannot have every answer.
"""

import math
from collections import Counter
from collections.abc import Iterator
from random import Random

import numpy as np
import torch
from torch import Tensor

from . import streams
from .examples import Mix, Questions
from .phrases import Phrases
from .programs import Program
from .questions import Question
from .scenes import Scenes
from .task import Task

BLOCK = 1024  # scenes
COPIES = 3  # how often one draw of a program is asked with each answer, at most
MOST_COUNTED = 3  # larger counts are too rare to balance
# "The object closest to the red one" is never red, so one answer in six may be impossible.
LEAST_SHARE_OF_ANSWERS = 0.8
_ROUNDS = 8

_Asked = tuple[int, Question, int]  # the scene, the question and its answer


def draw_balanced(
    task: Task, grammar: Phrases, scenes: Scenes, stream: int, places: Tensor, mix: Mix
) -> Questions:
    """`mix.questions` a scene on average, spread evenly over depths, and then over families."""
    asked: list[_Asked] = []
    every = torch.arange(len(scenes), device=places.device)
    for rows in every.tensor_split(max(1, len(scenes) // BLOCK)) if mix.questions else ():
        random, first = Random(streams.key(stream, int(places[rows[0]]))), int(rows[0])
        block, shares = scenes[rows], _shares(grammar, mix.share(places[rows]).mean().item())
        found: list[_Asked] = []
        for family, depth in list(shares):
            # Shallow programs are few. What they cannot supply, the deeper ones make up.
            part = shares[family, depth] / sum(shares.values())
            quota = (len(rows) * mix.questions - len(found)) * part
            found += _fill(task, grammar, block, family, depth, quota, random)
            del shares[family, depth]
        found.sort(key=lambda one: (one[0], random.random()))
        asked += [(first + scene, question, answer) for scene, question, answer in found]
    image_of, answers = (places.new_tensor([one[n] for one in asked]) for n in (0, 2))
    return Questions([question for _, question, _ in asked], image_of, answers)


def _shares(grammar: Phrases, relational: float) -> dict[tuple[str, int], float]:
    """Of each family at each depth, shallowest first. Depth 0 is the non-relational kind."""
    deep = [depth for depth in grammar.depths if depth]
    return {
        (family, depth): share / len(grammar.families(depth))
        for depth in grammar.depths
        if (share := relational / len(deep) if depth else 1 - relational)
        for family in grammar.families(depth)
    }


def _fill(
    task: Task,
    grammar: Phrases,
    scenes: Scenes,
    family: str,
    depth: int,
    quota: float,
    random: Random,
) -> list[_Asked]:
    asked: list[_Asked] = []
    tried: set[Program] = set()
    drawn, each = 0, 4.0 * COPIES  # questions that a draw yields: a guess, and then as measured
    for _ in range(_ROUNDS):
        if len(asked) >= quota:
            break
        count = math.ceil((quota - len(asked)) / each) + 8
        draws = Counter(grammar.sample(family, depth, random) for _ in range(count))
        fresh = {question.program: question for question in draws if question.program not in tried}
        tried.update(fresh)
        table = task.solve(list(fresh), scenes).T.cpu().numpy()
        for question, answers in zip(fresh.values(), table, strict=True):
            if len(asked) < quota:
                asked += _spread(task, question, answers, COPIES * draws[question], random)
        drawn += count
        each = max(len(asked) / drawn, 1)
    return asked


def _spread(
    task: Task, question: Question, answers: np.ndarray, copies: int, random: Random
) -> Iterator[_Asked]:
    """From a program's answer in each scene, equally many scenes with each."""
    wanted = _possible(task, question.program)
    counts = np.bincount(answers + 1, minlength=len(task.answers) + 1)[1:].tolist()
    reached = [answer for answer in wanted if counts[answer]]
    if len(reached) < max(2, LEAST_SHARE_OF_ANSWERS * len(wanted)):
        return
    copies = min(copies, *(counts[answer] for answer in reached))
    for answer in reached:
        having, start = np.flatnonzero(answers == answer).tolist(), random.random()
        for n in range(copies):  # evenly spaced, so that no scene is asked it twice
            yield (
                having[(int(start * len(having)) + n * len(having) // copies) % len(having)],
                question,
                answer,
            )


def _possible(task: Task, program: Program) -> list[int]:
    world = task.world
    words = {
        "truth": ("yes", "no"),
        "number": map(str, range(min(MOST_COUNTED, math.ceil(world.objects / 2)) + 1)),
        "shape": world.shapes,
        "color": world.colors,
    }[program.type]
    return [task.answers.index(word) for word in words if word in task.answers]
