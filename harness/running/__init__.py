"""From a request to stored results."""
