"""The public API. Names load on first use, so that `harness --help` never waits for torch."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..datasets.errors import InputError as InputError
    from ..datasets.errors import Unsupported as Unsupported
    from ..datasets.phrases import Phrases as Phrases
    from ..datasets.phrases import Rule as Rule
    from ..datasets.programs import call as call
    from ..datasets.renderers import Renderer as Renderer
    from ..datasets.scenes import ABSENT as ABSENT
    from ..datasets.scenes import Scenes as Scenes
    from ..datasets.sort_of_clevr import SortOfClevr as SortOfClevr
    from ..datasets.worlds import Independent as Independent
    from ..datasets.worlds import World as World
    from .asking import ask as ask
    from .auditing import audit as audit
    from .bench import bench_methods as bench_methods
    from .bench import bench_particles as bench_particles
    from .bench import bench_renderers as bench_renderers
    from .catalogue import list_methods as list_methods
    from .checks import check as check
    from .contract import Batch as Batch
    from .contract import Fitted as Fitted
    from .contract import Method as Method
    from .contract import Oracle as Oracle
    from .contract import OracleBatch as OracleBatch
    from .contract import Posterior as Posterior
    from .contract import Prediction as Prediction
    from .exporting import export as export
    from .failures import MethodsFailed as MethodsFailed
    from .networks import Network as Network
    from .recipes import Recipe as Recipe
    from .reporting import predictions as predictions
    from .reporting import report as report
    from .reporting import results as results
    from .runner import run as run
    from .scoring import score as score
    from .vocabulary import Vocabulary as Vocabulary

_MODULES = {
    "..datasets.errors": ["InputError", "Unsupported"],
    "..datasets.phrases": ["Phrases", "Rule"],
    "..datasets.programs": ["call"],
    "..datasets.renderers": ["Renderer"],
    "..datasets.scenes": ["ABSENT", "Scenes"],
    "..datasets.sort_of_clevr": ["SortOfClevr"],
    "..datasets.worlds": ["Independent", "World"],
    ".asking": ["ask"],
    ".auditing": ["audit"],
    ".bench": ["bench_methods", "bench_particles", "bench_renderers"],
    ".catalogue": ["list_methods"],
    ".checks": ["check"],
    ".contract": ["Batch", "Fitted", "Method", "Oracle", "OracleBatch", "Posterior", "Prediction"],
    ".exporting": ["export"],
    ".networks": ["Network"],
    ".recipes": ["Recipe"],
    ".reporting": ["predictions", "report", "results"],
    ".failures": ["MethodsFailed"],
    ".runner": ["run"],
    ".scoring": ["score"],
    ".vocabulary": ["Vocabulary"],
}
__all__ = [name for names in _MODULES.values() for name in names]  # pyright: ignore


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
