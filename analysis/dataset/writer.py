"""Streams a dataset into a folder, and puts nothing under its final name until all is written."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import polars as pl

from analysis.dataset.earlier import dataset_kind, study_marks
from analysis.dataset.manifest import FILE_FORMATS, MANIFEST, About, FileFormat, Manifest, Resource
from analysis.dataset.schema import DTYPES, TABLES, Column
from analysis.dataset.sinks import SINKS, Sink
from analysis.errors import DataError
from analysis.outputs import Kind, result_folder


class DatasetWriter:
    """A context manager that takes chunks of any table, in any order, in flat memory.

    It replaces an earlier dataset of the same study in `out` and touches no other file there. On
    an error or an interruption the earlier dataset stays as it was. A caller that knows better
    which datasets it may replace gives their `kind`.
    """

    def __init__(
        self,
        out: str | Path,
        about: About,
        file_format: FileFormat = "csv",
        include_private: bool = False,
        *,
        kind: Kind | None = None,
    ) -> None:
        if file_format not in FILE_FORMATS:
            raise DataError(f"The format is one of {', '.join(FILE_FORMATS)}, not {file_format}.")
        self.out, self.about, self.file_format = Path(out), about, file_format
        self.rows = dict.fromkeys(TABLES, 0)
        self._columns = {
            name: [column for column in table.columns if include_private or not column.private]
            for name, table in TABLES.items()
        }
        self._kind = kind or dataset_kind(about.source, file_format, study_marks(about))
        self._private = include_private
        self._sinks: dict[str, Sink] = {}

    def __enter__(self) -> Self:
        self._writing = self._write()
        self._writing.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._writing.__exit__(*error)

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

    @contextmanager
    def _write(self) -> Iterator[None]:
        guard = result_folder(self.out, self._kind, private=self._private)
        with guard as staging, ExitStack() as open_sinks:
            paths = {name: staging / f"{name}.{self.file_format}" for name in TABLES}
            for name, columns in self._columns.items():
                empty = pl.DataFrame(schema={c.name: DTYPES[c.type] for c in columns})
                self._sinks[name] = SINKS[self.file_format](paths[name], empty)
                open_sinks.callback(self._sinks[name].close)
            yield
            resources = {}
            for name, sink in self._sinks.items():
                sha256, size = sink.finish(), paths[name].stat().st_size
                resources[name] = Resource(name, self.file_format, self.rows[name], size, sha256)
            manifest = Manifest(self.about, resources).to_json(self._columns)
            (staging / MANIFEST).write_text(manifest, encoding="utf-8")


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
