"""Running jobs here or in local worker processes. One's failure stops no other."""

import multiprocessing
import os
import pickle
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

import torch

from ..plugins.failures import Failure
from ..system import machine
from ..system.isolation import isolated, no_exit


class Job(Protocol):
    def __call__(self, device: torch.device, threads: int | None, share: int) -> Failure | None:
        """`threads` is what the user asked for, and `share` the cores that are this job's."""


class Scheduler(Protocol):
    device: torch.device

    def run(self, jobs: Sequence[Job]) -> list[Failure | None]: ...


def attempt(
    job: Job | bytes, device: torch.device, threads: int | None, sharers: int
) -> Failure | None:
    """A job may arrive pickled, so that a plug-in which no longer loads is a failure like any."""
    with isolated():
        try:
            with no_exit():
                work: Job = pickle.loads(job) if isinstance(job, bytes) else job
                return work(device, threads, max(1, machine.cores() // sharers))
        except Exception as error:
            return Failure.of(error)


def in_new_process[T](work: Callable[[], T]) -> T:
    """So that neither its memory nor its speed owes anything to what ran before it."""
    with _worker() as worker:
        return worker.submit(_call, pickled(work)).result()


@isolated()
def _call(work: bytes) -> Any:
    return pickle.loads(work)()


def pickled(job: object) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(job)


@contextmanager
def _worker() -> Iterator[Any]:
    """A pool of one process, which ends when this one does, however that comes about."""
    from joblib.externals.loky import ProcessPoolExecutor

    theirs, ours = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(1, timeout=30, initializer=_end_with, initargs=(theirs,))
    with theirs, ours:
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _end_with(parent: Any) -> None:
    """Nothing is ever sent down this pipe. It closes when the parent dies."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@dataclass
class Local:
    device: torch.device
    threads: int | None
    workers: int

    def run(self, jobs: Sequence[Job]) -> list[Failure | None]:
        if self.workers == 1 or not jobs:
            return [attempt(job, self.device, self.threads, 1) for job in jobs]
        import joblib
        from joblib.externals.loky import BrokenProcessPool

        def send(job: bytes) -> Failure | None:
            worker, device = free.get()
            try:
                return worker.submit(attempt, job, device, self.threads, len(devices)).result()
            except BrokenProcessPool as error:
                worker = workers.enter_context(_worker())
                return Failure("its process crashed or was killed", str(error))
            finally:
                free.put((worker, device))

        free = queue.SimpleQueue()
        devices = self.devices(min(self.workers, len(jobs)))
        # Each worker is a pool of its own: in a shared pool, one crash kills every running job.
        with ExitStack() as workers:
            for device in devices:
                free.put((workers.enter_context(_worker()), device))
            parallel = joblib.Parallel(len(devices), backend="threading")
            return list(parallel([joblib.delayed(send)(pickled(job)) for job in jobs]))

    def devices(self, workers: int) -> list[torch.device]:
        """Workers take the GPUs in turn, unless one was named."""
        if self.device.type != "cuda" or self.device.index is not None:
            return [self.device] * workers
        return [torch.device("cuda", n % torch.cuda.device_count()) for n in range(workers)]
