"""Writes simulated steps as the same tables that a live study exports."""

import numpy as np
import polars as pl

from analysis import DatasetWriter
from analysis.dataset.schema import ESTIMATE_DIGITS, RATINGS
from recommender.batch.sessions import ORIGINS
from recommender.batch.step import CONTINUED, OUTCOMES, Step
from recommender.delivery.networks import accesses_of
from recommender.streaming.plans import STAR_DECIMALS
from testbed.study.versions.version import Version

# About this many slots are held before they are written, which bounds memory.
SLOTS_HELD = 1_000_000
_PLANNED = ("startup_ms", "stalls", "stall_ms", "kbps", "switches", "stars")
_OF_SWITCHING = ["top_height_px", "planned_height_px", "planned_switches"]


def write_caches(writer: DatasetWriter, version: Version) -> None:
    ids = pl.Series("video_id", version.ids)
    for region, regional in version.regional_of.items():
        cached = ids.gather(regional.cached).to_frame()
        writer.append(
            "caches", cached.with_columns(version=pl.lit(version.id), region=pl.lit(region))
        )


class DatasetRows:
    """One arm's rows, in the order of sessions and steps."""

    def __init__(self, writer: DatasetWriter, version: Version, arm: str) -> None:
        self._writer, self._version, self._arm = writer, version, arm
        self._ids = pl.Series(version.ids, dtype=pl.Enum(version.ids))
        self._steps: list[Step] = []
        self._slots = 0

    def collect(self, step: Step) -> None:
        self._steps.append(step)
        self._slots += step.slates.records["video"].size

    def write(self, only_if_full: bool = False) -> None:
        """Call it only when every session so far has ended."""
        if self._slots < (SLOTS_HELD if only_if_full else 1):
            return
        steps, self._steps, self._slots = self._steps, [], 0
        numbers = np.concatenate([step.sessions.now["number"] for step in steps])
        order = np.argsort(numbers, kind="stable")

        def joined(parts: list[np.ndarray]) -> np.ndarray:
            # As plain bytes, which numpy copies many times faster than records.
            rows = [part.view(np.uint8).reshape(len(part), -1) for part in parts]
            whole = np.concatenate(rows).take(order, axis=0).view(parts[0].dtype)
            return whole.reshape(len(order), *parts[0].shape[1:])

        now, responses = (
            joined([s.sessions.now for s in steps]),
            joined([s.responses for s in steps]),
        )
        step = joined([np.full(s.sessions.count, s.sessions.step, np.int16) for s in steps])
        is_last = responses["outcome"] != CONTINUED
        names = f"{self._arm}-" + pl.Series(now["number"][is_last] + 1).cast(pl.String)
        session_ids = names.cast(pl.Enum(names)).gather(np.cumsum(step == 1) - 1)
        self._write_sessions(names, now[is_last], responses["outcome"][is_last], step[is_last])
        self._write_answers(steps)
        views = self._views(now, joined([s.playback for s in steps]), responses)
        self._writer.append("views", views.with_columns(session_id=session_ids, step=step))

        is_shown = joined([s.slates.is_shown() for s in steps])
        view, place = np.nonzero(is_shown)
        slots = self._recommendations(joined([s.slates.records for s in steps]), is_shown)
        if any(s.slates.estimates.size for s in steps):
            said = joined([s.slates.estimates_by_position() for s in steps])
            slots = slots.with_columns(
                pl.Series(name, said[name][is_shown], nan_to_null=True).round_sig_figs(
                    ESTIMATE_DIGITS
                )
                for name in said.dtype.names or ()
            )
        clicked = np.where(is_last, 0, responses["position"])[view] == place + 1
        slots = slots.with_columns(
            session_id=session_ids.gather(view),
            step=step[view],
            position=place + 1,
            clicked=clicked,
        )
        self._writer.append("recommendations", slots)

    def _write_sessions(
        self, names: pl.Series, last: np.ndarray, outcome: np.ndarray, views: np.ndarray
    ) -> None:
        version, networks = self._version, self._version.networks
        sessions = pl.DataFrame(
            {
                "session_id": names,
                "region": _labels(version.regions, last["number"] % len(version.regions)),
                "network": _labels(networks.names, last["network"]) if networks else None,
                "access": _accesses(networks.access_names, last["seed"]) if networks else None,
                "status": _labels(OUTCOMES, outcome),
                "views": views,
            }
        )
        constants = {"arm": self._arm, "version": version.id, "kind": "simulated"}
        self._writer.append(
            "sessions", sessions.with_columns(**{n: pl.lit(v) for n, v in constants.items()})
        )

    def _write_answers(self, steps: list[Step]) -> None:
        """Only sessions that a researcher's class sees have any."""
        rows = sorted(
            (number, question, answer)
            for sessions in (step.sessions for step in steps if step.sessions.step == 1)
            for number, person in zip(
                sessions.now["number"].tolist(), sessions.participants, strict=False
            )
            for question, answer in person.answers.items()
            if answer is not None
        )
        if rows:
            named = [(f"{self._arm}-{number + 1}", *rest) for number, *rest in rows]
            answers = pl.DataFrame(named, ["session_id", "question", "answer"], orient="row")
            self._writer.append("answers", answers)

    def _views(self, now: np.ndarray, playback: np.ndarray, responses: np.ndarray) -> pl.DataFrame:
        columns = {name: now[name] for name in ("cached", "position", "nudged", "relevance")}
        columns |= {name: playback[name] for name in ("duration_s", "height_px", "top_height_px")}
        columns |= {f"planned_{n}": playback[n] for n in _PLANNED}
        columns["planned_height_px"] = playback["mean_height_px"]
        columns["watched_s"] = playback["duration_s"] * responses["watched"]
        columns |= {name: responses[name] for name in RATINGS}
        was_clicked = pl.col("position") > 0
        return pl.DataFrame(columns).with_columns(
            pl.when(was_clicked).then(pl.col("position", "nudged")),
            *(pl.when(pl.col(name) > 0).then(name) for name in (*RATINGS, "height_px")),
            pl.when(pl.col("top_height_px") > 0).then(pl.col(_OF_SWITCHING)),
            pl.when(pl.col("planned_kbps") > 0).then(pl.col("planned_kbps").round()),
            pl.col("planned_stars").cast(pl.Float64).round(STAR_DECIMALS),
            pl.col("watched_s").round(3),
            relevance=pl.when(was_clicked).then(pl.col("relevance").round(4)),
            arm=pl.lit(self._arm),
            video_id=self._ids.gather(now["video"]),
            origin=_labels(ORIGINS, now["origin"]),
            outcome=_labels(OUTCOMES, responses["outcome"]),
        )

    def _recommendations(self, slots: np.ndarray, is_shown: np.ndarray) -> pl.DataFrame:
        names = ("cached", "nudged", "relevance", "baseline_relevance")
        return pl.DataFrame({name: slots[name][is_shown] for name in names}).with_columns(
            pl.col(pl.Float32).round(4),
            pl.col("cached", "nudged").cast(pl.Boolean),
            video_id=self._ids.gather(slots["video"][is_shown]),
            baseline_video_id=self._ids.gather(slots["baseline"][is_shown]),
        )


def _accesses(names: list[str], seeds: np.ndarray) -> pl.Series | None:
    return _labels(names, accesses_of(seeds.copy(), len(names))) if names else None


def _labels(names: list[str] | tuple[str, ...], codes: np.ndarray) -> pl.Series:
    return pl.Series(names, dtype=pl.Enum(names)).gather(codes.astype(np.int32))
