from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from sortofclevr.datasets.clevr.world import Clevr
from sortofclevr.datasets.images.given import open_image
from sortofclevr.datasets.sort_of_clevr.suites import Programs, Standard
from sortofclevr.harness import InputError, Method, ask, posterior

SUITE = Standard(split="validation", images=8)
PIXELS, OBJECTS = SUITE.pictures(slice(None)).numpy(), SUITE.task.schema.describe(SUITE.scenes)
LEFT = "Is the red object on the left?"


def transparent(image):
    pixels = np.array(image.convert("RGBA"))
    pixels[(pixels == 255).all(-1)] = 0
    return Image.fromarray(pixels)


SAVED = {
    "plain.png": lambda image: image,
    "alpha.png": transparent,
    "palette.png": lambda image: image.quantize(8),
    "blocks.png": lambda image: image.resize((512, 512), Image.Resampling.NEAREST),
    "smooth.png": lambda image: image.resize((300, 300), Image.Resampling.BICUBIC),
    "small.JPG": lambda image: image,
    "large.jpeg": lambda image: image.resize((600, 600), Image.Resampling.BILINEAR),
}


@pytest.mark.parametrize("name", SAVED)
def test_images_are_read_as_people_save_them(name):
    for n, pixels in enumerate(PIXELS):
        SAVED[name](Image.fromarray(pixels)).save(name)
        questions = SUITE.questions.about(slice(n, n + 1))
        table = ask(name, *questions.texts)
        assert table.objects[0] == OBJECTS[n]
        assert table.answer.tolist() == [SUITE.task.answers[a] for a in questions.answers]


def test_each_question_is_answered_or_declined_in_order(harness):
    Image.fromarray(PIXELS[0]).save("scene.png")
    questions = [
        "is the GREY object on the left",
        "Is the gray object on the right?",
        "Is the purple object at the top?",
        "Will it rain?",
    ]
    outcome = harness("ask", "scene.png", *questions, "--picture", "seen.png", "--format", "json")
    left, right, purple, rain = outcome.rows
    assert outcome.code == 0 and [row["question"] for row in outcome.rows] == questions
    assert [left["answer"], right["answer"]] == ["yes", "no"][
        :: 1 if OBJECTS[0][4]["x"] < 37.5 else -1
    ]
    assert (left["probability"], right["program"]) == (1, "all(unique(find(gray)), half(right))")
    assert purple["answer"] is rain["answer"] is None and "purple" in purple["reason"]
    assert Image.open("seen.png").size == (604, 300)


def test_a_network_answers_only_what_it_was_taught():
    Image.fromarray(PIXELS[0]).save("scene.png")
    table = ask("scene.png", LEFT, "Is the red object on the right?", method="relation-network")
    assert table.answer[0] == ask("scene.png", LEFT).answer[0] and table.answer.isna()[1]


def recoloured(old, new):
    return np.where((PIXELS[0] == old).all(-1, keepdims=True), new, PIXELS[0])


@pytest.mark.parametrize(
    "pixels",
    [
        np.random.RandomState(0).randint(256, size=(9, 12, 3)).repeat(30, 0).repeat(30, 1),
        np.full((75, 75, 3), 255),
        recoloured((128, 128, 128), 255),
        recoloured((0, 0, 255), (128, 0, 128)),
        PIXELS[0][..., ::-1],
    ],
    ids=["photograph", "blank", "an object missing", "a purple object", "BGR"],
)
@pytest.mark.parametrize("method", ["bayesian", "cnn-lstm"])
def test_an_image_that_no_scene_explains_is_declined(pixels, method):
    Image.fromarray(pixels.astype(np.uint8)).save("other.png")
    table = ask("other.png", LEFT, method=method)
    assert table.answer.isna().all() and "no scene" in table.reason[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.png"], "Cannot read the image"),
        (["text.png"], "Cannot read the image"),
        (["scene.png", "--method", "bayesian-true-scene"], "oracle"),
        (["scene.png", "--picture", "scene.png"], "other than the image"),
    ],
)
def test_bad_input(harness, arguments, message):
    Image.fromarray(PIXELS[0]).save("scene.png")
    Path("text.png").write_text("not an image")
    outcome = harness("ask", *arguments, LEFT)
    assert outcome.code == 2 and message in outcome.err


