"""Asking a phrase grammar's questions so that the text alone says nothing about the answer.

The program comes first. It is run on a whole block of scenes, and then asked of equally many with
each answer. So it is never asked where it is ill-posed, nor at all if it cannot have every answer.
"""

import math
from collections import Counter
from functools import reduce
from operator import add
from random import Random

import numpy as np
import torch
from torch import Tensor

from .. import streams
from ..examples import Mix, Questions
from ..language.grammar import Question
from ..language.phrases import Phrases
from ..language.programs import Program
from ..scenes import Scenes
from ..task import Task

BLOCK = 1024  # scenes
COPIES = 3  # how often one draw of a program is asked with each answer, at most
MOST_COUNTED = 3  # larger counts are too rare to balance
# "The object closest to the red one" is never red, so one answer in six may be impossible.
LEAST_SHARE_OF_ANSWERS = 0.8
_ROUNDS, _HOPELESS = 8, 500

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
            # Not `sum`, whose rounding changed in Python 3.12: a quota's last bit can add a draw.
            part = shares[family, depth] / reduce(add, shares.values())
            quota = (len(rows) * mix.questions - len(found)) * part
            found += _fill(task, grammar, block, family, depth, quota, random)
            del shares[family, depth]
        found.sort(key=lambda one: (one[0], random.random()))
        asked += [(first + scene, question, answer) for scene, question, answer in found]
    image_of, answers = (places.new_tensor([one[n] for one in asked]) for n in (0, 2))
    return Questions.of([question for _, question, _ in asked], image_of, answers)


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
    """Draw programs until their copies meet the quota, or until the grammar seems exhausted."""
    scenes_by_answer: dict[Question, dict[int, np.ndarray]] = {}
    copies: Counter[Question] = Counter()
    drawn = total = 0
    for _ in range(_ROUNDS):
        each = max(total / drawn, 1) if drawn else 4 * COPIES  # questions that a draw yields
        draws = [
            grammar.sample(family, depth, random) for _ in range(int((quota - total) / each) + 8)
        ]
        fresh = [question for question in dict.fromkeys(draws) if question not in scenes_by_answer]
        table = task.solve([question.program for question in fresh], scenes).T.cpu().numpy()
        for question, answers in zip(fresh, table, strict=True):
            scenes_by_answer[question] = _balanceable(task, question.program, answers)
        for question in draws:
            if total < quota and (having := scenes_by_answer[question]):
                more = min(COPIES, min(map(len, having.values())) - copies[question])
                copies[question] += more
                total += more * len(having)
        drawn += len(draws)
        if total >= quota or (not total and drawn >= _HOPELESS):
            break
    return [
        (scene, question, answer)
        for question, count in copies.items()
        for answer, having in scenes_by_answer[question].items()
        for scene in _spaced(having, count, random)
    ]


def _balanceable(task: Task, program: Program, answers: np.ndarray) -> dict[int, np.ndarray]:
    """The scenes in which a program has each answer; or nothing, if too few answers occur."""
    wanted = _possible(task, program)
    having = {answer: rows for answer in wanted if len(rows := (answers == answer).nonzero()[0])}
    return having if len(having) >= max(2, LEAST_SHARE_OF_ANSWERS * len(wanted)) else {}


def _spaced(scenes: np.ndarray, count: int, random: Random) -> list[int]:
    """So many of them, evenly spaced from a random start, and so none twice."""
    start = int(random.random() * len(scenes))
    return scenes[(start + np.arange(count) * len(scenes) // count) % len(scenes)].tolist()


def _possible(task: Task, program: Program) -> list[int]:
    most = min(MOST_COUNTED, math.ceil(task.simulator.objects / 2))
    words = ("yes", "no") if program.type == "truth" else task.schema.spoken(program.type, most)
    return [task.answers.index(word) for word in words if word in task.answers]
