"""A network with its own recipe: harness run examples/own_recipe.py:Tuned --suite community"""

import torch
from torch import nn

from sortofclevr.harness import Network


class Net(nn.Module):
    def __init__(self, vocabulary, width=32):
        super().__init__()
        self.image = nn.Sequential(nn.Conv2d(3, 8, 15, 15), nn.Flatten(), nn.LazyLinear(width))
        self.question = nn.EmbeddingBag(len(vocabulary.words), width, padding_idx=0)
        self.head = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, len(vocabulary.answers)))

    def forward(self, images, words, image_of):
        gate = self.question(words).sigmoid()
        logits = self.head((1 + self.image(images)[image_of]) * gate)
        return logits, {"loss": 0.01 * gate.mean()}  # added to the cross-entropy


class Tuned(Network):
    epochs = 10
    keep_best = "accuracy"
    learning_rate = 0.01

    def build(self, vocabulary):
        return Net(vocabulary)

    def build_optimizer(self, network):
        optimizer = torch.optim.AdamW(network.parameters(), self.learning_rate, weight_decay=0.1)

        def clip(*_):
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)

        optimizer.register_step_pre_hook(clip)
        return optimizer

    def build_schedule(self, optimizer, length):
        return torch.optim.lr_scheduler.OneCycleLR(optimizer, self.learning_rate, length)
