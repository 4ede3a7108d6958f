"""A researcher's own Python: which files it needs, how a version keeps them, and how it runs."""
