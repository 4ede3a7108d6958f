"""A table of predictions as a kind of result: how the guard knows an earlier one."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from analysis.outputs import Kind, by_test
from analysis.outputs.kinds import head_of
from predictor import load_model

_HEADER = b"user,service,rt,tp"
_BOUNDS = b",rt_low,rt_high,tp_low,tp_high"
_ROWS_COMPARED = 200


def predictions_kind(model_path: Path) -> Kind:
    return Kind("a table of predictions", by_test(lambda path: _is_from(model_path, path)))


def _is_from(model_path: Path, table: Path) -> bool:
    """With no receipt, only their values tell predictions from measurements, which must stay."""
    header = head_of(table).partition(b"\n")[0]
    if header != _HEADER:
        return header == _HEADER + _BOUNDS
    with suppress(pl.exceptions.PolarsError):
        schema = {"user": pl.String, "service": pl.String, "rt": pl.Float64, "tp": pl.Float64}
        rows = pl.read_csv(table, schema=schema, n_rows=_ROWS_COMPARED, glob=False)
        rows = rows.drop_nulls(["user", "service"])
        again = load_model(model_path).predict(rows["user"], rows["service"]).to_frame()
        known = ~(again["unknown_user"] | again["unknown_service"])
        then, now = (frame.filter(known).select("rt", "tp").to_numpy() for frame in (rows, again))
        return known.any() and np.allclose(then, now, rtol=1e-3, atol=0, equal_nan=True)
    return False
