import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

from sortofclevr.datasets.images.codec import write_image
from sortofclevr.datasets.shapes import world as shapes_world
from sortofclevr.datasets.shapes.world import ShapesWorld
from sortofclevr.datasets.suites.generated import Simulated
from sortofclevr.harness import InputError, ask, run
from sortofclevr.harness.running.opening import open_suite
from sortofclevr.harness.running.store import Store

WORLD = ShapesWorld()


def opened(text):
    return open_suite(text, Store.at("runs"))


@pytest.fixture
def folder():
    """A red square above a blue one, in the data set's own layout."""
    image = np.zeros((30, 30, 3), np.uint8)
    image[1:9, 11:19, 2] = image[11:19, 11:19, 0] = 255
    Path("data").mkdir()
    for split, copies in {"train.large": 3, "train.tiny": 1, "train.x": 2, "test": 1}.items():
        image[0, 0] = split == "test"  # what is tested is not trained on
        np.save(f"data/{split}.input.npy", np.stack([image] * 2 * copies))
        lines = {
            "query": "(is red (above blue))\n(is red (below blue))\n",
            "query_str.txt": "is a red shape above a blue shape\n"
            "is a red shape below a blue shape\n",
            "output": "true\nfalse\n",
        }
        for suffix, text in lines.items():
            Path(f"data/{split}.{suffix}").write_text(text * copies)
    return Path("data")


def test_a_folder_is_read_as_bgr_and_trains_on_its_largest_split(folder):
    assert run("bayesian", suite=folder).accuracy[0] == 1
    assert len(opened(folder).splits["train"].source) == 6
    assert run("question-prior", suite=folder).train_size[0] == 6


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.upper(),
        lambda text: "\n" + text.replace("\n", " \n\n"),
        str.strip,
    ],
)
def test_files_are_read_as_people_save_them(folder, change):
    clean = opened(folder).questions
    for suffix in ("query", "query_str.txt", "output"):
        path = folder / f"test.{suffix}"
        path.write_bytes(change(path.read_text()).encode())
    (folder / "._test.input.npy").write_text("a Mac's")
    changed = opened(folder).questions
    assert changed.programs == clean.programs
    assert changed.answers.tolist() == clean.answers.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("test.output", "true\n", "1 lines for 2 images"),
        ("test.output", "answer\ntrue\nfalse\n", "no heading"),
        ("test.output", "true\nperhaps\n", "line 2: the answer must be"),
        ("test.query", "(is red blue)\n(is pink blue)\n", "line 2: .* not a question"),
        ("test.input.npy", "text", "Cannot read the images"),
        ("test.input.npy", np.zeros((2, 30, 30, 3)), "float64"),
        ("test.input.npy", np.array([{}, {}]), "Cannot read the images"),
        ("test.input.npy", None, "has no test.input.npy"),
        ("train.large.output", None, "has no train.large.output"),
    ],
)
def test_bad_files_are_named(folder, name, content, message):
    if content is None:
        (folder / name).unlink()
    elif isinstance(content, str):
        (folder / name).write_text(content)
    else:
        np.save(folder / name, content)
    with pytest.raises(InputError, match=message):
        opened(folder)


def test_the_likelihood_is_the_gaussian_mixture_that_it_claims():
    suite = Simulated(world=WORLD, images=1)
    image, coverage = suite.pictures(slice(0, 1)), shapes_world._coverage(torch.device("cpu"))
    cell = image[0, 10:20, 20:30].reshape(100, 3).numpy() / 255

    def density(placement):
        outline, color = divmod(placement + 2, 3)
        terms = []
        for m in coverage[outline].double().numpy():
            covariance = 0.1**2 * np.eye(100) + shapes_world.TINT**2 * np.outer(m, m)
            means = [m * shapes_world.BRIGHT * (channel == color) for channel in range(3)]
            terms.append(stats.multivariate_normal(cov=covariance).logpdf(cell.T - means).sum())
        return np.logaddexp.reduce(terms) - math.log(len(terms))

    expected, ours = np.array([density(p) for p in range(19)]), WORLD.likelihood(0.1).table(image)
    assert (ours[0, 5] - ours[0, 5, 0]).tolist() == pytest.approx(expected - expected[0], abs=1e-2)


@pytest.mark.parametrize("split", ["train", "validation"])
def test_the_likelihood_alone_reads_the_real_images(samples, split):
    """With no proposal: each cell's best placement gives every label, by the file's programs."""
    suite = opened(f"{samples}/shapes:split={split}")
    scenes = WORLD.decode(WORLD.likelihood(None).table(suite.pictures(slice(None))).argmax(-1))
    questions = suite.questions
    programs = questions.programs
    assert programs == [suite.task.grammar.parse(text).program for text in questions.texts]
    assert torch.equal(
        suite.task.solve_each(programs, scenes, questions.image_of), questions.answers
    )


def test_bayesian_answers_real_images_from_simulation_alone(samples):
    Path("only").mkdir()
    for path in (samples / "shapes").glob("val.*"):
        shutil.copy(path, "only")
    [row] = run("bayesian", suite="only:split=validation").to_dict("records")
    assert row["accuracy"] >= 0.99 and row["weights"] == "shipped"
    assert list(row["by_depth"]) == ["0", "1", "2"] and row["scene_accuracy"] is None


def test_ask_takes_the_world_from_a_suite(folder):
    write_image(Path("scene.png"), opened(folder).pictures(slice(None))[0])
    table = ask("scene.png", "Is a square above a blue shape?", suite="simulated-shapes")
    assert table.answer[0] == "yes"
    assert [(o["color"], o["x"], o["y"]) for o in table.objects[0]] == [
        ("red", 15, 5),
        ("blue", 15, 15),
    ]


@pytest.mark.parametrize("method", ["bayesian-true-scene", "bayesian-gibbs", "pixel-rules"])
def test_methods_that_cannot_run_say_why(folder, method):
    with pytest.raises(InputError, match=r"cannot run .* it needs"):
        run(method, suite=folder)
