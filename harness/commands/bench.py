"""`bench`: time renderers, particle counts and methods. No timing comes from a store."""

import getpass
import itertools
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from ...datasets import fields
from ...datasets.devices import CPU
from ...datasets.errors import InputError, Unsupported
from ...datasets.images.renderer import Renderer
from ...datasets.suites.suite import Suite
from ...reports.diagnostics import image_means
from ..contract import parameters
from ..contract.method import Method
from ..plugins.discovery import default, find, registered
from ..plugins.explanations import explain
from ..plugins.failures import explained
from ..running import cases, trials
from ..running.equipping import equip
from ..running.evaluation import evaluate
from ..running.grading import grade, new_record
from ..running.jobs import obtain_weights
from ..running.opening import USUAL_SUITE, SuiteLike, open_suite, open_suites
from ..running.scheduling import in_new_process
from ..running.store import Store
from ..running.trials import MethodLike, Trial
from ..system import machine
from ..system.files import locked, replacing, require_writable
from ..system.isolation import isolated
from ..system.progress import say
from ..training.weights import Weights

BATCHES = (1, 16, 256, 4096)
MAX_BATCH = 20_000
OWN_BATCHES = (1, 64)
PARTICLES = (1, 10, 100, 1000, 10_000)
PARTICLE_SUITES = ("standard", "speckle")
IMAGES, NOISY_IMAGES = 500, 100
Line = dict[str, Any]


@isolated()
def bench_renderers(
    *renderers: str | type[Renderer],
    suite: SuiteLike = USUAL_SUITE,
    batches: Sequence[int] | None = None,
    device: str = "auto",
    threads: int = 1,
) -> pd.DataFrame:
    """A row for each renderer and batch size. The reference comes first, to compare with.

    Renderer plug-ins draw the usual world. In another, it is the world's own that is timed.
    """
    best = machine.choose_device(device)
    lines = []
    store = Store.at("runs")
    opened = open_suite(suite, store)
    task = opened.task
    for batch in batches or BATCHES:
        parameters.require_range(batch=(batch, MAX_BATCH), threads=(threads, machine.MAX_THREADS))
    if task.known_world != open_suite(USUAL_SUITE, store).task.world:
        if renderers:
            raise InputError(f"{opened.text} has only a renderer of its own. Name no other.")
        with (
            _alone(),
            machine.computing(CPU, threads, seed=0),
            explained(opened.text),
        ):
            return pd.DataFrame([_own_renderer(opened, batch) for batch in batches or OWN_BATCHES])
    with _alone(), machine.computing(best, threads, seed=0):
        plugins = [
            find(target, Renderer, "renderer")
            for target in (default("reference-renderer"), *renderers)
        ]
        for name in [] if renderers else registered("renderer"):
            try:
                plugins.append(find(name, Renderer, "renderer"))
            except InputError as error:
                say(f"Leaving out a broken plug-in. {error}")
        for batch in batches or BATCHES:
            reference, limits = None, {}
            for plugin in {plugin.target: plugin for plugin in plugins}.values():
                on = best if best.type in plugin.cls.devices else CPU
                with plugin.active(), explained(plugin.name):
                    rate, timing = cases.rendering(plugin.cls, task, batch, on).rate()
                reference = reference or rate
                limits[on] = limits.get(on) or cases.filling(task, batch, on).rate()[0]
                line = {"renderer": plugin.name, "batch": batch, "images_per_second": rate}
                line |= {"speedup": rate / reference, "fill_images_per_second": limits[on]}
                lines.append(line | vars(timing) | machine.describe(on))
    return pd.DataFrame(lines)


def _own_renderer(suite: Suite, batch: int) -> Line:
    case = cases.simulating(suite.task, batch)
    rate, timing = case.rate()
    line = {"renderer": suite.title, "batch": batch, "images_per_second": rate}
    return line | vars(timing) | machine.describe(case.device)


@isolated()
def bench_particles(
    *methods: MethodLike,
    suite: str | Sequence[str] | None = None,
    params: Mapping[str, Any] | None = None,
    limit: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    out: str | Path = "runs",
) -> pd.DataFrame:
    """A row for each particle count, then one whose particles are all distinct. Also plots them."""
    from ...reports.timings import particle_figure

    bench = _Bench.checked(limit, device, threads, out)
    suites = open_suites(suite or PARTICLE_SUITES, bench.store)
    require_writable(bench.store.folder)
    with _alone():
        swept = _particle_trials(methods, dict(params or {}))
        lines = []
        for test, (trial, extreme) in itertools.product(suites, swept):
            with explained(trial.label):
                lines.append(bench.measure(_particles, trial, test) | {"all_distinct": extreme})
    frame = pd.DataFrame(lines)
    figure = bench.store.folder / "bench" / "particles.png"
    for name, content in particle_figure(frame).files().items():
        with replacing(figure.with_suffix(Path(name).suffix)) as partial:
            partial.write_bytes(content)
    say(f"Plot: {figure}")
    return frame


