"""Writers of one table in one file format, which take rows a chunk at a time."""

import hashlib
import io
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import polars as pl

from analysis.errors import DataError
from analysis.outputs.kinds import checksum
from analysis.tables.escaping import DATETIME_FORMAT, csv_cells

XLSX_MAX_ROWS = 1_048_575
_CSV_BLOCK_ROWS = 250_000


class Sink(Protocol):
    def append(self, rows: pl.DataFrame) -> None: ...

    def finish(self) -> str:
        """Complete the file and return its SHA-256."""

    def close(self) -> None:
        """Let go of the file, complete or not."""


class CsvSink:
    """Hashes and writes one block on a second thread while the next is formatted."""

    def __init__(self, path: Path, empty: pl.DataFrame) -> None:
        self._file = path.open("wb")
        self._digest = hashlib.sha256()
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[None] = self._thread.submit(lambda: None)
        self._send(empty, header=True)

    def append(self, rows: pl.DataFrame) -> None:
        for block in csv_cells(rows).iter_slices(_CSV_BLOCK_ROWS):
            self._send(block, header=False)

    def finish(self) -> str:
        self._pending.result()
        self.close()
        return self._digest.hexdigest()

    def close(self) -> None:
        self._thread.shutdown()
        self._file.close()

    def _send(self, block: pl.DataFrame, *, header: bool) -> None:
        text = io.BytesIO()
        block.write_csv(text, include_header=header, datetime_format=DATETIME_FORMAT)
        self._pending.result()
        self._pending = self._thread.submit(self._store, text.getbuffer())

    def _store(self, text: memoryview) -> None:
        self._digest.update(text)
        self._file.write(text)


class ParquetSink:
    """Spools chunks to disk and streams them into one file, since Parquet has no append."""

    def __init__(self, path: Path, empty: pl.DataFrame) -> None:
        self._path, self._schema = path, empty.schema
        self._parts: list[Path] = []
        self.append(empty)

    def append(self, rows: pl.DataFrame) -> None:
        self._parts.append(self._path.with_suffix(f".{len(self._parts)}.part"))
        rows.cast(self._schema).write_parquet(self._parts[-1], compression="lz4", statistics=False)

    def finish(self) -> str:
        pl.scan_parquet(self._parts, glob=False).sink_parquet(self._path, row_group_size=50_000)
        return checksum(self._path)

    def close(self) -> None:
        for part in self._parts:
            part.unlink(missing_ok=True)


class XlsxSink:
    """Writes text as text, so no cell is a formula, and times as ISO 8601 to keep their zone."""

    def __init__(self, path: Path, empty: pl.DataFrame) -> None:
        import xlsxwriter

        self._path, self._rows = path, 0
        options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
        self._book = xlsxwriter.Workbook(path, options)
        self._sheet = self._book.add_worksheet(path.stem)
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, empty.width - 1, 16)
        self._sheet.write_row(0, 0, empty.columns, self._book.add_format({"bold": True}))

    def append(self, rows: pl.DataFrame) -> None:
        if self._rows + rows.height > XLSX_MAX_ROWS:
            raise DataError(
                f"The {self._path.stem} table has more than {XLSX_MAX_ROWS:,} rows, which is all "
                "that a spreadsheet holds. Use the csv or parquet format."
            )
        rows = rows.with_columns(
            pl.col(pl.Datetime).dt.strftime(DATETIME_FORMAT), pl.col(pl.Boolean).cast(pl.UInt8)
        )
        sheet = self._sheet
        writers = [
            sheet.write_number if t.is_numeric() else sheet.write_string for t in rows.dtypes
        ]
        for row in rows.iter_rows():
            self._rows += 1
            for place, value in enumerate(row):
                if value is not None:
                    writers[place](self._rows, place, value)

    def finish(self) -> str:
        self._book.close()
        return checksum(self._path)

    def close(self) -> None:
        self._sheet.row_data_fh.close()


SINKS: dict[str, Callable[[Path, pl.DataFrame], Sink]] = {
    "csv": CsvSink,
    "parquet": ParquetSink,
    "xlsx": XlsxSink,
}
