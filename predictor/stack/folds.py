"""Training rows for the networks: each cell's evidence, gathered without that cell."""

import math
from dataclasses import replace

import numpy as np

from predictor.data.context import Cells, Context

# Past this the networks gain little, so a larger table fills fewer folds.
MOST_ROWS = 300_000
COLD_SERVICE_SHARE = 0.02
COLD_PROVIDER_SHARE = 0.02
NEWCOMER_SHARE = 0.01


def draw_folds(
    cells: Cells, folds: int, repeats: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """A mask of the cells in each fold. A repeat shows each cell again with other evidence."""
    masks = [mask for _ in range(repeats) for mask in _partition(cells, folds, rng)]
    return masks[: math.ceil(MOST_ROWS * folds / len(cells))]


def _partition(cells: Cells, folds: int, rng: np.random.Generator) -> list[np.ndarray]:
    """A few services and providers fall wholly in one fold.

    That shows the networks what the evidence looks like for a service that was never measured.
    """
    fold = rng.permutation(len(cells)) % folds
    for field, share in (("id", COLD_SERVICE_SHARE), ("provider", COLD_PROVIDER_SHARE)):
        codes, size = cells.service_code(field), cells.services.sizes[field]
        cold = (rng.random(size) < share) & (np.bincount(codes, minlength=size) < len(cells) / 200)
        fold = np.where(cold[codes], rng.integers(folds, size=size)[codes], fold)
    return [mask for k in range(folds) if (mask := fold == k).any()]


def with_newcomers(cells: Cells, rng: np.random.Generator) -> Cells:
    """Disguise a few cells' users and services as new ids, with few attributes or none."""

    def disguised(context: Context, rows: np.ndarray, *levels: tuple[str, ...]) -> Context:
        context, draw = context.take(rows), rng.random(len(rows)) // NEWCOMER_SHARE
        for level, kept in enumerate(levels):
            context = context.hiding(draw == level, kept)
        return context

    rough = ("region", "place")
    each = np.arange(len(cells), dtype=np.int32)
    return replace(
        cells,
        users=disguised(cells.users, cells.user, (), rough, (*rough, "autonomous_system")),
        services=disguised(cells.services, cells.service, (), rough),
        user=each,
        service=each,
    )
