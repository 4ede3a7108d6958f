"""The error that this package raises for bad input."""

import traceback
from pathlib import Path


class RecommenderError(ValueError):
    """A graph, cache, policy or model that cannot be used. The message names the cause."""


def blame(error: BaseException, folder: Path | None = None) -> str:
    """What went wrong in a researcher's code, and its last line that ran.

    That code lies in `folder`, or else beside whatever the catching function called.
    """
    frames = traceback.extract_tb(error.__traceback__)
    places = [(Path(frame.filename), frame.lineno) for frame in frames]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        places, text = [*places, (Path(error.filename), error.lineno)], error.msg
    folder = folder or next((file.parent for file, _ in places[1:2]), None)
    own = [(file, line) for file, line in places[1:] if folder and file.is_relative_to(folder)]
    what = f"{type(error).__name__}: {text}".removesuffix(": ")
    if not (own and folder):
        return what
    file, line = own[-1]
    return f"{file.relative_to(folder).as_posix()}, line {line}: {what}"
