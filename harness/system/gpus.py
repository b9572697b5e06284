"""Whether a GPU can be used, and making its arithmetic exact and repeatable."""

import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch

from .progress import say

# CUDA 12.6's build runs on older cards and drivers than PyPI's, and there is one for Windows.
REINSTALL = "pip install --force-reinstall torch --index-url https://download.pytorch.org/whl/cu126"


@cache
def fault(number: int = 0) -> str | None:
    """Why no kernel runs on that GPU. torch also lists cards that its build cannot use."""
    if not torch.cuda.is_available():
        built = "cannot use its driver" if torch.version.cuda else "was built without CUDA"
        return f"torch {torch.__version__} {built}"
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=torch.device("cuda", number)).add(1).item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0]
    return None


def remedy(why: str) -> str:
    if "memory" in why or "busy" in why:
        return "Free it, or wait."
    return f"To mend it (with cu130 for a Blackwell card): {REINSTALL}"


@cache
def usable() -> bool:
    """Says so, once, if there is a GPU that cannot be used."""
    if (why := fault()) is None:
        return True
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if torch.cuda.is_available() or (not hidden and _present()):
        say(f"Using the CPU, although there is a GPU: {why}. {remedy(why)}")
    return False


def _present() -> bool:
    """On Linux a driver's tools are often there without a card, as on a cluster's login node."""
    if os.name == "nt":
        return shutil.which("nvidia-smi") is not None
    return any(Path("/dev").glob("nvidia[0-9]*"))


@contextmanager
def exact(device: torch.device) -> Iterator[None]:
    """Full float32, added in a fixed order. Whatever is chosen inside is undone afterwards."""
    cudnn = torch.backends.cudnn
    with ExitStack() as undo:
        undo.callback(_set_precisions, [owner.fp32_precision for owner in _precision_owners()])
        _set_precisions(["ieee"] * len(_precision_owners()))
        for name, value in {"deterministic": True, "benchmark": False}.items():
            undo.callback(setattr, cudnn, name, getattr(cudnn, name))
            setattr(cudnn, name, value)
        if device.type == "cuda":
            undo.enter_context(_ordered())
        yield


def _precision_owners() -> list[Any]:
    """Each one's parent comes before it."""
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    own = backends.cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn
    return [backends, cudnn, *own]


def _set_precisions(values: list[str]) -> None:
    """Through both of torch's interfaces, since it raises an error wherever they disagree."""
    _, _, matmul, convolution, _, on_cpu, *_ = values
    fast = "medium" if on_cpu == "bf16" else "high"
    torch.set_float32_matmul_precision(fast if matmul == "tf32" else "highest")
    torch.backends.cudnn.allow_tf32 = convolution == "tf32"
    for owner, value in zip(_precision_owners(), values, strict=True):
        owner.fp32_precision = value


@contextmanager
def _ordered() -> Iterator[None]:
    """An operation that has no such kernel still runs, and torch's warning names it."""
    settings: Any = torch.utils.deterministic
    enabled = torch.are_deterministic_algorithms_enabled()
    lenient = torch.is_deterministic_algorithms_warn_only_enabled()
    filled, settings.fill_uninitialized_memory = settings.fill_uninitialized_memory, False
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(enabled, warn_only=lenient)
        settings.fill_uninitialized_memory = filled
