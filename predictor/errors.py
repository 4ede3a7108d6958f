"""The error that this package raises for bad input."""


class PredictorError(ValueError):
    """Measurements, settings or a model file that cannot be used. The message names the cause."""
