"""Quantiles of the measured cells that share a user attribute, a service attribute, or both."""

from collections.abc import Sequence

import numpy as np

from predictor.compiled import kernel
from predictor.data.context import Cells, Pairs


class GroupQuantiles:
    """For each (user field, service field) value: log(1 + count), then quantiles of each column.

    A field of None groups every user, or every service, together.
    """

    def __init__(
        self,
        cells: Cells,
        user_field: str | None,
        service_field: str | None,
        columns: Sequence[tuple[np.ndarray, tuple[float, ...]]],
    ) -> None:
        self._fields = user_field, service_field
        keys = self._keys(cells)
        order = np.argsort(keys, kind="stable")[(keys < 0).sum() :]
        self._groups, starts = np.unique(keys[order], return_index=True)
        starts = np.append(starts, len(order))
        parts = [np.log1p(np.diff(starts))[:, None]]
        parts += [_quantiles(values[order], starts, np.array(qs)) for values, qs in columns]
        table = np.hstack(parts, dtype=np.float32)
        absent = np.full(table.shape[1], np.nan, np.float32)
        absent[0] = 0
        self._table = np.vstack([table, absent])
        self._groups = np.append(self._groups, np.iinfo(np.int64).max)

    def of(self, pairs: Pairs) -> np.ndarray:
        keys = self._keys(pairs)
        place = np.searchsorted(self._groups, keys)
        return self._table.take(np.where(self._groups[place] == keys, place, -1), axis=0)

    def _keys(self, pairs: Pairs) -> np.ndarray:
        """One number for each group, or -1 where an attribute is unknown."""
        user_field, service_field = self._fields
        ones = np.ones(len(pairs), np.int32)
        user = pairs.user_code(user_field) if user_field else ones
        service = pairs.service_code(service_field) if service_field else ones
        return np.where((user > 0) & (service > 0), (user.astype(np.int64) << 32) + service, -1)


@kernel()
def _quantiles(values: np.ndarray, starts: np.ndarray, levels: np.ndarray) -> np.ndarray:
    result = np.empty((len(starts) - 1, len(levels)), np.float32)
    for group in range(len(result)):
        members = values[starts[group] : starts[group + 1]]
        if len(members) > 1:
            members.sort()
        for column in range(len(levels)):
            place = levels[column] * (len(members) - 1)
            below = int(place)
            above = min(below + 1, len(members) - 1)
            share = place - below
            result[group, column] = (1 - share) * members[below] + share * members[above]
    return result
