"""No learning at all: how easy clean images are, for anyone who knows the palette."""

from functools import lru_cache

from ..datasets.sort_of_clevr.recovery import match_scenes
from ..datasets.sort_of_clevr.world import SortOfClevr
from ..harness.contract.method import Batch, Method
from ..harness.contract.prediction import Posterior, Prediction


class PixelRules(Method):
    """Reads the objects from exact colours, parses the question, and runs the solver."""

    def check(self) -> None:
        SortOfClevr.of(self.task)
        self.task.require("grammar")

    def prepare(self) -> None:
        self.parse = lru_cache(2**16)(self.task.grammar.parse)

    def answer(self, batch: Batch) -> Prediction:
        task = self.task
        scenes = match_scenes(batch.images, SortOfClevr.of(self.task))
        read = {n: q.program for n, text in enumerate(batch.questions) if (q := self.parse(text))}
        found = task.solve_each(list(read.values()), scenes, batch.image_of[list(read)])
        said = {n: task.answers[a] for n, a in zip(read, found.tolist(), strict=True) if a >= 0}
        answers = [said.get(n) for n in range(len(batch.questions))]
        return Prediction(answers, posterior=Posterior.certain(scenes))
