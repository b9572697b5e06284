import itertools
import json
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr
from sortofclevr.harness import cli

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test runs in an empty folder, so the default `runs` is its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def samples():
    folder = ROOT.parent / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("other programs' sample files are not beside this checkout")
    return folder


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    return torch.device(request.param)


@pytest.fixture(scope="session")
def tiny():
    """Three objects on a 4×4 grid: few enough scenes to enumerate, and crowded."""
    return SortOfClevr(size=8, radius=2, spacing=2, colors=("red", "green", "blue"))


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)


@pytest.fixture
def harness(capsys, monkeypatch):
    """Runs the command line in this process."""

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["harness", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def spawn():
    """Starts the command line in a process of its own."""

    def start(*arguments, **options):
        command = [sys.executable, "-m", "sortofclevr.harness", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(command, **pipes | options)

    return start


@pytest.fixture
def write():
    """Writes a plug-in's file, with the usual imports."""

    def save(name, source):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        imports = "import os, torch\nfrom torch import nn\nfrom sortofclevr.harness import *\n"
        path.write_text(imports + textwrap.dedent(source), encoding="utf-8")
        return path

    return save


@pytest.fixture
def constant(write):
    """A method that always says its parameter `word`."""
    write(
        "constant.py",
        """
        class Constant(Method):
            word: str = "yes"
            def answer(self, batch):
                return [self.word] * len(batch.questions)
        """,
    )
    return "constant.py:Constant"


@pytest.fixture
def small_network(write):
    """A network with dropout and batch norm that trains in a moment. It dies at step $DIE_AT."""
    write(
        "small.py",
        """
        from sortofclevr.harness.training import trainer

        class Net(nn.Module):
            steps = 0
            def __init__(self, vocabulary):
                super().__init__()
                self.image = nn.Sequential(nn.AvgPool2d(15), nn.Flatten(), nn.LazyLinear(16))
                self.words = nn.EmbeddingBag(len(vocabulary.words), 16)
                self.head = nn.Sequential(
                    nn.BatchNorm1d(16), nn.Dropout(0.2), nn.Linear(16, len(vocabulary.answers))
                )
            def forward(self, images, words, image_of):
                self.steps += self.training
                if "DIE_AT" in os.environ:
                    trainer.CHECKPOINT_SECONDS = 0 if self.steps < 20 else 1e9
                    if self.steps == int(os.environ["DIE_AT"]):
                        os.kill(os.getpid(), int(os.environ["SIGNAL"]))
                return self.head(self.image(images)[image_of] + self.words(words))

        class Small(Network):
            examples: int = 15_360
            def build(self, vocabulary):
                return Net(vocabulary)
        """,
    )
    return "small.py:Small"


COLORS = {"red": (220, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 220)}


@pytest.fixture
def tiles():
    """Writes a folder of noisy tiles, each asked its colour. `change(n)` adds to a row."""

    def save(folder, count, seed=0, change=lambda n: {}):
        Path(folder).mkdir(parents=True, exist_ok=True)
        generator, lines = np.random.default_rng(seed), []
        for n, color in zip(range(count), itertools.cycle(COLORS), strict=False):
            pixels = COLORS[color] + generator.integers(-20, 20, (16, 16, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(f"{folder}/{n}.png")
            row = {"file_name": f"{n}.png", "question": "What colour is it?", "answer": color}
            lines.append(json.dumps(row | change(n)) + "\n")
        Path(folder, "metadata.jsonl").write_text("".join(lines))

    return save


@pytest.fixture
def sighted(write):
    """A method that is always right about `tiles`."""
    write(
        "sighted.py",
        """
        class Sighted(Method):
            def answer(self, batch):
                strongest = batch.images.float().mean((1, 2)).argmax(1)[batch.image_of]
                return [["red", "green", "blue"][n] for n in strongest]
        """,
    )
    return "sighted.py:Sighted"
