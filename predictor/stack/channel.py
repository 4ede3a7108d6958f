"""The distribution of one metric's logarithm in any cell."""

from dataclasses import dataclass, replace

import numpy as np

from predictor.data.context import Cells, Pairs
from predictor.method import Weights, under
from predictor.stack.evidence.features import Evidence
from predictor.stack.learners.mixture import Mixture
from predictor.stack.learners.network import Network
from predictor.stack.learners.trees import Trees
from predictor.stack.settings import Stack
from predictor.stack.sizes import measured_sizes

INPUT_LIMIT = 6


def logarithms(cells: Cells, metric: int) -> Cells:
    cells = cells.of_metric(metric)
    return replace(cells, values=np.log(cells.values))


class Features:
    """The evidence from some cells, and each service's response size as measured in them."""

    def __init__(self, cells: Cells, metric: int, weights: Weights) -> None:
        self.evidence = Evidence(logarithms(cells, metric), weights)
        self._sizes = measured_sizes(cells)

    def of(self, pairs: Pairs) -> np.ndarray:
        return self.evidence.features(pairs, self._sizes[pairs.services.row[pairs.service]])


@dataclass(frozen=True)
class Rows:
    """Standardised features, and the low-rank estimate from which targets are measured."""

    inputs: np.ndarray
    base: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, standard: np.ndarray) -> "Rows":
        """Overwrites `features`. A missing feature becomes the mean."""
        base = features[:, 0].copy()
        features -= standard[0]
        features *= standard[1]
        np.copyto(features, 0, where=np.isnan(features))
        return cls(features.clip(-INPUT_LIMIT, INPUT_LIMIT, out=features), base)

    def distribution(self, networks: list[Network]) -> Mixture:
        return Mixture.average([Mixture.from_outputs(n(self.inputs), self.base) for n in networks])


class Channel:
    def __init__(self, cells: Cells, metric: int, weights: Weights, settings: Stack) -> None:
        self.features = Features(cells, metric, under("evidence", weights))
        # The levels of the interval's lower bound, the median and the upper bound.
        self.levels = weights["levels"]
        self._standard = weights["standard"]
        inputs = self._standard.shape[1]
        self._networks = [Network(inputs, settings.width, row) for row in weights["networks"]]
        self._trees, self._tree_share = Trees(weights["trees"]), weights["tree_share"]

    def estimate(self, pairs: Pairs) -> tuple[Mixture, np.ndarray]:
        """The distribution, and its quantiles at `levels`. Trees have a say in the median."""
        rows = Rows.of(self.features.of(pairs), self._standard)
        mixture = rows.distribution(self._networks)
        quantiles = mixture.quantiles(self.levels)
        if self._tree_share:
            opinions = rows.base + self._trees(rows.inputs)
            quantiles[:, 1] += self._tree_share * (opinions - quantiles[:, 1])
        return mixture, quantiles
