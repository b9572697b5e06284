"""Images that load when they are needed, in the form that a method wants."""
