"""Asking a phrase grammar's questions so that the text alone says nothing about the answer.

The program comes first. It is run on a whole block of scenes, and then asked of equally many with
each answer. So it is never asked where it is ill-posed, nor at all if it cannot have every answer.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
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
        random = Random(streams.key(stream, int(places[rows[0]])))
        first = int(rows[0])
        block = scenes[rows]
        shares = _shares(grammar, mix.share(places[rows]).mean().item())
        found: list[_Asked] = []
        for family, depth in list(shares):
            # Shallow programs are few. What they cannot supply, the deeper ones make up.
            # Not `sum`, which rounds otherwise: a quota's last bit would change the suites.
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
        balanceable = _balanceable(task, [question.program for question in fresh], scenes)
        scenes_by_answer.update(zip(fresh, balanceable, strict=True))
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


def _balanceable(
    task: Task, programs: Sequence[Program], scenes: Scenes
) -> Iterator[dict[int, np.ndarray]]:
    """For each program, the scenes in which it has each answer; or nothing, if too few occur."""
    table = task.solve(programs, scenes).T.cpu().numpy()
    possible = {type_: _possible(task, type_) for type_ in {program.type for program in programs}}
    where = {answer: table == answer for answer in set().union(*possible.values())}
    occurs = {answer: mask.any(1).tolist() for answer, mask in where.items()}
    for n, program in enumerate(programs):
        wanted = possible[program.type]
        found = [answer for answer in wanted if occurs[answer][n]]
        enough = len(found) >= max(2, LEAST_SHARE_OF_ANSWERS * len(wanted))
        yield {answer: where[answer][n].nonzero()[0] for answer in found} if enough else {}


def _spaced(scenes: np.ndarray, count: int, random: Random) -> list[int]:
    """So many of them, evenly spaced from a random start, and so none twice."""
    start = int(random.random() * len(scenes))
    total = len(scenes)
    return [scenes.item((start + n * total // count) % total) for n in range(count)]


def _possible(task: Task, type_: str) -> list[int]:
    most = min(MOST_COUNTED, math.ceil(task.simulator.objects / 2))
    words = ("yes", "no") if type_ == "truth" else task.schema.spoken(type_, most)
    return [task.answers.index(word) for word in words if word in task.answers]
