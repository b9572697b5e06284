"""A rule-based method: harness run examples/rules.py:CountPixels"""

import torch

from sortofclevr.harness import Method, Scenes


class CountPixels(Method):
    """The mean of an object's pixels is its centre, and their count tells its shape."""

    threshold: int = 90  # a whole circle has 81 pixels, and a whole square 121

    def answer(self, batch):
        palette = batch.images.new_tensor(self.task.world.palette)
        masks = (batch.images[:, None] == palette[:, None, None]).all(-1)  # [images, objects, y, x]
        area, steps = masks.sum((2, 3)), torch.arange(masks.shape[-1], device=self.device)
        sums = torch.stack([(masks.sum(axis) * steps).sum(-1) for axis in (2, 3)], dim=-1)
        scenes = Scenes((sums / area[..., None]).round().long(), (area < self.threshold).long())
        programs = [self.task.grammar.parse(text).program for text in batch.questions]
        found = self.task.solve(programs, scenes)[batch.image_of, range(len(programs))]
        return [self.task.answers[n] if n >= 0 else None for n in found.tolist()]
