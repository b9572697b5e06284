"""The paper's test set, and the same scenes under other questions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..examples import Mix
from ..language.comparisons import SIDES
from ..language.compositional import compositional_grammar
from ..suites.generated import Blockwise, Generated
from ..suites.suite import Suite
from ..task import Task, world_task
from .families import TERNARY
from .world import SortOfClevr, template_task


@dataclass(frozen=True, kw_only=True)
class Templated(Generated):
    """The paper's scenes, each with 10 relational and 10 non-relational questions."""

    @cached_property
    def task(self) -> Task:
        return template_task(SortOfClevr())


@dataclass(frozen=True, kw_only=True)
class Standard(Templated):
    title = "standard"
    in_paper = True

    def teacher(self, learns_from: str) -> Suite:
        return self


@dataclass(frozen=True, kw_only=True)
class Ternary(Templated):
    """Each scene has 10 ternary questions as well."""

    title = "ternary"
    mix = Mix(30, 2 / 3)

    @cached_property
    def task(self) -> Task:
        return template_task(SortOfClevr(), TERNARY)

    def teacher(self, learns_from: str) -> Suite:
        return self if learns_from == "answers" else Standard()


@dataclass(frozen=True, kw_only=True)
class Programs(Blockwise):
    """The same scenes, with questions of up to three hops."""

    title = "programs"

    @cached_property
    def task(self) -> Task:
        world = SortOfClevr()
        return world_task(world, compositional_grammar(world.colors, world.shapes))

    def teacher(self, learns_from: str) -> Suite:
        return self if learns_from == "answers" else Standard()


@dataclass(frozen=True, kw_only=True)
class Conversation(Programs):
    """What `ask` holds by default: those questions and the templates, in ordinary English."""

    @cached_property
    def task(self) -> Task:
        task = Programs().task
        sides = dict.fromkeys(SIDES["way"] + SIDES["side"])
        return replace(task, answers=(*task.answers, *sides), free_wording=True)

    @property
    def dialects(self) -> Sequence[Suite]:
        return Standard(), Programs()
