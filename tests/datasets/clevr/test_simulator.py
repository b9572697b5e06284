"""The prior and the ray tracer, against plain geometry and official scenes."""

import itertools
import json
import math
import runpy
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

from sortofclevr.datasets import streams
from sortofclevr.datasets.clevr import camera, renderer
from sortofclevr.datasets.clevr.look import Look
from sortofclevr.datasets.clevr.schema import SCHEMA
from sortofclevr.datasets.clevr.world import Clevr
from sortofclevr.datasets.scenes import Scenes
from sortofclevr.datasets.suites.generated import Simulated
from sortofclevr.harness import bench_renderers

WORLD = Clevr()


@pytest.fixture(scope="module")
def scenes():
    return WORLD.sample_scenes(streams.fold(1, torch.arange(400)))


@pytest.fixture(scope="module")
def fitting(root):
    return runpy.run_path(root / "benchmarks" / "clevr_fit.py")


def staged(*objects):
    """Each is x, y, a size, a colour, a material and a shape."""
    centres = [(x, y, {"small": 0.35, "large": 0.7}[size]) for x, y, size, *_ in objects]
    named = {
        name: torch.tensor([[words.index(one[2 + n]) for one in objects]])
        for n, (name, words) in enumerate(SCHEMA.attributes.items())
    }
    rotation = torch.zeros(1, len(objects)).double()
    return Scenes(torch.tensor([centres]).double(), attributes=named | {"rotation": rotation})


def distance(one, points):
    """From each of [..., 3] points to the object's surface."""
    x, y, z = np.moveaxis(points - [one[axis] for axis in "xyz"], -1, 0) / one["z"]
    turned = (x + 1j * y) * np.exp(-1j * one["rotation"])
    parts, bevel = {
        "cube": ([turned.real, turned.imag, z], 0.23),
        "cylinder": ([turned, z], 0.08),
        "sphere": ([x, y, z], 1),
    }[one["shape"]]
    return one["z"] * (np.linalg.norm((np.abs(parts) - 1 + bevel).clip(0), axis=0) - bevel)


def march(scene, origins, rays):
    """The object that each ray meets, or −1."""
    [objects], points = SCHEMA.describe(scene), origins
    rays = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
    for _ in range(100):
        distances = np.array([distance(one, points) for one in objects]).reshape(len(objects), -1)
        points = points + distances.min(0).clip(max=1)[:, None] * rays
    return np.where(distances.min(0) < 1e-3, distances.argmin(0), -1)


def every_third_ray(eye):
    rows, columns = np.mgrid[0:320:3, 0:480:3].reshape(2, -1)
    return np.stack([columns - 239.5, rows - 159.5, 525 + 0 * rows], -1) @ camera.axes(eye)


def test_scenes_keep_the_generators_rules(scenes):
    counts = Counter(scenes.present.sum(1).tolist())
    assert sorted(counts) == list(range(3, 11)) and stats.chisquare([*counts.values()])[1] > 0.001
    for objects, owners in zip(SCHEMA.describe(scenes), renderer.masks(scenes), strict=True):
        assert np.bincount(owners.numpy().ravel() + 1, minlength=len(objects) + 1).min() >= 200
        assert all(max(abs(one["x"]), abs(one["y"])) <= 3 for one in objects)
        for a, b in itertools.combinations(objects, 2):
            x, y = a["x"] - b["x"], a["y"] - b["y"]
            assert math.hypot(x, y) >= a["z"] + b["z"] + 0.25
            assert min(abs(0.6563 * x + 0.7545 * y), abs(0.6563 * y - 0.7545 * x)) > 0.399


def test_scenes_are_distributed_as_official_ones(scenes, samples):
    def measures(each):
        places = [np.array(own)[:, :2] for own in each]
        nearest = [np.sort(np.linalg.norm(p - p[0], axis=1))[1] for p in places]
        return nearest, [p[-1, 0] for p in places], [own[-1][2] > 0.5 for own in each]

    entries = json.loads((samples / "clevr/scenes/CLEVR_train_scenes.json").read_text())["scenes"]
    theirs = measures([[one["3d_coords"] for one in entry["objects"]] for entry in entries])
    ours = measures([[[o[axis] for axis in "xyz"] for o in own] for own in SCHEMA.describe(scenes)])
    assert min(stats.ks_2samp(a, b)[1] for a, b in zip(ours, theirs, strict=True)) > 0.01


