"""A torch network: harness run examples/network.py:Gated --budget quick"""

from torch import nn

from sortofclevr.harness import Network


class GatedNet(nn.Module):
    def __init__(self, words, answers, width):
        super().__init__()
        self.image = nn.Sequential(
            nn.Conv2d(3, 32, 5, stride=5), nn.ReLU(),
            nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(3),
            nn.Flatten(), nn.LazyLinear(width), nn.BatchNorm1d(width),
        )  # fmt: skip
        self.question = nn.EmbeddingBag(words, width, padding_idx=0)
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, answers))

    def forward(self, images, words, image_of):
        return self.head(self.image(images)[image_of] * self.question(words))


class Gated(Network):
    """A bag of words gates a CNN's features."""

    width: int = 128

    def build(self, vocabulary):
        return GatedNet(len(vocabulary.words), len(vocabulary.answers), self.width)
