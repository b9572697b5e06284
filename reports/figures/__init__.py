"""Each function here draws one figure, or gives None if there is nothing to draw."""
