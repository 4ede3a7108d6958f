"""The error that this package raises for bad input."""


class DataError(ValueError):
    """A table or dataset that cannot be used. The message names the cause."""
