"""CLEVR, by Johnson et al. (2017): its scenes, its language, and our simulator of it."""
