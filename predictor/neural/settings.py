"""Hyper-parameters of the neural models: our defaults, and the papers' values as presets."""

from typing import Literal

from pydantic import Field, field_validator

from predictor.method import Settings

FACTORS = ("as", "region", "provider", "ip", "coordinates")
DEFAULT_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Neural(Settings, frozen=True):
    dimension: int = Field(32, ge=1, le=1024)
    loss: Literal["l1", "l2", "huber"] = "l1"
    target: Literal["log", "raw"] = "log"
    learning_rate: float = Field(0.007, gt=0, le=1)
    schedule: Literal["cosine", "constant"] = "cosine"
    weight_decay: float = Field(1e-5, ge=0, le=1)
    batch_size: int = Field(1024, ge=1)
    epochs: int = Field(12, ge=1)
    patience: int = Field(30, ge=1)
    id_dropout: float = Field(0.05, ge=0, lt=1)
    embedding_scale: float = Field(0.03, ge=0, le=10)
    text_model: str = ""
    pooling: Literal["auto", "first", "last", "mean"] = "mean"
    precision: Literal["float32", "bfloat16"] = "float32"
    standardise: bool = True
    device: Literal["auto", "cpu"] = "auto"


class Nfmf(Neural, frozen=True):
    context: str = "all"
    bias: bool = True
    bias_weight: float = Field(1, ge=0)
    multi_task: bool = True

    @field_validator("context")
    @classmethod
    def _known_factors(cls, context: str) -> str:
        if context not in ("all", "none") and not set(context.split("+")) <= set(FACTORS):
            raise ValueError(f"give all, none, or any of {', '.join(FACTORS)} joined by +")
        return context

    @property
    def factors(self) -> list[str]:
        return [f for f in FACTORS if self.context == "all" or f in self.context.split("+")]


class LlmQos(Neural, frozen=True):
    dimension: int = Field(16, ge=1, le=1024)
    epochs: int = Field(20, ge=1)
    id_dropout: float = Field(0.02, ge=0, lt=1)
    text_model: str = Field(DEFAULT_TEXT_MODEL, min_length=1)
    features: Literal["text", "random", "none"] = "text"
    random_width: int = Field(384, ge=1, le=16384)
    layers: str = Field("32-16-8", pattern=r"^[1-9]\d{0,3}(-[1-9]\d{0,3}){0,15}$")


_UNTUNED = {"target": "raw", "schedule": "constant", "batch_size": 256, "id_dropout": 0}
# Section 4.5. Embeddings start as in PyTorch, which the paper used. It gives no epoch count.
NFMF_PAPER = {
    **_UNTUNED,
    "dimension": 64,
    "loss": "l1",
    "learning_rate": 0.004,
    "weight_decay": 1e-4,
    "embedding_scale": 1,
    "epochs": 300,
}
# Section IV-B. Embeddings start with the spread of Keras, which the paper used.
LLMQOS_PAPER = {
    **_UNTUNED,
    "dimension": 16,
    "layers": "32-16-8",
    "loss": "huber",
    "learning_rate": 1e-4,
    "weight_decay": 0,
    "embedding_scale": 0.029,
    "epochs": 1500,
    "text_model": "FacebookAI/roberta-base",
    "pooling": "auto",
    "standardise": False,
    "random_width": 3072,
}
