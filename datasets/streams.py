"""Counter-based random numbers: a draw is a pure function of its key, on any device.

Nothing here has state, so scene k or particle k is the same whatever was drawn before it and
however the work is batched. The generator is SplitMix64 (Steele, Lea and Flood, 2014), written
out because neither NumPy nor torch promises that its streams survive an upgrade.
"""

import hashlib

import torch
from torch import Tensor


def _signed(bits: int) -> int:
    """Torch has no arithmetic on uint64; int64 wraps round to the same bits."""
    return bits - (1 << 64)


_GAMMA = _signed(0x9E3779B97F4A7C15)
_ROUNDS = ((30, _signed(0xBF58476D1CE4E5B9)), (27, _signed(0x94D049BB133111EB)))


def _shift(bits: Tensor, places: int) -> Tensor:
    """Shift right without carrying the sign along."""
    return (bits >> places).bitwise_and_((1 << (64 - places)) - 1)


def key(*names: str | int) -> int:
    """The key of a named stream, such as `key("train", seed)`."""
    digest = hashlib.blake2b("\0".join(map(str, names)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def fold(keys: Tensor | int, counters: Tensor | int | str) -> Tensor:
    """Output number `counters` of the generators seeded with `keys`, itself usable as a key."""
    counters = torch.as_tensor(key(counters) if isinstance(counters, str) else counters)
    bits = keys + (counters + 1) * _GAMMA
    for places, multiplier in _ROUNDS:
        bits.bitwise_xor_(_shift(bits, places)).mul_(multiplier)
    return bits.bitwise_xor_(_shift(bits, 31))


def split(keys: Tensor, count: int) -> Tensor:
    """`count` keys from each key, along a new last axis."""
    return fold(keys[..., None], torch.arange(count, device=keys.device))


def uniform(keys: Tensor) -> Tensor:
    """One float64 in [0, 1) for each key."""
    return _shift(keys, 11).double().mul_(2.0**-53)


def uniform_pair(keys: Tensor) -> tuple[Tensor, Tensor]:
    """Two independent float64s in [0, 1) for each key, of 32 bits each."""
    return _shift(keys, 32).double().mul_(2.0**-32), (keys & 0xFFFFFFFF).double().mul_(2.0**-32)


def integers(keys: Tensor, high: int | Tensor) -> Tensor:
    """One integer in [0, high) for each key."""
    return _shift(keys, 1) % high


def running_sums(probabilities: Tensor) -> Tensor:
    """Of float64s that total at most 1,024. A GPU adds in no fixed order, so it gets integers."""
    if probabilities.is_cpu:
        return probabilities.cumsum(-1)
    return (probabilities * 2.0**52).long().cumsum(-1).double() / 2.0**52


def cumulative(log_probabilities: Tensor) -> Tensor:
    """Ends at exactly 1, so that a uniform draw always lands inside."""
    sums = running_sums(log_probabilities.exp())
    return sums / sums[..., -1:]


def inverse_cdf(log_probabilities: Tensor, uniforms: Tensor) -> Tensor:
    """[..., draws] from [..., values] float64 log probabilities and [..., draws] uniforms."""
    return torch.searchsorted(cumulative(log_probabilities), uniforms, right=True)


def fingerprint(rows: Tensor) -> Tensor:
    """A 64-bit hash of each row of integers, for finding equal rows without comparing them."""
    return (rows * split(rows.new_zeros(()), rows.shape[-1])).sum(-1)
