"""Devices, threads, and the record of what a figure was measured on."""

import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from ...datasets.errors import InputError, unknown
from . import gpus

MAX_THREADS = 1024


def choose_device(name: str) -> torch.device:
    name = name.lower()
    if name == "auto":
        name = "cuda" if gpus.usable() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == kind or number.isdecimal())):
        raise unknown("device", name, ["auto", "cpu", "cuda"])
    if kind == "cuda" and int(number or 0) >= (found := torch.cuda.device_count()):
        raise InputError(f"Cannot use {name}: torch finds {found} CUDA devices. Use --device cpu.")
    if kind == "cuda" and (why := gpus.fault(int(number or 0))):
        raise InputError(f"Cannot use {name}: {why}. {gpus.remedy(why)}")
    return torch.device(name)


def cores() -> int:
    """Those that this process may use, which in a container is fewer than the machine has."""
    import joblib

    return joblib.cpu_count()


@contextmanager
def seeded(device: torch.device, seed: int) -> Iterator[None]:
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def random_states(device: torch.device) -> list[torch.Tensor]:
    """torch's on the CPU and, if the device is a GPU, there."""
    on_gpu = [torch.cuda.get_rng_state(device)] if device.type == "cuda" else []
    return [torch.get_rng_state(), *on_gpu]


def restore_random(device: torch.device, states: Sequence[torch.Tensor]) -> None:
    on_cpu, *on_gpu = states
    torch.set_rng_state(on_cpu)
    for state in on_gpu:
        torch.cuda.set_rng_state(state, device)


@contextmanager
def computing(device: torch.device, threads: int, seed: int) -> Iterator[None]:
    """Run reproducibly, and afterwards leave the caller's threads and random state as they were."""
    # Once glibc has seen so large a block freed, it reuses smaller ones instead of mapping new
    # pages for each. Otherwise a timing varies threefold with what happened to run before it.
    torch.empty(31 * 2**20, dtype=torch.uint8)
    before = torch.get_num_threads()
    with seeded(device, seed), gpus.exact(device):
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)  # confident networks make many, and each is very slow
        try:
            yield
        finally:
            torch.set_num_threads(before)
            torch.set_flush_denormal(False)


def describe(device: torch.device) -> dict[str, Any]:
    on_gpu = device.type == "cuda"
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    packages = ("sort-of-clevr-harness", "torch", "numpy", "numba")
    return {
        "device": device.type,
        "threads": torch.get_num_threads(),
        "hardware": torch.cuda.get_device_name(device) if on_gpu else processor,
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version()} | {p: version(p) for p in packages},
    }


def peak_megabytes(device: torch.device) -> float | None:
    """The most that this process has held: of a GPU's memory, or (on Linux) of the machine's."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 1e6
    # getrusage would count the memory of the process that started this one.
    status = Path("/proc/self/status")
    found = status.exists() and re.search(r"VmHWM:\s*(\d+)", status.read_text())
    return int(found[1]) * 1024 / 1e6 if found else None
