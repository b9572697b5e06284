"""Files that torch or safetensors wrote, here or elsewhere, read without running any code."""

import argparse
import io
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from ...datasets.errors import InputError

DAMAGE = (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError, SafetensorError)
_WRAPPERS = ("module.", "_orig_mod.")  # what DataParallel and torch.compile put before every name
_SCALAR: Any = np.float64().__reduce__()[0]
# Plain data that training scripts keep beside their weights, such as a best score or the options.
_HARMLESS = [
    *(argparse.Namespace, np.dtype, _SCALAR, (_SCALAR, "numpy.core.multiarray.scalar")),
    *(type(np.dtype(kind)) for kind in (np.float64, np.float32, np.int64, np.int32, np.bool_)),
]


def load(source: Path | BinaryIO) -> Any:
    if isinstance(source, Path) and source.suffix.lower() == ".safetensors":
        return load_file(source)
    with torch.serialization.safe_globals(_HARMLESS):
        return torch.load(source, map_location="cpu", weights_only=True)


def require_loadable(state: bytes) -> None:
    try:
        load(io.BytesIO(state))
    except pickle.UnpicklingError:
        raise InputError(
            "Training could not be resumed: the state_dict() of its optimizer or schedule must "
            "hold only tensors and plain values."
        ) from None


def load_into(network: nn.Module, path: Path) -> None:
    """The file's state dict, whether it is alone in it or one entry of several."""
    if not (path := path.expanduser()).is_file():
        raise InputError(f"There is no file {path}.")
    try:
        found = _state_dicts(load(path))
    except DAMAGE:
        raise InputError(
            f"{path} is damaged, or holds objects that would run code as they load. Save the "
            "weights alone, with torch.save(model.state_dict(), ...)."
        ) from None
    names = network.state_dict().keys()
    found = {key: own if own.keys() == names else _unwrapped(own) for key, own in found.items()}
    fitting = [key for key, own in found.items() if own.keys() & names]
    if len(fitting) > 1:
        raise InputError(
            f"The weights in {path} could be its {' or its '.join(fitting)}. Save one."
        )
    if not fitting:
        raise InputError(f"{path} has none of the network's weights, such as {min(names)}.")
    try:
        network.load_state_dict(found[fitting[0]])
    except RuntimeError as error:
        raise InputError(
            f"{path} does not fit the network. {' '.join(str(error).split()):.600}"
        ) from None


def _state_dicts(saved: Any) -> dict[str, dict[str, Tensor]]:
    entries = {"": saved, **saved} if isinstance(saved, Mapping) else {}
    return {
        str(key): dict(entry)
        for key, entry in entries.items()
        if isinstance(entry, Mapping) and all(isinstance(v, Tensor) for v in entry.values())
    }


def _unwrapped(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    for prefix in _WRAPPERS:
        if tensors and all(str(name).startswith(prefix) for name in tensors):
            return _unwrapped({name.removeprefix(prefix): value for name, value in tensors.items()})
    return tensors
