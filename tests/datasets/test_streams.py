import torch
from scipy import stats

from sortofclevr.datasets import streams


def test_fold_gives_splitmix64s_published_outputs():
    outputs = [value % 2**64 for value in streams.fold(1234567, torch.arange(3)).tolist()]
    assert outputs == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_draws_are_uniform_and_the_same_on_every_device(device):
    keys = streams.fold(streams.key("test"), torch.arange(20_000, device=device))
    assert torch.equal(keys.cpu(), streams.fold(streams.key("test"), torch.arange(20_000)))
    first, second = (u.cpu() for u in streams.uniform_pair(keys))
    for draws in (streams.uniform(keys).cpu(), first, second, (first + second) % 1):
        assert stats.kstest(draws, "uniform").pvalue > 0.001
    assert stats.chisquare(streams.integers(keys, 7).bincount().cpu()).pvalue > 0.001
