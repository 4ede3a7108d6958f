"""Writes a live study's dataset, from one consistent snapshot of its database."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from analysis import About, Dataset, DatasetWriter, load_data
from analysis.dataset.manifest import FileFormat
from analysis.dataset.schema import ESTIMATE_DIGITS, VIEWS
from analysis.tables import Columns
from recommender.batch.slates import ESTIMATES
from recommender.delivery.networks import accesses_of
from recommender.recommending import Slot
from testbed.errors import StudyError
from testbed.fieldwork.copies import export_kind
from testbed.settings.reading import FILE_NAME
from testbed.settings.study import shareable
from testbed.store import counters, dumps
from testbed.store.database import existing_database
from testbed.study.folder import Study
from testbed.study.versions.assumptions import version_assumptions
from testbed.study.versions.file import VersionRecord, load_record

_DECIMALS = 5
_SLOT = pl.Struct(
    {field.name: pl.Float64 for field in fields(Slot)}
    | {"video": pl.Int64, "baseline": pl.Int64, "nudged": pl.Boolean}
)
_SPELL = pl.Struct({"start_s": pl.Float64, "height_px": pl.Int64, "kbps": pl.Float64})
_PLAN = pl.Struct(
    {
        **dict.fromkeys(("startup_ms", "kbps", "mean_height_px", "top_height_px"), pl.Int64),
        "stalls": pl.List(pl.List(pl.Float64)),
        "quality": pl.List(_SPELL),
        "stars": pl.Float64,
    }
)


@dataclass(frozen=True)
class Exported:
    rows: dict[str, int]
    tests_left_out: int


def export_study(
    study: Study,
    out: str | Path,
    *,
    file_format: FileFormat = "csv",
    include_test: bool = False,
    include_private: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Exported:
    with existing_database(study) as database, database.long_snapshot() as connection:
        records = {
            version: load_record(study.versions, version)
            for version in dumps.versions_used(connection, include_test)
        }
        about = _about(study, records, _withdrawals(connection))
        kind = export_kind(study, connection, file_format)
        with DatasetWriter(out, about, file_format, include_private, kind=kind) as writer:
            for done, (version, record) in enumerate(records.items()):
                progress(done, len(records))
                idle_s = study.settings.session.abandoned_after_s
                for table, rows in _tables(
                    dumps.Dump(connection, version, include_test, idle_s), record
                ):
                    writer.append(table, rows)
        return Exported(writer.rows, 0 if include_test else dumps.count_tests(connection))


@contextmanager
def open_data(
    path: str | Path, include_test: bool = False, columns: Columns | None = None
) -> Iterator[Dataset]:
    """A study, a dataset, CABaRet logs or a ratings table, as a dataset."""
    path = Path(path)
    if not (path / FILE_NAME).is_file():
        yield load_data(path, columns)
        return
    with tempfile.TemporaryDirectory() as folder:
        exported = export_study(
            Study.open(path), Path(folder), file_format="parquet", include_test=include_test
        )
        if not exported.rows["views"]:
            hint = " Add --include-test to count previews and bots." * bool(exported.tests_left_out)
            raise StudyError(f"No participant has watched a video in {path} yet.{hint}")
        yield load_data(folder)


def _withdrawals(connection: sa.Connection) -> dict[str, Any]:
    total = counters.read(connection, counters.WITHDRAWN)
    return {"withdrawn": total, "withdrawn_by_arm": counters.withdrawals(connection)}


def _about(study: Study, records: dict[str, VersionRecord], withdrawals: dict[str, Any]) -> About:
    settings = study.settings
    seeds = {record.settings["seed"] for record in records.values()} or {settings.seed}
    assumed = (version_assumptions(record.settings, record.notes) for record in records.values())
    return About(
        title=settings.text(settings.title),
        source="live",
        seed=seeds.pop() if len(seeds) == 1 else None,
        versions={version: shareable(record.settings) for version, record in records.items()},
        notes={**withdrawals, "versions": {v: r.notes for v, r in records.items()}},
        assumptions=list(dict.fromkeys(line for lines in assumed for line in lines)),
    )


def _tables(dump: dumps.Dump, record: VersionRecord) -> Iterator[tuple[str, pl.DataFrame]]:
    ids, networks = pl.Series(record.ids), pl.Series(record.networks, dtype=pl.String)
    for region, cached in record.cached.items():
        caches = ids.gather(cached).to_frame("video_id")
        yield "caches", caches.with_columns(version=pl.lit(dump.version), region=pl.lit(region))
    for rows in dump.sessions():
        rows = rows.with_columns(network=networks.gather(rows["network"]))
        if names := record.accesses:
            own = accesses_of(rows["seed"].to_numpy(writable=True), len(names))
            rows = rows.with_columns(access=pl.Series(names).gather(own))
        yield "sessions", _with_times(rows.drop("seed"), "started_at", "ended_at")
    for stored in dump.views():
        rows = stored.with_columns(pl.col("plan").str.json_decode(_PLAN))
        yield "quality", _spells(rows)
        yield "views", _views(rows.with_columns(video_id=ids.gather(rows["video"])))
        yield "recommendations", _recommendations(rows, ids, record)
    for rows in dump.events():
        rows = rows.with_columns(video_id=ids.gather(rows["video"])).drop("video")
        yield "events", _with_times(rows, "received_at")
    for rows in dump.answers():
        yield "answers", rows


def _with_times(rows: pl.DataFrame, *names: str) -> pl.DataFrame:
    return rows.with_columns(pl.col(names).cast(pl.Datetime("ms", "UTC")))


def _views(rows: pl.DataFrame) -> pl.DataFrame:
    plan, has_length = pl.col("plan").struct, pl.col("duration_s").is_not_null()
    lengths_ms = plan["stalls"].list.eval(pl.element().list.last())
    rows = rows.with_columns(
        pl.col("relevance").round(_DECIMALS),
        planned_startup_ms=plan["startup_ms"],
        # No stall can be planned in a video whose length never became known.
        planned_stalls=pl.when(has_length).then(lengths_ms.list.len()),
        planned_stall_ms=pl.when(has_length).then(lengths_ms.list.sum()),
        planned_switches=plan["quality"].list.len() - 1,
        planned_height_px=plan["mean_height_px"],
        planned_kbps=plan["kbps"],
        planned_stars=plan["stars"],
        top_height_px=plan["top_height_px"],
    )
    return _with_times(rows, "opened_at", "closed_at").select(
        column.name for column in VIEWS.columns if column.name in rows.columns
    )


def _spells(rows: pl.DataFrame) -> pl.DataFrame:
    spells = rows.select("session_id", "step", pl.col("plan").struct["quality"]).drop_nulls()
    return (
        spells.explode("quality")
        .unnest("quality")
        .with_columns(pl.when(pl.col("kbps") > 0).then("kbps"))
    )


def _recommendations(rows: pl.DataFrame, ids: pl.Series, record: VersionRecord) -> pl.DataFrame:
    slots = (
        rows.select(
            "session_id",
            "step",
            "region",
            "clicked_position",
            slot=pl.col("slate").str.json_decode(pl.List(_SLOT)),
        )
        .filter(pl.col("slot").list.len() > 0)
        .with_columns(position=pl.int_ranges(1, pl.col("slot").list.len() + 1))
        .explode("slot", "position")
        .unnest("slot")
    )
    in_cache = (
        (pl.col("region") == region) & pl.col("video").is_in(cached.tolist())
        for region, cached in record.cached.items()
    )
    return slots.with_columns(
        pl.col("relevance", "baseline_relevance").round(_DECIMALS),
        pl.col(*ESTIMATES.names or ()).round_sig_figs(ESTIMATE_DIGITS),
        video_id=ids.gather(slots["video"]),
        baseline_video_id=ids.gather(slots["baseline"]),
        cached=pl.any_horizontal(in_cache),
        clicked=pl.col("position").eq_missing(pl.col("clicked_position")),
    ).drop("region", "clicked_position", "video", "baseline")
