"""Fits an ordered probit with a random intercept, by Gauss-Hermite quadrature."""

import numpy as np
from scipy import optimize, sparse, special

from testbed.sources.viewer_model import RatingModel

NODES = 21
# A weak normal prior keeps a cut finite when some star was never given.
PRIOR_SD = 10.0


def fit_rating(
    stars: np.ndarray,
    predictors: dict[str, np.ndarray],
    people: np.ndarray,
    offset: np.ndarray,
    person_sd: float | None = None,
) -> RatingModel:
    """Maximum likelihood. `offset` is a known part of the latent value; `person_sd` fixes it."""
    nodes, node_weights = special.roots_hermitenorm(NODES)
    _, person = np.unique(people, return_inverse=True)
    rows = np.arange(len(stars))
    by_person = sparse.csr_array((np.ones(len(stars)), (person, rows)))
    design = np.column_stack([*predictors.values(), np.zeros((len(stars), 0))])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        # The values are the first cut, three gaps between cuts, person_sd and the weights.
        cuts = np.r_[-50, np.cumsum(values[:4]), 50]
        latent = (design @ values[5:] + offset)[:, None] + values[4] * nodes
        upper, lower = cuts[stars][:, None] - latent, cuts[stars - 1][:, None] - latent
        # Far in the upper tail, the same chance is taken from the lower one to keep its digits.
        side = np.where(lower > 0, -1.0, 1.0)
        chance = np.maximum(
            side * (special.ndtr(side * upper) - special.ndtr(side * lower)), 1e-300
        )
        joint = by_person @ np.log(chance) + np.log(node_weights)
        marginal = special.logsumexp(joint, axis=1, keepdims=True)
        pull = np.exp(joint - marginal)[person] / chance / np.sqrt(2 * np.pi)
        up, down = pull * np.exp(-(upper**2) / 2), pull * np.exp(-(lower**2) / 2)
        by_cut = np.bincount(stars, up.sum(axis=1), 6) - np.bincount(stars - 1, down.sum(axis=1), 6)
        gradient = np.r_[
            np.cumsum(by_cut[4:0:-1])[::-1],
            (down - up).sum(axis=0) @ nodes,
            (down - up).sum(axis=1) @ design,
        ]
        value = values @ values / (2 * PRIOR_SD**2) - marginal.sum()
        return value / len(stars), (values / PRIOR_SD**2 - gradient) / len(stars)

    spread = (0, 4) if person_sd is None else (person_sd, person_sd)
    start = np.r_[-1, 0.6, 0.6, 0.6, person_sd or 0.7, np.zeros(len(predictors))]
    bounds = [(-20, 20), *[(1e-3, 10)] * 3, spread, *[(-20, 20)] * len(predictors)]
    options = {"ftol": 1e-11, "gtol": 1e-6}
    values = optimize.minimize(loss, start, jac=True, bounds=bounds, options=options).x
    return RatingModel(
        cuts=tuple(np.cumsum(values[:4]).round(4)),
        person_sd=round(values[4], 4),
        weights=dict(zip(predictors, values[5:].round(4), strict=True)),
    )
