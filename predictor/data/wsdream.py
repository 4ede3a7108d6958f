"""Reads WS-DREAM dataset 1 (Zheng, Zhang and Lyu) in its published layout."""

from pathlib import Path

import numpy as np
import polars as pl

from predictor.data.attributes import attribute_table
from predictor.data.measurements import METRICS, Measurements
from predictor.errors import PredictorError

USER_LIST, SERVICE_LIST = "userlist.txt", "wslist.txt"
MATRICES = {"rt": "rtMatrix.txt", "tp": "tpMatrix.txt"}
FILES = (USER_LIST, SERVICE_LIST, *MATRICES.values())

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


def read_wsdream(folder: str | Path) -> Measurements:
    """Read userlist.txt, wslist.txt, and rtMatrix.txt or tpMatrix.txt or both."""
    folder = Path(folder)
    users = _read_list(folder / USER_LIST, "user")
    services = _read_list(folder / SERVICE_LIST, "service")
    matrices = [
        _read_matrix(folder / MATRICES[metric], metric, users["id"], services["id"])
        for metric in METRICS
        if (folder / MATRICES[metric]).is_file()
    ]
    if not matrices:
        raise PredictorError(f"{folder} holds neither {' nor '.join(MATRICES.values())}.")
    return Measurements.from_frames(pl.concat(matrices, how="diagonal"), users, services)


def _read_list(path: Path, kind: str) -> pl.DataFrame:
    if not path.is_file():
        raise PredictorError(f"{path.parent} is not a WS-DREAM folder: it has no {path.name}.")
    try:
        table = pl.read_csv(
            _text(path).encode(),
            separator="\t",
            infer_schema=False,
            null_values=["null", "NULL", "NA"],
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


def _text(path: Path) -> str:
    # The published lists are Latin-1, in which any bytes can be read.
    return path.read_text("latin-1").removeprefix("ï»¿").strip("\n")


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
