"""Trains and runs the networks of NFMF and llmQoS."""

import copy
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from predictor.data.context import Cells, Pairs
from predictor.data.measurements import METRICS
from predictor.errors import PredictorError
from predictor.method import Estimates, Estimator, Fitted, Task, Weights, prefixed, under
from predictor.neural.inputs import inputs_of, listed_features
from predictor.neural.network import Inputs, PairNetwork, Shape, device_for
from predictor.neural.settings import Neural

SCORING_BATCH = 4096
FEWEST_BATCHES = 16
WARM_UP_SHARE = 0.05
_LOSSES: dict[str, Callable[..., Tensor]] = {
    "l1": functional.l1_loss,
    "l2": functional.mse_loss,
    "huber": functional.huber_loss,
}
# Layers draw their first weights from torch's one global generator.
_SEEDING = threading.Lock()


@dataclass(frozen=True)
class Design:
    """A model's network and what it reads. `fields` lists the user's, then the service's."""

    build: Callable[[Shape], PairNetwork]
    fields: tuple[tuple[str, ...], tuple[str, ...]]
    multi_task: bool
    features: str
    random_width: int = 0


def fit_networks(task: Task, design: Design, settings: Neural) -> Fitted:
    features = listed_features(task, settings, design.features, design.random_width)
    weights = prefixed("features", features)
    with _training_mode():
        for number, metrics in enumerate(_tasks(task.cells, design)):
            scorer = _Scorer(task.cells, metrics, features, design, settings, task.seed)
            _train(scorer, task, settings, number, len(_tasks(task.cells, design)))
            state = {name: x.cpu().numpy() for name, x in scorer.network.state_dict().items()}
            weights |= prefixed(f"network{number}", state)
    estimator = load_networks(task.cells, weights, design, settings)
    return Fitted(weights, estimator(task.validating).values)


def load_networks(cells: Cells, weights: Weights, design: Design, settings: Neural) -> Estimator:
    scorers = []
    for number, metrics in enumerate(_tasks(cells, design)):
        scorers.append(_Scorer(cells, metrics, under("features", weights), design, settings))
        state = under(f"network{number}", weights)
        scorers[-1].network.load_state_dict({n: torch.tensor(x) for n, x in state.items()})

    def estimate(pairs: Pairs) -> Estimates:
        values = np.full((len(pairs), 2), np.nan, np.float32)
        inputs = scorers[0].inputs(pairs)
        for scorer in scorers:
            values[:, scorer.metrics] = scorer.score(inputs, pairs)
        return Estimates(values)

    return estimate


def _tasks(cells: Cells, design: Design) -> list[list[int]]:
    metrics = cells.measured_metrics()
    return [metrics] if design.multi_task else [[metric] for metric in metrics]


class _Scorer:
    """One network, with the metrics that it predicts and the scale of its outputs."""

    def __init__(
        self,
        cells: Cells,
        metrics: list[int],
        features: Weights,
        design: Design,
        settings: Neural,
        seed: int = 0,
    ) -> None:
        self.metrics = metrics
        self._features, self._design, self._settings = features, design, settings
        self.device = device_for(settings)
        slots = (
            cells.users.slot_count(design.fields[0]),
            cells.services.slot_count(design.fields[1]),
        )
        with _SEEDING, torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = design.build(Shape(slots, features["user"].shape[1], len(metrics)))
        self.network.register_buffer("typical", torch.ones(len(metrics)))
        self.network.to(self.device)

    def inputs(self, pairs: Pairs) -> tuple[Inputs, ...]:
        text = self._settings if self._design.features == "text" else None
        return tuple(
            inputs_of(context, side, self._design.fields[side], self._features, text, self.device)
            for side, context in enumerate((pairs.users, pairs.services))
        )

    def indices(self, pairs: Pairs) -> tuple[Tensor, ...]:
        return tuple(torch.tensor(x, device=self.device) for x in (pairs.user, pairs.service))

    @torch.no_grad()
    def score(self, inputs: tuple[Inputs, ...], pairs: Pairs) -> np.ndarray:
        users, services = (self.network.describe(side, own) for side, own in enumerate(inputs))
        batches = zip(*(x.split(SCORING_BATCH) for x in self.indices(pairs)), strict=True)
        outputs = torch.cat(
            [
                self.network(users.index_select(0, u), services.index_select(0, s))
                for u, s in batches
            ]
        )
        if self._settings.target == "log":
            outputs = outputs.exp() * self.network.get_buffer("typical")
        return outputs.cpu().numpy()


