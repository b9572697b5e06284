"""The kinds of file that `--suite` opens and `export` writes."""
