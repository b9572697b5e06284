"""The public API. Names load on first use, so that `harness --help` never waits for torch."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..datasets.errors import InputError as InputError
    from ..datasets.errors import Unsupported as Unsupported
    from ..datasets.language.phrases import Phrases as Phrases
    from ..datasets.language.phrases import Rule as Rule
    from ..datasets.language.programs import call as call
    from ..datasets.scenes import ABSENT as ABSENT
    from ..datasets.scenes import Scenes as Scenes
    from ..datasets.sort_of_clevr.renderers import Renderer as Renderer
    from ..datasets.sort_of_clevr.world import SortOfClevr as SortOfClevr
    from ..datasets.worlds import Independent as Independent
    from ..datasets.worlds import World as World
    from .commands.ask import ask as ask
    from .commands.audit import audit as audit
    from .commands.bench import bench_methods as bench_methods
    from .commands.bench import bench_particles as bench_particles
    from .commands.bench import bench_renderers as bench_renderers
    from .commands.catalogue import list_methods as list_methods
    from .commands.check import check as check
    from .commands.export import export as export
    from .commands.report import predictions as predictions
    from .commands.report import report as report
    from .commands.report import results as results
    from .commands.run import run as run
    from .commands.score import score as score
    from .contract.method import Batch as Batch
    from .contract.method import Fitted as Fitted
    from .contract.method import Method as Method
    from .contract.method import Oracle as Oracle
    from .contract.method import OracleBatch as OracleBatch
    from .contract.method import Posterior as Posterior
    from .contract.method import Prediction as Prediction
    from .contract.network import Network as Network
    from .contract.recipe import Recipe as Recipe
    from .contract.vocabulary import Vocabulary as Vocabulary
    from .plugins.failures import MethodsFailed as MethodsFailed

_MODULES = {
    "..datasets.errors": ["InputError", "Unsupported"],
    "..datasets.language.phrases": ["Phrases", "Rule"],
    "..datasets.language.programs": ["call"],
    "..datasets.sort_of_clevr.renderers": ["Renderer"],
    "..datasets.scenes": ["ABSENT", "Scenes"],
    "..datasets.sort_of_clevr.world": ["SortOfClevr"],
    "..datasets.worlds": ["Independent", "World"],
    ".commands.ask": ["ask"],
    ".commands.audit": ["audit"],
    ".commands.bench": ["bench_methods", "bench_particles", "bench_renderers"],
    ".commands.catalogue": ["list_methods"],
    ".commands.check": ["check"],
    ".contract.method": [
        "Batch",
        "Fitted",
        "Method",
        "Oracle",
        "OracleBatch",
        "Posterior",
        "Prediction",
    ],
    ".commands.export": ["export"],
    ".contract.network": ["Network"],
    ".contract.recipe": ["Recipe"],
    ".commands.report": ["predictions", "report", "results"],
    ".plugins.failures": ["MethodsFailed"],
    ".commands.run": ["run"],
    ".commands.score": ["score"],
    ".contract.vocabulary": ["Vocabulary"],
}
__all__ = [name for names in _MODULES.values() for name in names]  # pyright: ignore


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
