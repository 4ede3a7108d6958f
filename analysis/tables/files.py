"""Reading CSV, TSV, xlsx and Parquet files as people save them."""

import csv
import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import polars as pl

from analysis.errors import DataError
from analysis.tables.header import MAX_TITLE_ROWS, Header, Wanted
from analysis.tables.saved import SavedTable

MAX_BYTES = 1_000_000_000
MAX_PARQUET_ROWS = 100_000_000
_HEAD_CHARACTERS = 100_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",;\t|"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_text(path: str | Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with no byte-order mark."""
    path = Path(path)
    _check_size(path, path.stat().st_size)
    # With a real sample to judge by, the library takes some short UTF-8 files for other encodings.
    match = charset_normalizer.from_path(
        path, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, preemptive_behaviour=False
    ).best()
    if match is None:
        raise DataError(f"{path} is not a text file. Save it as UTF-8 text.")
    return str(match).lstrip("\ufeff")


def read_table(
    path: str | Path,
    *,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] = {},
    keep_others: bool = False,
) -> SavedTable:
    """Read the named columns of a CSV, TSV, xlsx or Parquet file of up to 1 GB.

    Names match whatever their case, spaces and punctuation; `aliases` maps other spellings to
    them. Rows above the header, empty rows and spaces around a value are dropped. With
    `keep_others` the remaining columns are kept under the names that the file gives them.
    """
    path = Path(path)
    _check_size(path, path.stat().st_size)
    wanted = Wanted(path, required, optional, aliases, keep_others)
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        return _read_parquet(wanted)
    if signature in _WORKBOOK_SIGNATURES:
        return _read_workbook(wanted)
    return _read_delimited(wanted)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{path} holds {size / 1e6:,.0f} MB; the limit is {MAX_BYTES // 10**6} MB.")


def _read_parquet(wanted: Wanted) -> SavedTable:
    try:
        scan = pl.scan_parquet(wanted.path, glob=False)
        rows = scan.select(pl.len()).collect().item()
        if rows > MAX_PARQUET_ROWS:
            raise DataError(f"{wanted.path} has more than {MAX_PARQUET_ROWS:,} rows.")
        schema = scan.collect_schema()
        types = schema.dtypes()
        cells = scan.select(
            (pl.nth(i) if types[i].is_numeric() else pl.nth(i).cast(pl.String)).alias(name)
            for i, name in wanted.header([schema.names()]).names.items()
        )
        cells = cells.with_columns(pl.col(pl.String).replace("", None))
        return SavedTable(wanted.path, cells.collect(), pl.int_range(1, rows + 1, eager=True))
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{wanted.path} cannot be read as a Parquet table: {error}") from error


def _read_workbook(wanted: Wanted) -> SavedTable:
    import fastexcel

    if zipfile.is_zipfile(wanted.path):
        with zipfile.ZipFile(wanted.path) as archive:
            _check_size(wanted.path, sum(member.file_size for member in archive.infolist()))
    try:
        book = fastexcel.read_excel(wanted.path.read_bytes())
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise DataError(f"{wanted.path} cannot be read as a workbook: {reason}") from error
    fits = {name: wanted.fit(rows.head(MAX_TITLE_ROWS).rows())[0] for name, rows in sheets.items()}
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]] >= max(len(wanted.required), 1):
        raise DataError(
            f"{wanted.path}: the sheets {' and '.join(best)} have the same columns. "
            "Save the one that you mean in a file of its own."
        )
    grid = sheets[best[0]]
    header = wanted.header(grid.head(MAX_TITLE_ROWS).rows())
    return _tidy(wanted, header, grid.slice(header.row_index + 1), escaped=False)


def _read_delimited(wanted: Wanted) -> SavedTable:
    text = read_text(wanted.path)
    head = text[:_HEAD_CHARACTERS]
    heads = {mark: list(islice(_records(head, mark), MAX_TITLE_ROWS)) for mark in _SEPARATORS}
    separator = max(heads, key=lambda mark: _separator_fit(wanted, heads[mark]))
    header = wanted.header(heads[separator])
    # One spare column shows a row with too many cells.
    schema = {str(place): pl.String for place in range(header.width + 1)}
    try:
        grid = pl.read_csv(
            (separator * header.width + "\n" + text).encode(),
            has_header=False,
            separator=separator,
            schema=schema,
        ).slice(header.row_index + 2)
        padded_quotes = f'{separator} "' in head
        regular = "\n" in head and not padded_quotes and not grid[:, -1].is_not_null().any()
    except pl.exceptions.PolarsError:
        regular = False
    if not regular:
        grid = pl.DataFrame(_typed_by_hand(wanted, header, text, separator), schema, orient="row")
    table = _tidy(wanted, header, grid, escaped=True)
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


def _separator_fit(wanted: Wanted, rows: list[list[str]]) -> tuple[int, int]:
    known, width = wanted.fit(rows)
    return known, min((len(row) for row in rows if wanted.fit([row]) == (known, width)), default=0)


def _typed_by_hand(wanted: Wanted, header: Header, text: str, separator: str) -> list[list[str]]:
    """Parse what the fast reader cannot: stray quotes, padded quotes, rows of uneven length."""
    rows: list[list[str]] = []
    try:
        for row in _records(text, separator, strict=True):
            if len(rows) > header.row_index and "".join(row[header.width :]).strip():
                raise DataError(
                    f"{wanted.path}, row {len(rows) + 1} has {len(row)} cells and the header has "
                    f"{header.width}. Put a value that holds {separator!r} in double quotes."
                )
            rows.append(row[: header.width] + [""] * max(header.width + 1 - len(row), 1))
    except csv.Error as error:
        raise DataError(
            f"{wanted.path}, row {len(rows) + 1} cannot be read ({error}). Check its double quotes."
        ) from error
    return rows[header.row_index + 1 :]


def _tidy(wanted: Wanted, header: Header, grid: pl.DataFrame, *, escaped: bool) -> SavedTable:
    cells = grid.select(
        pl.nth(place).cast(pl.String).str.strip_chars().replace("", None).alias(name)
        for place, name in header.names.items()
    )
    numbers = pl.int_range(cells.height, eager=True) + header.row_index + 2
    if cells.width:
        keep = pl.any_horizontal(pl.all().is_not_null())
        if cells.width > 1:  # files pasted together repeat their header
            titles = (pl.nth(i).ne_missing(header.cells[p]) for i, p in enumerate(header.names))
            keep &= pl.any_horizontal(titles)
        kept = cells.select(keep).to_series()
        cells, numbers = cells.filter(kept), numbers.filter(kept)
    return SavedTable(wanted.path, cells, numbers, escaped)
