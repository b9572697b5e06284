"""`score` on VQA and DAQUAR, beside their authors' scripts.

Those are not ours to ship. $VQA_EVALUATOR is a command that takes the annotations, the questions
and the results. $WUPS_SCRIPT is one that takes the truths, the predictions and a threshold.
"""

import csv
import json
import os
import resource
import shlex
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
VQA_SIZES = {"train2014": 443_757, "val2014": 214_354}

pytestmark = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the samples are not there")


def peer(variable):
    if variable not in os.environ:
        pytest.skip(f"${variable} does not name the authors' script")
    return shlex.split(os.environ[variable])


def cpu_seconds(work):
    """Of the processes that it starts, and what it returns."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, result


def write_vqa(folder, splits):
    """The sample, repeated to the release's size. Rare answers vary, so that the labels grow."""
    folder.mkdir()
    archive = zipfile.ZipFile(SAMPLES / "vqa-no-images.zip")
    results = json.loads((SAMPLES / "reference" / "vqa-results.json").read_text())
    replies = {entry["question_id"]: entry["answer"] for entry in results}
    for split in splits:
        names = (
            f"v2_OpenEnded_mscoco_{split}_questions.json",
            f"v2_mscoco_{split}_annotations.json",
        )
        asked, noted = (json.loads(archive.read(name)) for name in names)
        texts = {entry["question_id"]: entry["question"] for entry in asked["questions"]}
        sample = noted["annotations"]
        counts = Counter(one["answer"] for entry in sample for one in entry["answers"])
        asked["questions"], noted["annotations"], results = [], [], []
        for n in range(VQA_SIZES[split]):
            copy, entry = n // len(sample), sample[n % len(sample)]
            ids = {"question_id": n, "image_id": n * 3 // 16 + 100_000 * (split == "val2014")}
            answers = [
                one | {"answer": f"{one['answer']} x{copy // 3}"}
                if counts[one["answer"]] == 1
                else one
                for one in entry["answers"]
            ]
            noted["annotations"].append(entry | ids | {"answers": answers})
            asked["questions"].append(ids | {"question": f"{texts[entry['question_id']]} {copy}"})
            results.append({"question_id": n, "answer": replies.get(entry["question_id"])})
        for name, content in zip(names, (asked, noted), strict=True):
            (folder / name).write_text(json.dumps(content))
    (folder / "results.json").write_text(json.dumps(results))
    return [folder / name for name in (*reversed(names), "results.json")]


@pytest.mark.parametrize("splits", [["val2014"], ["train2014", "val2014"]], ids="+".join)
def test_vqa_is_scored_three_times_as_fast_as_by_its_evaluator(command, note, tmp_path, splits):
    evaluator = peer("VQA_EVALUATOR")
    files = write_vqa(tmp_path / "vqa", splits)
    line = "score vqa/results.json --suite vqa"
    first, (_, first_peak, _) = cpu_seconds(lambda: command(line))
    ours, (_, peak, _) = cpu_seconds(lambda: command(line))
    theirs, _ = cpu_seconds(lambda: subprocess.check_output([*evaluator, *files]))
    note(
        f"VQA, {' and '.join(splits)}: {ours:.1f} s and {peak:,.0f} MB (at first {first:.1f} s "
        f"and {first_peak:,.0f} MB), against {theirs:.1f} s: {theirs / ours:.1f}×"
    )
    assert theirs >= 3 * ours and peak <= 3000


def test_daquar_is_scored_four_times_as_fast_as_by_its_script(command, note, tmp_path):
    script = peer("WUPS_SCRIPT")
    with (SAMPLES / "reference" / "daquar-scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    files = [tmp_path / "truth", tmp_path / "predicted"]
    for file in files:
        file.write_text("\n".join(row[file.name] for row in rows))
    results = [{"question_id": row["row"], "answer": row["predicted"]} for row in rows]
    (tmp_path / "results.json").write_text(json.dumps(results))
    line = f"score results.json --suite {SAMPLES / 'daquar'}"
    command(line)
    ours, (_, _, table) = cpu_seconds(lambda: command(line))
    runs = [[*script, *files, threshold] for threshold in ("-1", "0.9", "0")]
    theirs, _ = cpu_seconds(lambda: [*map(subprocess.check_output, runs)])
    note(f"DAQUAR: {ours:.1f} s, against {theirs:.1f} s: {theirs / ours:.1f}×")
    assert "wups_0_9" in table and theirs >= 4 * ours