def test_compositional_questions_are_answered_beside_simple_ones():
    Image.fromarray(PIXELS[0]).save("scene.png")
    programs = Programs(split="validation", images=1)  # the same scene
    texts, right = programs.questions.texts, programs.questions.answers
    expected = [*(programs.task.answers[n] for n in right), ask("scene.png", LEFT).answer[0]]
    assert ask("scene.png", *texts, LEFT).answer.tolist() == expected
    learnt = ask("scene.png", *texts, LEFT, "Is red left of blue?", method="module-network")
    assert (learnt.answer[:-1] == expected).mean() > 0.8 and "taught" in learnt.reason.iloc[-1]


def test_a_question_that_is_ill_posed_in_the_scene_is_declined():
    Image.fromarray(PIXELS[0]).save("scene.png")
    shapes = [thing["shape"] for thing in OBJECTS[0]]
    common, other = (
        max(shapes, key=shapes.count),
        {"square": "circle", "circle": "square"}[shapes[0]],
    )
    table = ask(
        "scene.png", f"What color is the {common}?", f"How many objects are above the red {other}?"
    )
    assert table.answer.isna().all() and table.reason.str.contains("missing, or not unique").all()
    assert table.program[0] == f"color(unique(find({common})))"


@pytest.mark.parametrize("where", ["on the right", "at the top"])
def test_a_shape_beside_a_colour_narrows_the_question(where):
    Image.fromarray(PIXELS[0]).save("scene.png")
    for thing in OBJECTS[0]:
        other = {"square": "circle", "circle": "square"}[thing["shape"]]
        nouns = "object", thing["shape"], other
        plain, true, false = ask(
            "scene.png", *(f"Is the {thing['color']} {noun} {where}?" for noun in nouns)
        ).itertuples()
        assert plain.answer == true.answer in ("yes", "no") and "missing" in false.reason


FORMS = {
    "array": lambda pixels: pixels,
    "PIL": Image.fromarray,
    "transparent PIL": lambda pixels: transparent(Image.fromarray(pixels)),
    "RGBA": lambda pixels: np.array(transparent(Image.fromarray(pixels))),
    "floats": lambda pixels: pixels / 255,
    "whole floats": lambda pixels: pixels.astype(np.float32),
    "flipped view": lambda pixels: pixels[..., ::-1].copy()[..., ::-1],
    "int64 tensor": lambda pixels: torch.tensor(pixels).long(),
    "torchvision": lambda pixels: (torch.tensor(pixels).permute(2, 0, 1) / 255).requires_grad_(),
    "batch of one": lambda pixels: torch.tensor(pixels).permute(2, 0, 1)[None],
}


@pytest.mark.parametrize("form", FORMS)
def test_an_image_is_the_same_in_every_form(form):
    assert np.array_equal(open_image(FORMS[form](PIXELS[0])), PIXELS[0])


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((3, 75, 3)), "first or last"),
        (PIXELS[:2], "not one image"),
        (np.zeros((0, 75, 3)), "not one image"),
        (PIXELS[0] / 127.5 - 1, "from -1 to 1 could be on any scale"),
        (PIXELS[0] / 2, "any scale"),
        (PIXELS[0] * np.nan, "any scale"),
        (PIXELS[0] > 0, "not bool"),
        (PIXELS[0].tolist(), "not a list"),
    ],
)
def test_an_ambiguous_array_is_refused(image, message):
    with pytest.raises(InputError, match=message):
        ask(image, LEFT)


def test_an_array_can_be_asked_about():
    assert ask(PIXELS[0] / 255, LEFT, picture="seen.png").objects[0] == OBJECTS[0]


def test_the_posterior_of_a_clean_image_is_its_scene():
    frame = posterior(Image.fromarray(PIXELS[0]))
    assert list(frame) == ["particle", "object", "color", "shape", "x", "y", "weight"]
    best = frame.query("particle == 0")
    assert best[list(OBJECTS[0][0])].to_dict("records") == OBJECTS[0]
    assert best.object.tolist() == list(range(6)) and best.weight.min() > 0.999


