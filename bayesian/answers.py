"""The answer's distribution, marginalised over both posteriors: equations 4 to 6."""

import torch
from torch import Tensor

from ..datasets.language.executor import execute
from ..datasets.scenes import Scenes
from ..datasets.task import Task
from ..harness.contract.method import Batch
from ..harness.contract.prediction import Posterior, Readings

# The chance that someone asks what has no answer. Below it, that is the better explanation.
CARELESS = 1e-6
_UNIT = 2.0**52
ILL_POSED = "it has no answer in this scene: something that it refers to is missing, or not unique"
CLEAR = 0.9  # the least probability of an answer that is given, where a text has several readings
UNCLEAR = "its answer depends on how it is read. Word it more exactly"


def marginalise(
    task: Task, batch: Batch, scenes: Posterior, readings: Readings
) -> tuple[Tensor, Tensor]:
    """p(a | image, text) ∝ Σ p(scene | image) p(program | text) [solve(program, scene) = a].

    A question is not asked where it is ill-posed, so such pairs of particle and program have no
    weight. Also says which questions are left with next to none; their answers are uniform.
    """
    particles, weights = _by_image(scenes, len(batch.images))
    programs = max(1, len(readings.programs))
    pairs = batch.image_of[readings.question_of] * programs + readings.program_of
    pairs, pair_of = pairs.unique(return_inverse=True)
    image_of = pairs // programs
    said = execute(
        readings.programs, pairs % programs, particles, image_of, task.schema, task.answers
    )
    given_program = weights.new_zeros(len(pairs), 1 + len(task.answers))  # 0 gathers the undefined
    # Whole numbers add up to the same in any order, and a GPU's is not fixed.
    given_program.scatter_add_(1, said + 1, (weights * _UNIT).round()[image_of]).div_(_UNIT)

    terms = readings.weights[:, None] * given_program[pair_of, 1:]
    joint = terms.new_zeros(len(batch.questions), len(task.answers))
    total = joint.index_put_((readings.question_of,), terms, accumulate=True).sum(1, keepdim=True)
    posed = total > CARELESS
    return torch.where(posed, joint / total, 1 / len(task.answers)), ~posed[:, 0]


def unclear(answers: Tensor, readings: Readings) -> list[int]:
    several = readings.question_of.bincount(minlength=len(answers)) > 1
    return (several & (answers.amax(1) < CLEAR)).nonzero()[:, 0].tolist()


def _by_image(posterior: Posterior, images: int) -> tuple[Scenes, Tensor]:
    """[images, particles] scenes and weights, padded with particles of no weight."""
    alive = (posterior.weights > 0).nonzero()[:, 0]
    image_of, order = posterior.image_of[alive].sort(stable=True)
    alive, counts = alive[order], image_of.bincount(minlength=images)[:, None]
    steps = torch.arange(int(counts.max()), device=alive.device)
    rows = alive[(counts.cumsum(0) - counts + steps).clamp(max=len(alive) - 1)]
    return posterior.scenes[rows], posterior.weights[rows] * (steps < counts)
