"""Five-fold cross-validation on counts, with folds drawn by view or by participant."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.inference.clustered import Estimate, Floats, Totals
from analysis.models.rated import FOLDS, INTEREST, QOE, QOS, Counts, Rated

# Beyond this many views another draw of folds changes no printed digit.
_ONE_REPEAT_FROM = 20_000


@dataclass(frozen=True)
class Errors:
    """Held-out errors. The shares round a prediction to the nearest star; `mae` does not."""

    by_participant: Totals
    exact: float
    one_star: float
    more: float

    @property
    def mae(self) -> Estimate:
        mean = self.by_participant.mean()
        return Estimate(mean.mean, mean.low, mean.high)


class Folds:
    """One set of folds, on which every model is then tested."""

    def __init__(self, rated: Rated, *, grouped: bool, repeats: int, seed: int) -> None:
        self.rated = rated
        self.repeats = 1 if len(rated.cells) >= _ONE_REPEAT_FROM else repeats
        units = rated.participants if grouped else np.arange(len(rated.cells))
        random = np.random.default_rng(seed)
        folds = [random.permutation(units.max() + 1)[units] % FOLDS for _ in range(self.repeats)]
        self._slots = [fold * len(QOE) + rated.cells for fold in folds]
        self._views = np.bincount(rated.participants).astype(float)
        self._held_out = np.stack(
            [np.bincount(slots, minlength=FOLDS * len(QOE)) for slots in self._slots]
        ).reshape(self.repeats, FOLDS, -1)

    def test(self, learner: Callable[[Counts], Any]) -> Errors:
        training = self._held_out.sum(axis=1, keepdims=True) - self._held_out
        predicted: Floats = np.array(
            [[learner(counts)(QOS, INTEREST) for counts in repeat] for repeat in training], float
        )
        errors = np.abs(predicted - QOE).reshape(self.repeats, -1)
        by_view = np.mean([e[slots] for e, slots in zip(errors, self._slots, strict=True)], axis=0)
        missed = np.minimum(np.abs(np.clip(np.rint(predicted), 1, 5) - QOE), 2).astype(np.intp)
        shares = np.bincount(missed.ravel(), self._held_out.ravel(), 3) / self._held_out.sum()
        totals = Totals(np.bincount(self.rated.participants, by_view).astype(float), self._views)
        return Errors(totals, *shares.tolist())
