"""Computing pretrained features before the work that needs them, so that no clock counts it."""

from collections.abc import Iterable

import torch

from ...datasets.images.features import Features
from ...datasets.images.files import Files
from ...datasets.images.sources import Images
from ...datasets.images.views import View
from ...datasets.threads import in_threads
from ..system.machine import cores
from ..system.progress import progress, say


def precompute(view: View, source: Images, rows: Iterable[int], device: torch.device) -> None:
    """Whatever is on disk is skipped, so a run that was killed carries on."""
    if not isinstance(view, Features):
        return
    if not view.is_here:
        say(f"Downloading {view.model} from Hugging Face. That is needed once.")
    if not isinstance(source, Files):  # a simulator's are computed as they are drawn
        return
    if not (missing := [row for row in rows if not view.is_kept(source.fingerprints[row])]):
        return
    say(f"Computing {view.model}'s features of {len(missing):,} images. Later runs reuse them.")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # for each image, since several would change its rounding
    try:
        with progress("Computing features", len(missing)) as update:
            source.features(view, missing[0], device)  # which loads the model, once
            work = in_threads(lambda row: source.features(view, row, device), missing, cores())
            for done, _ in enumerate(work, start=1):
                update(done, "")
    finally:
        torch.set_num_threads(threads)
