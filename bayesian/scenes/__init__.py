"""Inferring the scene: samplers and likelihoods."""
