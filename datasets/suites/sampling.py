"""How questions are chosen for scenes."""

import torch
from torch import Tensor

from .. import streams
from ..examples import Mix, Questions
from ..language.grammar import Grammar, Templates
from ..language.phrases import Phrases
from ..language.programs import UNDEFINED
from ..scenes import Scenes
from ..task import Task
from .balancing import draw_balanced


def draw_questions(
    task: Task, grammar: Grammar, scenes: Scenes, stream: int, places: Tensor, mix: Mix
) -> Questions:
    """Questions about the scenes that stand at these places in a stream."""
    if isinstance(grammar, Phrases):
        return draw_balanced(task, grammar, scenes, stream, places, mix)
    assert isinstance(grammar, Templates)
    return _draw_listed(task, grammar, scenes, stream, places, mix)


def _draw_listed(
    task: Task, grammar: Templates, scenes: Scenes, stream: int, places: Tensor, mix: Mix
) -> Questions:
    """For each scene, questions with distinct meanings in random order, none hanging on a tie."""
    keys = streams.fold(stream, places)
    answers = task.solve(grammar.programs, scenes)

    def draws(purpose: str) -> Tensor:
        return streams.split(streams.fold(keys, purpose), len(grammar.programs))

    # Rounding at random keeps the share exact on average, even for one question an image.
    relational = (mix.questions * mix.share(places) + streams.uniform(keys)).long()[:, None]
    ternary = relational // 2 if "ternary" in grammar.kinds else 0
    quotas = {
        "non_relational": mix.questions - relational,
        "relational": relational - ternary,
        "ternary": ternary,
    }
    order = draws("choice").argsort(dim=1)
    chosen = torch.zeros_like(answers, dtype=torch.bool)
    for kind, programs in grammar.kinds.items():
        open_ = (programs.to(keys.device) & (answers != UNDEFINED)).gather(1, order)
        chosen |= open_ & (open_.cumsum(1) <= quotas[kind])

    # The early places of `order` are the likelier to be chosen, so the chosen are shuffled anew.
    shuffle = draws("order").argsort(dim=1)
    image_of, place = chosen.gather(1, shuffle).nonzero(as_tuple=True)
    programs = order.gather(1, shuffle)[image_of, place]
    worded = word_questions(grammar, stream, places[image_of], programs)
    return Questions.of(grammar.questions, image_of, answers[image_of, programs], worded)


def word_questions(grammar: Templates, stream: int, places: Tensor, programs: Tensor) -> Tensor:
    """For each program: a question that words it, fixed by its image's place in the stream."""
    keys = streams.fold(streams.fold(streams.fold(stream, places), "wording"), programs)
    return grammar.word(programs, keys)
