"""A network's own optimizer, schedule, epochs and checkpoint, against a plain torch loop."""

import os
import signal
from argparse import Namespace
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn

from sortofclevr.datasets.examples import Questions
from sortofclevr.datasets.images.sources import InMemory
from sortofclevr.datasets.images.views import USUAL
from sortofclevr.datasets.suites.training import Epochs, FixedStream
from sortofclevr.harness import InputError, MethodsFailed, check, predictions, run
from sortofclevr.harness.running.opening import open_suite
from sortofclevr.harness.running.store import Store
from sortofclevr.harness.training import checkpoints
from sortofclevr.harness.training.weights import Weights

NET = """
from sortofclevr.harness.training import trainer
schedules = torch.optim.lr_scheduler

class Net(nn.Linear):
    steps = 0
    def forward(self, images, words, image_of):
        self.steps += self.training
        if "DIE_AT" in os.environ:
            trainer.CHECKPOINT_SECONDS = 0
            if self.steps == int(os.environ["DIE_AT"]):
                os.kill(os.getpid(), 9)
        seen = nn.functional.dropout(images.mean((2, 3)), DROPOUT, self.training)
        return super().forward(seen)[image_of], {"loss": 0.1 * self.weight.square().sum()}

class Own(Network):
    epochs = 6
    def build(self, vocabulary):
        return Net(3, len(vocabulary.answers))
    def build_optimizer(self, network):
        return torch.optim.SGD(network.parameters(), 0.5, momentum=0.9)
"""


@pytest.fixture
def own(write, tiles):
    tiles("data/train", 12, seed=1), tiles("data/test", 3)

    def save(more="", dropout=0.0):
        write("own.py", f"DROPOUT = {dropout}\n{NET}{more}\n")
        return "own.py:Own"

    return save


def weights(out="runs"):
    [path] = Path(out, "weights").glob("*.safetensors")
    return Weights.read(path)


@pytest.mark.parametrize("every", ["step", "epoch"])
def test_it_trains_as_a_plain_loop_would(own, every):
    schedule = "    def build_schedule(self, o, n): return schedules.CosineAnnealingLR(o, n)"
    run(own(f"    schedule_every = {every!r}\n{schedule}"), suite="data", device="cpu")

    train = open_suite("data:split=train", Store.at("runs"))
    inputs = (1 - train.pictures(slice(None)) / 255).mean((1, 2))
    torch.manual_seed(0)
    net = nn.Linear(3, 3)
    optimizer = torch.optim.SGD(net.parameters(), 0.5, momentum=0.9)
    falling = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 6)
    for _ in range(6):  # one batch holds the whole split
        loss = nn.functional.cross_entropy(net(inputs), train.questions.answers)
        optimizer.zero_grad()
        (loss + 0.1 * net.weight.square().sum()).backward()
        optimizer.step(), falling.step()
    assert torch.allclose(weights().tensors["weight"], net.weight, atol=1e-5)
    assert weights().record["examples"] == 72


def test_killed_and_resumed_it_ends_with_the_same_weights(own, spawn, capsys):
    schedule = "schedules.LambdaLR(o, lambda step: __import__('numpy').cos(step / n))"
    method = own(f"    def build_schedule(self, o, n): return {schedule}", dropout=0.2)
    settings = {"batch_images": 3, "keep_best": "accuracy"}
    sets = [f"--set={key}={value}" for key, value in settings.items()]
    process = spawn("run", method, "--suite", "data", *sets, env=os.environ | {"DIE_AT": "11"})
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    for out in ("runs", "calm"):
        run(method, suite="data", params=settings, out=out)
    assert "Resuming at step 10 of 24" in capsys.readouterr().err
    assert weights().digest == weights("calm").digest


@pytest.mark.parametrize("seed", range(10))
def test_an_epoch_has_every_question_once_and_resumes_anywhere(seed):
    random = np.random.default_rng(seed)
    image_of = torch.tensor(np.sort(random.integers(0, 12, 60)))
    size, most = map(int, random.integers(1, 8, 2))
    pixels = torch.arange(12, dtype=torch.uint8).view(12, 1, 1, 1).expand(-1, 1, 1, 3)
    questions = Questions([*map(str, range(60))], image_of, torch.arange(60))
    epochs = Epochs(FixedStream(InMemory(pixels), questions, seed, torch.device("cpu")), size, most)
    stream = epochs.batches(0, USUAL)
    first, second = ([next(stream) for _ in range(epochs.steps)] for _ in range(2))
    for batch in first + second:
        shown = batch.images[batch.questions.image_of, 0, 0, 0]
        assert shown.tolist() == image_of[batch.questions.answers].tolist()
        assert len(batch.images) <= size and batch.questions.image_of.bincount().max() <= most
    orders = [[text for batch in own for text in batch.questions.texts] for own in (first, second)]
    assert Counter(orders[0]) == Counter(orders[1]) == Counter(questions.texts)
    assert orders[0] != orders[1]
    resumed = next(epochs.batches(2 * epochs.steps - 1, USUAL))
    assert resumed.questions.texts == second[-1].questions.texts


