"""The paper's proposed model, with intervals on its weights (section 4.2)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from analysis.errors import NotEstimable
from analysis.inference.clustered import Estimate, Floats, sandwich
from analysis.models.rated import INTEREST, QOE, QOS, rated_views
from analysis.sample.selection import Sample
from recommender.qoe_model import QoeModel

FEATURES = ("qos", "interest", "min")
_LEAST_INFORMATION = 1e-3


@dataclass(frozen=True)
class OrdinalFit:
    """`weights` are log odds a star. `shares` scale them to sum to 1, as the paper prints them.

    There are no shares if that sum cannot be told from zero. `predictions` is indexed
    [qos - 1][interest - 1].
    """

    n: int
    participants: int
    model: QoeModel
    weights: dict[str, Estimate]
    shares: dict[str, Estimate]
    predictions: list[list[int]]


def fit_ordinal(sample: Sample, row_set: str) -> OrdinalFit:
    """Fit mord's all-threshold model with no penalty.

    Its loss is that of one logistic regression for each threshold, with shared weights. mord gives
    no standard errors, so they come from that loss's clustered sandwich, and by the delta method
    for the shares.
    """
    rated = rated_views(sample, row_set)
    from analysis.models.learners import fit_quietly, ordinal, with_min

    counts, inputs = rated.counts, with_min(QOS, INTEREST)
    seen = counts > 0
    if np.linalg.matrix_rank(inputs[seen] - inputs[seen][0]) < len(FEATURES):
        raise NotEstimable("qos, interest and their minimum do not vary apart from each other")
    stars, ranks = np.unique(QOE[seen], return_inverse=True)
    fit = fit_quietly(ordinal(), inputs[seen], ranks, counts[seen])

    cuts = len(stars) - 1
    design = np.concatenate(
        [np.repeat(inputs[:, None], cuts, axis=1), np.tile(-np.eye(cuts), (len(QOE), 1, 1))], axis=2
    )
    above = expit(design @ np.concatenate([fit.coef_, fit.theta_]))
    information = np.einsum("c,ck,ckf,ckg->fg", counts, above * (1 - above), design, design)
    if np.linalg.eigvalsh(information)[0] < _LEAST_INFORMATION:
        raise NotEstimable("qos and interest separate the qoe ratings perfectly, so no weights fit")
    scores = np.einsum("ck,ckf->cf", (QOE[:, None] > stars[:-1]) - above, design)
    covariance = sandwich(information, scores[rated.cells], rated.participants)[:3, :3]

    def estimates(values: Floats, gradient: Floats) -> list[Estimate]:
        errors = np.sqrt(np.maximum(np.diag(gradient @ covariance @ gradient.T), 0))
        pairs = zip(values, errors, strict=True)
        return [Estimate.from_error(value, se, rated.people - 1) for value, se in pairs]

    weights = fit.coef_
    [total] = estimates(weights.sum(keepdims=True), np.ones((1, 3)))
    shares = []
    if total.low is not None and total.low > 0:
        scaled = weights / weights.sum()
        shares = estimates(scaled, (np.eye(3) - scaled[:, None]) / weights.sum())
    qos, interest, least = weights.tolist()
    model = QoeModel(qos, interest, least, tuple(fit.theta_.tolist()), tuple(stars.tolist()))
    return OrdinalFit(
        len(rated.cells),
        rated.people,
        model,
        dict(zip(FEATURES, estimates(weights, np.eye(3)), strict=True)),
        dict(zip(FEATURES, shares, strict=False)),
        model.predict(*np.indices((5, 5)) + 1).tolist(),
    )
