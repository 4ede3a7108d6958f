"""The table that describes users or services: an id, and whatever else is known of each."""

import polars as pl

from predictor.errors import PredictorError

SCHEMA = pl.Schema(
    {
        "id": pl.String,
        "region": pl.String,
        "autonomous_system": pl.String,
        "ip": pl.String,
        "provider": pl.String,
        "url": pl.String,
        "latitude": pl.Float64,
        "longitude": pl.Float64,
    }
)
DEGREE_LIMITS = {"latitude": 90, "longitude": 180}


def attribute_table(given: pl.DataFrame | None, kind: str) -> pl.DataFrame:
    """Check a table of users or services (`kind`), and give it every column of SCHEMA."""
    if given is None:
        return pl.DataFrame(schema=SCHEMA)
    if "id" not in given.columns:
        raise PredictorError(f"The table of {kind}s has no 'id' column.")
    table = given.select(typed_column(given, name, dtype) for name, dtype in SCHEMA.items()).unique(
        maintain_order=True
    )
    if table["id"].has_nulls():
        raise PredictorError(f"A row in the table of {kind}s has no id.")
    if (repeated := table.filter(pl.col("id").is_duplicated())).height:
        rows = repeated.filter(id=repeated["id"][0])
        column = next(column for column in rows if column.n_unique() > 1)
        first, second, *_ = column.unique(maintain_order=True)
        raise PredictorError(
            f"The {kind} '{rows['id'][0]}' is described twice: "
            f"its {column.name} is both {first!r} and {second!r}."
        )
    for name, limit in DEGREE_LIMITS.items():
        if (outside := table.filter(pl.col(name).abs() > limit)).height:
            raise PredictorError(
                f"The {kind} '{outside['id'][0]}' has {name} {outside[name][0]:g}, "
                f"which is not between -{limit} and {limit}."
            )
    return table


def with_ids(table: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """Add a row with no attributes for each of `ids` that the table lacks."""
    bare = ids.unique(maintain_order=True).to_frame("id")
    return pl.concat([table, bare.join(table, "id", "anti", maintain_order="left")], how="diagonal")


def rows_of(table: pl.DataFrame, ids: pl.Series) -> pl.Series:
    """The row of each id in the table, or -1."""
    rows = pl.int_range(table.height, dtype=pl.Int32, eager=True)
    if table.is_empty():
        return pl.repeat(-1, ids.len(), dtype=pl.Int32, eager=True)
    return ids.replace_strict(table["id"], rows, default=-1, return_dtype=pl.Int32)


def typed_column(table: pl.DataFrame, name: str, dtype: pl.DataType) -> pl.Series:
    """A column as text or numbers. It is all empty if absent, and NaN and '' count as empty."""
    if name not in table.columns:
        return pl.repeat(None, table.height, dtype=dtype, eager=True).alias(name)
    column = table[name].cast(dtype, strict=False)
    if (unread := table[name].filter(column.is_null()).drop_nulls()).len():
        raise PredictorError(f"The column '{name}' holds '{unread[0]}', which is not a number.")
    return column.fill_nan(None) if dtype.is_float() else column.replace("", None)
