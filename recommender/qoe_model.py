"""The paper's ordinal model of QoE, and the small JSON file that carries it between studies."""

import json
import math
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from recommender.errors import RecommenderError

FORMAT = "qosrec-qoe-model"
FORMAT_VERSION = 1
MAX_BYTES = 100_000


@dataclass(frozen=True)
class QoeModel:
    """QoE as an ordinal function of QoS and interest (section 4.2 of the paper).

    score = qos_weight * qos + interest_weight * interest + min_weight * min(qos, interest)
    P(qoe <= stars[k]) = sigmoid(thresholds[k] - score)

    `stars` are the ratings that the model can predict: all five, unless its data lacked some.
    """

    qos_weight: float
    interest_weight: float
    min_weight: float
    thresholds: tuple[float, ...]
    stars: tuple[int, ...] = (1, 2, 3, 4, 5)

    def __post_init__(self) -> None:
        numbers = (self.qos_weight, self.interest_weight, self.min_weight, *self.thresholds)
        if not all(math.isfinite(number) for number in numbers):
            raise RecommenderError("A QoE model's weights and thresholds must be finite.")
        if list(self.stars) != sorted(set(self.stars) & {1, 2, 3, 4, 5}):
            raise RecommenderError("A QoE model's stars must rise and lie between 1 and 5.")
        if len(self.thresholds) != len(self.stars) - 1:
            raise RecommenderError("A QoE model needs one threshold between each two stars.")
        if any(low > high for low, high in pairwise(self.thresholds)):
            raise RecommenderError("A QoE model's thresholds must not fall.")

    def score(self, qos: ArrayLike, interest: ArrayLike) -> NDArray[np.float64]:
        """The linear score, which orders videos as the expected QoE does."""
        qos, interest = np.asarray(qos, dtype=float), np.asarray(interest, dtype=float)
        return (
            self.qos_weight * qos
            + self.interest_weight * interest
            + self.min_weight * np.minimum(qos, interest)
        )

    def expected_qoe(self, qos: ArrayLike, interest: ArrayLike) -> NDArray[np.float64]:
        """The mean rating, in stars."""
        margins = self.score(qos, interest)[..., None] - np.asarray(self.thresholds)
        above = 0.5 + 0.5 * np.tanh(margins / 2)  # the sigmoid, in a form that cannot overflow
        return self.stars[0] + above @ np.diff(self.stars)

    def predict(self, qos: ArrayLike, interest: ArrayLike) -> NDArray[np.int64]:
        """The median rating, which has the least expected absolute error."""
        return np.asarray(self.stars)[np.searchsorted(self.thresholds, self.score(qos, interest))]

    def to_json(self) -> str:
        weights = {"qos": self.qos_weight, "interest": self.interest_weight, "min": self.min_weight}
        content = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "weights": {name: float(weight) for name, weight in weights.items()},
            "thresholds": [float(threshold) for threshold in self.thresholds],
            "stars": [int(star) for star in self.stars],
        }
        return json.dumps(content, indent=2) + "\n"

    def save(self, path: str | Path) -> None:
        Path(path).write_text(self.to_json(), encoding="utf-8")

    @classmethod
    def load(cls, path: str | Path) -> "QoeModel":
        """Read the qoe_model.json that `qosrec analyze` writes."""
        try:
            with Path(path).open("rb") as file:
                return cls.from_json(file.read(MAX_BYTES + 1), str(path))
        except OSError as error:
            raise RecommenderError(f"{path}: {error.strerror}") from error

    @classmethod
    def from_json(cls, text: bytes, path: str) -> "QoeModel":
        try:
            if len(text) > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 1000} kB")
            content = json.loads(text)
            if not isinstance(content, dict) or content.get("format") != FORMAT:
                raise ValueError("use the qoe_model.json that `qosrec analyze` writes")
            if content["version"] > FORMAT_VERSION:
                raise ValueError(
                    f"it is in format {content['version']} and this qosrec reads up to "
                    f"{FORMAT_VERSION}, so upgrade qosrec"
                )
            weights = content["weights"]
            return cls(
                float(weights["qos"]),
                float(weights["interest"]),
                float(weights["min"]),
                tuple(map(float, content["thresholds"])),
                tuple(content["stars"]),
            )
        except KeyError as error:
            raise RecommenderError(f"{path}: the QoE model has no {error}.") from error
        except (ValueError, TypeError, OverflowError, RecursionError) as error:
            raise RecommenderError(f"{path} is not a usable QoE model: {error}") from error
