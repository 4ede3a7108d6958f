"""A table as it was saved, with getters that give typed columns or name the cell at fault."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn, Self

import polars as pl

from analysis import notes
from analysis.errors import DataError
from analysis.tables import digits
from analysis.tables.escaping import unescape

_MISSING = ["na", "n/a", "#n/a", "nan", "null", "none", "-"]
_FLAGS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
_TIME_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d")
_YEAR_FIRST = r"^(\d{4})\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)\D(\d\d)"
_EVIDENCE_ROWS = 1000
_LARGEST_EXACT_FLOAT = 2.0**53


@dataclass(frozen=True)
class SavedTable:
    """The wanted columns of a file. An optional column that the file lacks reads as all null.

    `titles` gives each column's header in the file. `separator` is None for xlsx and Parquet, whose
    values are exact.
    """

    path: Path
    cells: pl.DataFrame
    row_numbers: pl.Series
    titles: dict[str, str]
    separator: str | None = None

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    def __len__(self) -> int:
        return len(self.row_numbers)

    def refuse(self, row_index: int, column: str, problem: str) -> NoReturn:
        """Raise the error for a cell. `problem` follows its value: "is listed twice"."""
        raise DataError(f"{self.path}, {self._cell(row_index, column)} {problem}")

    def refuse_first(self, faulty: pl.Series, column: str, problem: str) -> None:
        """Refuse the first row in which `faulty` is true, if there is one."""
        if faulty.any():
            self.refuse(faulty.arg_true()[0], column, problem)

    def tell(self, rows: pl.Series, column: str, what: str) -> None:
        """Tell the user where `rows` is true, if anywhere. `what` follows "3 of 9 rows"."""
        if rows.any():
            example = self._cell(rows.arg_true()[0], column)
            notes.tell(self.path.name, f"{rows.sum():,} of {len(self):,} rows {what} ({example}).")

    def without(self, rows: pl.Series, column: str, why: str) -> Self:
        """Leave out the rows in which `rows` is true, and tell the user."""
        self.tell(rows, column, f"{why} and were left out")
        kept = ~rows.fill_null(False)
        return replace(
            self, cells=self.cells.filter(kept), row_numbers=self.row_numbers.filter(kept)
        )

    def text(self, name: str) -> pl.Series:
        text = self._column(name).cast(pl.String)
        if self.separator and text.str.starts_with("'").any():
            return text.to_frame().select(unescape(pl.first())).to_series().alias(name)
        return text

    def numbers(
        self, name: str, minimum: float | None = None, maximum: float | None = None
    ) -> pl.Series:
        return self._within(self._floats(name, whole=False), minimum, maximum)

    def integers(
        self, name: str, minimum: int | None = None, maximum: int | None = None
    ) -> pl.Series:
        cells = self._column(name)
        values = cells.cast(pl.Int64, strict=False) if not cells.dtype.is_float() else None
        if values is None or values.null_count() > cells.null_count():
            floats = self._floats(name, whole=True)
            self.refuse_first(floats != floats.round(), name, "is not a whole number")
            self.refuse_first(floats.abs() > _LARGEST_EXACT_FLOAT, name, "is too large")
            values = floats.cast(pl.Int64)
        return self._within(values, minimum, maximum)

    def flags(self, name: str) -> pl.Series:
        words = self.text(name).str.to_lowercase().str.replace(r"^([01])([.,]0+)?(e\+0+)?$", "$1")
        values = words.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
        self._refuse_unread(values, name, "is not 1 or 0 (true or false, yes or no)")
        return values

    def times(self, name: str) -> pl.Series:
        """Times that start with the year, as in ISO 8601; in UTC unless they give an offset."""
        text = self.text(name).str.replace(_YEAR_FIRST, "${1}-${2}-${3}T${4}:${5}:${6}")
        text = text.str.replace(" ", "T", literal=True)
        readings = [
            text.str.to_datetime(spelling, time_unit="ms", time_zone="UTC", strict=False)
            for spelling in _TIME_FORMATS
        ]
        values = pl.select(pl.coalesce(readings)).to_series().alias(name)
        self._refuse_unread(values, name, "is not a time such as 2025-03-31T14:05:00Z")
        return values

    def _cell(self, row_index: int, column: str) -> str:
        value = self._column(column)[int(row_index)]
        shown = "an empty cell" if value is None else repr(str(value)[:80])
        return f"row {self.row_numbers[int(row_index)]}, column {column}: {shown}"

    def _column(self, name: str) -> pl.Series:
        if name in self.cells.columns:
            return self.cells[name]
        return pl.Series(name, dtype=pl.String).extend_constant(None, len(self))

    def _floats(self, name: str, *, whole: bool) -> pl.Series:
        cells = self._column(name)
        values = cells.cast(pl.Float64, strict=False)
        is_plain = values.null_count() == cells.null_count()
        if not is_plain or (self.separator and digits.may_group_by_points(cells)):
            text = digits.without_spaces(self.text(name))
            mark = digits.decimal_mark(text) or self._likely_decimal_mark(text, name, whole)
            values = digits.plain(text, mark).cast(pl.Float64, strict=False)
            self._refuse_unread(values, name, "is not a number")
        self.refuse_first(values.is_infinite(), name, "is not a finite number")
        return values.fill_nan(None)

    def _likely_decimal_mark(self, text: pl.Series, name: str, whole: bool) -> str:
        """For a column whose only marks are as in 1,234 or 1.234. A doubtful one is refused."""
        pointed = text.str.contains(r"\.\d{3}$")
        if whole:  # a count holds no fraction
            return "," if pointed.any() and not text.str.ends_with(".000").all() else "."
        doubtful = text.str.contains(r"\d,\d{3}$")
        if self.separator and digits.points_are_doubtful(text, self.separator):
            doubtful |= pointed
        if not doubtful.any():
            return "."
        others = (column.head(_EVIDENCE_ROWS).cast(pl.String) for column in self.cells)
        marks = {digits.decimal_mark(column) for column in others if digits.are_numbers(column)}
        if len(marks := marks - {None}) != 1:
            value = text[row := doubtful.arg_true()[0]]
            self.refuse(
                row,
                name,
                f"could hold a decimal {'comma' if ',' in value else 'point'} or a thousands "
                f"separator. Write {re.sub('[.,]', '', value)} or {value.replace(',', '.')}0, "
                "and the others likewise, or save the table as xlsx.",
            )
        return str(marks.pop())

    def _refuse_unread(self, values: pl.Series, name: str, problem: str) -> None:
        if values.null_count() > self._column(name).null_count():
            given = ~self.text(name).str.to_lowercase().is_in(_MISSING)
            self.refuse_first(values.is_null() & given, name, problem)

    def _within(self, values: pl.Series, low: float | None, high: float | None) -> pl.Series:
        if low is not None and high is not None:
            outside = ~values.is_between(low, high)
            self.refuse_first(outside, values.name, f"is not between {low:g} and {high:g}")
        elif low is not None:
            self.refuse_first(values < low, values.name, f"is less than {low:g}")
        elif high is not None:
            self.refuse_first(values > high, values.name, f"is more than {high:g}")
        return values
