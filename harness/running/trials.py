"""From what the user asked for to trials: one for each method and combination of settings."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch

from ...datasets import fields
from ...datasets.devices import CPU
from ...datasets.errors import InputError, unknown
from ...datasets.task import Task
from ...reports.record import labelled
from ..contract import parameters
from ..contract.method import Fitted, Method
from ..contract.network import Network
from ..plugins.discovery import Plugin, find, registered
from ..system.progress import say

BUDGETS = ("quick", "standard", "paper")
MAX_TRIALS = 1000

MethodLike = str | type[Method] | Method


@dataclass(frozen=True)
class Trial:
    plugin: Plugin[Method]
    settings: Mapping[str, Any]  # the budget's presets, then the user's own
    remarks: Mapping[str, str]  # what its label says beyond the name
    given: frozenset[str] = frozenset()  # the names of the user's own settings
    taught: Task | None = None  # under --train-on. Defaults must suit the noise that is learnt

    @property
    def label(self) -> str:
        return labelled(self.plugin.name, self.remarks)

    @property
    def learns_answers(self) -> bool:
        return issubclass(self.plugin.cls, Network | Fitted)

    def noting(self, key: str, remark: str) -> "Trial":
        return replace(self, remarks={**self.remarks, key: remark})

    def device(self, offered: torch.device) -> torch.device:
        return offered if offered.type in self.plugin.cls.devices else CPU

    @contextmanager
    def method(self, task: Task) -> Iterator[Method]:
        with self.plugin.active():
            seen = replace(task, noise=self.taught.noise) if self.taught else task
            settings = {**self.plugin.cls.defaults_for(seen, self.settings), **self.settings}
            method = parameters.create(self.plugin.cls, settings, self.plugin.name)
            method.task = task
            yield method


def installed() -> tuple[list[Plugin[Method]], dict[str, str]]:
    """The installed methods with Table 1's first, and why any others could not be loaded."""
    plugins, broken = [], {}
    for name in sorted(registered("method")):
        try:
            plugins.append(find(name, Method, "method"))
        except InputError as error:
            broken[name] = str(error)
    return sorted(plugins, key=lambda plugin: table_position(plugin.cls)), broken


def table_position(cls: type[Method]) -> float:
    row = vars(cls).get("paper")
    return row.position if row else float("inf")


def routine() -> list[Plugin[Method]]:
    """What `--all` runs."""
    plugins, broken = installed()
    for reason in broken.values():
        say(f"Leaving out a broken plug-in. {reason}")
    for reason, flag in (("slow", "slow"), ("needs a download", "downloads")):
        if names := [plugin.name for plugin in plugins if getattr(plugin.cls, flag)]:
            say(f"Leaving out {', '.join(names)} ({reason}).")
    return [plugin for plugin in plugins if not (plugin.cls.slow or plugin.cls.downloads)]


def choose(method: MethodLike) -> tuple[Plugin[Method], dict[str, Any]]:
    """A method's plug-in, and the settings that an instance brings with it."""
    if isinstance(method, Method):
        return find(type(method), Method, "method"), fields.changed(method)
    return find(method, Method, "method"), {}


def only(method: MethodLike, params: Mapping[str, Any], budget: str, command: str) -> Trial:
    trial, *others = sweep([choose(method)], params, budget)
    if others:
        raise InputError(f"{command} takes one value for each parameter, not a list.")
    return trial


def sweep(
    chosen: Sequence[tuple[Plugin[Method], dict[str, Any]]], params: Mapping[str, Any], budget: str
) -> list[Trial]:
    """A setting goes to every method that has it, or as `method.key` to one. A list is swept."""
    if budget not in BUDGETS:
        raise unknown("budget", budget, BUDGETS)
    trials, known = [], set()
    for plugin, own in chosen:
        grid = {name: [value] for name, value in own.items()}
        for name in fields.of(plugin.cls):
            for key in (name, f"{plugin.name}.{name}"):
                known.add(key)
                if key in params:
                    value = params[key]
                    grid[name] = list(value) if isinstance(value, list | range) else [value]
                    if not grid[name]:
                        raise InputError(f"No value was given for {key}.")
        preset = plugin.cls.budgets.get(budget, {})
        for combination in itertools.product(*grid.values()):
            with plugin.active():
                settings = dict(zip(grid, combination, strict=True))
                settings = parameters.convert(plugin.cls, settings, plugin.name)
            remarks = {"row_remark": remark} if (remark := plugin.cls.row_remark) else {}
            remarks |= {"--budget": budget} if preset else {}
            remarks |= {name: f"{name}={value}" for name, value in settings.items()}
            trials.append(Trial(plugin, {**preset, **settings}, remarks, frozenset(settings)))
            if len(trials) > MAX_TRIALS:
                raise InputError(f"A sweep can have at most {MAX_TRIALS:,} combinations.")
    for key in params:
        if key not in known:
            raise unknown("parameter", key, (k for k in known if ("." in k) == ("." in key)))
    return list({(trial.plugin.target, trial.label): trial for trial in trials}.values())
