"""A stand-in for a GPU, so that a tensor on the wrong device is caught where there is none.

Its tensors say that they are on the `meta` device, and keep their values on the CPU. It shows
placement and waits, but nothing of a GPU's own arithmetic.
"""

import sys

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._mode_utils import no_dispatch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

AWAY, CPU = torch.device("meta"), torch.device("cpu")
INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}  # these take the CPU's indices
WAITING = {"_local_scalar_dense", "nonzero", "bincount", "_unique2", "unique_consecutive"}


class Away(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset()}
        self = cls._make_wrapper_subclass(cls, held.shape, dtype=held.dtype, device=AWAY, **layout)
        self.held = held
        return self

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise AssertionError("the stand-in is no longer active")

    def tolist(self):
        return self.cpu().tolist()


class Placement(TorchDispatchMode):
    device, waits = AWAY, 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, kwargs = operation.overloadpacket.__name__, dict(kwargs or {})
        given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        away, strays = ([x for x in given if isinstance(x, Away) == side] for side in (True, False))
        indices = tree_leaves(args[1]) if name in INDEXING and isinstance(args[0], Away) else []
        strays = [x for x in strays if x.ndim and not any(x is index for index in indices)]
        if away and strays and name != "copy_":
            raise RuntimeError(f"{operation} was given tensors on two devices")

        target = kwargs.get("device") or (AWAY if away else CPU)
        masked = any(index is not None and index.dtype == torch.bool for index in indices)
        self.waits += bool(away) and (name in WAITING or target == CPU or masked)
        if "device" in kwargs:
            kwargs["device"] = CPU
        held, named = tree_map_only(Away, lambda x: x.held, (args, kwargs))
        result = operation(*held, **named)
        if away and torch.Tag.inplace_view in operation.tags:
            with no_dispatch():  # the shape that it reports must change too
                operation(*args, **kwargs)
        if operation._schema.is_mutable and isinstance(result, torch.Tensor):
            return args[0]
        return tree_map_only(torch.Tensor, Away, result) if target == AWAY else result


class FromLists(TorchFunctionMode):
    """torch throws away the values of a tensor that is made on the `meta` device."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, kind = kwargs or {}, torch.Tensor
        own = args[0].device if function is kind.new_tensor else None
        if function in (torch.tensor, torch.as_tensor, kind.new_tensor):
            if (kwargs.get("device") or own) == AWAY:
                return function(*args, **kwargs | {"device": CPU}).to(AWAY)
        elif function is torch.unravel_index and isinstance(args[0], Away):
            return tuple(map(Away, function(args[0].held, *args[1:], **kwargs)))
        elif function in (kind.__getitem__, kind.__setitem__) and isinstance(args[0], Away):
            index = torch.tensor(args[1]).long() if isinstance(args[1], list) else args[1]
            values = [torch.as_tensor(x, dtype=args[0].dtype) for x in args[2:]]
            args = args[0], index, *values
        return function(*args, **kwargs)


@pytest.fixture
def elsewhere(monkeypatch):
    adam = sys.modules[torch.optim.Adam.__module__]
    monkeypatch.setattr(adam, "_device_dtype_check_for_fused", lambda *_: None)
    with FromLists(), Placement() as placement:
        yield placement
