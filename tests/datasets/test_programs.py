import cmath
import math

import numpy as np
import pandas as pd
import torch

from sortofclevr.datasets.language.programs import UNDEFINED
from sortofclevr.datasets.scenes import Scenes
from sortofclevr.datasets.sort_of_clevr.suites import Ternary
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr, template_task

TASK = template_task(SortOfClevr())
PROGRAMS = {(q.family, q.colors[0]): q.program for q in TASK.grammar.questions}


def test_executor_agrees_with_the_communitys_right_labels_only(samples, device):
    reference = np.load(samples / "community" / "reference-scenes.npz")
    labels = pd.read_csv(samples / "community" / "reference-labels.csv")
    scenes = Scenes(
        torch.tensor(reference["centres"]).long(), 1 - torch.tensor(reference["is_square"]).long()
    )
    table = TASK.solve(list(PROGRAMS.values()), scenes.to(device)).cpu().numpy()
    columns = [list(PROGRAMS).index(pair) for pair in zip(labels.family, labels.color, strict=True)]
    ours = table[labels.scene, columns]
    same = np.array([*TASK.answers, "tie"])[ours] == labels.label
    assert labels.status.value_counts().to_dict() == {"ok": 9934, "wrong": 62, "tie": 4}
    assert (same == (labels.status == "ok")).all()
    assert ((ours == UNDEFINED) == (labels.status == "tie")).all()


def test_a_tie_matters_only_between_different_shapes():
    centres = torch.tensor([[37, 38], [37, 18], [57, 38], [5, 5], [69, 69], [10, 60]]).repeat(
        2, 1, 1
    )
    scenes = Scenes(centres, torch.tensor([[0, 1, 1, 0, 0, 0], [0, 1, 0, 0, 0, 0]]))
    asked = [PROGRAMS[family, "red"] for family in ("closest", "left", "top", "count")]
    said = np.array([*TASK.answers, "tie"])[TASK.solve(asked, scenes)]
    assert said.tolist() == [["circle", "yes", "no", "4"], ["tie", "yes", "no", "5"]]


def test_the_grammar_has_72_texts_and_36_meanings():
    grammar = TASK.grammar
    assert (len({q.text for q in grammar.questions}), len(grammar.programs)) == (72, 36)
    parsed = grammar.parse("which SHAPE is nearest to the red object")
    assert str(parsed.program) == "shape(closest(find(red)))"
    assert grammar.parse("Is the red object on the right?") is None


def test_ternary_programs_agree_with_school_geometry():
    def expected(family, a, b, others):
        def angles(c):
            corners = [(a, b, c), (b, c, a), (c, a, b)]
            return [abs(math.degrees(cmath.phase((q - p) / (r - p)))) for p, q, r in corners]

        if family == "between":
            (x0, x1), (y0, y1) = sorted([a.real, b.real]), sorted([a.imag, b.imag])
            return str(sum(x0 <= c.real <= x1 and y0 <= c.imag <= y1 for c in others))
        if family == "obtuse":
            return str(sum(90 + 1e-9 < max(angles(c)) < 180 - 1e-9 for c in others))
        distances = [abs(((c - a) / (b - a)).imag) * abs(b - a) for c in others]
        return "yes" if min(distances) <= 12 + 1e-9 else "no"

    suite = Ternary(images=1000)
    questions, checked = suite.questions, 0
    for question, image, answer in zip(
        map(suite.parse, questions.texts),
        questions.image_of.tolist(),
        questions.answers.tolist(),
        strict=True,
    ):
        if question.kind == "ternary":
            points = dict(
                zip(
                    SortOfClevr().colors,
                    (complex(*c) for c in suite.scenes.centres[image].tolist()),
                    strict=True,
                )
            )
            a, b = (points.pop(color) for color in question.colors)
            assert suite.task.answers[answer] == expected(question.family, a, b, points.values())
            checked += 1
    assert checked == 10_000
