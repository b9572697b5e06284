"""Everyday English, against model-labelled questions and against the suites' own programs."""

import csv
from pathlib import Path

import pandas as pd
import pytest
import torch

from sortofclevr.datasets.sort_of_clevr.families import BINARY, MIRRORED, UNARY
from sortofclevr.datasets.sort_of_clevr.suites import Conversation, Programs, Standard
from sortofclevr.harness import Scenes, ask, call, predictions, run

TASK = Conversation().task
EVERYDAY = TASK.grammar.everyday
FOLDER = Path(__file__).with_name("everyday")
BEYOND_IT = """
What is the shape of the purple object?
What will the weather be tomorrow?
What shape is the next closest to red?
Which two objects are closest together?
How far is the red object from the closest shape?
How many sides does the red shape have?
How many squares are left?
How many other circles are there?
Where is the red shape?
What size is the red object?
What is the position of the red shape?
What is the area of the red shape?
What is the distance to the shape nearest the red one?
Is the red object partly on the left?
Is the whole red object on the left?
Is the red object at the top middle?
Is red behind blue?
What shape is in line with red?
What shape comes after red?
Is the top of the red object in the top half?
Is it on the left?
Find the blue one. How many circles are there?
Are red, green and blue different shapes?
What shape is vertically closest to the red object?
What shape are the two closest to the red object?
""".strip().splitlines()


@pytest.mark.parametrize(
    ("text", "program"),
    [
        ("IS THE GREY OBJECT ON THE RIGHT", "all(unique(find(gray)), half(right))"),
        (
            "Is the red one closer to the bottom than to the top?",
            "all(unique(find(red)), exceeds(toward(below), toward(above)))",
        ),
        ("what shape's the least distant thing from green", "shape(unique(closest(find(green))))"),
        (
            "How many things, itself included, share the yellow one's shape?",
            "count(same_shape(find(yellow)))",
        ),
        (
            "Name the odd one out in terms of shape",
            "color(unique(most(reverse(common(everything())), everything())))",
        ),
        ("Which circle is leftmost?", "color(unique(most(toward(left), find(circle))))"),
        ("Is red over blue?", "all(unique(find(red)), relate(above, find(blue)))"),
        (
            "Are there two things that aren't round?",
            "as_many(count(without(everything(), find(circle))), 2)",
        ),
    ],
)
def test_ordinary_english_is_understood(text, program):
    readings = EVERYDAY.readings(text)
    assert str(max(readings, key=readings.get)) == program


@pytest.mark.parametrize("text", [*BEYOND_IT, "", "red " * 1000], ids=lambda text: text[:40])
def test_a_question_beyond_it_is_declined(text):
    assert isinstance(EVERYDAY.readings(text), str)


def test_everyday_questions_are_right_or_declined():
    rows = pd.read_csv(
        FOLDER / "validation.tsv", sep="\t", quoting=csv.QUOTE_NONE, dtype={"answer": str}
    )
    images = Standard(split="validation", images=20).pictures(slice(None))
    said = pd.concat(
        ask(images[n], *own.question, params={"particles": 20}).assign(truth=own.answer.to_numpy())
        for n, own in rows.groupby("image")
    )
    assert said.dropna(subset="answer").query("answer != truth").question.tolist() == []
    assert len(said) == 900 and said.answer.notna().mean() >= 0.96


def test_a_vague_word_is_answered_only_where_every_reading_agrees():
    centres = torch.tensor([[[10, 10], [22, 10], [10, 32], [65, 65], [45, 65], [65, 45]]])
    [image] = TASK.render(Scenes(centres, torch.zeros(1, 6, dtype=torch.long)))
    said = ask(image, *(f"Is red near {color}?" for color in ("green", "orange", "blue")))
    assert said.answer.tolist()[:2] == ["yes", "no"] and "how it is read" in said.reason[2]


@pytest.mark.parametrize("kind", [Standard, Programs])
def test_a_suites_questions_mean_the_same_in_everyday_english(kind):
    suite = kind(split="validation", images=12)
    questions = suite.questions
    likeliest = [max(own, key=own.get) for own in map(EVERYDAY.readings, questions.texts)]
    said = TASK.solve_each(likeliest, suite.scenes, questions.image_of).tolist()
    pairs = [
        (TASK.answers[n], truth)
        for n, truth in zip(said, suite.truths(questions), strict=True)
        if n >= 0
    ]
    assert len(pairs) >= 0.97 * len(said) and all(ours == truth for ours, truth in pairs)


def test_simple_questions_are_found_in_chatter():
    rows = pd.read_csv(FOLDER / "chatty.tsv", sep="\t", quoting=csv.QUOTE_NONE)
    families = {family.name: family for family in (*UNARY, *MIRRORED, *BINARY)}
    scenes, right = Standard(split="validation", images=30).scenes, 0
    for family, wording in rows.itertuples(index=False):
        if not isinstance(readings := EVERYDAY.readings(wording.format(color="red")), str):
            true = families[family].meaning(call("find", "red"))
            ours, truth = TASK.solve([max(readings, key=readings.get), true], scenes).T
            assert ((ours == truth) | (ours < 0) | (truth < 0)).all(), wording
            right += (ours >= 0).float().mean() > 0.9
    assert right >= 0.8 * len(rows)


def test_paraphrases_are_right_or_declined():
    row = run("bayesian", suite="paraphrase:split=validation", limit=500).iloc[0]
    assert predictions().question.nunique() > 1000
    assert row.accuracy >= 0.95 and 1 - row.accuracy - row.unanswered <= 0.01
