"""The mean of all cells, of the user's, or of the service's."""

import numpy as np

from predictor.baselines.settings import Mean
from predictor.data.context import Cells, Pairs
from predictor.method import Estimates, Estimator, Fitted, Task, Weights

_FALLBACKS = ("region", "autonomous_system", "provider", "id")


def fit(task: Task, settings: Mean) -> Fitted:
    return Fitted({}, load(task.fitting, {}, settings)(task.validating).values)


def load(cells: Cells, weights: Weights, settings: Mean) -> Estimator:
    means = {
        metric: GroupMeans(cells.of_metric(metric), settings.by)
        for metric in cells.measured_metrics()
    }

    def estimate(pairs: Pairs) -> Estimates:
        values = np.full((len(pairs), 2), np.nan)
        for metric, mean in means.items():
            values[:, metric] = mean.of(pairs)
        return Estimates(values)

    return estimate


class GroupMeans:
    """A user's or service's mean. One with no cell gets its provider's, AS's or region's."""

    def __init__(self, cells: Cells, by: str) -> None:
        self._codes = Pairs.user_code if by == "user" else Pairs.service_code
        self._overall = cells.values.mean()
        self._means = {}
        sizes = (cells.users if by == "user" else cells.services).sizes
        for field in () if by == "all" else _FALLBACKS:
            codes = self._codes(cells, field)
            count = np.bincount(codes, minlength=sizes[field]).astype(float)
            count[0] = 0
            count[count == 0] = np.nan
            self._means[field] = np.bincount(codes, cells.values, sizes[field]) / count

    def of(self, pairs: Pairs) -> np.ndarray:
        result = np.full(len(pairs), self._overall)
        for field, means in self._means.items():
            finer = means[self._codes(pairs, field)]
            result = np.where(np.isnan(finer), result, finer)
        return result
