"""Reads a user's measurements, attribute tables and lists of pairs."""

from pathlib import Path

import polars as pl

from analysis import notes
from analysis.tables import Columns, SavedTable, how_to_map, mismatch_example, read_table
from predictor.data.attributes import DEGREE_LIMITS, SCHEMA
from predictor.data.measurements import LARGEST_VALUE, Measurements
from predictor.data.wsdream import FILES, is_wsdream, read_wsdream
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
    "rt": {"rt": 1, "rt_s": 1, "rt_ms": 0.001},
    "tp": {"tp": 1, "tp_kbps": 1, "tp_mbps": 1000, "tp_bps": 0.001},
}
_METRIC_ALIASES = {
    **{
        f"{word}_{unit}": f"rt_{unit}"
        for word in ("response_time", "rtt", "latency")
        for unit in ("s", "ms")
    },
    **{f"throughput_{unit}": f"tp_{unit}" for unit in ("kbps", "mbps", "bps")},
    "response_time": "rt_s",
    "throughput": "tp_kbps",
}
_INLINE = [f"{kind}_{name}" for kind in KINDS for name in _ATTRIBUTES]
_INLINE_ALIASES = {
    f"{kind}_{alias}": f"{kind}_{name}"
    for kind in KINDS
    for alias, name in _ATTRIBUTE_ALIASES.items()
}
# Few services take longer than this to answer.
_SLOW_S = 20
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")


def read_measurements(
    path: str | Path,
    users: Path | None = None,
    services: Path | None = None,
    columns: Columns | None = None,
) -> Measurements:
    """Read WS-DREAM's files, a table of measurements, or a folder of tables.

    A folder of tables holds measurements.csv, and perhaps users.csv and services.csv. Attributes
    can also come from the files `users` and `services`, or from columns such as `user_region`.
    `columns` gives a table's own header, or its position from 1, for any of qosrec's names.
    """
    path = Path(path)
    if is_wsdream(path):
        if users or services or columns:
            raise PredictorError(
                f"{path} is WS-DREAM data, which has its own attributes and columns."
            )
        return read_wsdream(path)
    if path.is_dir():
        users, services = users or _find(path, "users"), services or _find(path, "services")
        if (found := _find(path, "measurements")) is None:
            raise PredictorError(
                f"{path} holds neither measurements.csv nor the WS-DREAM files "
                f"({', '.join(FILES)})."
            )
        path = found
    table, described = _read_pairs(path, [*map(tuple, _UNITS.values())], users, services, columns)
    cells = pl.DataFrame([*(_ids(table, kind) for kind in KINDS), *_metrics(table)])
    try:
        data = Measurements.from_frames(cells, *described)
    except PredictorError as error:
        raise PredictorError(f"{path}: {error}") from error
    measured = cells.select(pl.any_horizontal(pl.exclude(KINDS) > 0)).to_series().fill_null(False)
    table.tell(~measured, "user", "have no value above 0 and were left out")
    if len(data) < measured.sum():
        notes.tell(
            path.name, f"{measured.sum():,} rows measure {len(data):,} cells; each gets its median."
        )
    return data


def read_pairs(
    path: Path,
    users: Path | None = None,
    services: Path | None = None,
    columns: Columns | None = None,
) -> tuple[pl.DataFrame, pl.DataFrame | None, pl.DataFrame | None]:
    """The user and service of each row, and whatever is said of their attributes."""
    table, (new_users, new_services) = _read_pairs(path, [], users, services, columns)
    return pl.DataFrame([_ids(table, kind) for kind in KINDS]), new_users, new_services


def read_attributes(path: Path, kind: str, columns: Columns | None = None) -> pl.DataFrame:
    """A table of users or of services (`kind`): an id, and any attributes.

    Of `columns`, it takes the names that start with its kind, such as user_id and user_region.
    """
    prefix, columns = f"{kind}_", columns or {}
    aliases = {prefix + name: name for name in SCHEMA} | {str(columns.get(kind)): "id", kind: "id"}
    aliases |= {start + a: name for start in (prefix, "") for a, name in _ATTRIBUTE_ALIASES.items()}
    own = {name.removeprefix(prefix): at for name, at in columns.items() if name.startswith(prefix)}
    table = read_table(path, required=["id"], optional=_ATTRIBUTES, aliases=aliases, columns=own)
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


def _read_pairs(
    path: Path,
    metrics: list[tuple[str, ...]],
    users: Path | None,
    services: Path | None,
    columns: Columns | None,
) -> tuple[SavedTable, list[pl.DataFrame | None]]:
    """The table, and the attributes of its users and of its services."""
    files = dict(zip(KINDS, (users, services), strict=True))
    elsewhere = tuple(f"{kind}_" for kind, file in files.items() if file)
    table = read_table(
        path,
        required=KINDS,
        optional=[*metrics, *_INLINE],
        aliases=_ID_ALIASES | _INLINE_ALIASES | (_METRIC_ALIASES if metrics else {}),
        columns={
            name: at for name, at in (columns or {}).items() if not name.startswith(elsewhere)
        },
    )
    return table, [_described(table, kind, file, columns) for kind, file in files.items()]


def _ids(table: SavedTable, name: str) -> pl.Series:
    ids = table.text(name).str.normalize("NFC")
    table.refuse_first(ids.is_null(), name, "is not an id")
    # A program that holds whole-number ids as floats writes 7 as 7.0.
    return ids.str.strip_suffix(".0") if ids.str.contains(r"^\d+\.0$").all() else ids


def _metrics(table: SavedTable) -> list[pl.Series]:
    metrics = [
        (table.numbers(name, maximum=LARGEST_VALUE) * factor).alias(metric)
        for metric, units in _UNITS.items()
        for name, factor in units.items()
        if name in table.columns
    ]
    if not metrics:
        raise PredictorError(
            f"{table.path} has no column named rt (seconds), rt_ms, tp (kbps) or tp_mbps. "
            + how_to_map("rt_ms")
        )
    if "rt" in table.columns and (metrics[0] > _SLOW_S).sum() > metrics[0].count() / 2:
        notes.tell(
            table.path.name,
            f"rt is read as seconds, yet most values are over {_SLOW_S}. "
            "If they are milliseconds, name the column rt_ms.",
        )
    return metrics


def _described(
    table: SavedTable, kind: str, path: Path | None, columns: Columns | None
) -> pl.DataFrame | None:
    """Attributes from a file of their own, from columns beside the pairs, or from both."""
    parts = []
    if path:
        parts.append(read_attributes(path, kind, columns))
        ids, listed = _ids(table, kind).unique(maintain_order=True), parts[0]["id"]
        lacking = ids.filter(~ids.is_in(listed.implode()))
        # A file may describe only some ids. It is suspect if it has others in their place.
        if len(lacking) and not listed.is_in(ids.implode()).all():
            notes.tell(
                path.name,
                f"No row describes {len(lacking):,} of the {len(ids):,} {kind}s in "
                f"{table.path.name}. {mismatch_example(lacking, listed)}",
            )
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
