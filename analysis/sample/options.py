"""The choices that a researcher makes for an analysis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from analysis.errors import DataError

FILTER_COLUMNS = ("arm", "version", "region", "device", "language", "network", "status", "kind")
# Names a question whose id is also one of those columns.
ANSWER_PREFIX = "answer."


@dataclass(frozen=True)
class Options:
    """`only` and `exclude` map a column of sessions, or a question, to values: `{"age": ["60+"]}`.

    `margin` is the difference in stars that the equivalence test treats as too small to matter.
    `repeats` is how often cross-validation is run, with folds drawn from `seed`.
    """

    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    exclude: Mapping[str, Sequence[str]] = field(default_factory=dict)
    without_flagged: bool = False
    reference: str | None = None
    margin: float = 0.3
    repeats: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        if not (math.isfinite(self.margin) and 0 < self.margin <= 4):
            raise DataError(f"The margin is {self.margin}; it must be above 0 and at most 4 stars.")
        if self.repeats < 1:
            raise DataError("Cross-validation needs at least one repeat.")
