"""The paper's own proposal (section 4.3.1): four convolutions, then a dense head for each latent.

The paper gives the filters and kernels. The strides and the embedding's width are our guesses.
Images of another size are resized to the paper's.
"""

from torch import Tensor, nn

from ...datasets.worlds import World
from ...harness.contract.network import ink, resized
from .factorised import Factorised

PAPER_SIZE = 75


class PaperNetwork(nn.Module):
    def __init__(self, world: World, embedding: int = 224) -> None:
        super().__init__()
        self.world, layers, channels, size = world, [], 3, PAPER_SIZE
        for kernel, stride in ((4, 2), (5, 2), (2, 2), (3, 1)):
            layers += [nn.Conv2d(channels, 32, kernel, stride), nn.ReLU(inplace=True)]
            channels = 32
            size = (size - kernel) // stride + 1
        self.embed = nn.Sequential(
            *layers, nn.Flatten(), nn.Linear(32 * size**2, embedding), nn.ReLU()
        )
        self.heads = nn.Linear(embedding, world.objects * sum(world.axes))

    def forward(self, images: Tensor, temperature: float = 1.0) -> Factorised:
        logits = self.heads(self.embed(resized(ink(images), PAPER_SIZE))).unflatten(
            1, (self.world.objects, -1)
        )
        return Factorised.from_logits(logits / temperature, self.world)
