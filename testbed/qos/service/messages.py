"""The JSON bodies that the service accepts."""

from typing import Annotated, Any, Literal

import polars as pl
from pydantic import BaseModel, Field

from predictor.data.attributes import SCHEMA

MOST_ROWS = 100_000
# A text model reads each described newcomer, which takes a good part of a second.
MOST_NEWCOMERS = 1000

Id = Annotated[str, Field(min_length=1, max_length=1000)]
Text = Annotated[str, Field(max_length=2000)]


class Message(BaseModel, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    pass


class Attributes(Message):
    id: Id
    region: Text | None = None
    autonomous_system: Text | None = None
    ip: Text | None = None
    provider: Text | None = None
    url: Text | None = None
    latitude: float | None = None
    longitude: float | None = None


class Described(Message):
    """A request that may give the attributes of users and services new to the model."""

    users: list[Attributes] = Field([], max_length=MOST_NEWCOMERS)
    services: list[Attributes] = Field([], max_length=MOST_NEWCOMERS)

    def newcomers(self) -> dict[str, Any]:
        return {
            name: pl.DataFrame([vars(row) for row in rows], SCHEMA) if rows else None
            for name, rows in (("new_users", self.users), ("new_services", self.services))
        }


class Pair(Message):
    user: Id
    service: Id


class Measurement(Pair):
    rt: float | None = Field(None, gt=0, strict=True)
    tp: float | None = Field(None, gt=0, strict=True)


class PredictRequest(Described):
    pairs: list[Pair] = Field(max_length=MOST_ROWS)


class RankRequest(Described):
    user: Id
    candidates: list[Id] | None = Field(None, max_length=MOST_ROWS)
    by: Literal["rt", "tp"] | None = None
    top: int | None = Field(None, ge=1, le=10**9)


class MeasurementsRequest(Described):
    measurements: list[Measurement] = Field(min_length=1, max_length=MOST_ROWS)
