"""CLEVR's files, as users hold them."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_image

from sortofclevr.datasets.clevr.world import Clevr
from sortofclevr.harness import (
    InputError,
    ask,
    audit,
    export,
    predict,
    predictions,
    report,
    run,
    score,
)

SUITE, ORACLE = "simulated-clevr:split=validation,images=6", "bayesian-true-scene"
QUESTIONS, SCENES = (f"clevr/{room}/CLEVR_test_{room}.json" for room in ("questions", "scenes"))
FAMILIES = {"count", "exist", "compare-numbers", "query-attribute", "compare-attribute"}


@pytest.fixture(scope="module")
def small_blocks():
    """Questions are balanced over a whole block, however few images are wanted."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("generated.BLOCK", "balancing.BLOCK", "training._BLOCK"):
            patch.setattr(f"sortofclevr.datasets.suites.{name}", 48)
        yield


@pytest.fixture(scope="module")
def exported(tmp_path_factory, small_blocks):
    place = tmp_path_factory.mktemp("clevr")
    return export(SUITE, place / "clevr", train=4, out=place / "runs")


@pytest.fixture
def clevr(exported):
    return Path(shutil.copytree(exported, "clevr"))


def edit(file, change):
    content = json.loads(Path(file).read_text())
    change(content["questions" if "questions" in content else "scenes"])
    Path(file).write_text(json.dumps(content))


def without(*keys):
    return lambda entries: [entry.pop(key) for entry in entries for key in keys]


def one(*methods, **options):
    [row] = run(*methods, **options).to_dict("records")
    return row


def wrong_labels(path):
    return audit(path).query("finding in ('wrong labels', 'ties')")["count"].sum(skipna=False)


def test_an_export_scores_as_its_suite_does(clevr):
    run(ORACLE, suite=[SUITE, clevr])
    columns = ["image", "question", "truth", "answer", "family", "kind", "depth"]
    ours, theirs = (own[columns].values.tolist() for _, own in predictions().groupby("suite"))
    assert ours == theirs and predictions()["correct"].all()
    assert {row[4] for row in ours} == FAMILIES and wrong_labels(clevr) == 0


def test_the_printed_table_has_the_five_published_types(clevr, harness):
    printed = harness("run", ORACLE, "--suite", clevr, "--no-report").out
    assert any(set(line.split()) >= FAMILIES for line in printed.splitlines())


def test_masks_number_the_objects_where_the_scene_says_they_are(clevr):
    hits = []
    for scene in json.loads(Path(SCENES).read_text())["scenes"]:
        mask = np.array(Image.open(clevr / "masks/test" / scene["image_filename"]))
        assert np.unique(mask).tolist() == list(range(len(scene["objects"]) + 1))
        places = [one["pixel_coords"] for one in scene["objects"]]
        hits += [mask[y, x] == n for n, (x, y, _) in enumerate(places, start=1)]
    assert np.mean(hits) > 0.8


def test_withheld_answers_take_scenes_and_programs_with_them(clevr):
    blind = export(clevr, "blind", answers=False)
    assert sorted(file.name for file in blind.rglob("*.json")) == [
        "CLEVR_test_questions.json",
        "CLEVR_train_questions.json",
        "CLEVR_train_scenes.json",
    ]
    text = (blind / "questions/CLEVR_test_questions.json").read_text()
    assert '"answer"' not in text and '"program"' not in text
    with pytest.raises(InputError, match="harness predict"):
        run("question-prior", suite=blind)

    expected = one("question-prior", suite=clevr)["accuracy"]
    for file in ("said.csv", "said.json", "said.jsonl"):
        predict("question-prior", file, suite=blind)
        assert score(file, suite=clevr)["accuracy"].item() == expected > 0
    with pytest.raises(InputError, match="already there"):
        predict("prior", "said.csv", suite=blind)


def test_a_files_labels_stand_and_audit_checks_them(clevr):
    edit(QUESTIONS, lambda entries: entries[0].update(answer="10"))
    row = one(ORACLE, suite=clevr)
    assert row["accuracy"] == pytest.approx(1 - 1 / row["questions"]) and wrong_labels(clevr) == 1


