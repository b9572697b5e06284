"""Fukui et al., "Multimodal Compact Bilinear Pooling for Visual Question Answering" (2016).

The outer product of the image's and the question's vectors, sketched into a few dimensions.
Departures: 512 dimensions, not 16,000; no attention; batch norm instead of the signed square
root, whose gradient is unbounded at zero.
"""

import torch
from torch import Tensor, nn

from ..harness.contract.vocabulary import Vocabulary
from .baseline import Baseline
from .layers.fusion import WIDTH, Fused, classifier, image_vector, question_vector


class CompactBilinear(nn.Module):
    """The count sketch of an outer product is the convolution of its factors' sketches."""

    buckets: Tensor  # [2, inputs]
    signs: Tensor  # [2, inputs]

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.outputs = outputs
        buckets = [torch.randperm(max(inputs, outputs))[:inputs] % outputs for _ in range(2)]
        self.register_buffer("buckets", torch.stack(buckets))
        self.register_buffer("signs", torch.randint(2, (2, inputs)) * 2.0 - 1)

    def forward(self, image: Tensor, question: Tensor) -> Tensor:
        return torch.fft.irfft(self._spectrum(image, 0) * self._spectrum(question, 1), self.outputs)

    def _spectrum(self, x: Tensor, factor: int) -> Tensor:
        sketch = x.new_zeros(len(x), self.outputs)
        return torch.fft.rfft(sketch.index_add(1, self.buckets[factor], x * self.signs[factor]))


class Bilinear(Baseline):
    """The CNN+LSTM, fused by multimodal compact bilinear pooling."""

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        fuse = CompactBilinear(WIDTH, 512)
        head = classifier(512, vocabulary)
        return Fused(image_vector(self.grid), question_vector(vocabulary), fuse, head)