def test_masks_are_those_of_marching_every_ray(scenes):
    scene = scenes[scenes.present.sum(1).argmax()[None]]
    eye = scene.rig[0, 0].numpy()
    expected = march(scene, eye, every_third_ray(eye))
    assert len(np.unique(expected)) == 11
    assert (renderer.masks(scene)[0, ::3, ::3].numpy().ravel() != expected).mean() < 0.002


@pytest.mark.parametrize("shape", SCHEMA.attributes["shape"])
def test_shadows_fall_where_marching_to_the_lamp_meets_the_object(shape):
    scene, empty = (staged((x, 0, "large", "red", "rubber", shape)) for x in (0, 40))
    eye, lamp = camera.RIG[0], camera.RIG[2]
    rays = every_third_ray(eye)
    ground = eye - eye[2] * rays / rays[:, 2:]
    seen = march(scene, eye, rays) < 0
    expected = seen & (march(scene, ground, lamp - ground) == 0)

    alone = Look((0.0, 200.0, 0.0, 0.0), ambient=0.0, backdrop=0.0, side=0.0, glow=0.0)
    shaded, lit = (
        renderer.render(s, [alone])[0, ::3, ::3, 2].numpy().ravel() for s in (scene, empty)
    )
    found = seen & (shaded < 0.5 ** (1 / 2.2) * lit)
    assert expected.sum() > 200 and (found & expected).sum() > 0.85 * (found | expected).sum()


def test_metal_mirrors_its_neighbour_and_rubber_does_not():
    def changed(material):
        ball = (0, 0, "large", "gray", material, "sphere")
        pair = [staged(ball, (1.3, 1.3, "large", c, "rubber", "cube")) for c in ("red", "cyan")]
        red, cyan = (WORLD.render(scene)[0].int() for scene in pair)
        inside = torch.max_pool2d((renderer.masks(pair[0]) != 0).float(), 3, 1, 1)[0] == 0
        return int(((red - cyan).abs().amax(-1)[inside] > 5).sum())

    assert changed("rubber") == 0 and changed("metal") > 100


def test_official_images_are_matched_within_4_of_255(fitting, samples):
    scenes, images = fitting["official"](samples / "clevr")
    assert fitting["errors"](scenes, images).abs().float().mean() <= 4

    def on_objects(drawn):
        return fitting["errors"](drawn, images)[renderer.masks(scenes) >= 0].abs().float().mean()

    for name, wrong in {"material": lambda m: (1 - m) % 2, "rotation": torch.deg2rad}.items():
        changed = {**scenes.attributes, name: wrong(scenes.attributes[name])}
        assert on_objects(scenes) < on_objects(replace(scenes, attributes=changed)) - 1


def test_the_suite_is_pinned_and_its_text_says_nothing_of_the_answer():
    suite = Simulated(world=WORLD, split="validation", images=1024)
    assert suite.digest == "f5403daccab8028f"
    answers = {}
    for text, answer in zip(suite.questions.texts, suite.questions.answers.tolist(), strict=True):
        answers.setdefault(text, Counter())[answer] += 1
    assert all(len(own) > 1 and len(set(own.values())) == 1 for own in answers.values())
    assert len(set(suite.questions.tags["family"])) == 5 and len(suite.questions) > 19_000


def test_bench_times_the_worlds_own_renderer(harness):
    [row] = bench_renderers(suite="simulated-clevr", batches=[8]).to_dict("records")
    assert row["images_per_second"] == pytest.approx(64 / row["seconds"])
    refused = harness("bench", "renderers", "fast", "--suite", "simulated-clevr")
    assert refused.code == 2 and "renderer of its own" in refused.err


def test_a_window_is_that_part_of_the_whole_image(scenes):
    whole, random = renderer.render(scenes[:8]), np.random.default_rng(0)
    for top, left in random.integers((0, 0), (280, 440), (6, 2)).tolist():
        window = slice(top, top + 90), slice(left, left + 90)
        errors = renderer.render(scenes[:8], window=window).float() - whole[:, *window]
        assert errors.abs().mean() < 0.3  # metal reflects no distant shadows
