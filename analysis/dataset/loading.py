"""Opens any input of the analysis as a dataset."""

from pathlib import Path

import polars as pl

from analysis.dataset.cabaret import QUESTIONS, read_cabaret_logs
from analysis.dataset.manifest import MANIFEST, About
from analysis.dataset.reader import Dataset, checked_rows, find_table, read_dataset
from analysis.dataset.schema import SESSIONS, VIEWS
from analysis.errors import DataError
from analysis.tables import Columns, read_table

_ALIASES = {
    **QUESTIONS,
    "int": "interest",
    **dict.fromkeys(["hit", "cache_hit", "high_qos"], "cached"),
    **dict.fromkeys(["participant", "participant_id", "subject", "subject_id"], "session_id"),
    **dict.fromkeys(["user", "user_id", "session", "response_id"], "session_id"),
}
_OUTPUTS = ("results.json", "qoe_model.json", "summary.json")
_TRAITS = [c for c in SESSIONS.columns if c.name in ("version", "region", "device", "language")]


def load_data(path: str | Path, columns: Columns | None = None) -> Dataset:
    """Read a dataset's folder, a folder of CABaRet logs, or a table of ratings.

    `columns` gives a table's own header, or its position from 1, for any of qosrec's names.
    """
    path = Path(path)
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    if path.name == MANIFEST:
        return read_dataset(path.parent, columns)
    if path.is_file():
        is_log = path.suffix.lower() == ".json"
        return read_cabaret_logs([path]) if is_log else _read_ratings(path, columns)
    if (path / MANIFEST).is_file() or find_table(path, "views"):
        return read_dataset(path, columns)
    files = (file for file in path.glob("[!.]*.json") if file.name not in _OUTPUTS)
    if logs := sorted(files):
        return read_cabaret_logs(logs)
    raise DataError(
        f"{path} holds no data. Give a study, a dataset (a folder with views.csv), "
        "a folder of CABaRet logs (.json), or a table of ratings (a CSV or xlsx file)."
    )


def _read_ratings(path: Path, mapped: Columns | None) -> Dataset:
    """A row for each view. Without a participant column, each row counts as its own session."""
    columns = [*VIEWS.columns, *_TRAITS]
    saved = read_table(
        path,
        required=["interest", "qos", "qoe"],
        optional=[column.name for column in columns if column.type != "datetime"],
        aliases=_ALIASES,
        columns=mapped,
    )
    if not len(saved):
        raise DataError(f"{path} has a header and no ratings.")
    views = checked_rows(saved, "views", columns)
    notes = {"layout": "ratings table", "participants_known": "session_id" in saved.columns}
    if "session_id" not in saved.columns:
        views = views.with_columns(session_id=saved.row_numbers.cast(pl.String), step=None)
    if "arm" not in saved.columns:
        views = views.with_columns(arm=pl.lit("all"))
    traits = ["arm", *(column.name for column in _TRAITS if column.name in saved.columns)]
    sessions = views.group_by("session_id", maintain_order=True).agg(
        pl.col(traits).first(), views=pl.len()
    )
    about = About(f"Ratings in {path.name}", "imported", notes=notes)
    return Dataset.from_frames(about, sessions=sessions, views=views)
