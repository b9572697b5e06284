"""The first layer for noise."""

import torch
from torch import nn

from sortofclevr.baselines.layers import matched
from sortofclevr.datasets.sort_of_clevr.hard_suites import Speckled
from sortofclevr.harness import run
from sortofclevr.harness.contract.network import ink

SUITE = Speckled(split="validation", images=8, severity=0.5)


def test_it_is_a_softmax_over_a_convolution_where_that_has_any_weight():
    pixels, layer = SUITE.pictures(slice(None)), matched.MatchedFilters(75)
    found, places = layer(ink(pixels))
    colors = 255 - torch.stack([layer.palette // 256**n % 256 for n in (2, 1, 0)], dim=1)
    assert colors[0].tolist() == [255] * 3
    assert {*map(tuple, colors[1:].tolist())} == {*SUITE.task.world.palette}

    planes = (pixels[:, None] == colors[:, None, None]).all(-1).float()
    contrast = (planes[:, 1:] - planes[:, :1]).flatten(0, 1)[:, None]
    responses = nn.functional.conv2d(contrast, layer.filters.T.reshape(-1, 1, 11, 11))
    whole = responses.flatten(1).softmax(1).view(8, 6, -1, 65, 65).movedim(2, -1)
    y, x = (places * 75 - 5.5).round().long().unbind(-1)
    assert torch.allclose(
        found, whole[torch.arange(8)[:, None, None], torch.arange(6)[:, None], y, x], atol=0.01
    )


def test_the_palette_stays_with_the_weights():
    trained, restored = matched.MatchedCells(75, 5), matched.MatchedCells(75, 5)
    images = ink(SUITE.pictures(slice(None)))
    cells = trained(images)
    restored.load_state_dict(trained.state_dict())
    assert torch.allclose(restored(images[3:4]), cells[3:4], atol=1e-6)


def test_it_is_the_default_only_for_training_on_speckle():
    options = {"suite": "speckle:split=validation,images=100"}
    own = run("transformer", **options).iloc[0]
    assert own.params["first_layer"] == "matched" and own.weights == "shipped"
    assert own.accuracy > 0.85
    clean = run("transformer", train_on="standard", **options).iloc[0]
    assert clean.params["first_layer"] is None and clean.weights == "shipped"
