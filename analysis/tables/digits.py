"""Telling a decimal mark from a thousands separator, by what a whole column shows."""

import polars as pl

_EXPONENT = r"([eE][+-]?\d+)?$"
# How a number may be written, for each decimal mark.
_WRITTEN_WITH = {
    ".": r"^[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?" + _EXPONENT,
    ",": r"^[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?" + _EXPONENT,
}
_SPACE = r"[\s'\u2019]"


def without_spaces(text: pl.Series) -> pl.Series:
    """Undo grouping by spaces or apostrophes, full-width digits and a typographic minus."""
    wide = text.str.contains("[\uff10-\uff19]").fill_null(False)
    text = text.str.normalize("NFKC").zip_with(wide, text) if wide.any() else text
    text = text.str.replace("\u2212", "-", literal=True)
    spaced = text.str.contains(rf"^[+-]?\d{{1,3}}({_SPACE}\d{{3}})+([.,]\d+)?$")
    return text.str.replace_all(_SPACE, "").zip_with(spaced.fill_null(False), text)


def are_numbers(text: pl.Series) -> bool:
    return text.str.contains("|".join(_WRITTEN_WITH.values())).all()


def decimal_mark(text: pl.Series) -> str | None:
    """The mark that some value proves, such as 0.5 or 1.234,5. A point outranks a comma."""
    point, comma = (text.str.contains(pattern) for pattern in _WRITTEN_WITH.values())
    return "." if (point & ~comma).any() else "," if (comma & ~point).any() else None


def may_group_by_points(text: pl.Series) -> bool:
    """A quick test that clears most columns of plain numbers."""
    return decimal_mark(text.head(100)) is None and text.str.contains(".", literal=True).any()


def points_are_doubtful(text: pl.Series, separator: str) -> bool:
    """Whether values such as 1.250 may be thousands, in a column that proves no decimal mark.

    Semicolons come from places that group by points. Elsewhere the sign is whole numbers under
    1,000 beside such values: a program that writes 1.250 as a fraction also writes 20.000.
    """
    if text.str.contains(r"^[+-]?\d{4}|\d[eE]").any():
        return False
    mixed = text.str.contains(r"^[1-9]\d*$").any()
    padded = text.str.contains(r"\.\d\d0$").any()
    return separator == ";" or (mixed and (padded or separator != ","))


def plain(text: pl.Series, mark: str) -> pl.Series:
    """Drop thousands separators and make the decimal mark a point. Other text stays as it is."""
    grouping = "," if mark == "." else "."
    digits = text.str.replace_all(grouping, "", literal=True).str.replace(mark, ".", literal=True)
    return digits.zip_with(text.str.contains(_WRITTEN_WITH[mark]).fill_null(False), text)
