"""CLEVR's programs and English, against a plain interpreter and the official generator's output."""

import gzip
import json
from random import Random

import pytest
import torch

from sortofclevr.datasets import streams
from sortofclevr.datasets.clevr.grammar import clevr_grammar
from sortofclevr.datasets.clevr.programs import Step, family, from_steps, to_steps
from sortofclevr.datasets.clevr.world import Clevr
from sortofclevr.datasets.errors import InputError
from sortofclevr.datasets.formats.clevr.scenes import describe
from sortofclevr.datasets.task import world_task

GRAMMAR = clevr_grammar()


def drawn(count):
    random = Random(0)
    for _ in range(count):
        depth = random.choice(GRAMMAR.depths)
        yield GRAMMAR.sample(random.choice(GRAMMAR.families(depth)), depth, random)


def meaning(text):
    readings = GRAMMAR.readings(text)
    assert not isinstance(readings, str), (text, readings)
    return max(readings, key=readings.get)


def parsed(steps):
    return from_steps([Step(s["function"], s["inputs"], s["value_inputs"]) for s in steps])


def interpret(steps, scene):
    """From the published definitions. None where `unique` fails."""
    objects, values = scene["objects"], []
    for step in steps:
        a, b, *_ = *(values[n] for n in step["inputs"]), None, None
        word = next(iter(step["value_inputs"]), None)
        match step["function"].split("_"):
            case ["scene"]:
                value = set(range(len(objects)))
            case ["unique"]:
                if len(a) != 1:
                    return None
                [value] = a
            case ["filter", name]:
                value = {n for n in a if objects[n][name] == word}
            case ["same", name]:
                value = {n for n, one in enumerate(objects) if one[name] == objects[a][name]} - {a}
            case ["query", name]:
                value = objects[a][name]
            case ["relate"]:
                value = set(scene["relationships"][word][a])
            case ["union" | "intersect" as how]:
                value = a | b if how == "union" else a & b
            case ["count" | "exist" as how]:
                value = len(a) if how == "count" else bool(a)
            case ["equal", _]:
                value = a == b
            case [how, "than"]:
                value = a < b if how == "less" else a > b
        values.append(value)
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


def test_the_executor_agrees_with_a_plain_interpreter():
    task = world_task(Clevr())
    scenes = task.sample(streams.fold(0, torch.arange(60)))
    programs = [question.program for question in drawn(400)]
    steps = [*map(to_steps, programs)]
    expected = [[interpret(own, scene) for own in steps] for scene in describe(scenes)]
    answers = [*task.answers, None]
    assert [[answers[n] for n in row] for row in task.solve(programs, scenes).tolist()] == expected
    assert len({answer for row in expected for answer in row}) > 20


def test_a_drawn_question_means_its_program_even_without_an_article():
    random = Random(1)
    for question in drawn(300):
        assert meaning(question.text) == question.program == parsed(to_steps(question.program))
        assert family(question.program) == question.family
        words = question.text.split()
        if articles := [n for n, word in enumerate(words) if word in ("the", "a", "an")]:
            del words[random.choice(articles)]
            assert meaning(" ".join(words)) == question.program


CUBE, BALL = "filter(cube, everything())", "filter(sphere, everything())"


@pytest.mark.parametrize(
    "text, program",
    {
        "Is there a cylinder that is the same color as the cube left of the ball?": (
            "exists(filter(cylinder, others_of_color(unique(filter(cube, "
            f"relate(left, unique({BALL})))))))"
        ),
        "How big is the thing that is both behind the ball and the same color as the cube?": (
            f"size(unique(and(relate(behind, unique({BALL})), others_of_color(unique({CUBE})))))"
        ),
        "How many things are balls or things that are the same size as the cube?": (
            f"count(or({BALL}, others_of_size(unique({CUBE}))))"
        ),
        "There is a cube; what color is the ball of the same size as it?": (
            f"color(unique(filter(sphere, others_of_size(unique({CUBE})))))"
        ),
        "What color is the thing left of the cube behind the ball and right of the ball?": (
            f"color(unique(and(relate(left, unique(filter(cube, relate(behind, unique({BALL}))))), "
            f"relate(right, unique({BALL})))))"
        ),
    }.items(),
)
def test_phrases_combine_as_clevr_never_asks(text, program):
    assert str(meaning(text)) == program


@pytest.mark.parametrize(
    "text",
    [
        "What color is it?",
        "There is a cube; what color is the ball?",
        "There is a cube left of it; what is its size?",
        "How many cubes are not red?",
        "How many pink cubes are there?",
        "How many other cubes are there?",
    ],
)
def test_what_it_cannot_read_is_declined(text):
    assert isinstance(GRAMMAR.readings(text), str)


def test_the_generators_texts_mean_the_generators_programs(samples):
    def unordered(program):
        parts = [part if isinstance(part, str) else unordered(part) for part in program.arguments]
        either_way = program.operation.startswith(("and", "or", "equal", "as_many"))
        return program.operation, sorted(parts, key=str) if either_way else parts

    path = samples / "clevr/questions/CLEVR_train_questions.json"
    for entry in json.loads(path.read_text())["questions"]:
        if "program" in entry:
            assert unordered(meaning(entry["question"])) == unordered(parsed(entry["program"]))


def test_official_wordings_parse(samples):
    texts = gzip.decompress((samples / "clevr-wordings.txt.gz").read_bytes()).decode().splitlines()
    assert all(map(meaning, texts[::20]))


SCENE = Step("scene", (), ())


@pytest.mark.parametrize(
    "steps, complaint",
    [
        ([SCENE, Step("filter_weight", (0,), ("big",))], "no function 'filter_weight'"),
        ([SCENE, Step("filter_color", (0,), ("cube",))], "cannot take the value 'cube'"),
        ([SCENE, Step("count", (1,), ())], "no earlier step"),
        ([SCENE, Step("count", (-1,), ())], "no earlier step"),
        ([SCENE, Step("less_than", (0, 0), ())], "ill-typed"),
        ([SCENE], "without an answer"),
        ([SCENE, *(Step("union", (n, n), ()) for n in range(60))], "limit of 200 steps"),
    ],
)
def test_a_bad_program_is_named(steps, complaint):
    with pytest.raises(InputError, match=complaint):
        from_steps(steps)
