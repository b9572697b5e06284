import os
import signal
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch

from sortofclevr.harness import InputError, MethodsFailed, predictions, run
from sortofclevr.harness.running.scheduling import Local
from sortofclevr.harness.running.slurm import Slurm

# Stand-ins for a cluster. Like the real one, sbatch returns at once; sacct knows how a job ended.
SBATCH = """#!/bin/bash
id=$$
last=$(sed -n 's/^#SBATCH --array=0-\\([0-9]*\\).*/\\1/p' "$1")
cat "$1" >> "$CLUSTER/submitted"
for task in $(seq 0 "${last:-0}"); do
  name=$id${last:+_$task}
  (
    export SLURM_JOB_ID=$id SLURM_NTASKS=1 SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NODEID=0
    [ -z "$last" ] || export SLURM_ARRAY_JOB_ID=$id SLURM_ARRAY_TASK_ID=$task
    while bash "$1"; code=$?; rm "$CLUSTER/requeued" 2>/dev/null; do :; done
    [ $code = 0 ] && state=COMPLETED || state=FAILED
    echo "$name|$state|node" >> "$CLUSTER/ended"
  ) >> "$(dirname "$1")/${name}_0_log.out" 2>&1 &
done
echo "Submitted batch job $id"
"""
SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do case $1 in --output|--error) shift 2;; *) shift;; esac; done
exec "$@"
"""
SCONTROL = """#!/bin/bash
[ "$1" = requeue ] && touch "$CLUSTER/requeued"
"""
SACCT = """#!/bin/bash
echo "JobID|State|NodeList"; cat "$CLUSTER/ended" 2>/dev/null; true
"""


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    pytest.importorskip("submitit")
    folder = tmp_path / "cluster"
    folder.mkdir()
    for name, script in {
        "sbatch": SBATCH,
        "srun": SRUN,
        "sacct": SACCT,
        "scontrol": SCONTROL,
    }.items():
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    monkeypatch.setenv("CLUSTER", str(folder))
    Path("slurm.toml").write_text('partition = "short"\ntime = 5\n')
    return folder


@pytest.fixture
def crashes(write):
    write("crashes.py", "class Crashes(Method):\n  def answer(self, batch): os._exit(3)")
    return "crashes.py:Crashes"


def answers(folder):
    return predictions(folder).sort_values(["label", "seed", "question_id"], ignore_index=True)


def test_two_jobs_give_the_answers_of_one_and_survive_a_crash(small_network, crashes):
    run(small_network, seeds=2, limit=20, out="one")
    with pytest.raises(
        MethodsFailed, match="Crashes, seed 0 failed: its process crashed"
    ) as caught:
        run(crashes, small_network, seeds=2, limit=20, jobs=2, out="two")
    assert caught.value.results.label.tolist() == ["Small"]
    pd.testing.assert_frame_equal(answers("one"), answers("two"), atol=1e-6)


def test_workers_take_the_gpus_in_turn(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert [d.index for d in Local(torch.device("cuda"), None, 3).devices(3)] == [0, 1, 0]
    assert [d.index for d in Local(torch.device("cuda:1"), None, 2).devices(2)] == [1, 1]


def test_slurm_runs_the_same_jobs_and_survives_a_crash(cluster, small_network, crashes):
    run(small_network, limit=20, device="cpu", out="here")
    with pytest.raises(MethodsFailed, match=r"SLURM job \S+ did not finish"):
        run(crashes, small_network, limit=20, slurm="slurm.toml", out="there")
    assert (cluster / "submitted").read_text().count("#SBATCH --partition=short") == 2
    pd.testing.assert_frame_equal(answers("here"), answers("there"), atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [("partiton = 'a'", "partiton"), ("time = ", "Invalid"), ("time = '2h'", "H:MM:SS")],
)
def test_a_bad_slurm_configuration_is_refused(cluster, constant, text, message):
    Path("slurm.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        run(constant, slurm="slurm.toml")


@pytest.mark.parametrize("minutes", [600, 1], ids=["pre-empted", "timed out"])
def test_a_stopped_slurm_job_is_requeued_and_resumes(cluster, small_network, monkeypatch, minutes):
    """submitit takes a signal that comes near the time limit for a time-out."""
    run(small_network, limit=20, device="cpu", out="calm")
    Path("slurm.toml").write_text(f"time = {minutes}")
    monkeypatch.setenv("DIE_AT", "25")
    monkeypatch.setenv("SIGNAL", str(int(signal.SIGUSR2)))
    run(small_network, limit=20, slurm="slurm.toml")
    logs = "".join(path.read_text() for path in Path("runs/slurm").glob("*.out"))
    assert "Resuming at step 19" in logs and ("timed-out" in logs) == (minutes == 1)
    pd.testing.assert_frame_equal(answers("calm"), answers("runs"), atol=1e-6)


@pytest.mark.parametrize(
    ("text", "minutes", "device"),
    [
        ("time = 90\ngpus_per_node = 1", 90, "cuda"),
        ('time = "90:30"\ngpus_per_node = 0\nmem_per_gpu = "4G"', 91, "cpu"),
        ('time = "1:30:00"\ngres = "tmp:9G,gpu:a100:2"', 90, "cuda"),
        ('time = 01:30:00\ngres = "gpu:0"', 90, "cpu"),
        ('time = "2-12"\ngpus-per-task = 1', 3600, "cuda"),
        ('[additional_parameters]\ntime = "1-00:30"\ngres = "gpu"', 1470, "cuda"),
        ('[additional_parameters]\ngpus = "v100:1"', 240, "cuda"),
    ],
)
def test_sbatchs_own_spellings(cluster, text, minutes, device):
    Path("slurm.toml").write_text(text)
    slurm = Slurm(Path("slurm.toml"), Path("logs"), "auto", None)
    assert (slurm.executor.parameters["time"], slurm.device.type) == (minutes, device)


def test_workers_stop_with_their_parent(write, spawn):
    write(
        "waits.py",
        """
        import time
        class Waits(Method):
            def answer(self, batch):
                open(f"{os.getpid()}.pid", "w").close()
                time.sleep(300)
        """,
    )
    parent = spawn("run", "waits.py:Waits", "--seeds", 2, "--jobs", 2, "--limit", 1)
    while len(list(Path().glob("*.pid"))) < 2 and parent.poll() is None:
        time.sleep(0.1)
    parent.kill()
    parent.communicate(timeout=100)  # the pipes close only when every worker has ended
    assert parent.returncode == -signal.SIGKILL
