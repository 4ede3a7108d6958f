"""A table as it was saved, with getters that give typed columns or name the cell at fault."""

from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import polars as pl

from analysis.errors import DataError
from analysis.tables.escaping import unescape

_MISSING = ["na", "n/a", "#n/a", "nan", "null", "none", "-"]
_FLAGS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n"], False),
}
_TIME_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d")
_LARGEST_EXACT_FLOAT = 2.0**53


@dataclass(frozen=True)
class SavedTable:
    """The wanted columns of a file. An optional column that the file lacks reads as all null."""

    path: Path
    cells: pl.DataFrame
    row_numbers: pl.Series
    escaped: bool = False

    @property
    def columns(self) -> list[str]:
        return self.cells.columns

    def __len__(self) -> int:
        return len(self.row_numbers)

    def refuse(self, row_index: int, column: str, problem: str) -> NoReturn:
        """Raise the error for a cell. `problem` follows its value: "is listed twice"."""
        value = self._column(column)[int(row_index)]
        shown = "an empty cell" if value is None else repr(str(value)[:80])
        row = self.row_numbers[int(row_index)]
        raise DataError(f"{self.path}, row {row}, column {column}: {shown} {problem}")

    def refuse_first(self, faulty: pl.Series, column: str, problem: str) -> None:
        """Refuse the first row in which `faulty` is true, if there is one."""
        if faulty.any():
            self.refuse(faulty.arg_true()[0], column, problem)

    def text(self, name: str) -> pl.Series:
        text = self._column(name).cast(pl.String)
        if self.escaped and text.str.starts_with("'").any():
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
        words = self.text(name).str.to_lowercase()
        values = words.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean)
        self._refuse_unread(values, name, "is not 1 or 0 (true or false, yes or no)")
        return values

    def times(self, name: str) -> pl.Series:
        """ISO 8601 times, in UTC unless they give an offset."""
        text = self.text(name).str.replace(" ", "T", literal=True)
        readings = [
            text.str.to_datetime(spelling, time_unit="ms", time_zone="UTC", strict=False)
            for spelling in _TIME_FORMATS
        ]
        values = pl.select(pl.coalesce(readings)).to_series().alias(name)
        self._refuse_unread(values, name, "is not a time such as 2025-03-31T14:05:00Z")
        return values

    def _column(self, name: str) -> pl.Series:
        if name in self.cells.columns:
            return self.cells[name]
        return pl.Series(name, dtype=pl.String).extend_constant(None, len(self))

    def _floats(self, name: str, *, whole: bool) -> pl.Series:
        cells = self._column(name)
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() > cells.null_count() or (whole and cells.dtype == pl.String):
            values = self._plain_digits(name, whole).cast(pl.Float64, strict=False)
            self._refuse_unread(values, name, "is not a number")
        self.refuse_first(values.is_infinite(), name, "is not a finite number")
        return values.fill_nan(None)

    def _plain_digits(self, name: str, whole: bool) -> pl.Series:
        """Drop thousands separators and make the decimal mark a point, as the column shows."""
        text = self.text(name).str.replace("\u2212", "-", literal=True)
        spaced = text.str.contains(r"^[+-]?\d{1,3}([\s'\u2019]\d{3})+([.,]\d+)?$")
        text = text.str.replace_all(r"[\s'\u2019]", "").zip_with(spaced.fill_null(False), text)
        point = text.str.contains(r"^[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?$")
        comma = text.str.contains(r"^[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?$")
        shows_point, shows_comma = (point & ~comma).any(), (comma & ~point).any()
        if not shows_point and not shows_comma:
            # Only values such as 1,234 or 1.234 are left, which a count cannot hold as a fraction.
            if whole and text.str.contains(r"\.\d{3}$").any():
                shows_comma = not text.str.ends_with(".000").all()
            elif not whole:
                self.refuse_first(
                    comma & text.str.contains(",", literal=True),
                    name,
                    "could hold a decimal comma or a thousands separator. "
                    "Save numbers with a decimal point and no thousands separator",
                )
        if shows_comma and not shows_point:
            plain = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
            return plain.zip_with(comma.fill_null(False), text)
        return text.str.replace_all(",", "", literal=True).zip_with(point.fill_null(False), text)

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