@pytest.mark.parametrize("key", ["answer", "program"])
def test_images_and_either_answers_or_programs_can_be_left_out(clevr, key):
    whole = one(ORACLE, suite=clevr)
    shutil.rmtree(clevr / "images")
    edit(QUESTIONS, without(key))
    row = one(ORACLE, suite=clevr)
    assert all(row[name] == whole[name] for name in ("accuracy", "questions", "by_family"))
    assert pd.isna(wrong_labels(clevr)) == (key == "program")


def test_programs_that_only_some_questions_have_are_not_dropped_in_silence(clevr, harness):
    edit(QUESTIONS, lambda entries: without("program")(entries[:3]))
    assert "since 3 are missing" in harness("audit", "clevr").err


def test_the_order_of_entries_the_cache_and_the_camera_change_nothing(clevr, monkeypatch):
    def turn(entries):
        entries.reverse()
        for entry in entries:
            places = [one["3d_coords"] for one in entry["objects"]]
            for vector in (*places, *entry["directions"].values()):
                vector[:2] = -vector[1], vector[0]

    edit(SCENES, turn)
    edit(QUESTIONS, lambda entries: entries.sort(key=lambda entry: entry["question"]))
    monkeypatch.setattr("sortofclevr.datasets.formats.lists._SMALL", 0)
    assert one(ORACLE, suite=clevr)["accuracy"] == 1
    assert len(list(Path("runs/suites").iterdir())) == 4 and wrong_labels(clevr) == 0


def test_cogent_tests_on_either_condition(clevr):
    for old, new in {"train": "valB", "test": "valA"}.items():
        (clevr / "images" / old).rename(clevr / "images" / new)
        for file in clevr.glob(f"*/CLEVR_{old}_*.json"):
            file.rename(file.with_name(file.name.replace(old, new)))
    for setting, images in {"": 6, ":split=valA": 6, ":split=valb": 4}.items():
        row = one(ORACLE, suite=f"clevr{setting}")
        assert (row["accuracy"], row["images"]) == (1, images)


def test_the_generators_own_layout(clevr):
    def as_generated(entries):
        for entry in entries:
            said = entry["answer"]
            entry["answer"] = (
                int(said) if said.isdigit() else {"yes": True, "no": False}.get(said, said)
            )
            for step in entry["program"]:
                step.update(type=step.pop("function"), side_inputs=step.pop("value_inputs"))

    edit(QUESTIONS, as_generated)
    shutil.copytree(clevr / "images/test", "output/images")
    shutil.copy(QUESTIONS, "output/CLEVR_questions.json")
    shutil.copy(SCENES, "output/CLEVR_scenes.json")
    for suite in ("output", "output/CLEVR_questions.json"):
        assert one(ORACLE, suite=suite)["accuracy"] == 1
    assert len(list(export("output", "again").rglob("*.png"))) == 6


def test_a_network_trains_on_the_train_split(clevr):
    row = one("film", suite=clevr, params={"examples": 100})
    trained = json.loads((clevr / "questions/CLEVR_train_questions.json").read_text())
    assert (row["train_size"], row["train_examples"]) == (len(trained["questions"]), 100)
    assert row["params"]["size"] == 120


def test_the_scene_is_inferred_from_the_image_alone(clevr):
    rows = run("bayesian", "bayesian-true-question", suite=clevr)
    assert (rows["accuracy"] > 0.97).all() and (rows["scene_accuracy"] > 0.8).all()
    assert (report().parent / "figure-4.png").exists()

    shutil.rmtree(clevr / "scenes")
    edit(QUESTIONS, without("program"))
    run("bayesian", suite=clevr, out="bare", batch_size=1)
    whole, bare = predictions().query("label == 'bayesian'"), predictions("bare")
    assert whole["answer"].tolist() == bare["answer"].tolist()
    assert np.allclose(whole["confidence"], bare["confidence"], atol=1e-3)


