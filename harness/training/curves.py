"""Training curves for TensorBoard."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

Log = Callable[[int, Mapping[str, float]], None]  # takes the examples seen, and values by name


@contextmanager
def logging_to(folder: Path | None, seen: int) -> Iterator[Log]:
    """What an earlier run wrote there beyond `seen` examples is superseded."""
    if folder is None:
        yield lambda *_: None
        return
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder), purge_step=seen + 1, flush_secs=10) as writer:

        def log(seen: int, values: Mapping[str, float]) -> None:
            for name, value in values.items():
                writer.add_scalar(name, value, seen)

        yield log
