"""A model in the community's style: harness run examples/community_model.py:Mine --suite community

Usually the module is someone's `model.py`, imported as it is, and only the last class is written.
"""

import torch
from torch import nn

from sortofclevr.baselines.community import CommunityNetwork


class Model(nn.Module):
    def __init__(self, lr):
        super().__init__()
        self.image = nn.Sequential(nn.Conv2d(3, 8, 15, 15), nn.ReLU(), nn.Flatten())
        self.head = nn.Sequential(nn.Linear(200 + 18, 64), nn.ReLU(), nn.Linear(64, 10))
        self.optimizer = torch.optim.Adam(self.parameters(), lr=lr)

    def forward(self, img, qst):
        return self.head(torch.cat([self.image(img), qst], dim=1)).log_softmax(1)


class Mine(CommunityNetwork):
    learning_rate = 1e-3

    def build(self, vocabulary):
        return Model(self.learning_rate)
