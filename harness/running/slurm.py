"""Running jobs on SLURM, through submitit."""

import math
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from ...datasets.errors import InputError, require_extra
from ..plugins.failures import Failure, explained
from ..system import machine
from ..system.progress import say
from .scheduling import Job, attempt, pickled

MINUTES, MOST_TIME_OUTS = 240, 20
_GPU_COUNTS = ("gpus", "gpus_per_node", "gpus_per_task", "gpus_per_socket", "num_gpus")


class Slurm:
    """`config` is a TOML file of sbatch options, as submitit's SlurmExecutor names them."""

    def __init__(self, config: Path, folder: Path, device: str, threads: int | None) -> None:
        with explained("--slurm"):
            require_extra("submitit", "slurm")
        import submitit

        try:
            options = _named(tomllib.loads(config.read_text(encoding="utf-8-sig")))
            more = _named(options.get("additional_parameters", {}))
            options["additional_parameters"] = more
            options["time"] = minutes(more.pop("time", options.get("time", MINUTES)))
            on_gpu = asks_for_gpu(options | more)
            self.executor = submitit.SlurmExecutor(folder, MOST_TIME_OUTS)
            self.executor.update_parameters(**{"job_name": "harness"} | options)
        except (OSError, ValueError, RuntimeError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(
                f"Cannot submit with the SLURM configuration {config}: {reason}"
            ) from None
        # The submitting machine's own devices say nothing about the cluster's.
        device = {"auto": "cuda" if on_gpu else "cpu"}.get(device, device)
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
                    self.executor.submit(_Resumable(), pickled(job), self.device, self.threads)
                    for job in jobs
                ]
        except FailedJobError as error:
            raise InputError(f"sbatch refused the jobs: {str(error).strip()}") from None
        if submitted:
            say(f"Waiting for SLURM jobs {', '.join(job.job_id for job in submitted)}.")
        return [outcome(job) for job in submitted]


class _Resumable:
    """submitit requeues a job that times out only if it has `checkpoint`. Ours is on disk."""

    def __call__(self, job: bytes, device: torch.device, threads: int | None) -> Failure | None:
        return attempt(job, device, threads, 1)

    def checkpoint(self, *arguments: Any) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, *arguments)


def minutes(time: object) -> int:
    """From sbatch's spellings: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    if not (found := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", str(time).strip())):
        raise ValueError(f"time must be minutes, H:MM:SS or D-HH:MM:SS, not {time!r}.")
    days = found[1]
    parts = [int(part) for part in found[2].split(":")]
    units = (60, 1, 1 / 60) if days or len(parts) == 3 else (1, 1 / 60)
    return math.ceil(1440 * int(days or 0) + sum(map(math.prod, zip(parts, units, strict=False))))


def asks_for_gpu(options: Mapping[str, Any]) -> bool:
    """A request is a count, after any name and type: `2`, `a100:2`, `gpu` or `gpu:a100:0`."""
    requests = [str(options[key]) for key in _GPU_COUNTS if key in options]
    requests += [r for r in str(options.get("gres", "")).split(",") if r.strip().startswith("gpu")]
    return any(request.rpartition(":")[2].strip() != "0" for request in requests)


def _named(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_"): value for key, value in options.items()}
