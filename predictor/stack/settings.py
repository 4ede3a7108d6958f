"""Hyper-parameters of the default model."""

from pydantic import Field

from predictor.method import Settings


class Stack(Settings, frozen=True):
    folds: int = Field(10, ge=2, le=100)
    networks: int = Field(3, ge=1, le=32)
    width: int = Field(256, ge=2, le=4096)
    epochs: int = Field(12, ge=1)
    learning_rate: float = Field(0.003, gt=0, le=0.1)
    weight_decay: float = Field(0.05, ge=0, le=1)
