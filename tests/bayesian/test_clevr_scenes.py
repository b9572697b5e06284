"""Inference on CLEVR, with sightings made from true scenes in place of the network's."""

import itertools

import numpy as np
import pytest
import torch
from scipy.special import softmax

from sortofclevr.bayesian.clevr import inference
from sortofclevr.bayesian.clevr.compilation import ClevrCompilation
from sortofclevr.bayesian.clevr.network import DEPTH_UNIT, USUAL_DEPTH, Sightings, halved
from sortofclevr.bayesian.clevr.objects import Objects
from sortofclevr.bayesian.clevr.prior import locate_camera, log_prior
from sortofclevr.datasets import streams
from sortofclevr.datasets.clevr import camera, renderer
from sortofclevr.datasets.clevr.schema import SCHEMA
from sortofclevr.datasets.clevr.world import Clevr
from sortofclevr.datasets.examples import Examples
from sortofclevr.harness.contract.recipe import Trained

WORLD, KEYS = Clevr(), streams.fold(7, torch.arange(40))


@pytest.fixture(scope="module")
def scenes():
    return WORLD.sample_scenes(KEYS)


def as_seen(scenes, n):
    """Scene n's objects, their depths, and its camera."""
    present, place = scenes.present[n], scenes.rig[n, 0].numpy()
    seen = camera.project(scenes.centres[n, present].numpy(), place)
    words = np.stack([scenes.attributes[name][n, present] for name in SCHEMA.attributes], -1)
    poses = np.column_stack([seen[:, :2], scenes.attributes["rotation"][n, present]])
    return Objects(words, poses), seen[:, 2], place


def sightings(objects, depths):
    """Of one image: sure of every attribute, and a little off in every pose."""
    seen = Sightings(torch.tensor(objects.poses[:, :2] + 1), torch.zeros(len(depths), 21).double())
    seen.part("present")[:] = 20
    seen.part("turn")[:] = torch.view_as_real(
        torch.tensor(np.exp(4j * (objects.poses[:, 2] + 0.05)))
    )
    seen.part("depth")[:, 0] = torch.tensor(np.log(depths / USUAL_DEPTH) / DEPTH_UNIT)
    for name, words in zip(SCHEMA.attributes, objects.words.T, strict=True):
        seen.part(name)[np.arange(len(words)), words] = 20
    return seen


def right(scenes, n, seen, particles):
    image = WORLD.observe(scenes[n : n + 1], KEYS[n : n + 1])
    found = inference.infer(image, seen[None], particles, None, None).posterior.most_probable()
    return bool(WORLD.alike(found, scenes[n : n + 1]))


def test_the_priors_own_scenes_are_placed_again_and_break_no_rule(scenes):
    for n in range(len(scenes)):
        objects, _, place = as_seen(scenes, n)
        assert np.allclose(objects.centres(place), scenes.centres[n, scenes.present[n]])
        assert not any(terms.any() for terms in log_prior(objects, place))
        assert log_prior(objects[[0, 0]], place)[1][0, 1] < -10


def test_depths_tell_of_the_camera(scenes):
    places = scenes.rig[:, 0].numpy()
    found = [locate_camera(*as_seen(scenes, n)[:2]) for n in range(len(scenes))]
    assert np.square(found - places).mean() < 0.7 * np.square(camera.RIG[0] - places).mean()


@pytest.mark.parametrize("name", ["shape", "material", "color"])
def test_the_likelihood_overrules_a_doubtful_mistake_about_the_most_hidden_object(scenes, name):
    for n in range(4):
        objects, depths, _ = as_seen(scenes, n)
        hidden = renderer.masks(scenes[n : n + 1]).flatten().add(1).bincount()[1:].argmin()
        seen = sightings(objects, depths)
        logits = seen.part(name)[hidden]
        logits[(logits.argmax() + 1) % len(logits)] = 22
        assert not right(scenes, n, seen, 1) and right(scenes, n, seen, 100)


def test_an_overlooked_object_is_found_and_an_imagined_one_is_dropped(scenes):
    for n in range(4):
        objects, depths, _ = as_seen(scenes, n)
        rows = [*range(len(depths)), 0]
        seen = sightings(objects[rows], depths[rows])
        seen.part("present")[[1, -1]] = torch.tensor([[-2.0], [2.0]]).double()
        seen.places[-1] += torch.tensor([14, -25])
        assert not right(scenes, n, seen, 1) and right(scenes, n, seen, 100)


def test_a_wide_search_is_exact_enumeration():
    random, place = np.random.default_rng(0), camera.RIG[0]
    words, poses = random.integers(2, size=(5, 3, 4)), random.uniform(120, 200, (5, 3, 3))
    words[:, 2] = -1
    everything, log_q = Objects(words, poses), random.normal(size=(5, 3))
    expected = []
    for choice in itertools.product(range(3), repeat=5):
        objects = everything[range(5), choice]
        alone, together = log_prior(objects, place)
        too_few = inference.TOO_FEW * (objects.present.sum() < 3)
        expected.append(log_q[range(5), choice].sum() + alone.sum() + together.sum() / 2 + too_few)

    candidates = [inference.Candidate(everything[n], log_q[n], 11.0) for n in range(5)]
    _, found = inference._search(candidates, place, 3**5)
    assert np.allclose(np.sort(softmax(found)), np.sort(softmax(expected)))


def test_halving_averages_each_four_pixels():
    images = torch.randint(256, (2, 6, 8, 3), generator=torch.Generator().manual_seed(0)).byte()
    means = images.float().view(2, 3, 2, 4, 2, 3).mean((2, 4))
    assert (halved(images) - means).abs().max() <= 0.5


def test_the_loss_reaches_every_weight(scenes, device):
    recipe, few = ClevrCompilation(), scenes[:2].to(device)
    network = recipe.create(None, None).to(device)
    recipe.loss(Trained(network, None), Examples(WORLD.render(few), few, None)).backward()
    assert all(0 < weights.grad.norm() < torch.inf for weights in network.parameters())
