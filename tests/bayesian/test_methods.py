from pathlib import Path

from sortofclevr.harness import predictions, run

VALIDATION = "standard:split=validation"
ROWS = ["bayesian", "bayesian-true-question", "bayesian-true-scene"]


def test_all_three_rows_are_perfect_on_the_whole_suite(device):
    table = run(*ROWS, suite=VALIDATION, device=device.type)
    assert table.questions.tolist() == [40_000] * 3
    assert table.accuracy.tolist() == [1, 1, 1]
    assert table.weights[:2].tolist() == ["shipped"] * 2
    assert table.scene_accuracy.min() > 0.999 and table.ess[0] > 50


def test_a_short_compilation_learns_and_is_shared():
    table = run(
        *ROWS[:2],
        suite=VALIDATION,
        params={"examples": 9600, "particles": [1, 100], "moves": 0},
        limit=100,
    )
    assert len(list(Path("runs/weights").glob("*.safetensors"))) == 1
    assert table.train_examples.tolist() == [9600] * 4
    assert table.scene_accuracy[0] < table.scene_accuracy[1] > 0.9


def test_a_hopeless_proposal_is_reported_and_gives_no_nan(harness):
    outcome = harness(
        "run",
        "bayesian",
        "--set",
        "particles=1",
        "--set",
        "temperature=1e6",
        "--limit",
        50,
        "--no-report",
    )
    assert outcome.code == 0 and "every particle had zero weight" in outcome.out
    assert predictions().confidence.notna().all()


def test_the_proposal_can_be_compiled_on_another_suite():
    for suite, train_on in [("standard", "speckle"), ("speckle", "standard")]:
        row = run(
            "bayesian", suite=suite, train_on=train_on, params={"examples": 64, "moves": 0}, limit=2
        ).iloc[0]
        assert row.train_suite.startswith(train_on) and f"trained on {train_on}" in row.label


def test_moves_are_made_unasked_where_no_particle_explains_the_image(device):
    options = {"suite": "novel-pairs:split=validation", "limit": 60, "device": device.type}
    table = run("bayesian", params={"examples": 9600, "moves": [None, 0]}, **options)
    assert (table.accuracy[0], table.moved[0]) == (1, 1) and table.accuracy[1] < 0.9


def test_no_move_is_made_where_the_proposal_finds_the_scene():
    table = run("bayesian", suite=VALIDATION, params={"moves": [None, 0]}, limit=100)
    assert table.moved[0] == 0 and table.nll[0] == table.nll[1]