def test_the_best_weights_are_kept_by_images_held_out_of_training(own):
    ruin = "schedules.LambdaLR(o, lambda step: 1 if step < 4 else -50)"
    method = own(f"    def build_schedule(self, o, n): return {ruin}")
    assert run(method, suite="data", out="last").accuracy[0] < 1
    assert run(method, suite="data", params={"keep_best": "accuracy"}).accuracy[0] == 1
    assert (weights().record["examples"], weights().record["kept_at"]) == (60, 40)


def test_a_split_that_is_scored_chooses_no_weights(tiles):
    tiles("data/train", 20, seed=1), tiles("data/validation", 3), tiles("data/test", 3, seed=2)
    for text, split, trained in [
        ("data", "validation", 20),
        ("data:split=validation", "held-out", 18),
    ]:
        suite = open_suite(text, Store.at("runs")).validated()
        assert (suite.validation(9).split, suite.training_size) == (split, trained)


@pytest.mark.parametrize(
    "mistake, message",
    [
        ("def build_optimizer(self, network): return torch.optim.SGD", "a torch optimizer"),
        (
            "def build_optimizer(self, _): return torch.optim.SGD(Net(1, 1).parameters())",
            "the network it is given",
        ),
        ("def build_schedule(self, o, n): return 0.1", "lr_scheduler"),
        ("def build_schedule(self, o, n): return schedules.ReduceLROnPlateau(o)", "keep_best"),
        ("keep_best = 'f1'", "accuracy"),
        ("def answer(self, batch): return 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_mistake_shows_before_training(own, mistake, message):
    with pytest.raises(MethodsFailed, match=message):
        run(own(f"    {mistake}"), suite="data", params={"epochs": 100_000})


@pytest.mark.parametrize(
    "params, message",
    [
        ({"epochs": 0}, "start_from"),
        ({"start_from": "absent.pt"}, "no file absent.pt"),
        ({"optimizer": "adam"}, "beside build_optimizer"),
        ({"epochs": 1, "examples": 5}, "beside epochs"),
    ],
)
def test_settings_that_cannot_hold_are_refused(own, params, message):
    with pytest.raises(InputError, match=message):
        run(own(), suite="data", params=params)


def test_a_checkpoint_from_elsewhere_is_evaluated_or_trained_on(own):
    # The answers are blue, green and red, and each has the least ink in its own channel.
    state = {"module.weight": -torch.eye(3).flip(0), "module.bias": torch.zeros(3)}
    extras = {"best": np.float64(0.9), "args": Namespace(lr=1), "optimizer": {"state": {}}}
    torch.save({"model": state, **extras}, "theirs.pth")
    [row] = run(own(), suite="data", params={"start_from": "theirs.pth", "epochs": 0}).itertuples()
    assert (row.accuracy, row.weights) == (1, "from a checkpoint")
    assert torch.equal(weights().tensors["weight"], state["module.weight"])

    torch.save({"weight": torch.eye(3).flip(0), "bias": torch.zeros(3)}, "theirs.pth")
    for epochs, accuracy in [(0, 0), (6, 1)]:
        params = {"start_from": "theirs.pth", "epochs": epochs}
        assert run(own(), suite="data", params=params).accuracy[0] == accuracy


def test_our_own_weights_file_is_a_checkpoint(root):
    shipped = root / "baselines/weights/QuestionOnly.standard.safetensors"
    run("question-only", limit=5, out="usual")
    run("question-only", limit=5, params={"start_from": shipped, "epochs": 0})
    assert predictions()["confidence"].equals(predictions("usual")["confidence"])


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    "saved, message",
    [
        ({"weight": Payload()}, "would run code"),
        (nn.Linear(3, 3), "state_dict"),
        ({"weight": torch.ones(3, 3)}, 'Missing key.*"bias"'),
        ({"other": torch.ones(1)}, "none of the network's"),
        (dict.fromkeys(["model", "ema"], nn.Linear(3, 3).state_dict()), "its model or its ema"),
    ],
)
def test_a_checkpoint_that_is_unsafe_or_does_not_fit_is_refused(saved, message):
    torch.save(saved, "theirs.pt")
    with pytest.raises(InputError, match=message):
        checkpoints.load_into(nn.Linear(3, 3), Path("theirs.pt"))
    assert not Path("ran").exists()


def test_curves_go_to_tensorboard(root, harness):
    method = f"{root}/examples/own_recipe.py:Tuned"
    sets = "--set=epochs=2", "--set=scenes=40", "--limit=2", "--no-report"
    assert harness("run", method, "--suite=standard", *sets, "--tensorboard").code == 0
    [folder] = Path("runs/tensorboard").iterdir()
    points = EventAccumulator(str(folder)).Reload().Scalars("validation/accuracy")
    curve = weights().record["curve"]
    assert [point.step for point in points] == [800, 1600]
    assert [point.value for point in points] == pytest.approx([p["accuracy"] for p in curve])


def test_the_example_passes_check(root):
    assert check(f"{root}/examples/own_recipe.py:Tuned", suite="community").passed.all()


def test_a_number_of_examples_overrules_the_epochs_of_a_class(own):
    assert run(own(), suite="data", params={"examples": 40}).train_examples[0] == 40
