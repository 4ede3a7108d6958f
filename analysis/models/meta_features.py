"""Which functions of QoS and interest help to predict QoE (section 4.1 of the paper)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.inference.clustered import Estimate
from analysis.models.rated import INTEREST, QOE, QOS, Counts
from analysis.models.validation import Folds

Feature = Callable[[Any, Any], Any]

_SHAPES: dict[str, Callable[[Any], Any]] = {
    "{}": lambda x: x,
    "square({})": np.square,
    "sqrt({})": np.sqrt,
    "log({})": np.log,
    "exp({})": np.exp,
}
_PAIRS: dict[str, Feature] = {
    "min(qos, interest)": np.minimum,
    "max(qos, interest)": np.maximum,
    "qos * interest": np.multiply,
    "qos / interest": np.divide,
    "interest / qos": lambda qos, interest: interest / qos,
}


@dataclass(frozen=True)
class MetaFeature:
    """The error of a line on this feature alone, and on it with qos and interest.

    `change` is the latter minus the error with qos and interest only.
    """

    alone: float | None
    added: float | None
    change: Estimate


def _of_qos(shape: Callable[[Any], Any]) -> Feature:
    return lambda qos, interest: shape(qos)


def _of_interest(shape: Callable[[Any], Any]) -> Feature:
    return lambda qos, interest: shape(interest)


FEATURES: dict[str, Feature] = {
    **{name.format("qos"): _of_qos(shape) for name, shape in _SHAPES.items()},
    **{name.format("interest"): _of_interest(shape) for name, shape in _SHAPES.items()},
    **_PAIRS,
}


def _least_squares(*features: Feature) -> Callable[[Counts], Feature]:
    def design(qos: Any, interest: Any) -> Any:
        return np.column_stack([np.ones(len(qos)), *(f(qos, interest) for f in features)])

    def learn(counts: Counts) -> Feature:
        root = np.sqrt(counts)
        weights = np.linalg.lstsq(design(QOS, INTEREST) * root[:, None], QOE * root, rcond=1e-10)[0]
        return lambda qos, interest: design(qos, interest) @ weights

    return learn


def compare_meta_features(folds: Folds) -> dict[str, MetaFeature]:
    both = (FEATURES["qos"], FEATURES["interest"])
    base = folds.test(_least_squares(*both))
    found = {}
    for name, feature in FEATURES.items():
        alone = folds.test(_least_squares(feature))
        added = base if feature in both else folds.test(_least_squares(*both, feature))
        change = added.by_participant.minus(base.by_participant)
        found[name] = MetaFeature(alone.mae.value, added.mae.value, change)
    return found
