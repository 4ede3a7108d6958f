"""The errors that this package raises."""


class DataError(ValueError):
    """A table or dataset that cannot be used. The message names the cause."""


class NotEstimable(DataError):
    """The data cannot support one result. The report gives this reason in its place."""
