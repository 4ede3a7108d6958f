"""Reads the WS-DREAM datasets (Zheng, Zhang and Lyu) in their published layouts."""

import logging
import re
from pathlib import Path

import charset_normalizer
import numpy as np
import polars as pl

from predictor.data.attributes import attribute_table
from predictor.data.measurements import UNITS, Measurements
from predictor.errors import PredictorError

USER_LIST, SERVICE_LIST = "userlist.txt", "wslist.txt"
MATRICES = {"rt": "rtMatrix.txt", "tp": "tpMatrix.txt"}
FILES = (USER_LIST, SERVICE_LIST, *MATRICES.values())
# Dataset 2 has a line for each user, service, time slice and value.
SLICES = {"rt": "rtdata.txt", "tp": "tpdata.txt"}
_notes = logging.getLogger("qosrec.reading")

# The first release of the lists has no header.
_UNHEADED = {
    "user": ["id", "ip", "region", "latitude", "longitude"],
    "service": ["id", "url", "provider", "region"],
}
_COLUMNS = {
    "[user id]": "id",
    "[service id]": "id",
    "[wsdl address]": "url",
    "[service provider]": "provider",
    "[ip address]": "ip",
    "[country]": "region",
    "[as]": "autonomous_system",
    "[latitude]": "latitude",
    "[longitude]": "longitude",
}


def is_wsdream(path: Path) -> bool:
    """Whether this is a folder with any of the datasets' files, or one file of time slices."""
    if path.is_dir():
        return any(_find(path, name) for name in FILES) or any(map(_holds_slices, path.iterdir()))
    return _holds_slices(path)


def read_wsdream(path: str | Path) -> Measurements:
    """Read a folder with userlist.txt, wslist.txt, and rtMatrix.txt or tpMatrix.txt or both.

    rtdata.txt and tpdata.txt may replace the matrices, and then the lists are optional. `path` may
    be one of those two files. A cell gets the median of its time slices.
    """
    path = Path(path)
    folder = path.parent if path.is_file() else path
    lists = {"user": _find(folder, USER_LIST), "service": _find(folder, SERVICE_LIST)}
    users, services = (_read_list(file, kind) if file else None for kind, file in lists.items())
    matrices = {metric: file for metric, name in MATRICES.items() if (file := _find(path, name))}
    if not matrices:
        slices = sorted(filter(_holds_slices, [path] if path.is_file() else path.iterdir()))
        if not slices:
            raise PredictorError(f"{path} holds neither {' nor '.join(MATRICES.values())}.")
        cells = [_read_slices(file) for file in slices]
    elif users is None or services is None:
        missing = USER_LIST if users is None else SERVICE_LIST
        raise PredictorError(f"{path} is not a WS-DREAM folder: it has no {missing}.")
    else:
        cells = [
            _read_matrix(f, metric, users["id"], services["id"]) for metric, f in matrices.items()
        ]
    return Measurements.from_frames(pl.concat(cells, how="diagonal"), users, services)


def _find(folder: Path, name: str) -> Path | None:
    """The releases differ in letter case."""
    return next((file for file in folder.glob("*") if file.name.lower() == name.lower()), None)


def _holds_slices(path: Path) -> bool:
    if path.name.lower() not in SLICES.values():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return bool(
            re.match(r"\s*(\d+[ \t]+){3}\S+\s*$", file.read(200).strip().partition("\n")[0])
        )


def _read_list(path: Path, kind: str) -> pl.DataFrame:
    # The published lists are Latin-1.
    encodings = ["utf_8", "utf_16", "latin_1"]
    match = charset_normalizer.from_path(
        path, cp_isolation=encodings, steps=1, chunk_size=1, preemptive_behaviour=False
    ).best()
    text = str(match or "").strip("\ufeff\r\n")
    if re.match(r"\d", text):
        if len(text.splitlines()[0].rstrip().split("\t")) > len(_UNHEADED[kind]):
            raise PredictorError(f"{path} has lost its header, which names its columns.")
        text = "\t".join(_UNHEADED[kind]) + "\n" + re.sub(r"\t+(?=\r?$)", "", text, flags=re.M)
    try:
        table = pl.read_csv(
            text.encode(), separator="\t", infer_schema=False, null_values=["null", "NULL", "NA"]
        )
        table = table.rename(lambda name: _COLUMNS.get(name.strip().lower(), name))
        table = table.select(pl.all().str.strip_chars().replace("", None))
        if "id" in table.columns:
            table = table.filter(~pl.col("id").str.starts_with("=="))
            # Ids are positions in the matrices, and the published list misprints 4700 and 4701.
            if table["id"].is_duplicated().any():
                table = table.drop("id").with_row_index("id")
        return attribute_table(table, kind)
    except (pl.exceptions.PolarsError, PredictorError) as error:
        cause = str(error).splitlines()[0]
        raise PredictorError(f"{path} is not a tab-separated WS-DREAM list: {cause}") from error


def _read_slices(path: Path) -> pl.DataFrame:
    metric = path.name[:2].lower()
    layout = [("user", np.int32), ("service", np.int32), ("slice", np.int32), (metric, np.float64)]
    try:
        rows = pl.from_numpy(np.loadtxt(path, layout, ndmin=1, encoding="utf-8-sig"))
    except ValueError as error:
        raise PredictorError(
            f"{path} should have lines of a user, a service, a time slice and a value: {error}"
        ) from error
    measured = rows.filter(pl.col(metric) > 0, pl.col(metric).is_finite())
    cells = measured.group_by("user", "service").agg(pl.median(metric)).sort("user", "service")
    _notes.warning(
        f"{path.name}: Read as user, service, time slice and {metric} in {UNITS[metric]}. Each of "
        f"{cells.height:,} cells is the median of up to {rows['slice'].n_unique():,} time slices."
    )
    return cells.cast({"user": pl.String, "service": pl.String})


def _read_matrix(path: Path, metric: str, users: pl.Series, services: pl.Series) -> pl.DataFrame:
    """Read one user's line at a time, so that only the measured cells are ever held."""
    columns, values = [], []
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            try:
                row = np.loadtxt([line], ndmin=1, comments=None, quotechar='"')
            except ValueError as error:
                cause = str(error).split(" at row")[0]
                raise PredictorError(f"{path}, line {number}: {cause}.") from error
            if len(row) != len(services):
                raise PredictorError(
                    f"{path}, line {number}: {len(row):,} values, "
                    f"but {SERVICE_LIST} lists {len(services):,} services."
                )
            # An infinite throughput is a division by a time of zero: nothing was measured.
            columns.append(np.flatnonzero((row > 0) & np.isfinite(row)))
            values.append(row[columns[-1]])
    if len(columns) != len(users) or not columns:
        raise PredictorError(
            f"{path} has {len(columns):,} rows, but {USER_LIST} lists {len(users):,} users."
        )
    user = np.repeat(np.arange(len(users)), [len(row) for row in columns])
    return pl.DataFrame(
        {
            "user": users.gather(user),
            "service": services.gather(np.concatenate(columns)),
            metric: np.concatenate(values),
        }
    )
