"""Imports the session logs of the paper's own testbed, CABaRet.

A log is a JSON list with one entry for each video rated. An entry holds the video being watched
and the slate beside it, so the click on that slate is the next entry.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from analysis.dataset.manifest import About
from analysis.dataset.reader import Dataset
from analysis.errors import DataError
from analysis.tables import read_text

SESSION_VIEWS = 5
SLATE = 5
QUESTIONS = {
    "VideoInterest": "interest",
    "VideoQuality": "qos",
    "RecommendationQuality": "qor",
    "VideoExperience": "qoe",
    "OverallEnjoyment": "overall",
}

Row = dict[str, Any]


def read_cabaret_logs(files: Sequence[Path]) -> Dataset:
    """Read one session from each file. Slates are kept as logged, odd lengths and repeats too."""
    tables: dict[str, list[Row]] = {"sessions": [], "views": [], "recommendations": []}
    caches: set[tuple[str, str]] = set()
    for file in files:
        entries = _entries(file)
        for step, entry in enumerate(entries, 1):
            try:
                _check_names(entry)
                session = {"session_id": file.stem, "arm": entries[0]["RecommendationAlgorithm"]}
                tables["views"].append(session | _view(entries, step))
                tables["recommendations"] += _slate(file.stem, entries, step)
                caches.update((entry["Region"], video) for video in entry["CachedContents"])
            except KeyError as error:
                raise DataError(f"{file}, entry {step}: {error.args[0]} is missing.") from error
            except (TypeError, ValueError, AttributeError) as error:
                raise DataError(f"{file}, entry {step}: {error}") from error
        tables["sessions"].append(session | _session(entries))
    frames = {name: pl.DataFrame(rows, infer_schema_length=None) for name, rows in tables.items()}
    frames["caches"] = pl.DataFrame(sorted(caches), ["region", "video_id"], orient="row")
    notes = {"layout": "CABaRet logs", "logs_the_view_left": False}
    return Dataset.from_frames(About("The CABaRet user study", "imported", notes=notes), **frames)


def _entries(file: Path) -> list[Row]:
    try:
        entries = json.loads(read_text(file))
    except (json.JSONDecodeError, RecursionError) as error:
        raise DataError(f"{file} is not a CABaRet log: {error}") from error
    if not (isinstance(entries, list) and entries and all(isinstance(e, dict) for e in entries)):
        raise DataError(f"{file} is not a CABaRet log: it holds no list of views.")
    return entries


def _check_names(entry: Row) -> None:
    for key in ("VideoID", "Region", "RecommendationAlgorithm"):
        if not isinstance(entry[key], str):
            raise ValueError(f"{key} is not text.")
    for key in ("OfferedRecommendationList", "CachedContents"):
        if not isinstance(entry[key], list) or set(map(type, entry[key])) - {str}:
            raise ValueError(f"{key} is not a list of video ids.")


def _session(entries: list[Row]) -> Row:
    return {
        "kind": "participant",
        "region": entries[0]["Region"],
        "status": "completed" if len(entries) >= SESSION_VIEWS else "abandoned",
        "views": len(entries),
        "started_at": _time(entries[0].get("ExperimentTimestamp")),
        "ended_at": _time(entries[-1].get("VideoTimestamp")),
    }


def _view(entries: list[Row], step: int) -> Row:
    entry = entries[step - 1]
    video, ratings = entry["VideoID"], entry.get("Ratings") or {}
    last = "completed" if step >= SESSION_VIEWS else "abandoned"
    interruptions = str(entry.get("Interruptions", ""))
    view = {
        "step": step,
        "video_id": video,
        "cached": {"true": True, "false": False}.get(str(entry["CacheHit"]).lower()),
        **{name: _stars(question, ratings.get(question)) for question, name in QUESTIONS.items()},
        "origin": "trending",
        "outcome": "continued" if step < len(entries) else last,
        "delivered_stalls": int(interruptions) if interruptions.isdecimal() else None,
        "closed_at": _time(entry.get("VideoTimestamp")),
        "comment": (ratings.get("OptionalComments") or "").strip() or None,
    }
    if step > 1:
        # A session went on only by a click, so even a video on no logged slate counts as one.
        view["origin"] = "slate"
        slate, baseline = (
            entries[step - 2]["OfferedRecommendationList"],
            _baseline(entries[step - 2]),
        )
        if video in slate:
            view["position"] = slate.index(video) + 1
            view["nudged"] = video not in baseline if baseline else None
    return view


def _slate(session_id: str, entries: list[Row], step: int) -> list[Row]:
    entry = entries[step - 1]
    slate, baseline = entry["OfferedRecommendationList"], _baseline(entry)
    cached = set(entry["CachedContents"])
    chosen = entries[step].get("VideoID") if step < len(entries) else None
    return [
        {
            "session_id": session_id,
            "step": step,
            "position": place + 1,
            "video_id": video,
            "cached": video in cached,
            "nudged": video not in baseline if baseline else None,
            "clicked": video == chosen and slate.index(video) == place,
            "baseline_video_id": baseline[place] if place < len(baseline) else None,
        }
        for place, video in enumerate(slate)
    ]


def _baseline(entry: Row) -> list[str]:
    return (entry.get("YoutubeLegacyRecommendationList") or [])[:SLATE]


def _stars(question: str, value: object) -> int | None:
    if value in (None, ""):
        return None
    if str(value) not in ("1", "2", "3", "4", "5"):
        raise ValueError(f"{question} is {value!r}, which is not 1 to 5 stars.")
    return int(str(value))


def _time(text: object) -> datetime | None:
    """Parse a JavaScript date, leaving aside the zone's name, which is in the local language."""
    try:
        stamp = str(text).partition(" (")[0]
        return datetime.strptime(stamp, "%a %b %d %Y %H:%M:%S GMT%z").astimezone(UTC)
    except ValueError:
        return None
