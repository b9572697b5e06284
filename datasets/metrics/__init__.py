"""From a reply to a score."""
