"""The generative model under real pyprob, one trace at a time.

pyprob's networks take small categoricals, so each placement is made an axis at a time (shape,
y and x), each from its exact conditional. Cells that are not free have logit −∞, since a
probability of zero would be clamped.
"""

import io
import itertools
import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...datasets.prior import Prior, scene_model
from ...datasets.scenes import Scenes
from ...datasets.worlds import Likelihood, World
from ...harness.contract.network import ink
from ..scenes.importance import SceneProposal

_states = random.getstate(), np.random.get_state()
with torch.random.fork_rng():  # importing pyprob reseeds all three generators from the clock
    import pyprob
    from pyprob.distributions import Categorical, Distribution
    from pyprob.nn import Batch, InferenceNetworkLSTM
random.setstate(_states[0])
np.random.set_state(_states[1])


def conditional(probabilities: Tensor, earlier: Sequence[int]) -> Categorical:
    """From a table over a placement's axes: the next axis, given the values of the earlier ones."""
    rest = probabilities[tuple(earlier)]
    return Categorical(logits=rest.reshape(len(rest), -1).sum(1).log())


class _Observation(Distribution):
    def __init__(self, log_likelihood: Callable[[], Tensor]) -> None:
        super().__init__(name="Observation", address_suffix="Observation")
        self.log_likelihood = log_likelihood

    def log_prob(self, value: Tensor, sum: bool = False) -> Tensor:
        return self.log_likelihood()


class SceneModel(pyprob.Model):
    def __init__(self, world: World, likelihood: Likelihood | None = None) -> None:
        super().__init__(type(world).__name__)
        self.world, self.likelihood = world, likelihood

    def forward(self, image: Tensor, forced: Tensor | None = None) -> Scenes:  # pyright: ignore
        """`forced` placements make it replay a scene of the training stream."""
        world = self.world

        def choose(address: str, prior: Prior) -> Tensor:
            table = prior.table().view(world.axes)
            values = []
            n = world.addresses.index(address)
            for axis in range(table.ndim):
                # After an impossible choice no cell may be free; the weight is then zero already.
                usable = table[tuple(values)].any()
                distribution = conditional(table if usable else torch.ones_like(table), values)
                if forced is not None:
                    value = torch.unravel_index(forced[n], world.axes)[axis]
                    distribution.sample = lambda value=value: value
                values.append(int(pyprob.sample(distribution, address=f"{n} {axis}")))  # pyright: ignore
            return torch.tensor([np.ravel_multi_index(values, world.axes)])

        def log_likelihood() -> Tensor:
            if self.likelihood is None:
                return torch.zeros(())
            return self.likelihood(image[None], scene, torch.zeros(1, dtype=torch.int64))[0]

        scene = scene_model(world, choose)
        pyprob.observe(_Observation(log_likelihood), name="image", address="image")
        return scene

    def weighted(self, image: Tensor, network: Any, count: int) -> tuple[Tensor, Tensor]:
        """[count, objects] placements and their log weights.

        This is the loop of `Model.posterior`, which would drop the traces of weight zero.
        """
        traces = self._trace_generator(
            trace_mode=pyprob.TraceMode.POSTERIOR,
            inference_engine=pyprob.InferenceEngine.IMPORTANCE_SAMPLING_WITH_INFERENCE_NETWORK,
            inference_network=network,
            observe=_observed(image),
            image=image,
        )
        with _at_its_fastest():
            drawn = [(t.result, t.log_importance_weight) for t in itertools.islice(traces, count)]
        placements = torch.cat([self.world.encode(scene) for scene, _ in drawn])
        return placements, torch.tensor([weight for _, weight in drawn], dtype=torch.float64)

    def replay(self, images: Tensor, placements: Tensor) -> Batch:
        pairs = zip(images, placements, strict=True)
        with _at_its_fastest():
            return Batch([self.sample(observe=_observed(i), image=i, forced=p) for i, p in pairs])


class OurProposal:
    """One image's proposal, in the form that pyprob expects of an inference network."""

    def __init__(self, proposal: SceneProposal, image: int, world: World) -> None:
        every = torch.arange(world.placements)[:, None].expand(-1, world.objects)
        log_q = proposal.log_prob(every, torch.full((world.placements,), image))
        self.tables = log_q.exp().T.unflatten(1, world.axes)
        self.values: list[int] = []

    def eval(self) -> None: ...

    def _infer_init(self, observe: object) -> None: ...

    def _infer_step(self, variable: Any, prev_variable: Any = None, **_: object) -> Categorical:
        n, axis = map(int, variable.address.partition("__")[0].split())
        self.values = [*self.values, int(prev_variable.value)] if axis else []
        return conditional(self.tables[n], self.values)


def stock_network(world: World, images: Tensor, placements: Tensor) -> nn.Module:
    """pyprob's LSTM network at its default sizes, with layers for the addresses of these traces."""
    embeddings = {"image": {"embedding": pyprob.ObserveEmbedding.CNN2D5C}}
    batch = SceneModel(world).replay(images, placements)
    network = InferenceNetworkLSTM(model=None, observe_embeddings=embeddings)
    with redirect_stdout(io.StringIO()):
        network._init_layers_observe_embedding(embeddings, example_trace=batch.traces[0])
        network._init_layers()
        network._polymorph(batch)
    return network


def _observed(image: Tensor) -> dict[str, Tensor]:
    return {"image": ink(image[None])[0].contiguous()}


@contextmanager
def _at_its_fastest() -> Iterator[None]:
    """Argument validation and oneDNN each slow pyprob's tiny tensors down."""
    distribution, onednn = torch.distributions.Distribution, torch.backends.mkldnn
    before = distribution._validate_args, onednn.enabled
    distribution._validate_args = onednn.enabled = False  # pyright: ignore
    try:
        with warnings.catch_warnings(action="ignore"):  # one for each trace of weight zero
            yield
    finally:
        distribution._validate_args, onednn.enabled = before  # pyright: ignore
