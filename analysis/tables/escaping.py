"""CSV in which no cell is a formula.

Text that starts with `=`, `+`, `-`, `@`, a tab or a carriage return gets an apostrophe in front.
So does such text that already has apostrophes in front, which makes the escape reversible.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

import polars as pl

DATETIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.3fZ"
_FORMULA = r"^'*[=+\-@\t\r]"


def escape(text: pl.Series) -> pl.Series:
    """Escape a column of text. An enum or categorical is escaped once for each category."""
    if isinstance(text.dtype, pl.Enum | pl.Categorical):
        listed = text.dtype.categories
        categories = listed if isinstance(listed, pl.Series) else listed.to_series()
        if len(categories) <= len(text):
            return escape(categories).gather(text.to_physical()).alias(text.name)
        text = text.cast(pl.String)
    risky = text.str.contains(_FORMULA).arg_true()
    return text.clone().scatter(risky, "'" + text.gather(risky)) if len(risky) else text


def unescape(text: pl.Expr) -> pl.Expr:
    escaped = text.str.starts_with("'") & text.str.contains(_FORMULA)
    return pl.when(escaped).then(text.str.strip_prefix("'")).otherwise(text)


def write_rows(frame: pl.DataFrame, file: IO[bytes], *, header: bool) -> None:
    """Write a frame as CSV with its text escaped and its booleans as 1 and 0."""
    cells = []
    for column in frame:
        if isinstance(column.dtype, pl.String | pl.Enum | pl.Categorical):
            column = escape(column)
        cells.append(column.cast(pl.UInt8) if column.dtype == pl.Boolean else column)
    names = escape(pl.Series(frame.columns, dtype=pl.String))
    safe = pl.DataFrame(dict(zip(names, cells, strict=True)))
    safe.write_csv(file, include_header=header, datetime_format=DATETIME_FORMAT)


def write_csv(frame: pl.DataFrame, path: str | Path) -> None:
    """Write a frame as UTF-8 CSV that `read_table` reads back with its original values."""
    with _replacing(Path(path)) as file:
        write_rows(frame, file, header=True)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
