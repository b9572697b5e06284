"""Running jobs here, in local worker processes, or on SLURM. One's failure stops no other."""

import pickle
import queue
import sys
import tomllib
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch

from ..datasets.errors import InputError, require_extra
from . import machine
from .failures import Failure, explained
from .progress import say

T = TypeVar("T")


class Job(Protocol):
    def __call__(self, device: torch.device, threads: int | None, share: int) -> None:
        """`threads` is what the user asked for, and `share` the cores that are this job's."""


class Scheduler(Protocol):
    device: torch.device

    def run(self, jobs: Sequence[Job]) -> list[Failure | None]: ...


def attempt(
    job: Job | bytes, device: torch.device, threads: int | None, sharers: int
) -> Failure | None:
    """A job may arrive pickled, so that a plug-in which no longer loads is a failure like any."""
    try:
        with redirect_stdout(sys.stderr):  # a plug-in's prints must not spoil the table
            work: Job = pickle.loads(job) if isinstance(job, bytes) else job
            work(device, threads, max(1, machine.cores() // sharers))
    except (Exception, SystemExit) as error:
        return Failure.of(error)
    return None


def in_new_process(work: Callable[[], T]) -> T:
    """So that neither its memory nor its speed owes anything to what ran before it."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(max_workers=1, timeout=30)
    try:
        return pool.submit(_call, _pickled(work)).result()
    finally:
        pool.shutdown(kill_workers=True)


def _call(work: bytes) -> Any:
    with redirect_stdout(sys.stderr):
        return pickle.loads(work)()


def _pickled(job: object) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(job)


@dataclass
class Local:
    device: torch.device
    threads: int | None
    workers: int

    def run(self, jobs: Sequence[Job]) -> list[Failure | None]:
        if self.workers == 1 or not jobs:
            return [attempt(job, self.device, self.threads, 1) for job in jobs]
        import joblib
        from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

        # Each worker is a pool of its own: in a shared pool, one crash kills every running job.
        def pool() -> ProcessPoolExecutor:
            pools.append(ProcessPoolExecutor(max_workers=1, timeout=30))
            return pools[-1]

        def send(job: bytes) -> Failure | None:
            worker, device = free.get()
            try:
                return worker.submit(attempt, job, device, self.threads, len(devices)).result()
            except BrokenProcessPool as error:
                worker = pool()
                return Failure("its process crashed or was killed", str(error))
            finally:
                free.put((worker, device))

        pools: list[ProcessPoolExecutor] = []
        free, devices = queue.SimpleQueue(), self.devices(min(self.workers, len(jobs)))
        for device in devices:
            free.put((pool(), device))
        try:
            parallel = joblib.Parallel(len(devices), backend="threading")
            return list(parallel([joblib.delayed(send)(_pickled(job)) for job in jobs]))
        finally:
            for worker in pools:
                worker.shutdown(kill_workers=True)

    def devices(self, workers: int) -> list[torch.device]:
        """Workers take the GPUs in turn, unless one was named."""
        if self.device.type != "cuda" or self.device.index is not None:
            return [self.device] * workers
        return [torch.device("cuda", n % torch.cuda.device_count()) for n in range(workers)]


class Slurm:
    """`config` is a TOML file of sbatch options, as submitit's SlurmExecutor names them."""

    def __init__(self, config: Path, folder: Path, device: str, threads: int | None) -> None:
        with explained("--slurm"):
            require_extra("submitit", "slurm")
        import submitit

        try:
            text = config.read_text(encoding="utf-8-sig")
            options: dict[str, Any] = tomllib.loads(text)
            self.executor = submitit.SlurmExecutor(folder)
            self.executor.update_parameters(**{"job_name": "harness", "time": 240} | options)
        except (OSError, ValueError, RuntimeError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(
                f"Cannot submit with the SLURM configuration {config}: {reason}"
            ) from None
        # The submitting machine's own devices say nothing about the cluster's.
        gpus = any("gpu" in key or (key == "gres" and "gpu" in v) for key, v in options.items())
        device = {"auto": "cuda" if gpus else "cpu"}.get(device, device)
        self.device = torch.device("cuda") if device == "cuda" else machine.choose_device(device)
        self.threads = threads

    def run(self, jobs: Sequence[Job]) -> list[Failure | None]:
        from submitit.core.utils import FailedJobError, UncompletedJobError

        def outcome(submitted: Any) -> Failure | None:
            try:
                return submitted.result()
            except UncompletedJobError as error:
                return Failure(f"SLURM job {submitted.job_id} did not finish", str(error))

        try:
            with self.executor.batch(allow_implicit_submissions=True):
                submitted = [
                    self.executor.submit(attempt, _pickled(job), self.device, self.threads, 1)
                    for job in jobs
                ]
        except FailedJobError as error:
            raise InputError(f"sbatch refused the jobs: {str(error).strip()}") from None
        if submitted:
            say(f"Waiting for SLURM jobs {', '.join(job.job_id for job in submitted)}.")
        return [outcome(job) for job in submitted]
