"""Your own training loop, then the harness's table: python examples/own_loop.py"""

import torch
from torch import nn
from torch.utils.data import DataLoader

from sortofclevr.harness import dataset, score_model


class Net(nn.Module):
    def __init__(self, vocabulary, width=32):
        super().__init__()
        self.image = nn.Sequential(nn.Conv2d(3, 8, 15, 15), nn.Flatten(), nn.Linear(200, width))
        self.question = nn.EmbeddingBag(len(vocabulary.words), width, padding_idx=0)
        self.head = nn.Linear(2 * width, len(vocabulary.answers))

    def forward(self, image, words):
        return self.head(torch.cat([self.image(image), self.question(words)], dim=1).relu())


if __name__ == "__main__":
    train = dataset("community", split="train", images=200)
    model = Net(train.vocabulary)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for batch in DataLoader(train, batch_size=64, shuffle=True, num_workers=2):
        loss = nn.functional.cross_entropy(model(batch["image"], batch["words"]), batch["label"])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(score_model(model, "community", limit=50)[["label", "accuracy"]])
