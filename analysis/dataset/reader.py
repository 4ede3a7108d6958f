"""Reads a dataset: one that qosrec wrote, one edited since, or one made by hand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import polars as pl

from analysis.dataset.manifest import FILE_FORMATS, MANIFEST, About, Resource, read_manifest
from analysis.dataset.schema import DTYPES, STAR_COLUMNS, TABLES, Column
from analysis.errors import DataError
from analysis.outputs.kinds import checksum
from analysis.tables import Columns, SavedTable, read_table
from analysis.tables.escaping import DATETIME_FORMAT, unescape

# Columns without which a row means nothing. A hand-made table may lack any other.
_KEYS = {
    "sessions": ("session_id",),
    "views": ("session_id", "arm", "step"),
    "recommendations": ("session_id", "step"),
    "events": ("session_id",),
    "quality": ("session_id", "step"),
    "caches": ("video_id",),
    "answers": ("session_id",),
}
_UNIQUE = {
    "sessions": ("session_id",),
    "views": ("session_id", "step"),
    "recommendations": ("session_id", "step", "position"),
}


@dataclass(frozen=True)
class Dataset:
    """A study's tables, each with every column of the schema and read on first use."""

    about: About
    source: Callable[[str], pl.LazyFrame] = field(repr=False)

    @classmethod
    def from_frames(cls, about: About, **tables: pl.DataFrame) -> "Dataset":
        """A dataset held in memory. Tables and columns that are not given are empty."""
        return cls(about, lambda name: tables.get(name, pl.DataFrame()).lazy())

    def scan(self, table: str) -> pl.LazyFrame:
        """A table as a lazy query, to read only some columns of a large one."""
        rows = self.source(table)
        present = rows.collect_schema()
        schema = {column.name: DTYPES[column.type] for column in TABLES[table].columns}
        if not present:
            return pl.LazyFrame(schema=schema)
        return rows.with_columns(
            (pl.col(name) if name in present else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in schema.items()
        ).select(list(schema))

    @cached_property
    def sessions(self) -> pl.DataFrame:
        """The sessions table, or the sessions that the views name if there is none."""
        listed = self.scan("sessions").collect()
        if listed.height:
            return listed
        seen = self.scan("views").group_by("session_id", maintain_order=True)
        found = seen.agg(pl.col("arm").first(), views=pl.len().cast(pl.Int64)).collect()
        return pl.concat([listed, found], how="diagonal")

    @cached_property
    def views(self) -> pl.DataFrame:
        return self.scan("views").collect()

    @cached_property
    def recommendations(self) -> pl.DataFrame:
        return self.scan("recommendations").collect()

    @cached_property
    def events(self) -> pl.DataFrame:
        return self.scan("events").collect()

    @cached_property
    def caches(self) -> pl.DataFrame:
        return self.scan("caches").collect()

    @cached_property
    def quality(self) -> pl.DataFrame:
        return self.scan("quality").collect()

    @cached_property
    def answers(self) -> pl.DataFrame:
        return self.scan("answers").collect()


def find_table(folder: Path, table: str) -> Path | None:
    paths = (folder / f"{table}.{file_format}" for file_format in FILE_FORMATS)
    return next((path for path in paths if path.is_file()), None)


def read_dataset(path: str | Path, columns: Columns | None = None) -> Dataset:
    """Open a dataset's folder. One made by hand needs only views.csv with its fixed columns.

    `columns` gives the headers that the tables of such a dataset have for any of qosrec's names.
    """
    folder = Path(path)
    manifest = read_manifest(folder)
    if manifest is None and find_table(folder, "views") is None:
        raise DataError(f"{folder} is not a dataset: it has no views.csv.")

    @cache
    def source(table: str) -> pl.LazyFrame:
        if manifest and table in manifest.resources:
            return _read_listed(folder, manifest.resources[table])
        file = find_table(folder, table)
        if file is None or (table != "views" and file.stat().st_size <= len("\r\n")):
            return pl.LazyFrame()
        return read_saved(file, table, columns or {}).lazy()

    return Dataset(manifest.about if manifest else About(folder.resolve().name, "imported"), source)


def _read_listed(folder: Path, resource: Resource) -> pl.LazyFrame:
    file = folder / resource.file_name
    if not file.is_file():
        raise DataError(f"{file} is missing, though {MANIFEST} lists it.")
    if resource.file_format != "xlsx" and checksum(file) == resource.sha256:
        if resource.file_format == "parquet":
            return pl.scan_parquet(file, glob=False)
        return _scan_own_csv(file, resource.table)
    rows = read_saved(file, resource.table, {})
    if rows.height != resource.rows:
        raise DataError(
            f"{file} has {rows.height:,} rows, and it was written with {resource.rows:,}. Copy or "
            f'export it again; or, if you changed it on purpose, correct its "rows" in {MANIFEST}.'
        )
    return rows.lazy()


def _scan_own_csv(file: Path, table: str) -> pl.LazyFrame:
    stored = {**DTYPES, "boolean": pl.UInt8(), "datetime": pl.String()}
    present = pl.scan_csv(file, infer_schema=False, glob=False).collect_schema()
    types = {c.name: c.type for c in TABLES[table].columns if c.name in present}
    schema = {name: stored[types.get(name, "string")] for name in present}
    texts = [name for name, kind in types.items() if kind == "string"]
    times = [name for name, kind in types.items() if kind == "datetime"]
    return pl.scan_csv(file, schema=schema, glob=False).with_columns(
        *(unescape(pl.col(name)).alias(name) for name in texts),
        pl.col(times).str.to_datetime(DATETIME_FORMAT, time_unit="ms", time_zone="UTC"),
    )


def read_saved(file: Path, table: str, mapped: Columns) -> pl.DataFrame:
    """Read a table that may have passed through people's hands, checking every cell."""
    columns = TABLES[table].columns
    required = [c.name for c in columns if c.required] if table == "views" else _KEYS[table]
    names = [column.name for column in columns]
    if table == "views":
        others = {column.name for other in TABLES.values() for column in other.columns} - {*names}
        own = {name: at for name, at in mapped.items() if name not in others}
        saved = read_table(file, required=required, optional=names, columns=own)
    else:  # it need not have the columns that it shares with the views
        aliases = {str(header): name for name, header in mapped.items() if name in names}
        saved = read_table(file, required=required, optional=names, aliases=aliases)
    return checked_rows(saved, table, columns)


def checked_rows(saved: SavedTable, table: str, columns: Sequence[Column]) -> pl.DataFrame:
    """Those of `columns` that a saved table has, typed, with its keys present and unique."""
    rows = pl.DataFrame([_typed(saved, c) for c in columns if c.name in saved.columns])
    for key in _KEYS[table]:
        if key in rows.columns:
            saved.refuse_first(rows[key].is_null(), key, "is not allowed here")
    if (unique := _UNIQUE.get(table)) and set(unique) <= set(rows.columns):
        repeated = ~pl.struct(unique).is_first_distinct() & pl.col(unique[-1]).is_not_null()
        problem = f"repeats an earlier row with the same {', '.join(unique)}"
        saved.refuse_first(rows.select(repeated).to_series(), unique[-1], problem)
    if table == "views" and {"session_id", "arm"} <= set(rows.columns):
        moved = rows.select(pl.col("arm") != pl.col("arm").first().over("session_id")).to_series()
        saved.refuse_first(moved, "arm", "differs from the arm in this participant's first row")
    return rows


def _typed(saved: SavedTable, column: Column) -> pl.Series:
    if column.name in STAR_COLUMNS:
        return saved.integers(column.name, 1, 5)
    if column.name in ("step", "position"):
        return saved.integers(column.name, 1, 1_000_000)
    getters: dict[str, Callable[[str], pl.Series]] = {
        "string": saved.text,
        "integer": saved.integers,
        "number": saved.numbers,
        "boolean": saved.flags,
        "datetime": saved.times,
    }
    return getters[column.type](column.name)
