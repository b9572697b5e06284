"""The Bayesian approach: infer the scene and the program, then run the solver."""
