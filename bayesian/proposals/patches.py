"""The proposal for any world: a placement's logit is read from the pixels around its centre.

It asks the world where each placement of each object would be, and nothing else. Its cost grows
with the number of distinct centres.
"""

import torch
from torch import Tensor, nn

from ...datasets.errors import Unsupported
from ...datasets.worlds import World
from .factorised import Factorised

MAX_PIXELS = 2_000_000


class PatchNetwork(nn.Module):
    pixels: Tensor  # [centres, pixels of a patch]: where they lie in a padded, flattened image
    slots: Tensor  # [objects, placements]: each one's place among the [centres, kinds] logits

    def __init__(self, world: World, width: int = 96) -> None:
        super().__init__()
        self.world = world
        side = 2 * world.radius + 1
        scenes = world.decode(torch.arange(world.placements)[:, None].expand(-1, world.objects))
        x, y = scenes.centres.clamp(0, world.size - 1).unbind(-1)
        corners, centre = (y * (world.size + side - 1) + x).T.unique(return_inverse=True)
        if len(corners) * side**2 > MAX_PIXELS:
            raise Unsupported(
                f"its {len(corners):,} centres, with {side}×{side} pixels around each, are more "
                f"than the {MAX_PIXELS:,} pixels that the patches proposal can read."
            )
        steps = torch.arange(side)
        offsets = (steps[:, None] * (world.size + side - 1) + steps).flatten()

        # Placements of one kind look alike wherever they are, so they share their weights.
        looks = torch.stack([scenes.shapes.T, scenes.attribute("color").T], dim=-1)
        repeat = _repeats(torch.cat([centre[..., None], looks], dim=-1))
        kinds, kind = (
            torch.cat([looks, repeat[..., None]], -1)
            .flatten(0, 1)
            .unique(dim=0, return_inverse=True)
        )
        self.register_buffer("pixels", corners[:, None] + offsets, persistent=False)
        self.register_buffer("slots", centre * len(kinds) + kind.view_as(centre), persistent=False)
        self.layers = nn.Sequential(
            nn.Linear(3 * side**2, width, bias=False),
            nn.BatchNorm1d(width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, len(kinds)),
        )

    def forward(self, images: Tensor, temperature: float = 1.0) -> Factorised:
        padded = nn.functional.pad(images, (0, 0, *[self.world.radius] * 4)).flatten(1, 2)
        patches = padded.index_select(1, self.pixels.flatten()).float().div_(255)
        logits = self.layers(patches.view(len(images) * len(self.pixels), -1)).view(len(images), -1)
        return Factorised.whole(logits[:, self.slots] / temperature)


def _repeats(rows: Tensor) -> Tensor:
    """For [objects, placements, features]: how many of an object's earlier placements are equal.

    These differ in something that a scene does not show the executor, such as size.
    """
    counted = []
    for own in rows.tolist():
        seen: dict[tuple[int, ...], int] = {}
        for row in map(tuple, own):
            counted.append(seen.get(row, 0))
            seen[row] = counted[-1] + 1
    return torch.tensor(counted).view(rows.shape[:2])
