"""Regression of "above this star?" on any design, under five links between score and chance.

Each link is a way in which a hidden score may become stars: through logistic, normal or skewed
noise with thresholds at any spacing, or as the mean rating itself, whatever the noise.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_expit, log_ndtr

from analysis.inference.clustered import Floats


class Terms(NamedTuple):
    """One observation's loss, minus its slope in the score, and its expected curvature."""

    loss: Floats
    residual: Floats
    information: Floats


Link = Callable[[Floats, Floats], Terms]
# Of a score: the logs of the chance of "above", of the chance of "below", and of the density.
_Logs = tuple[Floats, Floats, Floats]


def _identity(score: Floats, above: Floats) -> Terms:
    return Terms((above - score) ** 2 / 2, above - score, np.ones_like(score))


def _logistic(score: Floats) -> _Logs:
    up, down = log_expit(score), log_expit(-score)
    return up, down, up + down


def _normal(score: Floats) -> _Logs:
    return log_ndtr(score), log_ndtr(-score), -(score**2 + np.log(2 * np.pi)) / 2


def _gumbel(score: Floats) -> _Logs:
    score = np.clip(score, -500, 100)  # keeps a wild trial step finite
    hazard = np.exp(score)
    return np.log(-np.expm1(-hazard)), -hazard, score - hazard


def _mirrored_gumbel(score: Floats) -> _Logs:
    down, up, density = _gumbel(-score)
    return up, down, density


def _binomial(logs: Callable[[Floats], _Logs]) -> Link:
    def link(score: Floats, above: Floats) -> Terms:
        up, down, density = logs(score)
        rise, fall = np.exp(density - up), np.exp(density - down)
        return Terms(
            -above * up - (1 - above) * down, above * rise - (1 - above) * fall, rise * fall
        )

    return link


LINKS: dict[str, Link] = {
    "identity": _identity,
    "logit": _binomial(_logistic),
    "probit": _binomial(_normal),
    "cloglog": _binomial(_gumbel),
    "loglog": _binomial(_mirrored_gumbel),
}


def fit_link(link: Link, design: Floats, above: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The weights and their information, where each row of `design` stands for `counts` views."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        terms = link(design @ weights, above)
        return float(counts @ terms.loss), -(counts * terms.residual) @ design

    def information(weights: Floats) -> Floats:
        return (design.T * counts * link(design @ weights, above).information) @ design

    start = np.zeros(design.shape[1])
    weights = minimize(loss, start, jac=True, hess=information, method="trust-exact", tol=1e-3).x
    return weights, information(weights)
