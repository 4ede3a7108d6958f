"""Does the lower of QoS and interest count extra towards QoE?

A weight on min beside straight lines, as in the paper, also picks up any curve in either rating.
So min is tested beside a term for each star:

    P(qoe > k) = F(a[qos] + b[interest] + w * min(qos, interest) - threshold[k])

A wrong link F bends the surface too, so the claim must hold under every link, and its p is the
largest of theirs (an intersection-union test; Berger 1982). No link is ever exactly right, and a
large sample detects any misfit, so w must exceed a tenth of the whole effect, not merely zero.
"""

from dataclasses import dataclass, field

import numpy as np

from analysis.errors import NotEstimable
from analysis.inference.clustered import Estimate, Floats
from analysis.inference.links import LINKS, Link, fit_link
from analysis.models.rated import INTEREST, QOE, QOS, VARIED, Rated, rated_views
from analysis.sample.selection import Sample

SMALLEST_SHARE = 0.1
# Ratings that follow a rule exactly have no spread, and are still evidence for it.
_SMALLEST_ERROR = 1e-6


@dataclass(frozen=True)
class Share:
    """w over the gain from one more star of both ratings: 0 if they add up, near 1 for their min.

    `p` is one-sided, for a share above SMALLEST_SHARE. Where qoe does not clearly rise with the
    ratings there is no share, and `p` is 1.
    """

    share: Estimate
    p: float


@dataclass(frozen=True)
class MinRule:
    """`p` is the largest over the links. It is None where the test cannot be made."""

    p: float | None = None
    n: int = 0
    participants: int = 0
    smallest_share: float = SMALLEST_SHARE
    by_link: dict[str, Share] = field(default_factory=dict)


def min_rule(sample: Sample) -> MinRule:
    rated = rated_views(sample, VARIED)
    model = _StarTerms(rated)
    by_link = {name: model.share_of_min(link) for name, link in LINKS.items()}
    p = max(found.p for found in by_link.values())
    return MinRule(p, len(rated.cells), rated.people, by_link=by_link)


class _StarTerms:
    """The model's arrays, indexed [combination of ratings][threshold]. Its first weight is w."""

    def __init__(self, rated: Rated) -> None:
        seen = rated.counts > 0
        qos, interest, qoe = QOS[seen], INTEREST[seen], QOE[seen]
        self.rated, self.counts = rated, rated.counts[seen].astype(float)
        self.combinations = (np.cumsum(seen) - 1)[rated.cells]
        stars = (ratings[:, None] == np.unique(ratings)[1:] for ratings in (qos, interest))
        terms = np.column_stack([np.minimum(qos, interest), *stars]).astype(float)
        if np.linalg.matrix_rank(terms - terms[0]) < terms.shape[1]:
            raise NotEstimable("qos, interest and their minimum do not vary apart from each other")
        ranks = np.unique(qoe, return_inverse=True)[1]
        cuts = int(ranks.max())
        thresholds = np.tile(-np.eye(cuts), (len(qoe), 1, 1))
        self.design = np.concatenate([np.repeat(terms[:, None], cuts, axis=1), thresholds], axis=2)
        # One view's worth of doubt, spread over all views and towards the next star, keeps the
        # weights finite where the ratings separate perfectly.
        distance, doubt = ranks[:, None] - np.arange(cuts), 1 / len(rated.cells)
        self.above = np.select([distance > 1, distance == 1, distance == 0], [1, 1 - doubt, doubt])
        # The whole effect: the slopes, added, of a plane through the fitted scores of the views.
        root = np.sqrt(self.counts)[:, None]
        plane = np.linalg.lstsq(np.c_[qos, interest, np.ones(len(qoe))] * root, terms * root)[0]
        self.whole = np.pad(plane[:2].sum(axis=0), (0, cuts))

    def share_of_min(self, link: Link) -> Share:
        _, cuts, size = self.design.shape
        rows = self.design.reshape(-1, size)
        weights, information = fit_link(link, rows, self.above.ravel(), self.counts.repeat(cuts))
        terms, bread = link(self.design @ weights, self.above), np.linalg.pinv(information)

        def estimate(value: float, gradient: Floats) -> Estimate:
            """With a clustered error, corrected for each participant's leverage as means are."""
            pull = self.design @ bread @ gradient
            influence = self._by_participant(pull * terms.residual)
            leverage = self._by_participant(pull**2 * terms.information)
            leverage /= leverage.sum()
            se = np.sqrt((influence**2 / np.maximum(1 - leverage, _SMALLEST_ERROR)).sum())
            df = 1 / np.square(leverage).sum() - 1
            return Estimate.from_error(value, max(se, _SMALLEST_ERROR), df)

        whole = float(self.whole @ weights)
        if (estimate(whole, self.whole).low or 0) <= 0:
            return Share(Estimate(None), 1.0)
        value = weights[0] / whole
        share = estimate(value, (np.eye(size)[0] - value * self.whole) / whole)
        p = share.p_above(SMALLEST_SHARE)
        return Share(share, 1.0 if p is None else p)

    def _by_participant(self, values: Floats) -> Floats:
        totals = np.bincount(self.rated.participants, values.sum(axis=1)[self.combinations])
        return totals.astype(float)
