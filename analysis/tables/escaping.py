"""CSV in which no cell is a formula.

Text that starts with `=`, `+`, `-`, `@`, a tab or a carriage return gets an apostrophe in front.
So does such text that already has apostrophes in front, which makes the escape reversible.
"""

from pathlib import Path

import polars as pl

from analysis.outputs import replacing

DATETIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.3fZ"
_FORMULA = r"^'*[=+\-@\t\r]"


def escape(text: pl.Series) -> pl.Series:
    risky = text.str.contains(_FORMULA).arg_true()
    return text.clone().scatter(risky, "'" + text.gather(risky)) if len(risky) else text


def unescape(text: pl.Expr) -> pl.Expr:
    escaped = text.str.starts_with("'") & text.str.contains(_FORMULA)
    return pl.when(escaped).then(text.str.strip_prefix("'")).otherwise(text)


def csv_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame with its text escaped, once for each category, and its booleans as 1 and 0."""
    cells = []
    # Asking for an enum's type copies its categories, so it is asked only once.
    for name, dtype in frame.schema.items():
        column = frame.get_column(name)
        if isinstance(dtype, pl.Enum) and len(dtype.categories) <= len(column):
            column = escape(dtype.categories).gather(column.to_physical())
        elif isinstance(dtype, pl.String | pl.Enum | pl.Categorical):
            column = escape(column.cast(pl.String))
        cells.append(column.cast(pl.UInt8) if isinstance(dtype, pl.Boolean) else column)
    names = escape(pl.Series(frame.columns, dtype=pl.String))
    return pl.DataFrame(dict(zip(names, cells, strict=True)))


def write_csv(frame: pl.DataFrame, path: str | Path) -> None:
    """Write a frame as UTF-8 CSV that `read_table` reads back with its original values."""
    with replacing(Path(path)) as partial:
        csv_cells(frame).write_csv(partial, datetime_format=DATETIME_FORMAT)