def _train(scorer: _Scorer, task: Task, settings: Neural, number: int, networks: int) -> None:
    """Leave the network at the epoch with the lowest validation MAE."""
    network, validating = scorer.network, task.validating
    inputs = scorer.inputs(task.cells)
    best, least, best_epoch = None, math.inf, 0
    for epoch, loss in enumerate(_epochs(scorer, inputs, task, settings), 1):
        errors = scorer.score(inputs, validating) - validating.values[:, scorer.metrics]
        # A product weighs the metrics alike, whatever their units.
        error = math.prod(
            task.record(METRICS[metric], epoch, loss, errors[:, column])
            for column, metric in enumerate(scorer.metrics)
        )
        if error < least:
            best, least, best_epoch = copy.deepcopy(network.state_dict()), error, epoch
        task.progress(number * settings.epochs + epoch, networks * settings.epochs)
        if epoch - best_epoch >= settings.patience:
            break
    if best is None:
        raise PredictorError("Training diverged. Lower the learning_rate.")
    network.load_state_dict(best)


def _epochs(
    scorer: _Scorer, inputs: tuple[Inputs, ...], task: Task, settings: Neural
) -> Iterator[float]:
    """Run Adam, and yield each epoch's mean loss."""
    network, device, cells = scorer.network, scorer.device, task.fitting
    cells = cells.select(~np.isnan(cells.values[:, scorer.metrics]).all(axis=1))
    targets = torch.tensor(cells.values[:, scorer.metrics], dtype=torch.float32)
    if settings.target == "log":
        typical = network.get_buffer("typical").copy_(targets.nanmedian(dim=0).values)
        targets = (targets / typical.cpu()).log()
    present = (~targets.isnan()).float().to(device)
    # Every metric's mean loss has the same weight, however many cells lack it.
    weights, targets = present / present.mean(dim=0), targets.nan_to_num().to(device)
    indices = scorer.indices(cells)
    batch_size = min(settings.batch_size, math.ceil(len(cells) / FEWEST_BATCHES))
    batches = math.ceil(len(cells) / batch_size)
    optimiser = torch.optim.Adam(
        network.parameters(), weight_decay=settings.weight_decay, fused=True
    )
    generator = torch.Generator(device).manual_seed(task.seed)
    for epoch in range(settings.epochs):
        total = torch.zeros((), device=device)
        order = torch.randperm(len(cells), generator=generator, device=device)
        for step, batch in enumerate(order.split(batch_size)):
            done = (epoch + (step + 0.5) / batches) / settings.epochs
            optimiser.param_groups[0]["lr"] = _learning_rate(settings, done)
            described = [
                network.describe(side, _drop_ids(own.take(rows[batch]), settings, generator))
                for side, (own, rows) in enumerate(zip(inputs, indices, strict=True))
            ]
            losses = _LOSSES[settings.loss](network(*described), targets[batch], reduction="none")
            loss = (losses * weights[batch]).sum() / len(batch)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.detach()
        yield total.item() / batches


def _learning_rate(settings: Neural, done: float) -> float:
    if settings.schedule == "constant":
        return settings.learning_rate
    return settings.learning_rate * min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)


def _drop_ids(inputs: Inputs, settings: Neural, generator: torch.Generator) -> Inputs:
    """Hide some ids, so that the network learns to answer from context alone."""
    if not settings.id_dropout:
        return inputs
    slots = inputs.slots.clone()
    slots[:, 0] *= (
        torch.rand(len(slots), generator=generator, device=slots.device) >= settings.id_dropout
    )
    return replace(inputs, slots=slots)


@contextmanager
def _training_mode() -> Iterator[None]:
    """Repeatable kernels on a GPU, and no subnormal weights, which slow a CPU several times."""
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    if torch.cuda.is_available():
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        if torch.cuda.is_available():
            torch.use_deterministic_algorithms(was_deterministic)
