"""llmQoS, section III-B of its paper.

    estimate = linear(MLP([embed(u), project(text of u), embed(s), project(text of s)]))

Users and services share the projection, and each metric has a network of its own. The controls of
sections IV-F and IV-G are `features = none` (ids only) and `features = random`.
"""

import torch
from torch import Tensor, nn

from predictor.data.context import Cells
from predictor.method import Estimator, Fitted, Task, Weights
from predictor.neural.network import Inputs, PairNetwork, Shape, embedding_tables, perceptron
from predictor.neural.settings import LlmQos
from predictor.neural.training import Design, fit_networks, load_networks


def fit(task: Task, settings: LlmQos) -> Fitted:
    return fit_networks(task, _design(settings), settings)


def load(cells: Cells, weights: Weights, settings: LlmQos) -> Estimator:
    return load_networks(cells, weights, _design(settings), settings)


def _design(settings: LlmQos) -> Design:
    return Design(
        build=lambda shape: Network(shape, settings),
        fields=(("id",), ("id",)),
        multi_task=False,
        features=settings.features,
        random_width=settings.random_width,
    )


class Network(PairNetwork):
    def __init__(self, shape: Shape, settings: LlmQos) -> None:
        super().__init__()
        k = settings.dimension
        self.embeddings = embedding_tables(shape, k, settings.embedding_scale)
        self.projection = nn.Linear(shape.text_width, k) if shape.text_width else None
        layers = map(int, settings.layers.split("-"))
        self.perceptron = perceptron(k * (4 if shape.text_width else 2), *layers, shape.outputs)

    def describe(self, side: int, inputs: Inputs) -> Tensor:
        embedded = self.embeddings[side](inputs.slots[:, 0])
        if self.projection is None:
            return embedded
        return torch.cat([embedded, self.projection(inputs.text)], 1)

    def forward(self, user: Tensor, service: Tensor) -> Tensor:
        return self.perceptron(torch.cat([user, service], 1))
