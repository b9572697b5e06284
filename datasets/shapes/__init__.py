"""Our model of the SHAPES data set."""
