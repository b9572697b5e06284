import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from sortofclevr.harness import InputError, Method, predictions, results, run
from sortofclevr.harness.plugins import sources
from sortofclevr.harness.running import store
from sortofclevr.harness.system.files import file_digest
from sortofclevr.harness.training.weights import Weights

USES_HELPERS = """
    class Helped(Method):
        def answer(self, batch):
            from helpers.first import WORD
            return [WORD] * len(batch.questions)
    """


def helped(write, folder, word):
    write(f"{folder}/helpers/first.py", "from .second import WORD")
    write(f"{folder}/helpers/second.py", f"WORD = {word!r}")
    return f"{write(f'{folder}/helped.py', USES_HELPERS)}:Helped"


def only(pattern):
    [path] = Path().glob(pattern)
    return path


def flip_a_bit(path, where):
    content = bytearray(path.read_bytes())
    content[where(content)] ^= 1
    path.write_bytes(content)


def alter_the_record(path):
    frame = pd.read_parquet(path)
    frame.attrs["record"]["eval_seconds"] = 0
    frame.to_parquet(path)


def test_a_repeated_run_is_served_in_any_order(constant):
    first = run(constant, "cnn-lstm", limit=5)
    second = run("cnn-lstm", constant, limit=5, batch_size=2, threads=1)
    assert first.stored.tolist() == [False, False] and second.stored.tolist() == [True, True]
    assert second.eval_seconds.tolist() == first.eval_seconds.tolist()[::-1]


@pytest.mark.parametrize("change", [{"limit": 6}, {"data_seed": 1}, {"params": {"word": "no"}}])
def test_a_different_request_is_not_served(constant, change):
    run(constant, limit=5)
    assert not run(constant, **{"limit": 5} | change).stored[0]


def test_editing_an_imported_file_runs_it_again_and_undoing_restores_it(write):
    for word, stored in [("1", False), ("1", True), ("2", False), ("1", True)]:
        assert run(helped(write, "a", word), limit=5).stored[0] == stored
        assert set(predictions().answer) == {word}


def test_two_plugins_with_the_same_names_stay_apart(write):
    table = run(helped(write, "a", "yes"), helped(write, "b", "square"), limit=20)
    assert table.label.tolist() == ["Helped", "Helped #2"]
    assert predictions().groupby("label").answer.agg(set).tolist() == [{"yes"}, {"square"}]


def test_editing_a_network_trains_it_again(small_network, capsys):
    run(small_network, limit=5)
    Path("small.py").write_text(Path("small.py").read_text().replace("0.2", "0.3"))
    capsys.readouterr()
    assert not run(small_network, limit=5).stored[0]
    assert "Will train" in capsys.readouterr().err


def test_a_file_named_by_a_parameter_is_part_of_the_identity(write):
    write(
        "reader.py",
        """
        from pathlib import Path
        class Reader(Method):
            file: Path = Path("word.txt")
            def answer(self, batch):
                return [self.file.read_text()] * len(batch.questions)
        """,
    )
    for word in ("yes", "no"):
        Path("word.txt").write_text(word)
        assert not run("reader.py:Reader", limit=2).stored[0]


def test_a_class_redefined_in_a_notebook_runs_again():
    for word in ("yes", "no"):
        cell = {"__name__": "notebook", "Method": Method}
        exec(f"class M(Method):\n def answer(self, b): return [{word!r}] * len(b.questions)", cell)
        assert not run(cell["M"], limit=2).stored[0]
        assert set(predictions().answer) == {word}


def test_pandas_alone_reads_a_result():
    run("cnn-lstm", limit=3)
    frame = pd.read_parquet(only("runs/results/*.parquet"))
    record = frame.attrs["record"]
    assert (frame.attrs["format"], record["seed"], len(frame)) == (2, 0, 60)
    assert record["params"]["design"] == "tuned" and "torch" in record["machine"]["versions"]
    assert (frame.correct == (frame.answer.astype(str) == frame.truth.astype(str))).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-100]),
        lambda path: path.write_bytes(b""),
        lambda path: flip_a_bit(path, lambda content: 60),
        alter_the_record,
    ],
    ids=["cut short", "empty", "data", "record"],
)
def test_a_damaged_result_is_named_and_recomputed(constant, capsys, damage):
    first = run(constant, limit=50)
    damage(path := only("runs/results/*.parquet"))
    second = run(constant, limit=50)
    assert f"{path.name} is damaged" in capsys.readouterr().err
    assert not second.stored[0] and second.accuracy[0] == first.accuracy[0]


