"""The reference sampler. It learns nothing, so its score estimates the best that can be had."""

from typing import Annotated

import torch
from annotated_types import Interval
from torch import Tensor

from ..datasets import streams
from ..datasets.sort_of_clevr.world import SortOfClevr
from ..harness.contract.method import Batch
from ..harness.contract.prediction import Prediction
from .answers import marginalise
from .scenes.gibbs import ExactLikelihood, Sampler, require_small
from .scenes.importance import Inference, owners, unweighted
from .solver import InferredPrograms


class BayesianGibbs(InferredPrograms):
    """Gibbs sampling with the suite's exact likelihood: the estimated ceiling."""

    slow = ceiling = True

    chains: Annotated[int, Interval(ge=2, le=256)] = 4
    burn_in: Annotated[int, Interval(ge=0, le=10_000)] = 6  # sweeps that are thrown away
    sweeps: Annotated[int, Interval(ge=4, le=10_000)] = 40  # that are kept, in each chain

    def check(self) -> None:
        super().check()
        require_small(SortOfClevr.of(self.task))

    def images_per_batch(self) -> int:
        return max(1, min(128, 200_000 // (self.chains * self.sweeps)))

    def sample(self, batch: Batch, start: Tensor | None = None) -> Tensor:
        """[images, chains, sweeps, objects] placements, from a `start` or from scratch."""
        sampler = Sampler(self.task, batch.images)
        keys = streams.split(batch.seeds, self.chains)
        states = [sampler.start(streams.fold(keys, "start")) if start is None else start]
        for n in range(self.burn_in + self.sweeps):
            states.append(sampler.sweep(states[-1], streams.fold(keys, n)))
        return torch.stack(states[-self.sweeps :], dim=2)

    def answer(self, batch: Batch) -> Prediction:
        world = self.task.world
        samples = self.sample(batch)
        readings = self.infer_programs(batch)
        posterior, *halves = (
            unweighted(world, s.flatten(1, 2)) for s in (samples, *samples.tensor_split(2, dim=1))
        )
        first, second = (marginalise(self.task, batch, half, readings)[0] for half in halves)

        # Where two independent halves disagree on a share d of an image's answers, the Monte
        # Carlo variance of its accuracy is at most about d² / 2.
        disputed = batch.image_of[first.argmax(1) != second.argmax(1)]
        asked = batch.image_of.bincount(minlength=len(samples)).clamp(min=1)
        share = disputed.bincount(minlength=len(samples)) / asked

        scenes = world.decode(samples.flatten(0, 2))
        image_of = owners(samples.flatten(1, 2))
        scores = ExactLikelihood.of(self.task)(batch.images, scenes, image_of)
        r_hat = split_r_hat(scores.view(samples.shape[:3]))
        diagnostics = {
            "r_hat": r_hat,
            "unconverged": r_hat > 1.1,
            "monte_carlo_variance": share**2 / 2,
        }
        return self.predict(batch, Inference(posterior, diagnostics), readings)


def split_r_hat(values: Tensor) -> Tensor:
    """Gelman and Rubin's statistic for [images, chains, draws], on half-chains. At most 10."""
    draws = values.shape[-1] // 2
    halves = torch.cat([values[..., :draws], values[..., -draws:]], dim=1)
    within = halves.var(-1).mean(-1)
    between = halves.mean(-1).var(-1)
    ratio = ((draws - 1) / draws + between / within).sqrt()
    return ratio.nan_to_num(nan=1.0).clamp(max=10)
