"""A renderer: harness bench renderers examples/renderer.py:Slices"""

import numpy as np

from sortofclevr.harness import Renderer

Y, X = np.ogrid[-5:6, -5:6]
MASKS = [np.ones((11, 11), bool), X**2 + Y**2 <= 25]  # a square, and a circle


class Slices(Renderer):
    def draw(self, scenes, out):
        images = out.fill_(255).numpy()
        for n, image in enumerate(images):
            objects = zip(
                scenes.centres[n].tolist(), scenes.shapes[n].tolist(), self.colors, strict=True
            )
            for (x, y), shape, color in objects:
                image[y - 5 : y + 6, x - 5 : x + 6][MASKS[shape]] = color
