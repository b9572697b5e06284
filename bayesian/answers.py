"""The answer's distribution, marginalised over both posteriors: equations 4 to 6."""

import torch
from torch import Tensor

from ..datasets.task import Task
from ..harness.contract import Batch, Posterior, Readings


def marginalise(task: Task, batch: Batch, scenes: Posterior, readings: Readings) -> Tensor:
    """p(a | image, text) ∝ Σ p(scene | image) p(program | text) [solve(program, scene) = a].

    A question is never asked where it has no answer, so such pairs have no weight. If that leaves
    nothing, every answer is equally likely.
    """
    programs, columns = len(readings.programs), len(task.answers) + 1
    alive = scenes.weights > 0
    column = task.solve(readings.programs, scenes.scenes[alive]) + 1  # 0 gathers the undefined
    row = scenes.image_of[alive, None] * programs + torch.arange(programs, device=column.device)
    given_program = scenes.weights.new_zeros(len(batch.images) * programs, columns)
    given_program.index_put_((row, column), scenes.weights[alive, None], accumulate=True)

    row = batch.image_of[readings.question_of] * programs + readings.program_of
    terms = readings.weights[:, None] * given_program[row, 1:]
    joint = terms.new_zeros(len(batch.questions), columns - 1)
    joint.index_put_((readings.question_of,), terms, accumulate=True)
    total = joint.sum(1, keepdim=True)
    return torch.where(total > 0, joint / total, 1 / len(task.answers))
