"""A Bayesian low-rank model in which a user or service inherits from its attributes.

    value(u, s) = mean + P(u) . Q(s) + noise

P(u) is the sum of one vector for each of the user's fields (id, AS, region), and Q(s) likewise, so
a rarely measured service borrows from its host, provider and network. Each field and dimension has
its own prior variance. The noise is Student-t, with a scale for each user and each service: steady
ones then count for more, and a timeout moves nothing. Fitted by Gibbs sampling; the posterior mean
of the vectors is kept.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from predictor.compiled import kernel
from predictor.data.context import Cells, Context
from predictor.method import Weights

USER_FIELDS = ("id", "autonomous_system", "region")
SERVICE_FIELDS = ("id", "host", "provider", "subnet", "autonomous_system", "region", "file", "turn")
DEGREES_OF_FREEDOM = 3
CELLS_IN_SCALE_PRIOR = 4
BURN_IN_SHARE = 0.3


def fit_latent(cells: Cells, rank: int, sweeps: int, rng: np.random.Generator) -> Weights:
    """Fit to `cells.values`, which is one column."""
    mean, spread = cells.values.mean(), max(cells.values.std(), 1e-3)
    values = ((cells.values - mean) / spread).astype(np.float32)
    users = _Side(cells.users, USER_FIELDS, cells.user, rank, constant=0)
    services = _Side(cells.services, SERVICE_FIELDS, cells.service, rank, constant=1)
    users.scatter(rng)
    precision, weight = 4.0, np.full(len(values), 4, np.float32)
    burn_in = int(BURN_IN_SHARE * sweeps)
    for sweep in range(sweeps):
        for side, other in ((services, users), (users, services)):
            side.resample(other, values, weight, rng, learn_prior=sweep > 2)
            if sweep >= burn_in:
                side.kept += side.embeddings / (sweeps - burn_in)
        errors = values - dot(users.vectors, services.vectors, cells.user, cells.service)
        precision = _reweigh(
            errors,
            cells.user,
            cells.service,
            users.precision,
            services.precision,
            precision,
            weight,
        )
    return {
        "users": users.kept,
        "services": services.kept,
        "scale": np.array([mean, spread], np.float32),
    }


@dataclass(frozen=True)
class Latent:
    """The vectors of some users and services."""

    users: np.ndarray
    services: np.ndarray
    mean: float
    spread: float

    @classmethod
    def of(cls, weights: Weights, users: Context, services: Context) -> "Latent":
        user_vectors = weights["users"][users.slots(USER_FIELDS)].sum(axis=1)
        service_vectors = weights["services"][services.slots(SERVICE_FIELDS)].sum(axis=1)
        user_vectors[:, 0] = service_vectors[:, 1] = 1
        return cls(user_vectors, service_vectors, *weights["scale"])

    def estimate(self, user: np.ndarray, service: np.ndarray) -> np.ndarray:
        return self.mean + self.spread * dot(self.users, self.services, user, service)


class _Side:
    """The sampler's state for users or for services.

    Dimension `constant` stays at 1, which makes that dimension the other side's bias.
    """

    def __init__(
        self, context: Context, fields: tuple[str, ...], owner: np.ndarray, rank: int, constant: int
    ) -> None:
        self.owner, self.constant = owner, constant
        self.slots = context.slots(fields)
        self.bounds = np.cumsum([0, *(context.sizes[field] for field in fields)])
        self.used = np.zeros(self.bounds[-1], bool)
        self.used[self.slots[np.unique(owner)]] = True
        self.embeddings: np.ndarray = np.zeros((self.bounds[-1], rank), np.float32)
        self.kept = np.zeros_like(self.embeddings)
        self.prior: np.ndarray = np.full((len(fields), rank), 30, np.float32)
        self.vectors = np.zeros((len(context), rank), np.float32)
        self.vectors[:, constant] = 1
        self.precision = np.ones(len(context), np.float32)

    def scatter(self, rng: np.random.Generator) -> None:
        self.embeddings[:] = rng.normal(0, 0.1, self.embeddings.shape) * self.used[:, None]
        self.embeddings[:, self.constant] = 0
        self.vectors += self.embeddings[self.slots].sum(axis=1)

    def resample(
        self,
        other: "_Side",
        values: np.ndarray,
        weight: np.ndarray,
        rng: np.random.Generator,
        learn_prior: bool,
    ) -> None:
        curvature, gradient = _normal_equations(
            self.owner, other.owner, values, weight, self.vectors, other.vectors
        )
        noise: np.ndarray = rng.standard_normal(self.embeddings.shape, np.float32)
        for field, (start, end) in enumerate(pairwise(self.bounds)):
            embeddings, used = self.embeddings[start:end], self.used[start:end]
            _resample_field(
                self.slots[:, field] - np.int32(start),
                used,
                embeddings,
                self.prior[field],
                noise[start:end],
                self.constant,
                self.vectors,
                curvature,
                gradient,
            )
            if learn_prior:
                squares = np.einsum("ij,ij->j", embeddings, embeddings)
                self.prior[field] = (used.sum() + 2) / (squares + 0.02)


@kernel(fastmath=True)
def dot(left: np.ndarray, right: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """left[i] . right[j] for each pair, without gathering the rows first."""
    result = np.empty(len(i), np.float32)
    for pair in range(len(i)):
        total = np.float32(0)
        for k in range(left.shape[1]):
            total += left[i[pair], k] * right[j[pair], k]
        result[pair] = total
    return result


@kernel(fastmath=True)
def _normal_equations(
    owner: np.ndarray,
    other: np.ndarray,
    values: np.ndarray,
    weight: np.ndarray,
    vectors: np.ndarray,
    other_vectors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Curvature and gradient of the log-likelihood in each owner's vector."""
    count, rank = vectors.shape
    curvature = np.zeros((count, rank, rank), np.float32)
    gradient = np.zeros((count, rank), np.float32)
    for cell in range(len(owner)):
        i, j, error = owner[cell], other[cell], values[cell]
        for k in range(rank):
            error -= vectors[i, k] * other_vectors[j, k]
        for k in range(rank):
            weighted = weight[cell] * other_vectors[j, k]
            gradient[i, k] += weighted * error
            for m in range(k + 1):
                curvature[i, k, m] += weighted * other_vectors[j, m]
    for i in range(count):
        for k in range(rank):
            for m in range(k):
                curvature[i, m, k] = curvature[i, k, m]
    return curvature, gradient


