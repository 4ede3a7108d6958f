"""Reading CSV, TSV, xlsx and Parquet files as people save them."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from analysis import notes
from analysis.errors import DataError
from analysis.tables.header import (
    MAX_TITLE_ROWS,
    Columns,
    Header,
    Name,
    Row,
    Wanted,
    is_number,
    is_numbers,
)
from analysis.tables.saved import SavedTable
from analysis.tables.text import check_size, read_text

MAX_PARQUET_ROWS = 100_000_000
_HEAD_CHARACTERS = 100_000
_SEPARATORS = ",;\t|"
_FOOTER = re.compile(r"(?i)(grand )?totals?:?|```")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: str | Path,
    *,
    required: Sequence[Name],
    optional: Sequence[Name] = (),
    aliases: Mapping[str, str] = {},
    columns: Columns | None = None,
    unnamed: Sequence[str] = (),
) -> SavedTable:
    """Read the named columns of a CSV, TSV, xlsx or Parquet file of up to 1 GB.

    Names match whatever their case, spaces and punctuation; a tuple of names is one quantity in
    different units, of which one is read. `aliases` maps other spellings to names, likeliest first,
    and `columns` is the user's own map, which outranks them. `unnamed` names, in order, the
    columns of a table of numbers whose header is missing or unknown. Whatever is left out or taken
    for granted is told in `analysis.notes`.
    """
    path = Path(path)
    check_size(path, path.stat().st_size)
    wanted = Wanted(path, required, optional, aliases, columns or {}, unnamed)
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        return _read_parquet(wanted)
    if signature in _WORKBOOK_SIGNATURES:
        return _read_workbook(wanted)
    return _read_delimited(wanted)


def _read_parquet(wanted: Wanted) -> SavedTable:
    try:
        scan = pl.scan_parquet(wanted.path, glob=False)
        rows = scan.select(pl.len()).collect().item()
        if rows > MAX_PARQUET_ROWS:
            raise DataError(f"{wanted.path} has more than {MAX_PARQUET_ROWS:,} rows.")
        schema = scan.collect_schema()
        types = schema.dtypes()
        header = wanted.header([schema.names()])
        cells = scan.select(
            (pl.nth(i) if types[i].is_numeric() else pl.nth(i).cast(pl.String)).alias(name)
            for name, i in header.places.items()
        )
        cells = cells.with_columns(pl.col(pl.String).replace("", None))
        numbers = pl.int_range(1, rows + 1, eager=True)
        return SavedTable(wanted.path, cells.collect(), numbers, header.titles)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{wanted.path} cannot be read as a Parquet table: {error}") from error


def _read_workbook(wanted: Wanted) -> SavedTable:
    import fastexcel

    if zipfile.is_zipfile(wanted.path):
        with zipfile.ZipFile(wanted.path) as archive:
            check_size(wanted.path, sum(member.file_size for member in archive.infolist()))
    try:
        book = fastexcel.read_excel(wanted.path.read_bytes())
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise DataError(f"{wanted.path} cannot be read as a workbook: {reason}") from error
    fits = {
        name: max(map(wanted.names_in, rows.head(MAX_TITLE_ROWS).rows()), default=0)
        for name, rows in sheets.items()
    }
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]] >= max(len(wanted.required), 1):
        raise DataError(
            f"{wanted.path}: the sheets {' and '.join(best)} have the same columns. "
            "Save the one that you mean in a file of its own."
        )
    grid = sheets[best[0]]
    header = wanted.header(grid.head(MAX_TITLE_ROWS).rows())
    if others := [name for name, rows in sheets.items() if name != best[0] and rows.height]:
        notes.tell(wanted.path.name, f"Read the sheet {best[0]}, and not {notes.listed(others)}.")
    return _tidy(wanted, header, grid.slice(header.first_data_row), separator=None)


def _read_delimited(wanted: Wanted) -> SavedTable:
    text = read_text(wanted.path)
    head = text[:_HEAD_CHARACTERS]
    fits = {mark: _fit(wanted, head, mark) for mark in _SEPARATORS if mark in head or mark == ","}
    separator = max(fits, key=fits.__getitem__)
    numbers, names, _ = fits[separator]
    spaced_numbers, spaced_names, _ = _fit(wanted, _spaces_as_tabs(head), "\t")
    # One name alone may be a word of a title.
    if spaced_numbers > numbers or (not numbers and names < 2 <= spaced_names):
        text, head, separator = _spaces_as_tabs(text), _spaces_as_tabs(head), "\t"
    header = wanted.header(_first_rows(head, separator))
    # One spare column shows a row with too many cells.
    schema = {str(place): pl.String for place in range(header.width + 1)}
    try:
        grid = pl.read_csv(
            (separator * header.width + "\n" + text).encode(),
            has_header=False,
            separator=separator,
            schema=schema,
        ).slice(header.first_data_row + 1)
        padded_quotes = f'{separator} "' in head
        regular = "\n" in head and not padded_quotes and not grid[:, -1].is_not_null().any()
    except pl.exceptions.PolarsError:
        regular = False
    if not regular:
        grid = pl.DataFrame(_typed_by_hand(wanted, header, text, separator), schema, orient="row")
    table = _tidy(wanted, header, grid, separator)
    if len(table) > 1 and _ends_mid_row(text, separator, header.width):
        raise DataError(
            f"{wanted.path}, row {table.row_numbers[-1]} has too few cells, so the file may be cut "
            "short. If it is whole, end it with a line break."
        )
    return table


def _ends_mid_row(text: str, separator: str, width: int) -> bool:
    last = text[max(text.rfind("\n"), text.rfind("\r")) + 1 :]
    return (
        bool(last.strip(f"{separator} ")) and '"' not in last and last.count(separator) < width - 1
    )


def _records(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _first_rows(head: str, separator: str) -> list[list[str]]:
    return list(islice(_records(head, separator), MAX_TITLE_ROWS))


def _fit(wanted: Wanted, head: str, separator: str) -> tuple[int, int, int]:
    """How well a separator suits: the rows of numbers that it shows, names, and then columns."""
    rows = _first_rows(head, separator)
    names = [wanted.names_in(row) for row in rows]
    most = max(names, default=0)
    widths = [len(row) for row, count in zip(rows, names, strict=True) if row and count == most]
    # A row of numbers counts twice if it has just as many as are wanted.
    counts = [sum(map(is_number, row)) for row in rows if wanted.unnamed and is_numbers(row)]
    numbers = len(counts) + counts.count(len(wanted.unnamed))
    return numbers, most, min(widths, default=0)


def _spaces_as_tabs(text: str) -> str:
    """A unit in brackets stays with its name, and a header may be a comment."""
    return re.sub(
        r"(?<![ \t])[ \t]++(?![(\[])", "\t", re.sub(r"(?m)^[# \t]+(?=[^\W\d])|^[ \t]+", "", text)
    )


def _typed_by_hand(wanted: Wanted, header: Header, text: str, separator: str) -> list[list[str]]:
    """Parse what the fast reader cannot: stray quotes, padded quotes, rows of uneven length."""
    rows: list[list[str]] = []
    try:
        for row in _records(text, separator, strict=True):
            if len(rows) >= header.first_data_row and "".join(row[header.width :]).strip():
                raise DataError(
                    f"{wanted.path}, row {len(rows) + 1} has {len(row)} cells and the header has "
                    f"{header.width}. Put a value that holds {separator!r} in double quotes."
                )
            rows.append(row[: header.width] + [""] * max(header.width + 1 - len(row), 1))
    except csv.Error as error:
        raise DataError(
            f"{wanted.path}, row {len(rows) + 1} cannot be read ({error}). Check its double quotes."
        ) from error
    return rows[header.first_data_row :]


def _tidy(wanted: Wanted, header: Header, grid: pl.DataFrame, separator: str | None) -> SavedTable:
    """The wanted columns, without empty rows, repeated headers and spaces around values."""
    cells = grid.select(
        pl.nth(place).cast(pl.String).str.strip_chars().replace("", None).alias(name)
        for name, place in header.places.items()
    )
    numbers = pl.int_range(cells.height, eager=True) + header.first_data_row + 1
    if cells.width:
        kept = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        _tell_of_other_content(wanted.path, grid.filter(~kept), numbers.filter(~kept))
        if cells.width > 1:  # files pasted together repeat their header
            titles = (pl.col(name).ne_missing(title) for name, title in header.titles.items())
            kept &= cells.select(pl.any_horizontal(titles)).to_series()
        if kept.sum() > 1 and _is_footer(grid.row(last := kept.arg_true()[-1])):
            notes.tell(wanted.path.name, f"Row {numbers[last]} was left out as a footer.")
            kept[last] = False
        cells, numbers = cells.filter(kept), numbers.filter(kept)
    return SavedTable(wanted.path, cells, numbers, header.titles, separator)


def _is_footer(row: Row) -> bool:
    """A spreadsheet's row of totals, or the end of a block pasted from Markdown."""
    first, *others = (cell.strip() for cell in row if cell and cell.strip())
    return bool(_FOOTER.fullmatch(first)) and all(map(is_number, others))


def _tell_of_other_content(path: Path, dropped: pl.DataFrame, numbers: pl.Series) -> None:
    if dropped.height:
        filled = dropped.select(pl.any_horizontal(pl.all().str.contains(r"\S"))).to_series()
        if len(numbers := numbers.filter(filled)):
            notes.tell(
                path.name,
                f"Rows left out as empty in every column used: {len(numbers):,}, "
                f"such as row {numbers[0]}.",
            )
