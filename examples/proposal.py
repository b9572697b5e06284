"""A proposal: harness run bayesian --set proposal=examples/proposal.py:Filters --budget quick"""

from torch import nn

from sortofclevr.bayesian.parts import Proposal


class Filters(Proposal):
    """One linear filter for each object and shape, slid over the colours of Sort-of-CLEVR."""

    recipe = {"optimizer": "adam", "learning_rate": 0.02}  # noqa: RUF012

    def __init__(self, world):
        super().__init__(world)
        objects, shapes, width = world.objects, len(world.shapes), 2 * world.radius + 1
        self.filters = nn.Conv2d(objects, objects * shapes, width, groups=objects)

    def forward(self, images):
        palette = images.new_tensor(self.world.palette)
        masks = (images[..., None, :] == palette).all(-1).permute(0, 3, 1, 2)
        # A placement numbers a (shape, y, x), which is the order that these are in already.
        return self.filters(masks.float()).reshape(len(images), self.world.objects, -1)