@kernel(fastmath=True)
def _resample_field(
    code: np.ndarray,
    used: np.ndarray,
    embeddings: np.ndarray,
    prior: np.ndarray,
    noise: np.ndarray,
    constant: int,
    vectors: np.ndarray,
    curvature: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Draw one field's embeddings, a coordinate at a time, and carry the change to its members."""
    groups, rank = embeddings.shape
    group_curvature = np.zeros((groups, rank, rank), np.float32)
    group_gradient = np.zeros((groups, rank), np.float32)
    for i in range(len(code)):
        group = code[i]
        for k in range(rank):
            group_gradient[group, k] += gradient[i, k]
            for m in range(rank):
                group_curvature[group, k, m] += curvature[i, k, m]
    steps = np.zeros((groups, rank), np.float32)
    for group in range(groups):
        for k in range(rank if used[group] else 0):
            if k != constant:
                precision = group_curvature[group, k, k] + prior[k]
                pull = group_gradient[group, k] - prior[k] * embeddings[group, k]
                step = pull / precision + noise[group, k] / np.sqrt(precision)
                steps[group, k] = step
                embeddings[group, k] += step
                for m in range(rank):
                    group_gradient[group, m] -= step * group_curvature[group, k, m]
    for i in range(len(code)):
        for k in range(rank):
            step = steps[code[i], k]
            vectors[i, k] += step
            for m in range(rank):
                gradient[i, m] -= step * curvature[i, k, m]


@kernel(fastmath=True)
def _reweigh(
    errors: np.ndarray,
    user: np.ndarray,
    service: np.ndarray,
    user_precision: np.ndarray,
    service_precision: np.ndarray,
    precision: float,
    weight: np.ndarray,
) -> float:
    """One EM step for the noise: its three scales, and each cell's Student-t weight."""
    user_sums = np.zeros((len(user_precision), 2))
    service_sums = np.zeros((len(service_precision), 2))
    total = 0.0
    for cell in range(len(errors)):
        i, j = user[cell], service[cell]
        scale = precision * user_precision[i] * service_precision[j]
        square = (errors[cell] ** 2 + 1e-4) * scale
        trust = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + square)
        weight[cell] = trust * scale
        total += trust * square
        user_sums[i, 0] += 1
        user_sums[i, 1] += trust * square / user_precision[i]
        service_sums[j, 0] += 1
        service_sums[j, 1] += trust * square / service_precision[j]
    excess = total / len(errors)
    for own, sums in ((user_precision, user_sums), (service_precision, service_sums)):
        for i in range(len(own)):
            target = (sums[i, 0] + CELLS_IN_SCALE_PRIOR) / (
                sums[i, 1] / excess + CELLS_IN_SCALE_PRIOR
            )
            # Both sides answer the same errors, so each goes half of the way.
            own[i] = np.sqrt(own[i] * target)
    return precision / excess
