"""A likelihood: harness run bayesian --set likelihood=examples/likelihood.py:Laplace"""

from sortofclevr.bayesian.parts import Likelihood


class Laplace(Likelihood):
    """Independent Laplace noise on each channel of each pixel, whose values are from 0 to 1."""

    def __call__(self, images, scenes, image_of):
        errors = self.task.render(scenes).short() - images[image_of]
        return -errors.abs().sum((1, 2, 3)) / 255 / (self.width or 0.05)
