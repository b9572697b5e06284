"""The same model under other probabilistic programming systems."""
