"""What the nearest measured cells say: those of similar services, or of similar users."""

import numpy as np

from predictor.compiled import kernel

NEAREST = 12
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


@kernel(fastmath={"reassoc", "contract", "arcp"})
def _nearest(
    starts: np.ndarray,
    owner: np.ndarray,
    positions: np.ndarray,
    placed: np.ndarray,
    values: np.ndarray,
    residuals: np.ndarray,
) -> np.ndarray:
    result = np.full((len(owner), 10), np.nan, np.float32)
    squares = np.empty(np.diff(starts).max() + 1, np.float32)
    keys, sorted_keys = np.empty(len(squares), np.int64), np.empty(NEAREST, np.int64)
    best, cells = np.empty(NEAREST, np.float32), np.zeros(NEAREST, np.int64)
    # The bits of floats that are not negative sort as the floats do.
    square_bits, best_bits = squares.view(np.int32), best.view(np.int32)
    weights, picked = np.zeros(NEAREST, np.float32), np.zeros(NEAREST, np.float32)
    reach = np.float32(np.inf)
    for pair in range(len(owner)):
        start, size = starts[owner[pair]], starts[owner[pair] + 1] - starts[owner[pair]]
        if size == 0:
            continue
        count = min(size, NEAREST)
        squares[:size] = 0
        for k in range(len(placed)):
            row, here = placed[k, start : start + size], positions[pair, k]
            for i in range(size):
                squares[i] += (row[i] - here) ** 2
        # The last pair's reach is a good guess. Filtering by it leaves few cells to sort, and
        # neither loop below branches on the data, so the processor seldom stalls.
        found = 0
        while found < count:
            found = 0
            for i in range(size):
                keys[found] = np.int64(square_bits[i]) << 32 | i
                found += not squares[i] > reach
            reach = 2 * reach + np.float32(1e-4)
        sorted_keys[:] = np.iinfo(np.int64).max
        for i in range(found):
            key = keys[i]
            for slot in range(NEAREST):
                sorted_keys[slot], key = min(sorted_keys[slot], key), max(sorted_keys[slot], key)
        for i in range(count):
            best_bits[i], cells[i] = sorted_keys[i] >> 32, start + (sorted_keys[i] & 0xFFFFFFFF)
        reach = np.float32(1.5) * best[count - 1]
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


@kernel()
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
