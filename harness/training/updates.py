"""A recipe's optimizers and their schedules: its own, or else the usual ones."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from ...datasets.errors import InputError
from ..contract.recipe import Recipe
from .course import Course
from .optimizers import optimizers

WARM_UP_STEPS = 50


class Updates:
    def __init__(self, network: nn.Module, recipe: Recipe, course: Course) -> None:
        self.recipe, self.course = recipe, course
        own = recipe.build_optimizer(network)
        self.optimizers = optimizers(network, recipe) if own is None else _checked(own, network)

        self.by_epoch = recipe.schedule_every == "epoch"
        length = recipe.epochs or 0 if self.by_epoch else course.steps
        built = [recipe.build_schedule(optimizer, length) for optimizer in self.optimizers]
        self.schedules = [schedule for schedule in built if schedule is not None]
        if not all(isinstance(schedule, LRScheduler) for schedule in self.schedules):
            raise InputError("build_schedule must return one of torch.optim.lr_scheduler's.")
        # A plateau can be seen only on validation.
        self.stepped = [
            schedule
            for schedule in self.schedules
            if not (self.by_epoch or isinstance(schedule, ReduceLROnPlateau))
        ]
        self.usual_schedule = own is None and not self.schedules and recipe.optimizer == "muon"

    @property
    def parts(self) -> list[Any]:
        """Whatever has a state to checkpoint."""
        return [*self.optimizers, *self.schedules]

    @property
    def learning_rate(self) -> float:
        return float(self.optimizers[0].param_groups[0]["lr"])

    def step(self, step: int, seen: int, examples: int) -> None:
        """Apply the gradients of so many examples, after `step` steps that saw `seen`."""
        for optimizer in self.optimizers:
            if self.usual_schedule:
                optimizer.param_groups[0]["lr"] = self._usual_rate(step, seen)
            optimizer.step()
            optimizer.zero_grad()
        done = self.course.scheduled
        for schedule in self.stepped * (done(step + 1, seen + examples) - done(step, seen)):
            schedule.step()

    def validated(self, scores: Mapping[str, float]) -> None:
        for schedule in self.schedules:
            if isinstance(schedule, ReduceLROnPlateau):
                if "accuracy" not in scores:
                    raise InputError(
                        "ReduceLROnPlateau needs validation data. Set keep_best=accuracy."
                    )
                accuracy = scores["accuracy"]
                schedule.step(accuracy if schedule.mode == "max" else 1 - accuracy)
            elif self.by_epoch:
                schedule.step()

    def _usual_rate(self, step: int, seen: int) -> float:
        """A warm-up, and a linear fall over the second half."""
        warm_up = min(WARM_UP_STEPS, self.course.steps / 4)
        falling = 2 * (1 - seen / self.course.examples)
        return self.recipe.learning_rate * min((step + 1) / warm_up, 1, falling)


def _checked(own: Optimizer | Sequence[Optimizer], network: nn.Module) -> list[Optimizer]:
    chosen = list(own) if isinstance(own, list | tuple) else [own]
    found = [optimizer for optimizer in chosen if isinstance(optimizer, Optimizer)]
    if not found or len(found) != len(chosen):
        raise InputError(
            "build_optimizer must return a torch optimizer, or a list of them. A schedule "
            "belongs in build_schedule."
        )
    updated = {w for optimizer in found for g in optimizer.param_groups for w in g["params"]}
    if updated.isdisjoint(network.parameters()):
        raise InputError("build_optimizer must optimise the parameters of the network it is given.")
    return found
