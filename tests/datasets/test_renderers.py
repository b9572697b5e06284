import numpy as np
import pytest
import torch

from sortofclevr.datasets import streams
from sortofclevr.datasets.images.renderer import canvas
from sortofclevr.datasets.scenes import Scenes
from sortofclevr.datasets.sort_of_clevr import renderers
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr

CPU = torch.device("cpu")
ALL = [renderers.OpenCVRenderer, renderers.FastRenderer, renderers.TorchRenderer]


def draw(renderer, scenes):
    out = canvas(SortOfClevr(), len(scenes), scenes.shapes.device).fill_(7)
    renderer(SortOfClevr(), out.device).draw(scenes, out)
    return out.cpu()


@pytest.mark.parametrize("renderer", ALL)
def test_every_reference_image_is_matched(samples, renderer):
    reference = np.load(samples / "community" / "reference-scenes.npz")
    scenes = Scenes(
        torch.tensor(reference["centres"]).long(), 1 - torch.tensor(reference["is_square"]).long()
    )
    assert len(scenes) == 500
    assert np.array_equal(draw(renderer, scenes), reference["images"])


@pytest.mark.parametrize("renderer", ALL[1:])
def test_overlapping_scenes_match_opencv(renderer, device):
    if device.type not in renderer.devices:
        pytest.skip("not a renderer for this device")
    keys = streams.split(streams.fold(0, torch.arange(1000)), 6)
    scenes = SortOfClevr().decode(streams.integers(keys, SortOfClevr().placements))
    assert torch.equal(draw(renderer, scenes.to(device)), draw(renderers.OpenCVRenderer, scenes))


@pytest.mark.parametrize("centre", [4, 70, -1000])
def test_the_compiled_loop_never_writes_outside_the_image(centre):
    with pytest.raises(ValueError, match="outside the image"):
        renderers.render(
            SortOfClevr(), Scenes(torch.full((1, 6, 2), centre), torch.zeros(1, 6).long())
        )
