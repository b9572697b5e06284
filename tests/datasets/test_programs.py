import numpy as np
import pandas as pd
import torch

from sortofclevr.datasets.programs import UNDEFINED
from sortofclevr.datasets.scenes import Scenes, World
from sortofclevr.datasets.task import template_task

TASK = template_task(World())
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
