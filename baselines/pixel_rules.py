"""No learning at all: how easy clean images are, for anyone who knows the palette."""

from ..datasets.recovery import match_scenes
from ..harness.contract import Batch, Method, Posterior, Prediction


class PixelRules(Method):
    """Reads the objects from exact colours, parses the question, and runs the solver."""

    def check(self) -> None:
        self.task.require("world", "grammar")

    def answer(self, batch: Batch) -> Prediction:
        task, grammar = self.task, self.task.grammar
        scenes = match_scenes(batch.images, task.world)
        table = task.solve(grammar.programs, scenes).tolist()
        column = {text: grammar.meaning(text) for text in set(batch.questions)}
        found = [
            -1 if (program := column[text]) is None else table[image][program]
            for text, image in zip(batch.questions, batch.image_of.tolist(), strict=True)
        ]
        certain = Posterior.certain(scenes)
        return Prediction([task.answers[n] if n >= 0 else None for n in found], posterior=certain)
