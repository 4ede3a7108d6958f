"""What the nearest measured cells say: those of similar services, or of similar users."""

import numba
import numpy as np

NEAREST = 12
BLOCK = 1024
WINDOWS = (1, 4, 16)


class Rows:
    """The measured cells of each user, or of each service, in the other side's listed order."""

    def __init__(
        self,
        owner: np.ndarray,
        other: np.ndarray,
        owners: int,
        values: np.ndarray,
        residuals: np.ndarray,
    ) -> None:
        order = np.lexsort((other, owner))
        # The last row is empty. It is row -1, that of every unknown id.
        self._starts = np.searchsorted(owner[order], np.arange(owners + 2))
        self._other, self._values, self._residuals = other[order], values[order], residuals[order]

    def place(self, positions: np.ndarray) -> np.ndarray:
        """Lay out the other side's positions for `nearest`."""
        return np.ascontiguousarray(positions[self._other].T)

    def nearest(self, owner: np.ndarray, positions: np.ndarray, placed: np.ndarray) -> np.ndarray:
        """Summaries of the owner's cells whose other side lies nearest to `positions`.

        Columns: the nearest's value, three weighted quantiles of values; the nearest's residual,
        three quantiles of residuals; the nearest's distance, the weighted mean distance.
        """
        owner = owner % (len(self._starts) - 1)
        return _nearest(self._starts, owner, positions, placed, self._values, self._residuals)

    def listed_beside(self, owner: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Residuals of the owner's cells listed just before and after `other`.

        Tables tend to list services in the order of measurement, so these show a slow spell.
        """
        owner = np.where(other < 0, -1, owner) % (len(self._starts) - 1)
        return _listed_beside(self._starts, owner, other, self._other, self._residuals)


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "arcp"})
def _nearest(
    starts: np.ndarray,
    owner: np.ndarray,
    positions: np.ndarray,
    placed: np.ndarray,
    values: np.ndarray,
    residuals: np.ndarray,
) -> np.ndarray:
    result = np.full((len(owner), 10), np.nan, np.float32)
    squares = np.empty(BLOCK, np.float32)
    best, cells = np.empty(NEAREST, np.float32), np.zeros(NEAREST, np.int64)
    weights, picked = np.zeros(NEAREST, np.float32), np.zeros(NEAREST, np.float32)
    for pair in range(len(owner)):
        start, end = starts[owner[pair]], starts[owner[pair] + 1]
        if start == end:
            continue
        best[:] = np.inf
        for block in range(start, end, BLOCK):
            size = min(BLOCK, end - block)
            squares[:size] = 0
            for k in range(len(placed)):
                row, here = placed[k, block : block + size], positions[pair, k]
                for i in range(size):
                    squares[i] += (row[i] - here) ** 2
            worst = best[NEAREST - 1]
            for i in range(size):
                if squares[i] < worst:
                    slot = NEAREST - 1
                    while slot and best[slot - 1] > squares[i]:
                        best[slot], cells[slot] = best[slot - 1], cells[slot - 1]
                        slot -= 1
                    best[slot], cells[slot] = squares[i], block + i
                    worst = best[NEAREST - 1]
        count = min(end - start, NEAREST)
        weights[count:] = 0
        total = spread = np.float32(0)
        for i in range(count):
            weights[i] = 1 / (best[i] + np.float32(0.003))
            total += weights[i]
            spread += weights[i] * np.sqrt(best[i])
        for column, source in ((0, values), (4, residuals)):
            for i in range(count):
                picked[i] = source[cells[i]]
            result[pair, column] = picked[0]
            # Each quantile is the largest value with at most that share of the weight below it.
            low = middle = high = np.float32(-np.inf)
            for i in range(count):
                below = np.float32(0)
                for j in range(NEAREST):
                    below += weights[j] if picked[j] < picked[i] else np.float32(0)
                low = max(low, picked[i] if below <= np.float32(0.2) * total else low)
                middle = max(middle, picked[i] if below <= np.float32(0.5) * total else middle)
                high = max(high, picked[i] if below <= np.float32(0.8) * total else high)
            result[pair, column + 1], result[pair, column + 2] = low, middle
            result[pair, column + 3] = high
        result[pair, 8], result[pair, 9] = np.sqrt(np.sqrt(best[0])), np.sqrt(spread / total)
    return result


@numba.njit(cache=True, nogil=True)
def _listed_beside(
    starts: np.ndarray,
    owner: np.ndarray,
    wanted: np.ndarray,
    other: np.ndarray,
    residuals: np.ndarray,
) -> np.ndarray:
    result = np.full((len(owner), 2, 1 + len(WINDOWS)), np.nan, np.float32)
    for pair in range(len(owner)):
        start, end = starts[owner[pair]], starts[owner[pair] + 1]
        after = start + np.searchsorted(other[start:end], wanted[pair])
        for side, first, step, available in (
            (0, after - 1, -1, after - start),
            (1, after, 1, end - after),
        ):
            if available:
                result[pair, side, 0] = np.log1p(abs(other[first] - wanted[pair]))
                total, taken = 0.0, 0
                for column, window in enumerate(WINDOWS):
                    while taken < min(window, available):
                        total += min(max(residuals[first + step * taken], -1.5), 1.5)
                        taken += 1
                    result[pair, side, 1 + column] = total / taken
    return result.reshape(len(owner), 2 * (1 + len(WINDOWS)))
