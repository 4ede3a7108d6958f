"""Neighbourhood models: UPCC, IPCC, their blend UIPCC, and a location-aware blend.

    estimate(u, s) = mean(u) + sum sim(u, v) (value(v, s) - mean(v)) / sum sim(u, v)

The sums run over the k most similar users v who measured s and correlate positively with u; IPCC
swaps users and services. Similarity is Pearson's correlation over two or more shared cells, times
2 |shared| / (|cells of u| + |cells of v|), which discounts a chance agreement on a few cells.

With `location`, neighbours are sought in the same autonomous system, failing that in the same
region, and only then anywhere, as in LACF. A neighbour in the same place needs no shared cell.
The two sides' blend weight is chosen on the validation cells.
"""

import numpy as np
from scipy import sparse

from predictor.baselines.means import GroupMeans
from predictor.baselines.settings import Neighbourhood
from predictor.compiled import kernel
from predictor.data.context import Cells, Context, Pairs
from predictor.method import Estimates, Estimator, Fitted, Task, Weights

PLACES = ("autonomous_system", "region")
# The similarity granted to a neighbour in the same place with whom no correlation is known.
LEAST_LOCAL_SIMILARITY = 0.01


def fit(task: Task, settings: Neighbourhood) -> Fitted:
    user_shares = np.full(2, float(settings.side == "user"))
    if settings.side == "both":
        shares, validating = np.linspace(0, 1, 11), task.validating
        by_user, by_service = (
            load(task.fitting, {"user_shares": np.full(2, share)}, settings)(validating).values
            for share in (1, 0)
        )
        blends = (share * by_user + (1 - share) * by_service for share in shares)
        errors = [np.nansum(np.abs(blend.clip(0) - validating.values), axis=0) for blend in blends]
        user_shares = shares[np.argmin(errors, axis=0)]
    weights = {"user_shares": user_shares}
    return Fitted(weights, load(task.fitting, weights, settings)(task.validating).values)


def load(cells: Cells, weights: Weights, settings: Neighbourhood) -> Estimator:
    sides = [
        (metric, share, _Side(cells.of_metric(metric), by, settings))
        for metric in cells.measured_metrics()
        for by, share in (
            ("user", weights["user_shares"][metric]),
            ("service", 1 - weights["user_shares"][metric]),
        )
        if share
    ]

    def estimate(pairs: Pairs) -> Estimates:
        values = np.zeros((len(pairs), 2))
        for metric, share, side in sides:
            values[:, metric] += share * side.estimate(pairs)
        return Estimates(values)

    return estimate


class _Side:
    """Users as each other's neighbours, or services."""

    def __init__(self, cells: Cells, by: str, settings: Neighbourhood) -> None:
        self._by, self._location = by, settings.location
        self._count = settings.user_neighbours if by == "user" else settings.service_neighbours
        self._means = GroupMeans(cells, by)
        owners, others, owner, other = self._oriented(cells)
        # The spare last row and column, which are empty, stand for unknown ids.
        deviations = sparse.coo_array(
            (cells.values - self._means.of(cells), (owner, other)),
            shape=(len(owners) + 1, len(others) + 1),
        )
        self._rows, self._columns = (
            (m.indptr, m.indices, m.data) for m in (deviations.tocsr(), deviations.tocsc())
        )
        self._places = self._places_of(owners)

    def estimate(self, pairs: Pairs) -> np.ndarray:
        owners, others, owner, other = self._oriented(pairs)
        offsets = _neighbours_offsets(
            self._rows,
            self._columns,
            self._places,
            np.argsort(owner, kind="stable"),
            owner,
            owners.row % (len(self._rows[0]) - 1),
            self._places_of(owners),
            others.row[other] % (len(self._columns[0]) - 1),
            self._count,
        )
        return self._means.of(pairs) + offsets

    def _oriented(self, pairs: Pairs) -> tuple[Context, Context, np.ndarray, np.ndarray]:
        if self._by == "user":
            return pairs.users, pairs.services, pairs.user, pairs.service
        return pairs.services, pairs.users, pairs.service, pairs.user

    def _places_of(self, context: Context) -> np.ndarray:
        return np.column_stack([context.code(field) for field in PLACES]) * self._location


@kernel()
def _similarities(rows: tuple, columns: tuple, owner: int) -> np.ndarray:
    (starts, others, deviations), (column_starts, owners, column_deviations) = rows, columns
    sums = np.zeros((len(starts) - 1, 4))
    for cell in range(starts[owner], starts[owner + 1]):
        own, other = deviations[cell], others[cell]
        for shared in range(column_starts[other], column_starts[other + 1]):
            neighbour, theirs = owners[shared], column_deviations[shared]
            sums[neighbour, 0] += own * theirs
            sums[neighbour, 1] += own * own
            sums[neighbour, 2] += theirs * theirs
            sums[neighbour, 3] += 1
    result = np.zeros(len(sums))
    for neighbour in range(len(sums)):
        product, own_square, their_square, count = sums[neighbour]
        if product > 0 and count > 1:
            cells = starts[owner + 1] - starts[owner] + starts[neighbour + 1] - starts[neighbour]
            result[neighbour] = product / np.sqrt(own_square * their_square) * 2 * count / cells
    return result


@kernel()
def _neighbours_offsets(
    rows: tuple,
    columns: tuple,
    places: np.ndarray,
    order: np.ndarray,
    owner: np.ndarray,
    owner_row: np.ndarray,
    owner_places: np.ndarray,
    other_row: np.ndarray,
    count: int,
) -> np.ndarray:
    """`order` groups the pairs by owner, so only one row of similarities is ever held."""
    starts, neighbours, deviations = columns
    result = np.zeros(len(order))
    weights, picked = np.zeros(count), np.zeros(count)
    current, similarity = -1, np.zeros(0)
    for pair in order:
        if owner[pair] != current:
            current = owner[pair]
            similarity = _similarities(rows, columns, owner_row[current])
            similarity[owner_row[current]] = -1
        for level in range(len(PLACES) + 1):
            local = level < len(PLACES)
            if local and not owner_places[current, level]:
                continue
            weights[:] = 0
            weakest = 0
            for cell in range(starts[other_row[pair]], starts[other_row[pair] + 1]):
                neighbour = neighbours[cell]
                weight = similarity[neighbour] + local * LEAST_LOCAL_SIMILARITY
                if local and places[neighbour, level] != owner_places[current, level]:
                    continue
                if weight > weights[weakest]:
                    weights[weakest], picked[weakest] = weight, deviations[cell]
                    weakest = int(weights.argmin())
            if weights.any():
                result[pair] = (weights * picked).sum() / weights.sum()
                break
    return result
