"""Reads throughput traces: Sabre's JSON, or lines of `time_ms kbps`."""

import json
import re
from pathlib import Path

import numpy as np

from analysis.tables import read_text
from recommender.delivery.networks import Links
from testbed.errors import StudyError

SUFFIXES = {".json", ".txt", ".csv", ".tsv"}
MAX_BYTES = 50_000_000
# Length of each period in s, its throughput in kbps, and the response time in s.
Trace = tuple[np.ndarray, np.ndarray, float]


def read_traces(path: Path, scale: float = 1.0) -> tuple[list[str], Links]:
    """The name and the link of each trace in a file or a folder."""
    found = sorted(file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES)
    files = found if path.is_dir() else [path]
    if not files:
        raise StudyError(f"{path} holds no trace ({', '.join(sorted(SUFFIXES))}).")
    lengths, rates, response_times = zip(*map(_read_trace, files), strict=True)
    root = path if path.is_dir() else path.parent
    return [file.relative_to(root).as_posix() for file in files], Links(
        start=np.cumsum([0, *map(len, rates)]),
        end_s=np.concatenate([np.cumsum(periods) for periods in lengths]),
        kbps=np.concatenate(rates) * scale,
        response_time_s=np.array(response_times),
    )


def _read_trace(file: Path) -> Trace:
    if file.stat().st_size > MAX_BYTES:
        raise StudyError(f"{file} is over a trace's limit of {MAX_BYTES // 10**6} MB.")
    read = _from_periods if file.suffix.lower() == ".json" else _from_samples
    length_s, kbps, response_time_s = read(file, read_text(file))
    values = np.concatenate([length_s, kbps, [response_time_s]])
    if not np.all(np.isfinite(values) & (values >= 0)):
        raise StudyError(f"{file}: times must rise, and each value must be a number of 0 or more.")
    if length_s.sum() < 0.1 or not (kbps * length_s).any():
        raise StudyError(f"{file}: a trace needs some throughput, over at least 100 ms.")
    return length_s[length_s > 0], kbps[length_s > 0], response_time_s


def _from_periods(file: Path, text: str) -> Trace:
    try:
        rows = [(p["duration_ms"], p["bandwidth_kbps"], p["latency_ms"]) for p in json.loads(text)]
        length_ms, kbps, latency_ms = np.array(rows, float).T
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise StudyError(
            f"{file} should be a JSON list of duration_ms, bandwidth_kbps and latency_ms ({error})."
        ) from error
    return length_ms / 1000, kbps, float(latency_ms.mean()) / 1000


def _from_samples(file: Path, text: str) -> Trace:
    """Each throughput holds until the next sample. Lines of words above the first are skipped."""
    samples: list[tuple[float, float]] = []
    for number, line in enumerate(text.splitlines(), 1):
        line = line.replace('"', "").strip(" \t;,|")
        if not line or (not samples and not re.match(r"[-+\d.,\s;|e]+$", line)):
            continue
        fields = re.split(r",?\s+[;|]?\s*|[;|]\s*", line)
        fields = fields if len(fields) > 1 else line.split(",")
        try:
            if any(re.fullmatch(r"[1-9]\d{0,2},\d{3}", field) for field in fields):
                raise ValueError("the comma could be a decimal mark or a thousands separator")
            time_ms, kbps = (float(field.replace(",", ".")) for field in fields)
        except ValueError as error:
            raise StudyError(
                f"{file}, line {number}: '{line[:80]}' is not a time in ms and a throughput in "
                "kbps, as two plain numbers."
            ) from error
        samples.append((time_ms, kbps))
    if len(samples) < 2:
        raise StudyError(f"{file} needs at least two lines of a time in ms and a rate in kbps.")
    times_ms, rates = np.array(samples).T
    return np.diff(times_ms) / 1000, rates[:-1], 0.0
