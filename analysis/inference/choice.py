"""The conditional logit: how the features of a slate's items bear on which one is clicked."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from analysis.errors import NotEstimable
from analysis.inference.clustered import Estimate, Floats, sandwich

MIN_PARTICIPANTS = 5
_LEAST_INFORMATION = 0.01


def fit_choices(
    features: Floats,
    slates: NDArray[np.integer],
    clicked: NDArray[np.integer],
    participants: NDArray[np.integer],
) -> list[Estimate]:
    """Fit P(item j) = softmax(features[slate, j] @ weights), with clustered intervals.

    `features` has a row for each distinct slate, so the fit runs on counts. For each click,
    `slates` gives that row and `clicked` the item, from 0.
    """
    clusters = int(np.count_nonzero(np.bincount(participants)))
    if clusters < MIN_PARTICIPANTS:
        raise NotEstimable(f"it needs clicks from at least {MIN_PARTICIPANTS} participants")
    clicks = np.zeros(features.shape[:2])
    np.add.at(clicks, (slates, clicked), 1 / len(slates))
    shown = clicks.sum(axis=1, keepdims=True)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(features @ weights, axis=1)
        return -(clicks * logs).sum(), np.tensordot(shown * np.exp(logs) - clicks, features, 2)

    start = np.zeros(features.shape[2])
    weights = minimize(loss, start, jac=True, method="BFGS", options={"gtol": 1e-10}).x
    chances = np.exp(log_softmax(features @ weights, axis=1))
    centred = features - np.einsum("sj,sjf->sf", chances, features)[:, None]
    information = np.einsum("sj,sjf,sjg->fg", len(slates) * shown * chances, centred, centred)
    if np.linalg.eigvalsh(information)[0] < _LEAST_INFORMATION:
        raise NotEstimable("the clicks and slates vary too little")
    errors = np.sqrt(np.diag(sandwich(information, centred[slates, clicked], participants)))
    return [Estimate.from_error(w, se, clusters - 1) for w, se in zip(weights, errors, strict=True)]
