"""The batched executor: Algorithm 3. It both labels the suites and solves for Bayesian methods."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor

from ..scenes import Scenes
from .programs import UNDEFINED, WORDS, Operation, Program
from .rows import Rows
from .schema import Schema
from .stack_machine import StackMachine, Step
from .tabulation import Table, worth_tabulating


def execute(
    programs: Sequence[Program],
    program_of: Tensor,
    scenes: Scenes,
    group_of: Tensor,
    schema: Schema,
    answers: Sequence[str],
) -> Tensor:
    """Each row's program, on each scene of the row's group: [rows, scenes in a group].

    The scenes have two leading axes, [groups, scenes in a group]; a group is, say, one image's
    particles. The result indexes `answers`, or is UNDEFINED.
    """
    posed = torch.ones(
        len(program_of), scenes.centres.shape[1], dtype=torch.bool, device=scenes.device
    )

    tables: dict[Operation, Table] = {}

    @cache
    def column(name: str | int) -> Tensor:
        if isinstance(name, int):
            values = scenes.centres[..., name]
        else:
            values = scenes.present if name == "present" else scenes.attribute(name)
        values = values.int() if values.dtype == torch.int64 else values
        return values.permute(2, 0, 1).contiguous()

    def apply(step: Step, *inputs: Tensor) -> Tensor:
        operation = schema.operation(step.operation)
        word = step.words.int()[:, None]
        described = schema.attributes, schema.directions, schema.constants
        rows = Rows(column, group_of[step.rows], word, *described)
        parameters = (name for name in operation.parameters if name not in WORDS)
        pairs = zip(parameters, inputs, strict=True)
        run = operation.run
        if worth_tabulating(operation, rows):
            if operation not in tables:
                tables[operation] = Table(operation, rows)
            run = tables[operation].run
        value = run(rows, *(rows.one(x) if name == "one" else x for name, x in pairs))
        if rows.posed is not None:
            posed[step.rows] = posed.index_select(0, step.rows) & rows.posed
        value = value if value.dtype == torch.bool else value.int()
        return value.expand(*value.shape[:-2], len(word), -1)

    numbers = {answer: n for n, answer in enumerate(answers)}
    most = max((int(a) for a in answers if a.isdecimal() and len(a) < 5), default=0)
    said = torch.empty_like(posed, dtype=torch.int32)
    machine = StackMachine(programs, program_of, schema, program_of.device)
    for type_, rows, value in machine.run(apply):
        indices = [numbers.get(word, UNDEFINED) for word in schema.spoken(type_, most)]
        table = said.new_tensor([UNDEFINED, *indices, UNDEFINED])  # at each end, for any beyond it
        found = table.index_select(0, value.int().clamp(-1, len(indices)).flatten() + 1)
        said[rows] = found.view_as(value)
    return said.sub_(UNDEFINED).mul_(posed).add_(UNDEFINED).long()  # faster than `masked_fill_`