def _particle_trials(
    methods: Sequence[MethodLike], given: dict[str, Any]
) -> list[tuple[Trial, bool]]:
    """Each trial, and whether it is the case with all particles distinct."""
    chosen = [trials.choose(method) for method in methods]
    if not chosen:
        chosen = [(next(p for p in trials.installed()[0] if p.cls.all_distinct), {})]
    counts = trials.sweep(chosen, {"particles": list(PARTICLES)} | given, "standard")
    swept = [(trial, False) for trial in counts]
    for plugin, own in chosen:
        if extreme := plugin.cls.all_distinct:
            settings = given | {"particles": 100, **extreme}
            for trial in trials.sweep([(plugin, own)], settings, "standard"):
                swept.append((replace(trial, given=trial.given - extreme.keys()), True))
    return swept


@isolated()
def bench_methods(
    *methods: MethodLike,
    suite: str = "standard",
    params: Mapping[str, Any] | None = None,
    limit: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    out: str | Path = "runs",
) -> pd.DataFrame:
    """A row for each method. One that fails has the reason in `error`."""
    bench = _Bench.checked(limit, device, threads, out)
    test = open_suite(suite, bench.store)
    lines = []
    with _alone():
        chosen = [trials.choose(m) for m in methods] or [(p, {}) for p in trials.routine()]
        for trial in trials.sweep(chosen, params or {}, "standard"):
            try:
                lines.append(bench.measure(_method, trial, test, untrained=True) | {"error": None})
            except Exception as error:
                if isinstance(error, Unsupported) and not methods:
                    say(f"Leaving out {trial.label}: {error}")
                else:
                    lines.append(
                        {"label": trial.label, "method": trial.plugin.name, "error": explain(error)}
                    )
    return pd.DataFrame(lines)


@dataclass(frozen=True)
class _Bench:
    images: int | None
    device: torch.device
    threads: int
    store: Store

    @classmethod
    def checked(
        cls, limit: int | None, device: str, threads: int | None, out: str | Path
    ) -> "_Bench":
        parameters.require_range(limit=(limit, None), threads=(threads, machine.MAX_THREADS))
        store = Store.at(out)
        return cls(limit, machine.choose_device(device), threads or machine.cores(), store)

    def measure(
        self,
        probe: Callable[[Method, Suite, int], Line],
        trial: Trial,
        suite: Suite,
        untrained: bool = False,
    ) -> Line:
        """Run a probe in a process of its own, so that its peak memory is its own."""
        bench = replace(self, device=trial.device(self.device))
        weights = obtain_weights(trial, suite, bench.device, self.store, untrained)
        say(f"Timing {trial.label} on {suite.text}.")
        return in_new_process(lambda: bench._probe(probe, trial, suite, weights))

    def _probe(
        self,
        probe: Callable[[Method, Suite, int], Line],
        trial: Trial,
        suite: Suite,
        weights: Mapping[str, Weights],
    ) -> Line:
        images = min(self.images or (NOISY_IMAGES if suite.task.noise else IMAGES), suite.images)
        with trial.method(suite.task) as method, machine.computing(self.device, self.threads, 0):
            equip(method, weights, suite, 0, self.device)
            line = {"label": trial.label, "method": trial.plugin.name, "suite": suite.text}
            line |= {"remarks": dict(trial.remarks)}
            line |= {"params": parameters.as_json(fields.values(method)), "images": images}
            line |= probe(method, suite, images)
            return (
                line
                | {"peak_memory_mb": machine.peak_megabytes(self.device)}
                | machine.describe(self.device)
            )


def _particles(method: Method, suite: Suite, images: int) -> Line:
    said, _ = evaluate(method, suite, images, 0, "accuracy")
    record = new_record(suite, images, suite.metrics, method="", target="", seed=0)
    predictions = grade(record, suite, suite.metrics, said).predictions
    _, timing = cases.answering(method, suite, images).rate()
    particles = fields.values(method)["particles"]
    line = {"particles": particles, "traces_per_second": images * particles / timing.seconds}
    return (
        line
        | {"accuracy": predictions["accuracy"].mean()}
        | image_means(predictions)
        | vars(timing)
    )


def _method(method: Method, suite: Suite, images: int) -> Line:
    questions, timing = cases.answering(method, suite, images).rate()
    _, latency = cases.answering(method, suite, 1).rate()
    recipe = next(iter(method.recipes().values()), None)
    networks = [trained.network for trained in method.trained.values()]
    return vars(timing) | {
        "train_examples_per_second": recipe
        and cases.training(recipe, suite, method.device).rate()[0],
        "questions_per_second": questions,
        "latency_seconds": latency.seconds,
        "parameters": sum(
            weights.numel() for network in networks for weights in network.parameters()
        ),
    }


@contextmanager
def _alone() -> Iterator[None]:
    """Two timings at once would slow each other, so a second `bench` waits for the first."""
    turn = Path(tempfile.gettempdir()) / f"sortofclevr-bench-{getpass.getuser()}"
    with locked(turn, "Waiting for another benchmark to finish."):
        yield
