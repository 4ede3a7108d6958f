"""The error that this package raises for bad input."""


class RecommenderError(ValueError):
    """A graph, cache, policy or model that cannot be used. The message names the cause."""