def test_a_newer_format_is_refused_and_left_alone(constant, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT", 99)
        run(constant, limit=2)
    with pytest.raises(InputError, match="newer release"):
        run(constant, limit=2)


@pytest.mark.parametrize("where", [lambda c: 3, lambda c: c.index(b"seconds") + 11, lambda c: -5])
def test_damaged_weights_are_refused_until_retrained(small_network, where):
    run(small_network, limit=2)
    flip_a_bit(path := only("runs/weights/*.safetensors"), where)
    with pytest.raises(InputError, match=f"{path.name} are damaged"):
        run(small_network, limit=2)
    assert run(small_network, limit=2, retrain=True).weights[0] == "trained here"


def test_weights_beside_a_plugin_are_matched_by_recipe(small_network):
    run(small_network, limit=2)
    shutil.copytree("runs/weights", "weights")
    source = (
        Path("small.py").read_text().replace("    examples:", "    newer: int = 1\n    examples:")
    )
    Path("small.py").write_text(source)
    table = run(small_network, params={"newer": [1, 2]}, limit=2, out="elsewhere")
    assert table.weights.tolist() == ["shipped", "trained here"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_run_killed_in_training_resumes_to_the_same_weights(small_network, spawn, capsys, how):
    environment = os.environ | {"DIE_AT": "25", "SIGNAL": str(int(how))}
    process = spawn(
        "run",
        small_network,
        "--limit",
        20,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert "Traceback" not in process.communicate()[1] and process.returncode != 0
    run(small_network, limit=20)
    assert "Resuming at step 19 of 40" in capsys.readouterr().err
    run(small_network, limit=20, out="calm")
    resumed, calm = (Weights.read(only(f"{out}/weights/*.safetensors")) for out in ("runs", "calm"))
    assert (resumed.digest, resumed.record["examples"]) == (calm.digest, calm.record["examples"])
    pd.testing.assert_frame_equal(predictions(), predictions("calm"), check_exact=True)


def test_a_run_killed_in_evaluation_keeps_what_was_finished(write, constant, spawn):
    write(
        "dies.py",
        """
        class Dies(Method):
            calls = 0
            def answer(self, batch):
                self.calls += 1
                if self.calls == 3 and "DIE" in os.environ:
                    os.kill(os.getpid(), 9)
                return [str(seed % 6 + 1) for seed in batch.seeds[batch.image_of].tolist()]
        """,
    )
    process = spawn("run", constant, "dies.py:Dies", "--limit", 200, env=os.environ | {"DIE": "1"})
    process.communicate()
    assert process.returncode == -9
    assert run(constant, "dies.py:Dies", limit=200).stored.tolist() == [True, False]
    run(constant, "dies.py:Dies", limit=200, out="calm")
    pd.testing.assert_frame_equal(predictions(), predictions("calm"), check_exact=True)


def test_two_processes_share_a_folder_and_train_once(small_network, spawn):
    Path("small.py").write_text(
        Path("small.py").read_text()
        + "    def scores(self, *given):\n        open('trainers', 'a').write(f'{os.getpid()} ')\n"
        + "        return super().scores(*given)\n"
    )
    processes = [spawn("run", small_network, "--limit", 20) for _ in range(2)]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0]
    assert len(set(Path("trainers").read_text().split())) == 1
    assert len(results()) == 1


def test_folders_from_several_machines_combine(constant):
    run(constant, seeds=2, limit=5, out="laptop")
    run(constant, "cnn-lstm", limit=5, out="cluster")
    named = results("laptop", "cluster")
    assert dict(zip(named.label, named.seeds, strict=True)) == {"cnn-lstm": 1, "Constant": 2}
    shutil.copytree("cluster", "laptop/copied")
    pd.testing.assert_frame_equal(results("laptop"), named)


@pytest.mark.parametrize("file", ["datasets/language/geometry.py", "bayesian/scenes/distances.py"])
def test_an_edit_in_a_sub_folder_outdates_a_stored_result(root, spawn, file):
    for package in ("baselines", "bayesian", "datasets", "harness", "reports"):
        shutil.copytree(root / package, f"copy/sortofclevr/{package}")
    Path("copy/sortofclevr/__init__.py").touch()  # so that the copy comes before what is installed

    def stored():
        command = "run", "bayesian-true-scene", "--limit", 1, "--no-report", "--format", "json"
        out, _ = spawn(*command, env=os.environ | {"PYTHONPATH": "copy"}).communicate()
        return json.loads(out)[0]["stored"]

    assert [stored(), stored()] == [False, True]
    with Path("copy/sortofclevr", file).open("a") as source:
        source.write("# edited\n")
    assert not stored()


def test_a_module_counts_as_source_before_it_is_first_imported():
    program = (
        "from sortofclevr.bayesian.methods import Bayesian\n"
        "from sortofclevr.harness.plugins.sources import source_files\n"
        "print(*(file.name for file in source_files(Bayesian)))"
    )
    assert "distances.py" in subprocess.check_output([sys.executable, "-c", program], text=True)


@pytest.mark.parametrize(
    "value", ["'word.txt'", "('word.txt',)", "{'a': ['word.txt']}", "'models'"]
)
def test_any_parameter_that_names_a_file_is_part_of_the_identity(write, value):
    write(
        "reader.py",
        f"""
        from dataclasses import field
        from typing import Any, Literal
        class Reader(Method):
            source: Any = field(default_factory=lambda: {value})
            design: Literal["notes"] = "notes"
            def answer(self, batch):
                return [None] * len(batch.questions)
        """,
    )
    Path("models").mkdir()
    for word, stored in [("yes", False), ("no", False), ("no", True)]:
        for name in ("word.txt", "models/word.txt"):
            Path(name).write_text(word)
        Path("notes").write_text(str(stored))
        assert run("reader.py:Reader", limit=1).stored[0] == stored


def test_the_identity_of_weights_covers_the_trainer_and_the_loss(small_network, monkeypatch):
    def edited(name):
        with monkeypatch.context() as patch:
            patch.setattr(sources, "file_digest", lambda f: file_digest(f) + "x" * (f.name == name))
            sources._framework_part.cache_clear()
            run(small_network, params={"examples": 768}, limit=1)
        sources._framework_part.cache_clear()
        return len(list(Path("runs/weights").glob("*.safetensors")))

    names = ["", "score.py", "trainer.py", "optimizers.py", "network.py", "training.py"]
    assert [*map(edited, names)] == [1, 1, 2, 3, 4, 5]


def test_a_retrained_row_stays_beside_the_shipped_one(small_network):
    run(small_network, limit=2, out="made")
    shutil.copytree("made/weights", "weights")
    run(small_network, limit=2, retrain=True)
    assert run(small_network, limit=2).weights[0] == "shipped"
    rows = results().set_index("label").weights.to_dict()
    assert rows == {"Small": "shipped", "Small (retrained)": "trained here"}


def test_a_full_disk_gives_one_message_and_every_finished_row(harness, constant, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "")

    run("pixel-rules", limit=2)
    monkeypatch.setattr(os, "fsync", full)
    outcome = harness("run", "pixel-rules", constant, "film", "--limit", 2, "--format", "json")
    assert outcome.code == 1 and len(outcome.rows) == 3
    assert outcome.err.count("Cannot write") == outcome.err.count("No space left") == 1
    assert not list(Path().rglob("*.partial"))


def test_a_result_replaces_one_from_before_an_unset_parameter_was_added(write):
    body = "class Mine(Method):\n    {}\n    def answer(self, b): return ['no'] * len(b.questions)"
    for parameter in ("", "size: int | None = None"):
        write("mine.py", body.format(parameter))
        run("mine.py:Mine", limit=1)
    assert results()["params"].tolist() == [{"size": None}]
