"""Vaswani et al., "Attention Is All You Need" (2017), as an encoder and a one-token decoder.

Self-attention runs over the image's cells once for an image; each question then reads them
through cross-attention. Departure: an LSTM reads the words.
"""

from torch import Tensor, nn

from ..harness.contract.vocabulary import Vocabulary
from .encoders import Baseline, ByImage, CellEncoder, Explained, QuestionEncoder, attending, mlp

WIDTH, HEADS = 64, 4


def feed_forward() -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(WIDTH), mlp(WIDTH, 3 * WIDTH, activation=nn.GELU), nn.Linear(3 * WIDTH, WIDTH)
    )


class Layer(nn.Module):
    """Tokens attend to cells, or to one another if there are none."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.query = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)
        self.key_value, self.out = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.feed_forward = feed_forward()

    def forward(self, tokens: Tensor, cells: Tensor | None = None) -> tuple[Tensor, Tensor]:
        def heads(x: Tensor) -> Tensor:
            return x.unflatten(-1, (HEADS, -1)).transpose(1, 2)

        normalised = self.norm(tokens)
        key, value = map(heads, self.key_value(normalised if cells is None else cells).chunk(2, -1))
        attention = (heads(self.query(normalised)) @ key.mT / key.shape[-1] ** 0.5).softmax(-1)
        tokens = tokens + self.out((attention @ value).transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens), attention


class EncoderDecoder(nn.Module):
    def __init__(self, vocabulary: Vocabulary, grid: int, encode: int = 3, decode: int = 3) -> None:
        super().__init__()
        cells, self.question = CellEncoder(grid, sharp=True), QuestionEncoder(vocabulary, WIDTH)
        self.cells = nn.Sequential(cells, mlp(cells.width, 96), nn.Linear(96, WIDTH))
        self.encoder, self.norm = nn.ModuleList(Layer() for _ in range(encode)), nn.LayerNorm(WIDTH)
        self.decoder = nn.ModuleList(Layer() for _ in range(decode))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(vocabulary.answers)))

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Explained:
        cells = self.cells(images)
        for layer in self.encoder:
            cells, _ = layer(cells)
        cells = self.norm(cells)

        by_image, maps = ByImage(image_of, len(images)), []
        tokens = by_image.spread(self.question(words))
        for layer in self.decoder:
            tokens, attention = layer(tokens, cells)
            maps.append(by_image.collect(attention.detach().mean(1)))
        return attending(self.head(by_image.collect(tokens)), *maps)


class Transformer(Baseline):
    """Self-attention over the image's cells, read by the question through cross-attention."""

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        return EncoderDecoder(vocabulary, self.grid)
