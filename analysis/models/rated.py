"""The views that models learn from. Three ratings have 125 combinations, so fits run on counts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from analysis.errors import NotEstimable
from analysis.sample.selection import Sample

FOLDS = 5
MIN_VIEWS = 30
QOS, INTEREST, QOE = np.indices((5, 5, 5)).reshape(3, -1) + 1
# The paper drops a view whose qoe is above, or below, both its qos and its interest.
PASSES_OUTLIER_RULE = (np.minimum(QOS, INTEREST) <= QOE) & (np.maximum(QOS, INTEREST) >= QOE)
ROW_SETS = ("all_rows", "outlier_rule")
# Without those who gave the same stars throughout: their qoe equals the min, and the max as well.
VARIED = "varied"

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Rated:
    """For each view, its combination (an index into QOS, INTEREST and QOE) and its participant."""

    cells: NDArray[np.intp]
    participants: NDArray[np.intp]

    @cached_property
    def counts(self) -> Counts:
        return np.bincount(self.cells, minlength=len(QOE))

    @cached_property
    def people(self) -> int:
        return int(np.count_nonzero(np.bincount(self.participants)))


def rated_views(sample: Sample, row_set: str) -> Rated:
    """The views with qos, interest and qoe, if there are enough of them to model."""
    views = sample.views.select("session", "qos", "interest", "qoe").drop_nulls()
    if row_set == VARIED:
        alike = sample.sessions["identical_answers"].fill_null(False)
        views = views.filter(~alike.gather(views["session"]))
    # One sorted key puts the views in an order that the order of a file's rows cannot change.
    keys = views.to_numpy().astype(np.intp) @ (125, 25, 5, 1) - (25 + 5 + 1)
    sessions, cells = np.divmod(np.sort(keys), len(QOE))
    keep = PASSES_OUTLIER_RULE[cells] | (row_set != "outlier_rule")
    rated = Rated(cells[keep], np.cumsum(np.diff(sessions[keep], prepend=-1) > 0) - 1)
    if len(rated.cells) < MIN_VIEWS or rated.people < FOLDS:
        raise NotEstimable(
            f"it needs {MIN_VIEWS} views with qos, interest and qoe from {FOLDS} participants, "
            f"and there are {len(rated.cells)} from {rated.people}"
        )
    if len(np.unique(QOE[rated.counts > 0])) < 2:
        raise NotEstimable("every qoe rating is the same")
    return rated
