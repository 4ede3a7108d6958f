"""What NFMF and llmQoS have in common: inputs for each user and service, and a score for a pair."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from predictor.neural.settings import Neural


@dataclass(frozen=True)
class Inputs:
    """A row for each user or service. Column 0 of `slots` is the id, and slot 0 an unknown id."""

    slots: Tensor
    coordinates: Tensor
    text: Tensor

    def take(self, rows: Tensor) -> "Inputs":
        return Inputs(self.slots[rows], self.coordinates[rows], self.text[rows])


@dataclass(frozen=True)
class Shape:
    """The sizes that the data gives a network. Pairs are (users, services)."""

    slots: tuple[int, int]
    text_width: int
    outputs: int


class PairNetwork(nn.Module):
    """`describe` sees one side only, so scoring many pairs does that part once for each id."""

    def describe(self, side: int, inputs: Inputs) -> Tensor:
        raise NotImplementedError

    def forward(self, user: Tensor, service: Tensor) -> Tensor:
        raise NotImplementedError


def device_for(settings: Neural) -> torch.device:
    return torch.device(
        "cuda" if settings.device == "auto" and torch.cuda.is_available() else "cpu"
    )


def embedding_tables(shape: Shape, dimension: int, scale: float) -> nn.ModuleList:
    tables = nn.ModuleList()
    for count in shape.slots:
        weight = scale * torch.randn(count, dimension)
        weight[0] = 0
        tables.append(nn.Embedding.from_pretrained(weight, freeze=False))
    return tables


def perceptron(*sizes: int) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    layers = [part for a, b in pairwise(sizes) for part in (nn.Linear(a, b), nn.ReLU(inplace=True))]
    return nn.Sequential(*layers[:-1])
