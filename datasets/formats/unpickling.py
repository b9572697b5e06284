"""Opening a pickle of plain data and numeric arrays, without letting it run anything.

Not even NumPy's constructors are called: the few names that a pickled array uses are given
stand-ins, which only ever wrap bytes.
"""

import gzip
import io
import math
import pickle
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

MAX_BYTES = 8 * 2**30  # about 55,000 scenes; the usual file has 10,000
_GZIP = b"\x1f\x8b"
# A protocol's number; before protocol 2, a container or a class; or, cut short, nothing at all.
_START = re.compile(rb"\x80[\x02-\x05]|[(\]}]|c[\w.]+\n\w+\n|\Z")


class _Type:
    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[biuf][1248]", code):
            raise pickle.UnpicklingError(f"it holds an array of type {code!r}, not of numbers")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class Array:
    """Keeps the pickle's own bytes, so that a large file is in memory only once."""

    def __init__(self, *_: object) -> None:
        self.shape: tuple[int, ...] = ()

    def __setstate__(self, state: tuple) -> None:
        _, self.shape, self.type, self.fortran, self.data = state

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        data = self.data.encode("latin1") if isinstance(self.data, str) else self.data
        flat = np.frombuffer(data, self.type.dtype, math.prod(self.shape))
        return flat.reshape(self.shape, order="F" if self.fortran else "C")


def _from_buffer(data: bytes, type_: _Type, shape: tuple[int, ...], order: str) -> Array:
    array = Array()
    array.__setstate__((1, shape, type_, order == "F", data))
    return array


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Fresh functions each time: a pickle can set attributes on whatever it is handed.
        match module.replace("numpy._core", "numpy.core"), name:
            case ("numpy.core.multiarray", "_reconstruct") | ("numpy", "ndarray"):
                return lambda *_: Array()
            case "numpy", "dtype":
                return lambda *arguments: _Type(*arguments)
            case "numpy.core.numeric", "_frombuffer":
                return lambda *arguments: _from_buffer(*arguments)
            case "numpy.core.multiarray", "scalar":
                return lambda type_, data: np.asarray(_from_buffer(data, type_, (), "C")).item()
            case "_codecs", "encode":
                return lambda text, encoding: text
        raise pickle.UnpicklingError(
            f"it would call {module}.{name}, and only plain data is allowed"
        )


class _Limited(io.RawIOBase):
    """Stops a small gzip file from unpacking without end."""

    def __init__(self, file: gzip.GzipFile) -> None:
        self.file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        _check_size(self.file.tell())
        return self.file.readinto(buffer)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise pickle.UnpicklingError(f"it is larger than the limit of {MAX_BYTES >> 30} GB")


@contextmanager
def _unpacked(path: Path) -> Iterator[io.BufferedReader]:
    with path.open("rb") as file:
        packed = file.peek(2).startswith(_GZIP)
        yield io.BufferedReader(_Limited(gzip.GzipFile(fileobj=file)), 2**20) if packed else file


def may_be_pickle(path: Path) -> bool:
    """By its first bytes. If those cannot be read, `unpickle` will say why."""
    try:
        with _unpacked(path) as source:
            return bool(_START.match(source.peek()))
    except (OSError, EOFError, zlib.error):
        return True


def unpickle(path: Path) -> object:
    try:
        _check_size(path.stat().st_size)
        if not may_be_pickle(path):
            raise pickle.UnpicklingError("it is not a pickle")
        with _unpacked(path) as source:
            return _Unpickler(source, encoding="latin1").load()
    except EOFError:
        raise InputError(f"Refusing {path}: it is truncated.") from None
    except pickle.UnpicklingError as error:
        reason = "it is truncated" if "truncated" in str(error) else error
        if "load key" in str(error) or "MARK" in str(error):
            reason = "it is not a pickle"
        raise InputError(f"Refusing {path}: {reason}.") from None
    except (
        OSError,
        zlib.error,
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        MemoryError,
        OverflowError,
    ) as error:
        raise InputError(
            f"Refusing {path}: it is not a readable pickle of data ({error})."
        ) from None
