"""Hyper-parameters of the baselines."""

from typing import Literal

from pydantic import Field

from predictor.method import Settings


class Mean(Settings, frozen=True):
    by: Literal["all", "user", "service"]


class Neighbourhood(Settings, frozen=True):
    side: Literal["user", "service", "both"] = "both"
    location: bool = False
    user_neighbours: int = Field(10, ge=1, le=1000)
    service_neighbours: int = Field(50, ge=1, le=1000)


class Factorisation(Settings, frozen=True):
    biases: bool
    dimension: int = Field(10, ge=1, le=256)
    regularisation: float | None = Field(None, gt=0)
    epochs: int = Field(30, ge=1)
    patience: int = Field(3, ge=1)
