"""The error that this package raises for bad input."""

import traceback
from pathlib import Path


class RecommenderError(ValueError):
    """A graph, cache, policy or model that cannot be used. The message names the cause."""


def blame(error: BaseException, folder: Path | None = None) -> str:
    """What went wrong in a researcher's code, and where."""
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return ": ".join(filter(None, (last_line_of(error, folder), type(error).__name__, text)))


def last_line_of(error: BaseException, folder: Path | None = None) -> str:
    """The last line of a researcher's code that ran, if any did. That code lies in `folder`, or
    else beside whatever the catching function called."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    places = [(Path(frame.filename), frame.lineno) for frame in frames]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((Path(error.filename), error.lineno))
    for file, line in reversed(places):
        if file.is_relative_to(own := folder or places[0][0].parent):
            return f"{file.relative_to(own).as_posix()}, line {line}"
    return ""
