"""Neural baselines, trained from images, question text and answers alone."""
