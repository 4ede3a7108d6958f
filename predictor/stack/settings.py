"""Hyper-parameters of the default model."""

from pydantic import Field

from predictor.method import Settings


class Stack(Settings, frozen=True):
    folds: int = Field(10, ge=2, le=100)
    repeats: int = Field(2, ge=1, le=100)
    networks: int = Field(4, ge=1, le=32)
    width: int = Field(128, ge=2, le=4096)
    epochs: int = Field(7, ge=1)
    trees: int = Field(100, ge=1, le=10_000)
    learning_rate: float = Field(0.002, gt=0, le=0.1)
    weight_decay: float = Field(0.1, ge=0, le=1)
