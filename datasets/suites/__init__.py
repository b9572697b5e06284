"""Labelled questions to test on, and the data to train on for them. No method may import these."""
