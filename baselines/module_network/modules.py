"""The modules, and running a batch of layouts with them."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn

from ...datasets.errors import Unsupported
from ...datasets.language.geometry import DIRECTIONS
from ...datasets.language.programs import Program
from ...datasets.language.schema import call
from ...datasets.language.stack_machine import StackMachine, Step
from ...datasets.task import Task
from ...harness.contract.network import resized
from ..layers.blocks import convolution, mlp, places
from ..layers.cells import SIZE
from .layouts import Policy

GRID, WIDTH, KEY = 8, 64, 12
DIRECTED, UNDIRECTED = ("relate", "step"), ("closest", "furthest", "same_shape", "others_of_shape")
DESCRIBED, COMPARED = ("shape", "color"), ("more", "fewer", "as_many")
_ANY = call("exists", call("everything"))  # stands in for a question that is declined


class Relate(nn.Module):
    """For each of a few relations, [cells, cells]: how far the second stands in it to the first."""

    offsets: Tensor

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.query, self.key = (nn.Linear(WIDTH, relations * KEY) for _ in range(2))
        self.by_offset = nn.Embedding((2 * GRID - 1) ** 2, relations)
        nn.init.zeros_(self.by_offset.weight)
        self.exclusive = nn.Parameter(torch.zeros(relations, 1, 1))  # one cell, or any number
        place = (torch.arange(GRID)[:, None] * (2 * GRID - 1) + torch.arange(GRID)).flatten()
        self.register_buffer("offsets", place - place[:, None] + place[-1], persistent=False)

    def forward(self, cells: Tensor, present: Tensor | None) -> Tensor:
        """[images, relations, cells, cells]. Without `present`, empty cells can be reached too."""
        query, key = (
            f(cells).unflatten(2, (-1, KEY)).transpose(1, 2) for f in (self.query, self.key)
        )
        # Calling the embedding gives the same, but its gradient is slow for rows this short.
        by_offset = (4 * self.by_offset.weight.T).index_select(1, self.offsets.flatten())
        scores = query @ key.mT + by_offset.view(-1, GRID**2, GRID**2)
        if present is None:
            return (scores - 4).sigmoid()
        weights = present[:, None]
        one = (scores + (weights + 1e-9).log()).softmax(-1)
        return torch.lerp(scores.sigmoid() * weights, one, (4 * self.exclusive).sigmoid())


class Modules(nn.Module):
    """An attention is [questions, cells]: how far each cell holds one of the objects meant."""

    coordinates: Tensor

    def __init__(self, task: Task, answers: int, policy: Policy | None = None) -> None:
        super().__init__()
        self.schema, self.words, self.answers = task.schema, task.schema.words, answers
        self.policy = policy  # which lays the modules out, or else the grammar does
        self.parse = lru_cache(2**16)(task.grammar.parse)
        self.image = nn.Sequential(
            convolution(3, 32, 5, 5, 0),
            convolution(32, 48, 3, 1, 1),
            convolution(48, WIDTH, 3, 2, 1),
        )
        self.register_buffer("coordinates", places(GRID), persistent=False)
        self.cells = mlp(WIDTH + 2, WIDTH, WIDTH, activation=nn.SiLU)

        self.present, self.find = nn.Linear(WIDTH, 1), nn.Linear(WIDTH, len(self.words))
        nn.init.constant_(self.present.bias, -2)  # most cells are empty
        relations = {**dict.fromkeys(DIRECTED, len(DIRECTIONS)), **dict.fromkeys(UNDIRECTED, 1)}
        self.relate = nn.ModuleDict({name: Relate(count) for name, count in relations.items()})
        self.describe = nn.ModuleDict({name: nn.Linear(WIDTH, answers) for name in DESCRIBED})
        self.compare = nn.ModuleDict({name: _head(2, answers) for name in COMPARED})
        self.exists, self.count = _head(2, answers), _head(1, answers)

    def forward(
        self, images: Tensor, layouts: Sequence[Program | None], image_of: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        grid = self.image(resized(images, SIZE)).flatten(2).mT
        cells = self.cells(torch.cat([grid, self.coordinates.expand(len(grid), -1, -1)], dim=-1))
        present = self.present(cells).sigmoid().mT  # [images, 1, cells]
        found = (self.find(cells).mT.sigmoid() * present).flatten(0, 1)
        matrices: dict[str, Tensor] = {}
        attention = cells.new_zeros(len(layouts), GRID**2)

        def find(image: Tensor, words: Tensor) -> Tensor:
            return found.index_select(0, image * len(self.words) + words)

        def apply(step: Step, *inputs: Tensor) -> Tensor:
            image = image_of.index_select(0, step.rows)
            operation = step.operation
            if not self.training and inputs and inputs[0].shape[1] == GRID**2:
                attention[step.rows] = inputs[0].detach()  # what the last module was shown
            if operation in self.relate:
                if operation not in matrices:
                    matrices[operation] = self.relate[operation](
                        cells, None if operation == "step" else present
                    )
                table = matrices[operation]
                own = table.flatten(0, 1).index_select(0, image * table.shape[1] + step.words)
                source = inputs[0] if operation == "step" else _focus(inputs[0])
                return _pool(source, own)
            if operation in self.describe:
                pooled = _pool(_focus(inputs[0]), cells.index_select(0, image))
                return self.describe[operation](pooled)
            if operation in self.compare:
                return self.compare[operation](torch.cat(inputs, dim=1))
            match operation:
                case "everything":
                    return present[image, 0]
                case "find" | "half":
                    return find(image, step.words)
                case "filter":
                    return inputs[0].minimum(find(image, step.words))
                case "and":
                    return inputs[0].minimum(inputs[1])
                case "or":
                    return inputs[0].maximum(inputs[1])
                case "unique":
                    return inputs[0]
                case "1":
                    return cells.new_ones(len(image), 1)
                case "count":
                    return inputs[0].sum(1, keepdim=True)
                case "exists":
                    return self._exists(inputs[0])
                case "in_half":
                    return self._exists(inputs[0].minimum(find(image, step.words)))
            raise Unsupported(f"it has no module for {operation}.")

        programs = [layout or _ANY for layout in layouts]
        machine = StackMachine(programs, torch.arange(len(layouts)), self.schema, images.device)
        logits = cells.new_empty(len(layouts), self.answers)
        for type_, rows, value in machine.run(apply):
            logits.index_copy_(0, rows, self.count(value) if type_ == "number" else value)
        return logits, {"attention": attention.view(-1, GRID, GRID)}

    def lay_out(self, texts: Sequence[str]) -> Sequence[Program | None]:
        if self.policy is not None:
            return self.policy(texts).layouts
        return [question and question.program for question in map(self.parse, texts)]

    def _exists(self, attention: Tensor) -> Tensor:
        return self.exists(torch.stack([attention.sum(1), attention.amax(1)], dim=1))


def _head(inputs: int, answers: int) -> nn.Module:
    return nn.Sequential(mlp(inputs, 32, 32, activation=nn.SiLU), nn.Linear(32, answers))


def _pool(attention: Tensor, values: Tensor) -> Tensor:
    """The sum over cells of [questions, cells, width] values, each weighted by its attention."""
    return attention.unsqueeze(1).bmm(values).squeeze(1)


def _focus(attention: Tensor) -> Tensor:
    """Where one object is meant, only the attention's proportions matter."""
    return attention / (attention.sum(1, keepdim=True) + 1e-3)
