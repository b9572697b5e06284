"""The paper's world, its questions and its suites."""
