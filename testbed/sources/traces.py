"""Reads throughput traces: Sabre's JSON, or a table of times and rates."""

import json
import re
from pathlib import Path

import numpy as np

from analysis import notes
from analysis.tables import Columns, SavedTable, read_table, read_text
from recommender.streaming.links import Links
from testbed.errors import StudyError

SUFFIXES = {".json", ".txt", ".csv", ".tsv", ".tab", ".log", ".dat", ".trace", ".xlsx", ".parquet"}
MAX_BYTES = 50_000_000
_NOT_TRACES = ("readme", "license", "licence", "notice", "copying")
# What one of each unit is in seconds, and in kbps. `time` and `throughput` state no unit.
_SECONDS = {"time_ms": 0.001, "time_s": 1.0}
_KBPS = {"kbps": 1.0, "mbps": 1000.0, "bps": 0.001}
_UNSTATED = ("time", "throughput")
COLUMNS = (*_SECONDS, *_KBPS, *_UNSTATED)
_TIME_WORDS = ("time", "timestamp", "t", "elapsed", "")
_RATE_WORDS = ("throughput", "bandwidth", "bitrate", "rate", "tp", "bw", "speed", "download", "")
_UNIT_WORDS = {
    "time_ms": ["ms", "milliseconds"],
    "time_s": ["s", "sec", "seconds"],
    "kbps": ["kbps", "kb/s", "kbit/s"],
    "mbps": ["mbps", "Mb/s", "Mbit/s"],
    "bps": ["bps", "bit/s"],
}
_ALIASES = {
    **{
        f"{word} {unit}": name
        for name, units in _UNIT_WORDS.items()
        for word in (_TIME_WORDS if name in _SECONDS else _RATE_WORDS)
        for unit in units
    },
    "DL_bitrate": "kbps",  # as G-NetTrack writes it
    **dict.fromkeys(["timestamp", "t", "ts"], "time"),
    **dict.fromkeys(["bandwidth", "bitrate", "rate", "tp", "bw"], "throughput"),
}
_OTHER_UNIT = re.compile(r"(?i)byte|bps|b/s|(bits?|\b[kmg]i?b|\b[nuµ]s|\bmin|minutes|hours)\b")
# Length of each period in s, its throughput in kbps, and the response time in s.
Trace = tuple[np.ndarray, np.ndarray, float]


def read_traces(
    path: Path, scale: float = 1.0, columns: Columns | None = None
) -> tuple[list[str], Links]:
    """The name and the link of each trace in a file or a folder."""
    files = _traces_in(path) if path.is_dir() else [path]
    with notes.summarised():
        lengths, rates, delays = zip(*(_read_trace(file, columns) for file in files), strict=True)
    root = path if path.is_dir() else path.parent
    return [file.relative_to(root).as_posix() for file in files], Links(
        start=np.cumsum([0, *map(len, rates)]),
        end_s=np.concatenate([np.cumsum(periods) for periods in lengths]),
        kbps=np.concatenate(rates) * scale,
        response_time_s=np.array(delays),
    )


def _traces_in(folder: Path) -> list[Path]:
    traces: list[Path] = []
    others: list[Path] = []
    for file in sorted(folder.rglob("*")):
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(folder).parts):
            # What follows a point in report.2010-09-13 is no suffix.
            suits = file.suffix.lower() in SUFFIXES or not file.suffix[1:2].isalpha()
            (traces if suits and file.stem.lower() not in _NOT_TRACES else others).append(file)
    if not traces:
        raise StudyError(f"{folder} holds no trace ({', '.join(sorted(SUFFIXES))} or no suffix).")
    if others:
        notes.tell(folder.name, f"Not read as traces: {notes.listed([f.name for f in others])}.")
    return traces


def _read_trace(file: Path, columns: Columns | None) -> Trace:
    if file.stat().st_size > MAX_BYTES:
        raise StudyError(f"{file} is over a trace's limit of {MAX_BYTES // 10**6} MB.")
    is_json = file.suffix.lower() == ".json"
    length_s, kbps, response_time_s = (
        _from_periods(file) if is_json else _from_samples(file, columns)
    )
    if length_s.sum() < 0.1 or not (kbps * length_s).any():
        raise StudyError(f"{file}: a trace needs some throughput, over at least 100 ms.")
    return length_s[length_s > 0], kbps[length_s > 0], response_time_s