def test_the_posterior_is_spread_over_where_a_hidden_object_could_be():
    pixels, red = PIXELS[0].copy(), OBJECTS[0][0]
    top, left = (min(max(red[axis] - 15, 0), 45) for axis in "yx")
    pixels[top : top + 30, left : left + 30] = 0
    frame = posterior(pixels, suite="occluded", params={"particles": 200})
    reds = frame.query("color == 'red'")
    assert reds.weight.sum() == pytest.approx(1) and reds.weight.is_monotonic_decreasing
    assert reds.x.between(left + 5, left + 24).all() and reds.y.between(top + 5, top + 24).all()
    assert 0.25 < reds.query("shape == 'square'").weight.sum() < 0.75


def test_clevrs_posterior_has_its_attributes_in_words():
    world = Clevr()
    scene = world.sample_scenes(torch.tensor([5]))
    frame = posterior(world.render(scene)[0], suite="simulated-clevr", params={"particles": 5})
    names = ["size", "color", "material", "shape"]
    truth = sorted([thing[name] for name in names] for thing in world.schema.describe(scene)[0])
    assert sorted(frame.query("particle == 0")[names].to_numpy().tolist()) == truth
    assert frame.groupby("particle").weight.first().sum() == pytest.approx(1)


def test_a_posterior_that_cannot_be_had_or_trusted_says_so(capsys):
    with pytest.raises(InputError, match="film gives no posterior"):
        posterior(PIXELS[0], method="film")
    posterior(np.full((75, 75), 255), params={"particles": 10})
    assert "no scene of the world explains" in capsys.readouterr().err


PHOTO = np.full((90, 120, 3), (200, 40, 30), np.uint8)


class Measuring(Method):
    def answer(self, batch):
        return [f"{list(batch.images.shape[1:3])}, no less"] * len(batch.questions)


class Guessing(Method):
    def answer(self, batch):
        return torch.full((len(batch.questions), len(self.task.answers)), 1.0).softmax(1)


class Rigid(Method):
    def answer(self, batch):
        return ["yes" for _ in batch.images.view(-1, 75, 75, 3)[batch.image_of]]


def test_a_method_that_needs_no_simulator_sees_a_photograph_as_it_is():
    assert ask(PHOTO, "How large is it?", method=Measuring).answer[0] == "[90, 120], no less"
    table = ask(PIXELS[0], "How large is it?", "What color is the circle?", method=Measuring)
    assert table.answer[0] == "[75, 75], no less" and "not unique" in table.reason[1]


@pytest.mark.parametrize("method", [None, "pixel-rules", "prior", Guessing, Rigid])
def test_any_other_declines_a_photograph_and_names_the_way_out(method):
    table = ask(PHOTO, LEFT, method=method)
    assert table.answer.isna().all() and "--method vlm" in table.reason[0]


def test_a_learner_answers_from_the_data_that_is_named(tiles, harness):
    tiles("own/train", 31)  # eleven red, ten green and ten blue
    tiles("own/test", 3, seed=1)
    [line] = ask(PHOTO, "Which hue?", method="prior", suite="own").itertuples()
    assert (line.answer, line.probability) == ("red", pytest.approx(11 / 31))

    nearest = {"method": "nearest-neighbor", "suite": "own", "params": {"neighbors": 5}}
    assert ask(PHOTO[..., ::-1], "What colour is it?", **nearest).answer[0] == "blue"
    assert ask(PHOTO, "Size?", method=Measuring, suite="own").answer[0] == "[16, 16], no less"

    Image.fromarray(PHOTO).save("photo.jpg")
    command = "ask", "photo.jpg", "What colour is it?", "--suite", "own"
    network = "--method", "question-only", "--set", "epochs=1"
    assert harness(*command, *network, "--format", "json").rows[0]["answer"] in (
        "red",
        "green",
        "blue",
    )
    for more, message in [((), "--method vlm"), ((*network, "--picture", "a.png"), "to draw")]:
        outcome = harness(*command, *more)
        assert outcome.code == 2 and message in outcome.err
