"""Networks that propose scenes, and how they are trained."""
