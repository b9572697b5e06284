"""The variational autoencoder behind the paper's ABC kernel (section 4.1)."""

import torch
from torch import Tensor, nn

from ...datasets.examples import Examples
from ...datasets.task import Task
from ...harness.contract.network import ink, resized
from ...harness.contract.parameters import Count, Positive
from ...harness.contract.recipe import Recipe, Trained
from ...harness.contract.vocabulary import Vocabulary

LATENTS, PATCH, PIXEL_DEVIATION = 64, 5, 0.2


class Autoencoder(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        grid = max(1, (size // PATCH - 1) // 2)  # the side of the smallest feature map
        self.size = (2 * grid + 1) * PATCH  # the nearest that the layers fit
        self.encoder = nn.Sequential(
            nn.Conv2d(3, 32, PATCH, PATCH),
            nn.SiLU(),
            nn.Conv2d(32, 32, 3, 2),
            nn.SiLU(),
            nn.Flatten(),
            nn.Linear(32 * grid**2, 2 * LATENTS),
        )
        self.decoder = nn.Sequential(
            nn.Linear(LATENTS, 48 * grid**2),
            nn.SiLU(),
            nn.Unflatten(1, (48, grid, grid)),
            nn.ConvTranspose2d(48, 32, 3, 2),
            nn.SiLU(),
            nn.ConvTranspose2d(32, 3, PATCH, PATCH),
        )

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the deviation of q(z | image)."""
        mean, log_deviation = self.encoder(resized(ink(images), self.size)).chunk(2, dim=1)
        return mean, log_deviation.exp()


class Autoencoding(Recipe):
    """Maximises the ELBO of the simulator's images."""

    learns_from = "images"

    examples: Count = 192_000
    batch_images: Count = 32
    learning_rate: Positive = 0.002

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        return Autoencoder(task.world.size)

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        mean, deviation = trained.network(examples.images)
        decoder = trained.network.get_submodule("decoder")
        decoded = decoder(mean + deviation * torch.randn_like(mean))
        errors = decoded - resized(ink(examples.images), decoded.shape[-1])
        misfit = (errors / PIXEL_DEVIATION).square().sum() / 2
        divergence = ((mean.square() + deviation.square() - 1) / 2 - deviation.log()).sum()
        return (misfit + divergence) / len(mean)
