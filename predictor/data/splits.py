"""Random splits of cells. A cell falls on one side with both its metrics."""

from dataclasses import dataclass

import numpy as np

from predictor.data.measurements import Measurements
from predictor.errors import PredictorError

VALIDATION_SHARE = 0.05
VALIDATION_CELLS_WANTED = 2000
LARGEST_VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Split:
    train: Measurements
    test: Measurements


def training_cells(data: Measurements, density: float) -> int:
    """The number of cells in `density`, a share of all users x services as in the NFMF paper."""
    size = data.users.height * data.services.height
    if not 0 < density <= 1:
        raise PredictorError(f"A density is a share above 0 and up to 1, such as 0.05: {density:g}")
    count = round(density * size)
    if count > len(data):
        raise PredictorError(
            f"A density of {100 * density:g}% needs {count:,} cells, "
            f"but only {len(data):,} ({len(data) / size:.1%}) are measured."
        )
    return count


def split(data: Measurements, density: float, seed: int = 0) -> Split:
    """Draw the training cells uniformly. All other measured cells are the test set."""
    chosen = _draw(len(data), training_cells(data, density), np.random.default_rng([seed, 0]))
    return Split(data.select(chosen), data.select(~chosen))


def validation_mask(cells: int, seed: int) -> np.ndarray:
    """Mark 5% of the training cells; on a small table more, up to 2,000 cells or a fifth."""
    wanted = max(VALIDATION_SHARE * cells, VALIDATION_CELLS_WANTED)
    count = round(min(wanted, LARGEST_VALIDATION_SHARE * cells))
    return _draw(cells, count, np.random.default_rng([seed, 1]))


def _draw(cells: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(cells) < count
