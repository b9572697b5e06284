"""CLEVR: the ray tracer against Mitsuba 3, and a question file of the official size."""

import json
import math
from random import Random

import drjit
import mitsuba
import numpy as np
import torch

from sortofclevr.datasets import streams
from sortofclevr.datasets.clevr.camera import FOCAL_LENGTH, HEIGHT, WIDTH
from sortofclevr.datasets.clevr.look import LAMPS, SUN
from sortofclevr.datasets.clevr.programs import to_steps
from sortofclevr.datasets.clevr.schema import COLORS, SCHEMA
from sortofclevr.datasets.clevr.world import Clevr
from sortofclevr.datasets.task import world_task
from sortofclevr.harness.running import cases
from sortofclevr.harness.system import machine

CPU, TASK = torch.device("cpu"), world_task(Clevr())
STRENGTHS = 100, 30, 50
TRAIN_QUESTIONS = 700_000


def rgb(value):
    return {"type": "rgb", "value": list(value)}


def solids(one):
    """Mitsuba's own primitives, which spare it our bevels."""
    color = rgb(np.array(COLORS[one["color"]]) / 255)
    rubber = {"type": "diffuse", "reflectance": color}
    metal = {"type": "roughconductor", "specular_reflectance": color, "alpha": 0.1}
    placed = mitsuba.ScalarTransform4f().translate([one[axis] for axis in "xyz"]).scale(one["z"])
    placed = placed.rotate([0, 0, 1], math.degrees(one["rotation"]))
    solid = {"type": one["shape"], "to_world": placed}
    solid["bsdf"] = metal if one["material"] == "metal" else rubber
    if one["shape"] != "cylinder":
        return [solid]
    lid = solid | {"type": "disk", "to_world": placed.translate([0, 0, 1])}
    return [solid | {"p0": [0, 0, -1], "p1": [0, 0, 1]}, lid]


def with_mitsuba(objects, rig):
    def aimed(place):
        return mitsuba.ScalarTransform4f().look_at(place, [0, 0, 0], [0, 0, 1])

    film = {"type": "hdrfilm", "width": WIDTH, "height": HEIGHT, "rfilter": {"type": "box"}}
    view = math.degrees(2 * math.atan(WIDTH / 2 / FOCAL_LENGTH))
    parts = [
        {"type": "direct"},
        {"type": "perspective", "fov": view, "to_world": aimed(rig[0]), "film": film},
        {"type": "directional", "direction": [-x for x in SUN], "irradiance": rgb([0.45] * 3)},
        {
            "type": "rectangle",
            "to_world": mitsuba.ScalarTransform4f().scale(100),
            "bsdf": {"type": "diffuse", "reflectance": rgb([0.8] * 3)},
        },
        *(solid for one in objects for solid in solids(one)),
    ]
    for place, strength, (size, *color) in zip(rig[1:], STRENGTHS, LAMPS, strict=False):
        light = {"type": "area", "radiance": rgb(np.array(color) * strength / 4 / size**2)}
        parts.append({"type": "rectangle", "to_world": aimed(place).scale(size / 2), "e": light})
    scene = mitsuba.load_dict({"type": "scene", **{f"p{n}": p for n, p in enumerate(parts)}})
    return np.array(mitsuba.render(scene, spp=1))


def test_ray_tracing(rate, note):
    scenes = TASK.sample(streams.fold(0, torch.arange(cases.VARIED_SCENES)))
    described = list(zip(SCHEMA.describe(scenes), scenes.rig.tolist(), strict=True))
    case = cases.Case(lambda: [with_mitsuba(*one) for one in described], len(scenes), CPU)
    peer = {}
    for variant in ("scalar_rgb", "llvm_ad_rgb"):
        try:
            mitsuba.set_variant(variant)
        except ImportError:  # it needs the system's LLVM
            continue
        if "llvm" in variant and drjit.detail.llvm_version()[0] < 18:  # an older one may abort
            continue
        drjit.set_thread_count(1)
        peer[variant] = case.rate()[0]

    linear = with_mitsuba(*described[0]).mean()
    assert abs(linear / ((TASK.render(scenes[:1]) / 255) ** 2.2).mean() - 1) < 0.2
    with machine.computing(CPU, 1, 0):
        ours = rate(cases.simulating(TASK, 1))
    note(f"Mitsuba's images/s: {peer}")
    best = max(peer, key=peer.get)
    ratio = ours / peer[best]
    note(f"ray tracing: {ours:.0f} images/s against {best}'s {peer[best]:.1f}: {ratio:.1f}x")
    assert ratio >= 8


def test_a_question_file_of_the_official_size(within, tmp_path):
    grammar, random, entries = TASK.grammar, Random(0), []
    while len(entries) < 20_000:
        depth = random.choice([0, 1, 2, 2, 3, 3])
        question = grammar.sample(random.choice(grammar.families(depth)), depth, random)
        entry = {"question": question.text, "answer": "no", "program": to_steps(question.program)}
        entries.append(json.dumps(entry)[1:])

    (tmp_path / "clevr").mkdir()
    for split, count in {"train": TRAIN_QUESTIONS, "val": 10}.items():
        with (tmp_path / "clevr" / f"CLEVR_{split}_questions.json").open("w") as file:
            for n in range(count):
                file.write(", " if n else '{"questions": [')
                file.write(f'{{"image_filename": "CLEVR_{split}_{n // 10:06}.png", ')
                file.write(f'"question_index": {n}, {entries[n % len(entries)]}')
            file.write("]}")
    size = (tmp_path / "clevr" / "CLEVR_train_questions.json").stat().st_size
    assert size > 700e6
    (tmp_path / "said.csv").write_text(
        "question_id,answer\n" + "".join(f"{n},no\n" for n in range(10))
    )
    line = "score said.csv --suite clevr --no-report"
    within(line, 60, 6000, title=f"opening 700,000 CLEVR questions, of {size / 1e6:.0f} MB")
    within(line, 5, title="opening them again")


def test_inferring_scenes(command, within, note):
    """The whole command, from PNG files, once the ray tracer is compiled."""
    command("export simulated-clevr:split=validation,images=400,seed=1 clevr")
    line = "run bayesian --suite clevr --format json --no-report"
    [row] = json.loads(within(line, 400 / 8, title="bayesian on 400 CLEVR images"))
    note(f"inference alone: {400 / row['eval_seconds']:.1f} images/s")
    assert row["accuracy"] > 0.995
