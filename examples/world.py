"""A world: harness run bayesian module-network --suite examples/world.py:Columns --budget quick"""

import torch

from sortofclevr.harness import Scenes, World


class Columns(World):
    """Four bars or blocks, each at some height in a column of its own."""

    size = 32
    radius = 3
    colors = ("red", "green", "blue")
    shapes = ("bar", "block")
    objects = 4
    placements = 26 * 2 * 3

    def place(self, placements):
        height, shapes, colors = torch.unravel_index(placements, (26, 2, 3))
        x = torch.arange(4, 32, 8, device=placements.device).expand_as(height)
        return Scenes(torch.stack([x, height + 3], dim=-1), shapes, colors)

    def render(self, scenes):
        steps = torch.arange(self.size, device=scenes.shapes.device)
        dx, dy = (steps - scenes.centres[..., None]).abs().unbind(2)
        across, down = dx <= 3, dy <= 1 + 2 * scenes.shapes[..., None]
        paint = torch.nn.functional.one_hot(scenes.colors, 3) * 255.0
        return torch.einsum("noy,nox,noc->nyxc", down.float(), across.float(), paint).byte()