def test_the_generators_usual_size_of_320_by_240_is_not_stretched(clevr):
    for file in clevr.glob("images/test/*.png"):
        taller = np.pad(np.array(Image.open(file)), ((20, 20), (0, 0), (0, 0)), mode="edge")
        Image.fromarray(taller).resize((320, 240), Image.Resampling.LANCZOS).save(file)
    assert one("bayesian", suite=clevr)["scene_accuracy"] > 0.8
    found = ask(file, "Is there a cube?", suite="simulated-clevr")["objects"][0]
    scenes = {s["image_filename"]: s for s in json.loads(Path(SCENES).read_text())["scenes"]}
    assert len(found) == len(scenes[file.name]["objects"])


def test_bare_ground_has_no_objects():
    scene = Clevr().sample_scenes(torch.tensor([1]))
    scene.shapes[:] = -1
    Image.fromarray(Clevr().render(scene)[0].numpy()).save("bare.png")
    assert (
        ask("bare.png", "How many things are there?", suite="simulated-clevr")["answer"][0] == "0"
    )


def test_ask_answers_about_an_image_and_declines_a_photograph(clevr, harness):
    scene = json.loads(Path(SCENES).read_text())["scenes"][0]
    image, question = clevr / "images/test" / scene["image_filename"], "How many cubes are there?"
    [line] = ask(image, question, suite="simulated-clevr", picture="seen.png").to_dict("records")
    assert line["answer"] == str(sum(one["shape"] == "cube" for one in scene["objects"]))
    assert len(line["objects"]) == len(scene["objects"])
    assert Image.open("seen.png").size == (961, 320)

    Image.fromarray(load_sample_image("china.jpg")).save("photo.jpg")
    printed = harness("ask", "photo.jpg", question, question, "--suite", "simulated-clevr").out
    assert printed.count("no scene of the world explains this image") == 1


def test_official_images_are_answered_from_simulation_alone(samples):
    assert one("bayesian", suite=f"{samples}/clevr:split=train", limit=20)["accuracy"] > 0.99


@pytest.mark.parametrize(
    "spoil, complaint",
    [
        (Path("clevr/images/test/CLEVR_test_000002.png").unlink, "CLEVR_test_000002.png"),
        (lambda: Path(QUESTIONS).write_text(Path(QUESTIONS).read_text()[:900]), "cut short"),
        (lambda: Path(SCENES).write_text("[]"), "no list of scenes"),
        (
            lambda: edit(QUESTIONS, lambda q: q[3]["program"][0].update(function="x")),
            "function 'x'",
        ),
        (
            lambda: edit(QUESTIONS, lambda q: q[3]["program"][1].update(inputs=["0"])),
            "whole number",
        ),
        (lambda: edit(QUESTIONS, lambda q: q[3].update(program="count")), "question 3"),
        (lambda: edit(QUESTIONS, lambda q: q[3].update(question_index=0)), "more than once"),
        (lambda: edit(QUESTIONS, without("question")), "question 0: it has no 'question'"),
        (lambda: edit(SCENES, list.pop), "no scene for CLEVR_test_000005.png"),
        (lambda: edit(SCENES, lambda s: s[1]["objects"][0].update(shape="cone")), "shape 'cone'"),
    ],
)
def test_a_fault_gets_one_message(clevr, harness, spoil, complaint):
    spoil()
    refused = harness("run", ORACLE, "--suite", "clevr")
    assert refused.code == 2 and complaint in refused.err and refused.err.count("\n") == 1


def test_official_programs_give_the_official_answers(samples):
    assert wrong_labels(samples / "clevr") == 0
    assert one(ORACLE, suite=f"{samples}/clevr:split=train")["accuracy"] == 1
    found = audit(samples / "clevr-generator-output.json").query("finding == 'answer balance'")
    assert "yes" in {answer for shares in found["shares"] for answer in shares}


def test_a_release_without_images_or_programs_breaks_down_by_type(samples):
    zipfile.ZipFile(samples / "clevr-no-images.zip").extractall()
    entries = json.loads(Path("CLEVR_v1.0/questions/CLEVR_val_questions.json").read_text())
    said = [
        {"question_id": q["question_index"], "answer": q["answer"]} for q in entries["questions"]
    ]
    Path("said.json").write_text(json.dumps(said))
    assert score("said.json", suite="CLEVR_v1.0")["by_family"].item() == dict.fromkeys(FAMILIES, 1)
