"""A sampler: harness check bayesian --set sampler=examples/sampler.py:Metropolis"""

import torch

from sortofclevr.bayesian.parts import Sampler
from sortofclevr.datasets import streams


class Metropolis(Sampler):
    """Independent Metropolis-Hastings. Each particle is the end of a chain of its own."""

    steps = 20

    def sample(self, target, keys):
        state = target.propose(keys)
        log_weight = self.log_weight(target, state)
        for step in range(self.steps):
            to_propose, to_accept = streams.split(streams.fold(keys, f"step {step}"), 2).unbind(-1)
            offer = target.propose(to_propose)
            offered = self.log_weight(target, offer)
            accept = streams.uniform(to_accept).log() + log_weight < offered
            state = torch.where(accept[..., None], offer, state)
            log_weight = torch.where(accept, offered, log_weight)
        return state

    def log_weight(self, target, placements):
        return target.log_joint(placements) - target.log_proposal(placements)
