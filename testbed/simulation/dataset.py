"""Turns the walk's log into the same tables that a live study exports."""

import numpy as np
import polars as pl

from analysis import DatasetWriter
from analysis.dataset.schema import RATINGS
from testbed.simulation.engine.records import ORIGINS, OUTCOMES, Log
from testbed.study.versions.version import Version

_ESTIMATES = ("estimated_qos", "estimated_interest", "score")
_PLANNED = ("planned_startup_ms", "planned_stalls", "planned_stall_ms")


class SimulatedTables:
    def __init__(self, writer: DatasetWriter, version: Version) -> None:
        self._writer, self._version = writer, version
        self._ids = pl.Series(version.ids, dtype=pl.Enum(version.ids))
        for region, market in version.market_of.items():
            cached = self._ids.gather(market.cached).to_frame("video_id")
            writer.append(
                "caches", cached.with_columns(version=pl.lit(version.id), region=pl.lit(region))
            )

    def append(self, arm: str, log: Log) -> None:
        version, views = self._version, log.views
        is_first = views["step"] == 1
        last = views[np.roll(is_first, -1)]
        names = f"{arm}-" + pl.Series(last["session"] + 1).cast(pl.String)
        session_ids = names.cast(pl.Enum(names))
        own = session_ids.gather(np.cumsum(is_first) - 1)
        sessions = pl.DataFrame(
            {
                "session_id": names,
                "region": _labels(version.regions, last["session"] % len(version.regions)),
                "network": _labels(version.networks.names, last["network"])
                if version.networks
                else None,
                "status": _labels(OUTCOMES, last["outcome"]),
                "views": last["step"],
            }
        )
        constants = {"arm": pl.lit(arm), "version": pl.lit(version.id), "kind": pl.lit("simulated")}
        self._writer.append("sessions", sessions.with_columns(**constants))
        self._writer.append("views", self._views(views, own).with_columns(arm=pl.lit(arm)))
        view_of = np.repeat(np.arange(len(views)), views["slots"])
        slots = self._slots(log.slots, arm in version.scoring)
        self._writer.append(
            "recommendations",
            slots.with_columns(session_id=own.gather(view_of), step=views["step"][view_of]),
        )

    def _views(self, views: np.ndarray, session_ids: pl.Series) -> pl.DataFrame:
        plain = (
            "step",
            "cached",
            "position",
            "nudged",
            "relevance",
            "duration_s",
            *RATINGS,
            *_PLANNED,
        )
        clicked = pl.col("position") > 0
        return pl.DataFrame({name: views[name] for name in plain}).with_columns(
            pl.when(clicked).then(pl.col("position", "nudged")),
            relevance=pl.when(clicked).then(pl.col("relevance").round(4)),
            session_id=session_ids,
            video_id=self._ids.gather(views["video"]),
            origin=_labels(ORIGINS, views["origin"]),
            outcome=_labels(OUTCOMES, views["outcome"]),
        )

    def _slots(self, slots: np.ndarray, scored: bool) -> pl.DataFrame:
        plain = ("position", "cached", "nudged", "clicked", "relevance", "baseline_relevance")
        columns = {name: slots[name] for name in (*plain, *(_ESTIMATES if scored else ()))}
        return pl.DataFrame(columns).with_columns(
            pl.col(pl.Float32).round(4),
            video_id=self._ids.gather(slots["video"]),
            baseline_video_id=self._ids.gather(slots["baseline"]),
        )


def _labels(names: list[str] | tuple[str, ...], codes: np.ndarray) -> pl.Series:
    return pl.Series(names, dtype=pl.Enum(names)).gather(codes.astype(np.int32))
