"""Reads a user's measurements, attribute tables and lists of pairs."""

from pathlib import Path

import polars as pl

from analysis.tables import SavedTable, read_table
from predictor.data.attributes import DEGREE_LIMITS, SCHEMA
from predictor.data.measurements import LARGEST_VALUE, Measurements
from predictor.data.wsdream import FILES, read_wsdream
from predictor.errors import PredictorError

KINDS = ("user", "service")
_ATTRIBUTES = [name for name in SCHEMA if name != "id"]
_ID_ALIASES = {"user_id": "user", "service_id": "service"}
_ATTRIBUTE_ALIASES = {
    "country": "region",
    "as": "autonomous_system",
    "asn": "autonomous_system",
    "ip_address": "ip",
    "wsdl_address": "url",
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
}
# The columns that can hold each metric, with their factor to seconds or kbps.
_UNITS: dict[str, dict[str, float]] = {
    "rt": {"rt": 1, "rt_ms": 0.001},
    "tp": {"tp": 1, "tp_mbps": 1000},
}
_METRIC_ALIASES = {
    "rt_s": "rt",
    "response_time": "rt",
    "response_time_s": "rt",
    "response_time_ms": "rt_ms",
    "tp_kbps": "tp",
    "throughput": "tp",
    "throughput_kbps": "tp",
    "throughput_mbps": "tp_mbps",
}
_INLINE = [f"{kind}_{name}" for kind in KINDS for name in _ATTRIBUTES]
_INLINE_ALIASES = {
    f"{kind}_{alias}": f"{kind}_{name}"
    for kind in KINDS
    for alias, name in _ATTRIBUTE_ALIASES.items()
}
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def read_measurements(
    path: str | Path, users: Path | None = None, services: Path | None = None
) -> Measurements:
    """Read a WS-DREAM folder, a table of measurements, or a folder of tables.

    A folder of tables holds measurements.csv, and perhaps users.csv and services.csv. Attributes
    can also come from the files `users` and `services`, or from columns such as `user_region`.
    """
    path = Path(path)
    if path.is_dir():
        if any((path / name).exists() for name in FILES):
            if users or services:
                raise PredictorError(f"{path} is a WS-DREAM folder, which has its own attributes.")
            return read_wsdream(path)
        users, services = users or _find(path, "users"), services or _find(path, "services")
        if (found := _find(path, "measurements")) is None:
            raise PredictorError(
                f"{path} holds neither measurements.csv nor the WS-DREAM files "
                f"({', '.join(FILES)})."
            )
        path = found
    table = _read_pairs(path, [name for units in _UNITS.values() for name in units])
    metrics = [column for name in _UNITS if (column := _metric(table, name)) is not None]
    if not metrics:
        raise PredictorError(f"{path} has no column named rt (seconds) or tp (kbps).")
    cells = pl.DataFrame([*(_ids(table, kind) for kind in KINDS), *metrics])
    described = _described(table, "user", users), _described(table, "service", services)
    try:
        return Measurements.from_frames(cells, *described)
    except PredictorError as error:
        raise PredictorError(f"{path}: {error}") from error


def read_pairs(
    path: Path, users: Path | None = None, services: Path | None = None
) -> tuple[pl.DataFrame, pl.DataFrame | None, pl.DataFrame | None]:
    """The user and service of each row, and whatever is said of their attributes."""
    table = _read_pairs(path, [])
    pairs = pl.DataFrame([_ids(table, kind) for kind in KINDS])
    return pairs, _described(table, "user", users), _described(table, "service", services)


def read_attributes(path: Path, kind: str) -> pl.DataFrame:
    """A table of users or of services (`kind`): an id, and any attributes."""
    own = {f"{kind}_{name}": name for name in SCHEMA}
    own |= {f"{kind}_{alias}": name for alias, name in _ATTRIBUTE_ALIASES.items()}
    aliases = {kind: "id", **own, **_ATTRIBUTE_ALIASES}
    table = read_table(path, required=["id"], optional=_ATTRIBUTES, aliases=aliases)
    return _attributes(table, "id", "")


def _find(folder: Path, stem: str) -> Path | None:
    found = sorted(
        file
        for file in folder.iterdir()
        if file.stem.lower() == stem and file.suffix.lower() in _SUFFIXES
    )
    if len(found) > 1:
        raise PredictorError(f"{folder} holds both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def _read_pairs(path: Path, metrics: list[str]) -> SavedTable:
    aliases = _ID_ALIASES | _INLINE_ALIASES | (_METRIC_ALIASES if metrics else {})
    return read_table(path, required=KINDS, optional=[*metrics, *_INLINE], aliases=aliases)


def _ids(table: SavedTable, name: str) -> pl.Series:
    ids = table.text(name).str.normalize("NFC")
    table.refuse_first(ids.is_null(), name, "is not an id")
    # A program that holds whole-number ids as floats writes 7 as 7.0.
    return ids.str.strip_suffix(".0") if ids.str.contains(r"^\d+\.0$").all() else ids


def _metric(table: SavedTable, metric: str) -> pl.Series | None:
    present = [name for name in _UNITS[metric] if name in table.columns]
    if len(present) > 1:
        raise PredictorError(f"{table.path} has both {' and '.join(present)}. Keep one.")
    for name in present:
        return (table.numbers(name, maximum=LARGEST_VALUE) * _UNITS[metric][name]).alias(metric)
    return None


def _described(table: SavedTable, kind: str, path: Path | None) -> pl.DataFrame | None:
    """Attributes from a file of their own, from columns beside the pairs, or from both."""
    parts = [read_attributes(path, kind)] if path else []
    if any(name.startswith(f"{kind}_") for name in table.columns):
        parts.append(_attributes(table, kind, f"{kind}_"))
    if not parts:
        return None
    # Rows may repeat an attribute or leave it blank. Those that disagree are refused later.
    gaps_filled = pl.col(_ATTRIBUTES).fill_null(pl.col(_ATTRIBUTES).drop_nulls().first().over("id"))
    return pl.concat(parts).unique(maintain_order=True).with_columns(gaps_filled)


def _attributes(table: SavedTable, id_column: str, prefix: str) -> pl.DataFrame:
    def column(name: str) -> pl.Series:
        if limit := DEGREE_LIMITS.get(name):
            return table.numbers(prefix + name, -limit, limit)
        text = table.text(prefix + name).str.normalize("NFKC")
        # Not 'NA', which is a region.
        return text.set(
            text.str.to_lowercase().is_in(["null", "n/a", "#n/a"]).fill_null(False), None
        )

    return pl.DataFrame({"id": _ids(table, id_column), **{n: column(n) for n in _ATTRIBUTES}})
