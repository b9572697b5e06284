"""Choosing a GPU, and keeping its arithmetic the same from run to run."""

import numpy as np
import pytest
import torch

from sortofclevr.harness import InputError, predictions, run
from sortofclevr.harness.running.outputs import likeliest
from sortofclevr.harness.system import gpus, machine

CPU = torch.device("cpu")


@pytest.fixture
def unchecked():
    yield [gpus.usable.cache_clear(), gpus.fault.cache_clear()]
    gpus.usable.cache_clear(), gpus.fault.cache_clear()


def test_a_card_that_runs_no_kernel_is_passed_over_with_one_message(unchecked, monkeypatch, capsys):
    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nand a page of advice")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", too_old)
    assert machine.choose_device("auto") == machine.choose_device("auto") == CPU
    [line] = capsys.readouterr().err.splitlines()
    assert "no kernel image" in line and line.endswith(gpus.REINSTALL)
    with pytest.raises(InputError, match="no kernel image"):
        machine.choose_device("cuda")


@pytest.mark.parametrize("present, hidden", [(True, False), (True, True), (False, False)])
def test_a_gpu_that_torch_cannot_see_is_mentioned(unchecked, monkeypatch, capsys, present, hidden):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(gpus, "_present", lambda: present)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "" if hidden else "0")
    assert machine.choose_device("auto") == CPU
    assert (gpus.REINSTALL in capsys.readouterr().err) == (present and not hidden)


@pytest.mark.parametrize(
    "choice",
    [
        "torch.backends.fp32_precision = 'tf32'",
        "torch.backends.cudnn.conv.fp32_precision = 'tf32'",
        "torch.backends.cuda.matmul.allow_tf32 = True",
        "torch.set_float32_matmul_precision('medium')",
    ],
)
def test_a_plug_ins_choice_of_precision_reaches_no_other_method(write, choice):
    write(
        "precise.py",
        f"""
        {choice}
        class Hasty(Method):
            def answer(self, batch):
                {choice}
                return ["yes"] * len(batch.questions)
        class Careful(Method):
            def answer(self, batch):
                cuda, cudnn = torch.backends.cuda, torch.backends.cudnn
                assert not (cuda.matmul.allow_tf32 or cudnn.allow_tf32)
                assert cuda.matmul.fp32_precision == cudnn.conv.fp32_precision == "ieee"
                assert torch.get_float32_matmul_precision() == "highest"
                return ["no"] * len(batch.questions)
        """,
    )
    before = torch.backends.cudnn.conv.fp32_precision, torch.get_float32_matmul_precision()
    with gpus.exact(CPU):
        assert run("precise.py:Hasty", "precise.py:Careful", limit=1)["accuracy"].count() == 2
    assert (
        torch.backends.cudnn.conv.fp32_precision,
        torch.get_float32_matmul_precision(),
    ) == before
    assert torch.backends.cudnn.allow_tf32


def test_a_tie_goes_to_the_first_answer_however_it_was_rounded():
    third = 0.1 + 0.2
    rows = np.array([[0.3, third, 0.1], [third, 0.3, 0.1], [0.3, 0.3001, 0.1]])
    assert third > 0.3 and likeliest(rows).tolist() == [0, 0, 1]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize(
    "method, suite",
    [("film", "standard"), ("module-network", "standard"), ("bayesian", "occluded")],
)
def test_cuda_gives_the_same_weights_and_answers_twice(method, suite):
    for out in "ab":
        run(method, suite=suite, params={"examples": 8000}, limit=200, device="cuda", out=out)
    columns = ["answer", "confidence"]
    assert predictions("a")[columns].equals(predictions("b")[columns])
