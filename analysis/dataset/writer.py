"""Streams a dataset into a folder, and puts nothing under its final name until all is written."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import filelock
import polars as pl

from analysis.dataset.manifest import (
    FILE_FORMATS,
    MANIFEST,
    About,
    FileFormat,
    Manifest,
    Resource,
    read_manifest,
)
from analysis.dataset.schema import DTYPES, TABLES, Column
from analysis.dataset.sinks import SINKS, Sink
from analysis.errors import DataError

_STAGING = ".partial-dataset"


class DatasetWriter:
    """A context manager that takes chunks of any table, in any order, in flat memory.

    It replaces an earlier dataset in `out` and touches no other file there. On an error or an
    interruption the earlier dataset stays as it was.
    """

    def __init__(
        self,
        out: str | Path,
        about: About,
        file_format: FileFormat = "csv",
        include_private: bool = False,
    ) -> None:
        if file_format not in FILE_FORMATS:
            raise DataError(f"The format is one of {', '.join(FILE_FORMATS)}, not {file_format}.")
        self.out, self.about, self.file_format = Path(out), about, file_format
        self.rows = dict.fromkeys(TABLES, 0)
        self._columns = {
            name: [column for column in table.columns if include_private or not column.private]
            for name, table in TABLES.items()
        }
        self._staging = self.out / _STAGING / "files"
        self._sinks: dict[str, Sink] = {}

    def __enter__(self) -> Self:
        self._earlier_files()
        with ExitStack() as stack:
            if not self.out.exists():
                stack.callback(self._remove_if_empty)
            self._staging.parent.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self._staging.parent / "lock", timeout=0, thread_local=False)
            try:
                lock.acquire()
            except filelock.Timeout:
                raise DataError(f"Another dataset is being written to {self.out}.") from None
            stack.callback(shutil.rmtree, self._staging.parent, ignore_errors=True)
            stack.callback(lock.release)
            shutil.rmtree(self._staging, ignore_errors=True)  # left by a run that was killed
            self._staging.mkdir()
            for name, columns in self._columns.items():
                empty = pl.DataFrame(schema={c.name: DTYPES[c.type] for c in columns})
                path = self._staging / f"{name}.{self.file_format}"
                self._sinks[name] = SINKS[self.file_format](path, empty)
                stack.callback(self._sinks[name].close)
            self._cleanup = stack.pop_all()
        return self

    def append(self, table: str, rows: pl.DataFrame) -> None:
        """Add rows to a table. Optional columns that they lack are left empty."""
        if table not in TABLES:
            raise DataError(f"A dataset has no table named {table}, only {', '.join(TABLES)}.")
        if rows.is_empty():
            return
        columns = TABLES[table].columns
        if unknown := sorted(set(rows.columns) - {column.name for column in columns}):
            raise DataError(f"The {table} table has no column named {' or '.join(unknown)}.")
        if missing := [c.name for c in columns if c.required and c.name not in rows.columns]:
            raise DataError(f"Rows of the {table} table need {', '.join(missing)}.")
        given = rows.schema
        self._sinks[table].append(rows.select(_conform(c, given) for c in self._columns[table]))
        self.rows[table] += rows.height

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if error_type is None:
                self._publish()

    def _publish(self) -> None:
        resources = {}
        for name, sink in self._sinks.items():
            sha256 = sink.finish()
            size = (self._staging / f"{name}.{self.file_format}").stat().st_size
            resources[name] = Resource(name, self.file_format, self.rows[name], size, sha256)
        manifest = Manifest(self.about, resources).to_json(self._columns)
        (self._staging / MANIFEST).write_text(manifest, encoding="utf-8")
        # Old tables go before new ones come, so a crash in between never mixes two datasets.
        for name in self._earlier_files():
            (self.out / name).unlink(missing_ok=True)
        for name in [MANIFEST, *(resource.file_name for resource in resources.values())]:
            (self._staging / name).replace(self.out / name)

    def _earlier_files(self) -> list[str]:
        """The tables of an earlier dataset in `out`. Refuses if any other file is in the way."""
        earlier = read_manifest(self.out)
        own = [resource.file_name for resource in earlier.resources.values()] if earlier else []
        needed = [f"{name}.{self.file_format}" for name in TABLES] + ([] if earlier else [MANIFEST])
        for name in needed:
            if name not in own and (self.out / name).exists():
                raise DataError(
                    f"{self.out / name} was not written by qosrec, and the dataset would replace "
                    "it. Move it, or choose another folder."
                )
        return own

    def _remove_if_empty(self) -> None:
        with suppress(OSError):
            self.out.rmdir()


def _conform(column: Column, schema: pl.Schema) -> pl.Expr:
    """Give a column its type, but leave narrow numbers and categories, which write faster."""
    if column.name not in schema:
        return pl.lit(None, DTYPES[column.type]).alias(column.name)
    given, values = schema[column.name], pl.col(column.name)
    if given.is_float():
        values = values.fill_nan(None)
    fits = {
        "string": isinstance(given, pl.Enum | pl.Categorical),
        "integer": given.is_integer(),
        "number": given.is_float(),
    }
    return values if fits.get(column.type) else values.cast(DTYPES[column.type])
