"""Plain data as an array, which is all that a cache can keep."""

import json
from typing import Any

import torch
from torch import Tensor

Arrays = dict[str, Tensor]


def pack(data: object) -> Tensor:
    return torch.frombuffer(bytearray(json.dumps(data), "ascii"), dtype=torch.uint8)


def unpack(array: Tensor) -> Any:
    return json.loads(array.numpy().tobytes())
