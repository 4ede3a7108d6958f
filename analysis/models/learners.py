"""The paper's models and baselines. Each takes counts and returns its prediction function."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mord
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import OptimizeWarning
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from analysis.inference.clustered import Floats
from analysis.models.rated import INTEREST, QOE, QOS, Counts

Features = Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]
Predictor = Features
Learner = Callable[[Counts], Predictor]


def basic(qos: NDArray[Any], interest: NDArray[Any]) -> Floats:
    return np.column_stack([qos, interest]).astype(float)


def with_min(qos: NDArray[Any], interest: NDArray[Any]) -> Floats:
    return np.column_stack([qos, interest, np.minimum(qos, interest)]).astype(float)


def fit_quietly(estimator: Any, inputs: Floats, targets: NDArray[Any], counts: Counts) -> Any:
    with warnings.catch_warnings():
        # mord passes SciPy an option that it has retired, and the MLP stops at a fixed budget.
        for category in (DeprecationWarning, OptimizeWarning, ConvergenceWarning):
            warnings.simplefilter("ignore", category)
        return estimator.fit(inputs, targets, sample_weight=counts.astype(float))


@dataclass(frozen=True)
class Regressor:
    """Inputs and target are centred on three stars, which only the MLP is sensitive to."""

    make: Callable[[], Any]
    features: Features = basic

    def __call__(self, counts: Counts) -> Predictor:
        seen = counts > 0
        inputs = self.features(QOS[seen], INTEREST[seen]) - 3
        model = fit_quietly(self.make(), inputs, QOE[seen] - 3.0, counts[seen])
        return lambda qos, interest: model.predict(self.features(qos, interest) - 3) + 3


@dataclass(frozen=True)
class Classifier:
    """Learns the rank of each star among those given, since mord refuses a gap in its classes."""

    make: Callable[[], Any]
    features: Features = basic

    def __call__(self, counts: Counts) -> Predictor:
        seen = counts > 0
        stars, ranks = np.unique(QOE[seen], return_inverse=True)
        if len(stars) == 1:
            return lambda qos, interest: np.full(len(qos), stars[0])
        inputs = self.features(QOS[seen], INTEREST[seen]) - 3
        model = fit_quietly(self.make(), inputs, ranks, counts[seen])
        return lambda qos, interest: stars[model.predict(self.features(qos, interest) - 3)]


def ordinal() -> Any:
    return mord.LogisticAT(alpha=0)


def _logistic() -> Any:
    return LogisticRegression(solver="newton-cholesky")


def _mlp() -> Any:
    return MLPRegressor(hidden_layer_sizes=(16, 16), solver="lbfgs", max_iter=100, random_state=0)


def _svr() -> Any:
    # The library's default gamma is 1 / (2 inputs x their variance), but it ignores the counts.
    # Five equally likely stars have variance 2.
    return SVR(gamma=0.25)


def _interest_only(counts: Counts) -> Predictor:
    """The median qoe at each star of interest: the best that a model without QoS can do."""
    below = counts.reshape(5, 5, 5).sum(axis=0).cumsum(axis=1)
    medians = (2 * below >= below[:, -1:]).argmax(axis=1) + 1
    stars = np.where(below[:, -1] > 0, medians, np.arange(1, 6))
    return lambda qos, interest: stars[interest - 1]


def _rule(predictor: Predictor) -> Learner:
    return lambda counts: predictor


LEARNERS: dict[str, Learner] = {
    "linear": Regressor(LinearRegression),
    "logistic": Classifier(_logistic),
    "ordinal": Classifier(ordinal),
    "tree": Regressor(lambda: DecisionTreeRegressor(random_state=0)),
    "svr": Regressor(_svr),
    "mlp": Regressor(_mlp),
    "linear_min": Regressor(LinearRegression, with_min),
    "logistic_min": Classifier(_logistic, with_min),
    "ordinal_min": Classifier(ordinal, with_min),
    "dummy": _rule(lambda qos, interest: np.full(len(qos), 3)),
    "vanilla": _rule(lambda qos, interest: interest),
    "interest_only": _interest_only,
    "min_rule": _rule(np.minimum),
}
