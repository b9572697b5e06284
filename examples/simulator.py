"""Any simulator: harness run bayesian-true-scene film --suite examples/simulator.py:Stars"""

import torch

from sortofclevr.datasets import streams
from sortofclevr.harness import ABSENT, Phrases, Rule, SceneModel, Scenes, Schema, operation


@operation(gives="objects")
def brightest(rows):
    brightness = rows["brightness"] * rows.present
    return brightness == brightness.amax(0)


class Stars(SceneModel):
    """Two to five stars, each with a hue, any brightness, and any place from −1 to 1."""

    objects = 5
    height_and_width = (24, 32)
    schema = Schema({"hue": ("red", "blue")}, {"east": (1.0, 0.0)}, [brightest])

    def sample_scenes(self, keys):
        draws = streams.uniform(streams.split(streams.split(keys, 5), 4)).float()
        count = 2 + streams.integers(streams.fold(keys, "count"), 4)
        missing = torch.arange(5, device=keys.device) >= count[:, None]
        hue = (draws[..., 2] < 0.5).long().masked_fill(missing, ABSENT)
        brightness = 0.3 + 0.7 * draws[..., 3]
        return Scenes(2 * draws[..., :2] - 1, attributes={"hue": hue, "brightness": brightness})

    def render(self, scenes):
        y, x = (torch.linspace(-1, 1, n, device=scenes.device) for n in self.height_and_width)
        dx, dy = x - scenes.centres[..., :1], y - scenes.centres[..., 1:]
        hue, brightness = scenes.attributes["hue"], scenes.attributes["brightness"]
        paint = torch.stack([hue == 0, 0 * hue, hue == 1], dim=-1) * brightness[..., None]
        glow = torch.einsum("noy,nox,noc->nyxc", (-99 * dy**2).exp(), (-99 * dx**2).exp(), paint)
        return (255 * glow.clamp(max=1)).byte()

    def grammar(self):
        call, star = self.schema.call, brightest()
        east = call("count", call("relate", "east", star))
        questions = [
            Rule("What hue is the brightest?", lambda: call("hue", star), family="hue"),
            Rule("How many are east of the brightest?", lambda: east, hops=1, family="count"),
        ]
        return Phrases({"question": questions}, depths=range(2))
