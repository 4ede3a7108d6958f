"""The errors that this package raises."""

from pathlib import Path


class DataError(ValueError):
    """A table or dataset that cannot be used. The message names the cause."""


class NotEstimable(DataError):
    """The data cannot support one result. The report gives this reason in its place."""


class Occupied(DataError):
    """A result would take the place of something that must stay. Nothing has been replaced."""

    def __init__(self, path: Path, problem: str, movable: bool = True) -> None:
        super().__init__(path, problem, movable)

    def __str__(self) -> str:
        path, problem, movable = self.args
        remedy = "Move it away, or write" if movable else "Write"
        return f"{path} {problem}. Nothing was replaced. {remedy} somewhere else."
