"""Everything that a set of measured cells says about another cell, as one row of numbers."""

from dataclasses import replace

import numpy as np

from predictor.data.context import Cells, Pairs
from predictor.method import Weights, prefixed, under
from predictor.stack.evidence.groups import GroupQuantiles
from predictor.stack.evidence.latent import Latent, fit_latent
from predictor.stack.evidence.neighbours import Rows

RANK, SWEEPS = 10, 50
SLOW_RANK, SLOW_SWEEPS = 6, 30
_MEDIAN, _SPREAD, _WIDE = (0.5,), (0.15, 0.5, 0.85), (0.05, 0.25, 0.5, 0.75, 0.95)
# User field, service field, quantiles of the values, quantiles of the residuals.
_GROUPS = (
    ("id", None, _WIDE, _WIDE),
    (None, "id", (0, 0.25, 0.5, 0.75, 1), _WIDE),
    (None, "host", _WIDE, _SPREAD),
    (None, "provider", _MEDIAN, (0.9,)),
    ("id", "host", (0, 0.5, 1), _MEDIAN),
    ("id", "provider", _MEDIAN, _MEDIAN),
    ("id", "autonomous_system", (0, 0.5), _MEDIAN),
    ("id", "region", (0.1, 0.5), _SPREAD),
    ("id", "turn", _SPREAD, _MEDIAN),
    ("autonomous_system", "id", _MEDIAN, _MEDIAN),
    ("autonomous_system", "host", _MEDIAN, _MEDIAN),
    ("autonomous_system", "autonomous_system", _MEDIAN, _MEDIAN),
    ("region", "id", (0, 0.5), _MEDIAN),
    ("region", "host", _SPREAD, _MEDIAN),
    ("region", "autonomous_system", _MEDIAN, _MEDIAN),
)


def fit_evidence(cells: Cells, rng: np.random.Generator, effort: int = 1) -> Weights:
    """Fit the two low-rank models to `cells.values`, which are logarithms.

    The second sees log(value + 3 x median), in which only slow cells differ from each other.
    """
    slow = np.logaddexp(cells.values, np.median(cells.values) + np.log(3))
    return {
        **prefixed("all", fit_latent(cells, RANK, effort * SWEEPS, rng)),
        **prefixed(
            "slow", fit_latent(replace(cells, values=slow), SLOW_RANK, effort * SLOW_SWEEPS, rng)
        ),
    }


class Evidence:
    def __init__(self, cells: Cells, weights: Weights) -> None:
        self._weights = under("all", weights), under("slow", weights)
        latents = self._latents(cells)
        values = cells.values.astype(np.float32)
        residuals = values - latents[0].estimate(cells.user, cells.service)
        self._groups = [
            GroupQuantiles(cells, user, service, [(values, of_values), (residuals, of_residuals)])
            for user, service, of_values, of_residuals in _GROUPS
        ]
        self._by_user = Rows(cells.user, cells.service, len(cells.users), values, residuals)
        self._by_service = Rows(cells.service, cells.user, len(cells.services), values, residuals)
        self._typical = [(m.users.mean(axis=0), m.services.mean(axis=0)) for m in latents]
        # In these coordinates, distance is the RMS difference between two rows of estimates.
        self._service_axes = [m.spread * _root_moment(m.users) for m in latents]
        self._user_axes = [m.spread * _root_moment(m.services) for m in latents]
        user_positions, service_positions = self._positions(cells, latents)
        self._placed_users = [self._by_service.place(p) for p in user_positions]
        self._placed_services = [self._by_user.place(p) for p in service_positions]

    def features(self, pairs: Pairs, sizes: np.ndarray) -> np.ndarray:
        """Column 0 is the low-rank estimate; values in other columns are relative to it."""
        latents = self._latents(pairs)
        base = latents[0].estimate(pairs.user, pairs.service)[:, None]
        columns = [base, latents[1].estimate(pairs.user, pairs.service)[:, None]]
        for latent, (user, service) in zip(latents, self._typical, strict=True):
            columns.append(latent.mean + latent.spread * (latent.users @ service)[pairs.user])
            columns.append(latent.mean + latent.spread * (latent.services @ user)[pairs.service])
        for group, (_, _, of_values, _) in zip(self._groups, _GROUPS, strict=True):
            found = group.of(pairs)
            found[:, 1 : 1 + len(of_values)] -= base
            columns.append(found)
        user_row, service_row = pairs.users.row[pairs.user], pairs.services.row[pairs.service]
        user_positions, service_positions = self._positions(pairs, latents)
        for rows, owner, other, positions, placed in (
            (self._by_user, user_row, pairs.service, service_positions, self._placed_services),
            (self._by_service, service_row, pairs.user, user_positions, self._placed_users),
        ):
            for position, candidates in zip(positions, placed, strict=True):
                found = rows.nearest(owner, position[other], candidates)
                found[:, :4] -= base
                columns.append(found)
        columns.append(self._by_user.listed_beside(user_row, service_row))
        columns += [*_context_features(pairs), sizes, np.isnan(sizes)]
        return np.hstack([c.reshape(len(pairs), -1) for c in columns], dtype=np.float32)

    def service_vectors(self, pairs: Pairs) -> np.ndarray:
        return np.hstack([latent.services for latent in self._latents(pairs)])

    def _latents(self, pairs: Pairs) -> list[Latent]:
        return [Latent.of(weights, pairs.users, pairs.services) for weights in self._weights]

    def _positions(
        self, pairs: Pairs, latents: list[Latent]
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        return (
            [m.users @ axes for m, axes in zip(latents, self._user_axes, strict=True)],
            [m.services @ axes for m, axes in zip(latents, self._service_axes, strict=True)],
        )


def _root_moment(vectors: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(vectors.T @ vectors / len(vectors))
    return directions * np.sqrt(variances.clip(0))


def _context_features(pairs: Pairs) -> list[np.ndarray]:
    user, service = pairs.users.on_sphere()[pairs.user], pairs.services.on_sphere()[pairs.service]
    distance = np.linalg.norm(user - service, axis=1)
    turn = pairs.service_code("turn")[:, None] == np.arange(1, 6)
    return [user, service, np.log(distance + 0.01), turn]