def _from_periods(file: Path) -> Trace:
    text = read_text(file)
    try:
        rows = [(p["duration_ms"], p["bandwidth_kbps"], p["latency_ms"]) for p in json.loads(text)]
        length_ms, kbps, latency_ms = values = np.array(rows, float).T
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise StudyError(
            f"{file} should be a JSON list of duration_ms, bandwidth_kbps and latency_ms ({error})."
        ) from error
    if not np.all(np.isfinite(values) & (values >= 0)):
        raise StudyError(f"{file}: each value must be a number of 0 or more.")
    return length_ms / 1000, kbps, float(latency_ms.mean()) / 1000


def _from_samples(file: Path, columns: Columns | None) -> Trace:
    """Each throughput holds until the next sample."""
    required = [(*_SECONDS, "time"), (*_KBPS, "throughput")]
    table = read_table(
        file, required=required, aliases=_ALIASES, columns=columns, unnamed=_UNSTATED
    )
    time, rate = sorted(table.columns, key=lambda name: name in required[1])
    table = table.without(table.numbers(rate, minimum=0).is_null(), rate, "have no throughput")
    if len(table) < 2:
        raise StudyError(f"{file} needs at least two rows of a time and a throughput.")
    steps, time_unit = _steps(table, time)
    rates = table.numbers(rate).to_numpy()[:-1]
    if not (steps * rates).any():
        return steps, rates, 0.0
    time_unit, rate_unit = _units(file, time_unit, _unit_in_title(table, rate), steps, rates)
    return steps * _SECONDS[time_unit], rates * _KBPS[rate_unit], 0.0


def _steps(table: SavedTable, time: str) -> tuple[np.ndarray, str]:
    """The time from each sample to the next, and its unit as far as the table states it."""
    if table.text(time).str.contains(r"^\d{4}\D\d\d\D\d\d\D|\d:\d\d").any():
        times, unit = table.times(time).dt.epoch("ms") / 1000, "time_s"
    else:
        times, unit = table.numbers(time), _unit_in_title(table, time)
    table.refuse_first(times.is_null(), time, "is no time")
    table.refuse_first(times.diff() < 0, time, "is earlier than the row before; times must rise")
    table.tell(times.diff(-1) == 0, time, "have the time of the next, which replaces them")
    return np.diff(times.to_numpy()), unit


def _unit_in_title(table: SavedTable, name: str) -> str:
    """A header in other words or another language may still end in its unit: Zeit (ms)."""
    if name not in _UNSTATED:
        return name
    title = table.titles[name].replace("_", " ")
    last_word = re.sub(r"^.*[\s(\[]|[)\]]$", "", title)
    last_word = re.sub("Bps|B/s", "bytes", last_word).casefold()
    for unit in _SECONDS if name == "time" else _KBPS:
        if last_word in map(str.casefold, _UNIT_WORDS[unit]):
            return unit
    if _OTHER_UNIT.search(title):
        raise StudyError(
            f"{table.path}: the column {table.titles[name]!r} is in a unit that qosrec does not "
            f"read. Convert it, and head it {' or '.join(_SECONDS if name == 'time' else _KBPS)}."
        )
    return name


def _units(
    file: Path, time: str, rate: str, steps: np.ndarray, rates: np.ndarray
) -> tuple[str, str]:
    """Settle unstated units, where the sizes suit only ms and kbps, or only seconds and Mbit/s."""
    step, mean = np.median(steps[steps > 0]), np.average(rates, weights=steps)
    stated = time, rate
    if time == "time" and step >= 50:
        time = "time_ms"
    elif time == "time" and step <= 10 and (step < 1 or steps.sum() < 10_000):
        time = "time_s"
    if rate == "throughput" and time == "time_ms" and 100 <= mean <= 500_000:
        rate = "kbps"
    elif rate == "throughput" and time == "time_s" and mean < 100:
        rate = "mbps"
    if time in _UNSTATED or rate in _UNSTATED:
        raise StudyError(
            f"{file} does not state its units, and steps of {step:g} at a mean rate of {mean:,.4g} "
            f"leave them open. Head its columns {' or '.join(_SECONDS)}, and {' or '.join(_KBPS)}. "
            "Or name them by position under [network], as in columns = { time_s = 1, mbps = 2 }."
        )
    if (time, rate) != stated:
        words = [_UNIT_WORDS[name][-1] for name in (time, rate)]
        notes.tell(file.name, f"Read as {' and '.join(words)}, judging by the size of its values.")
    return time, rate
