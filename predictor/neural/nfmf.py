"""Neural fusion matrix factorisation (NFMF), section 3 of its paper.

    c = encoder(context of u, context of s)
    estimate = F(p, q, c) + bias_weight * (MLP(p, c) + MLP(q, c))          equations 2 to 4

p and q are the id embeddings. Each metric has its own F and bias networks, over shared embeddings
and a shared encoder. The paper's text names the operations of F but not their operands: here F
reads p, q, c, the products p * q and (p + q) * c, and the sum p + q + c. Nor does it size the
encoder, which here has one hidden layer of twice the dimension.
"""

import torch
from torch import Tensor, nn

from predictor.data.context import Cells
from predictor.method import Estimator, Fitted, Task, Weights
from predictor.neural.network import Inputs, PairNetwork, Shape, embedding_tables, perceptron
from predictor.neural.settings import Nfmf
from predictor.neural.training import Design, fit_networks, load_networks

HIDDEN = (64, 32)
_FIELDS = {"as": "autonomous_system", "region": "region", "ip": "ip_class", "provider": "provider"}


def fit(task: Task, settings: Nfmf) -> Fitted:
    return fit_networks(task, _design(settings), settings)


def load(cells: Cells, weights: Weights, settings: Nfmf) -> Estimator:
    return load_networks(cells, weights, _design(settings), settings)


def _design(settings: Nfmf) -> Design:
    service = ("id", *(_FIELDS[factor] for factor in settings.factors if factor in _FIELDS))
    fields = tuple(field for field in service if field != "provider"), service
    return Design(
        build=lambda shape: Network(shape, fields, settings),
        fields=fields,
        multi_task=settings.multi_task,
        features="text" if settings.text_model else "none",
    )


class Network(PairNetwork):
    def __init__(self, shape: Shape, fields: tuple[tuple[str, ...], ...], settings: Nfmf) -> None:
        super().__init__()
        k = self.dimension = settings.dimension
        self.coordinates = 2 * ("coordinates" in settings.factors)
        self.embeddings = embedding_tables(shape, k, settings.embedding_scale)
        self.projection = nn.Linear(shape.text_width, k) if shape.text_width else None
        widths = [k * (len(own) - 1 + bool(shape.text_width)) + self.coordinates for own in fields]
        # The encoder's first layer is kept as two halves, one for each side, whose outputs add up.
        self.encoder_inputs = nn.ModuleList(nn.Linear(w, 2 * k) if w else None for w in widths)  # type: ignore[misc]
        self.encoder_output = nn.Linear(2 * k, k) if any(widths) else None
        self.heads = nn.ModuleList(Head(settings, any(widths)) for _ in range(shape.outputs))

    def describe(self, side: int, inputs: Inputs) -> Tensor:
        """The id embedding, then this side's part of the encoder's hidden layer."""
        embedded = self.embeddings[side](inputs.slots)
        context = [embedded[:, 1:].flatten(1), inputs.coordinates[:, : self.coordinates]]
        if self.projection is not None:
            context.append(self.projection(inputs.text))
        if (layer := self.encoder_inputs[side]) is None:
            return nn.functional.pad(embedded[:, 0], (0, 2 * self.dimension))
        return torch.cat([embedded[:, 0], layer(torch.cat(context, 1))], 1)

    def forward(self, user: Tensor, service: Tensor) -> Tensor:
        sizes = [self.dimension, 2 * self.dimension]
        (p, user_part), (q, service_part) = user.split(sizes, 1), service.split(sizes, 1)
        if self.encoder_output is None:
            fused, with_user, with_service = torch.cat([p, q, p * q, p + q], 1), p, q
        else:
            c, both = self.encoder_output((user_part + service_part).relu_()), p + q
            fused = torch.cat([p, c, q, p * q, both * c, both + c], 1)
            with_user, with_service = torch.cat([p, c], 1), torch.cat([q, c], 1)
        return torch.cat([head(fused, with_user, with_service) for head in self.heads], 1)


class Head(nn.Module):
    """One metric's task-specific layer: the fusion network (3.6.1) and bias networks (3.6.2)."""

    def __init__(self, settings: Nfmf, has_context: bool) -> None:
        super().__init__()
        k, self.bias_weight = settings.dimension, settings.bias_weight
        self.fusion = perceptron(k * (6 if has_context else 4), *HIDDEN, 1)
        self.biases = nn.ModuleList(
            perceptron(k * (1 + has_context), *HIDDEN, 1) for _ in range(2 * settings.bias)
        )

    def forward(self, fused: Tensor, with_user: Tensor, with_service: Tensor) -> Tensor:
        estimate = self.fusion(fused)
        for bias, inputs in zip(self.biases, (with_user, with_service), strict=False):
            estimate = estimate.add(bias(inputs), alpha=self.bias_weight)
        return estimate
