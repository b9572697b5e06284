"""CLEVR's files: the release, CoGenT, and the output of its generator."""
