"""A proposal, a likelihood or a sampler of the user's own. These are the names to import."""

from .interfaces import Likelihood, Proposal, Sampler, Target

__all__ = ["Likelihood", "Proposal", "Sampler", "Target"]
