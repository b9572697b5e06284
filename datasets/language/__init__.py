"""Programs, their executor, and the grammars that word them as questions."""
