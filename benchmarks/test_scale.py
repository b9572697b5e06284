"""Data sets that are larger than memory would be if they were held whole."""

import json

import numpy as np
from PIL import Image


def write(folder, rows):
    (folder / "metadata.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def test_5000_answers_by_50000_questions(within, tmp_path):
    generator = np.random.default_rng(0)
    answers = [f"w{n * 7 % 5000}" for n in range(50_000)]
    for split in ("train", "test"):
        (folder := tmp_path / "data" / split).mkdir(parents=True)
        for n in range(1000):
            Image.fromarray(generator.integers(256, size=(8, 8, 3), dtype="uint8")).save(
                folder / f"{n}.png"
            )
        write(
            folder,
            (
                {"file_name": f"{n // 50}.png", "question": f"What is item {n}?", "answer": answer}
                for n, answer in enumerate(answers)
            ),
        )
    lines = (f"{n},Item {n} is a {answer}.\n" for n, answer in enumerate(answers))
    (tmp_path / "said.csv").write_text("question_id,answer\n" + "".join(lines))

    methods = "prior question-prior nearest-neighbor cnn-lstm --set cnn-lstm.examples=20000"
    options = "--suite data --no-report --format json"
    ran = within(f"run {methods} {options}", 120, title="5,000 answers: run four methods")
    scored = within(f"score said.csv {options}", 30, title="5,000 answers: score")
    within("report", 30, title="5,000 answers: report")
    assert json.loads(ran)[1]["accuracy"] == json.loads(scored)[0]["accuracy"] == 1


def test_20000_images_of_480_by_320(within, tmp_path):
    """9.2 GB of pixels."""
    generator = np.random.default_rng(0)
    for split, count in (("train", 16_000), ("test", 4000)):
        (folder := tmp_path / "data" / split).mkdir(parents=True)
        hues = generator.integers(3, size=count)
        for n, hue in enumerate(hues):
            patches = generator.integers(100, size=(8, 12, 3), dtype="uint8")
            patches[..., hue] += 150
            Image.fromarray(patches).resize((480, 320), Image.Resampling.NEAREST).save(
                folder / f"{n}.jpg"
            )
        words = np.array(["red", "green", "blue"])[hues]
        write(
            folder,
            (
                {"file_name": f"{n}.jpg", "question": "Hue?", "answer": w}
                for n, w in enumerate(words)
            ),
        )

    line = "run cnn-lstm nearest-neighbor --suite data --set cnn-lstm.examples=32000 --format json"
    rows = json.loads(within(line, 400, title="20,000 images: index, train, evaluate and report"))
    within(line, 10, title="20,000 images: the same, stored")
    assert min(row["accuracy"] for row in rows) > 0.99


def test_an_export_of_10000_images_and_200000_questions(command, within):
    command("export standard:images=10000,seed=3 data")
    command("predict question-prior said.csv --suite data")
    within("audit data", 10, title="200,000 questions: audit, opened before")
    within("score said.csv --suite data", 20, title="200,000 questions: score")


def test_exporting_a_pickle_of_20000_images(within):
    line = "export standard:images=10000,seed=3 data --format pickle"
    within(line, 25, 1200, title="exporting a pickle of 2.8 GB")
