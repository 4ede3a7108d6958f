"""Reads the real sizes of segments: a table, or Sabre's JSON."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from analysis.tables import Columns, read_table, read_text
from recommender.streaming.player import MAX_RUNGS
from testbed.errors import StudyError

MAX_JSON_BYTES = 50_000_000
_ALIASES = {
    **dict.fromkeys(["id", "video_id"], "video"),
    **dict.fromkeys(["chunk", "index"], "segment"),
    "bitrate_kbps": "kbps",
    "size_bytes": "bytes",
    "height": "height_px",
}


@dataclass(frozen=True)
class SizeTable:
    """`bytes` has, for each video, a row for each segment and a column for each of `kbps`. The
    rows under None serve any video. A height is 0, and `segment_s` None, if the file has none."""

    kbps: list[float]
    height_px: list[int]
    bytes: dict[str | None, np.ndarray]
    segment_s: float | None = None


def read_sizes(path: Path, columns: Columns | None = None) -> SizeTable:
    found = _from_json(path) if path.suffix.lower() == ".json" else _from_table(path, columns)
    if len(found.kbps) > MAX_RUNGS:
        raise StudyError(
            f"{path} has {len(found.kbps):,} bitrates, and a ladder at most {MAX_RUNGS}. Its kbps "
            "are those of the rungs, and so are the same for every segment."
        )
    return found


def _from_json(path: Path) -> SizeTable:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise StudyError(f"{path} is over the limit of {MAX_JSON_BYTES // 10**6} MB.")
    try:
        content = json.loads(read_text(path))
        kbps, bits = (np.array(content[n], float) for n in ("bitrates_kbps", "segment_sizes_bits"))
        segment_s = float(content["segment_duration_ms"]) / 1000
        if bits.ndim != 2 or bits.shape[1:] != kbps.shape or not bits.size:
            raise ValueError("each segment needs a size for each bitrate")
        if not all(np.all(np.isfinite(values) & (values > 0)) for values in (kbps, bits)):
            raise ValueError("each value must be above 0")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise StudyError(
            f"{path} should hold segment_duration_ms, bitrates_kbps and segment_sizes_bits "
            f"({error})."
        ) from error
    order = np.argsort(kbps)
    return SizeTable(kbps[order].tolist(), [0] * len(kbps), {None: bits[:, order] / 8}, segment_s)


def _from_table(path: Path, columns: Columns | None) -> SizeTable:
    table = read_table(
        path,
        required=["segment", "kbps", "bytes"],
        optional=["video", "height_px"],
        aliases=_ALIASES,
        columns=columns,
    )
    rows = pl.DataFrame(
        {
            "video": table.text("video"),
            "segment": table.integers("segment", minimum=0),
            "kbps": table.numbers("kbps", minimum=10, maximum=1e6),
            "bytes": table.integers("bytes", minimum=1),
            "height_px": table.integers("height_px", minimum=32, maximum=4320),
        }
    )
    if rows.is_empty():
        raise StudyError(f"{path} has no rows.")
    for name in ("segment", "kbps", "bytes"):
        table.refuse_first(rows[name].is_null(), name, "is no number")
    is_new = rows.select(pl.struct("video", "segment", "kbps").is_first_distinct()).to_series()
    table.refuse_first(~is_new, "segment", "is listed twice at this bitrate")
    rungs = rows.group_by("kbps").agg(pl.max("height_px").fill_null(0)).sort("kbps")
    if rungs.height > MAX_RUNGS:
        return SizeTable(rungs["kbps"].to_list(), [], {})
    number = pl.col("segment")
    faults = rows.select(
        is_short=pl.len().over("video", "segment") < rungs.height,
        follows_gap=(number - number.min() != number.rank("dense") - 1).over("video"),
    )
    table.refuse_first(faults["is_short"], "segment", f"lacks one of the {rungs.height} bitrates")
    table.refuse_first(faults["follows_gap"], "segment", "comes after a segment that is missing")
    rows = rows.sort("video", "segment", "kbps")
    videos, sizes = rows["video"].rle().struct.unnest(), rows["bytes"].cast(float).to_numpy()
    ends = videos["len"].cum_sum().to_numpy() // rungs.height
    parts = np.split(sizes.reshape(-1, rungs.height), ends[:-1])
    by_video = dict(zip(videos["value"], parts, strict=True))
    return SizeTable(rungs["kbps"].to_list(), rungs["height_px"].to_list(), by_video)
