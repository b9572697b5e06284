"""The command line: its entry point."""

import atexit
import gc
import sys
import traceback

from ...datasets.errors import InputError
from ..system.isolation import results_only
from ..system.progress import say
from .commands import app


def main() -> None:
    try:
        app(prog_name="harness")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(2)


def _spare_imports(phase: str, _: object) -> None:
    """What is made while a module loads is there to stay, so the collector need not look at it."""
    frames = traceback.walk_stack(sys._getframe())
    if phase == "start" and any(frame.f_code.co_name == "_find_and_load" for frame, _ in frames):
        gc.freeze()


def _spare_the_exit() -> None:
    """Unless triton is loaded: it reports, at length, whatever of its own is left uncollected."""
    (gc.unfreeze if "triton" in sys.modules else gc.freeze)()


def start() -> None:
    """The program's entry point. Collecting garbage among torch's modules costs half a second."""
    gc.set_threshold(100_000)
    gc.callbacks.append(_spare_imports)
    atexit.register(_spare_the_exit)
    try:
        with results_only():
            main()
    except BrokenPipeError:  # whoever was reading has seen enough
        sys.exit(1)
    except OSError as error:  # such as a full disk under standard output
        say(f"Error: {error}")
        sys.exit(1)
