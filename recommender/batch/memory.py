"""Slates that need not be made again, which lets a long simulation run twice as fast.

A tabulated slate follows from its row of candidates and from what the session excludes.
"""

import numpy as np

from recommender.batch.sessions import RECENT, History, Sessions
from recommender.compiled import below, draw, inlined, lean_kernel

REMEMBERED = 1 << 15
# `row` counts from 1, so that a place which was never used matches nothing.
_KEY = np.dtype([("row", np.int32), ("recent", np.int32, (RECENT,))])


class SlateMemory:
    """`first` has each row's slate at step 1. It holds for any session that excludes nothing in it
    or in its baseline. Other slates are remembered as they are made, so one thread owns this."""

    def __init__(self, first: np.ndarray) -> None:
        self._first = first
        self._keys, self._slates = np.zeros(REMEMBERED, _KEY), np.empty(REMEMBERED, first.dtype)

    def recall(self, sessions: Sessions, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slates, and the indices of those that are still to be made."""
        slates, unknown = np.empty(len(rows), self._first.dtype), np.empty(len(rows), np.int32)
        count = _copy_first(self._first, sessions.now, sessions.history, rows, slates, unknown)
        if _fits_a_key(sessions.history):
            state = sessions.now, rows, slates, unknown[:count], np.empty(count, np.uint32)
            count = _recall(self._keys, self._slates, *state)
        return slates, unknown[:count]

    def remember(
        self, sessions: Sessions, rows: np.ndarray, slates: np.ndarray, made: np.ndarray
    ) -> None:
        if _fits_a_key(sessions.history):
            _remember(self._keys, self._slates, sessions.now, rows, slates, made)


def _fits_a_key(history: History) -> bool:
    return history.excluded <= RECENT and not len(history.barred)


@lean_kernel
def _copy_first(
    first: np.ndarray,
    now: np.ndarray,
    history: History,
    rows: np.ndarray,
    slates: np.ndarray,
    wrong: np.ndarray,
) -> int:
    """List the sessions for which the copy is `wrong`, and return their number."""
    # In a loop of its own, the processor waits for many rows of the large table at once.
    for index, row in enumerate(rows):
        slates[index] = first[max(row, 0)]
    count, steps = 0, history.steps * history.exclude_watched
    for index, row in enumerate(rows):
        slate, earlier = slates[index], history.watched[now[index]["row"]]
        differs = row < 0 or len(history.barred) > 0
        for step in range(steps):
            for place in range(len(slate["video"])):
                differs |= slate["video"][place] == earlier[step]
                differs |= slate["baseline"][place] == earlier[step]
        wrong[count] = index
        count += differs
    return count


@lean_kernel
def _recall(
    keys: np.ndarray,
    remembered: np.ndarray,
    now: np.ndarray,
    rows: np.ndarray,
    slates: np.ndarray,
    unknown: np.ndarray,
    places: np.ndarray,
) -> int:
    """Shorten `unknown` to those that are not remembered, and return their number."""
    for entry, index in enumerate(unknown):
        places[entry] = _place_of(rows[index], now[index]["recent"])
    for entry, index in enumerate(unknown):
        slates[index] = remembered[places[entry]]
    count = 0
    for entry, index in enumerate(unknown):
        row, recent, place = rows[index], now[index]["recent"], places[entry]
        differs = (keys[place]["row"] != row + 1) | (row < 0)
        for step in range(RECENT):
            differs |= keys[place]["recent"][step] != recent[step]
        unknown[count] = index
        count += differs
    return count


@lean_kernel
def _remember(
    keys: np.ndarray,
    remembered: np.ndarray,
    now: np.ndarray,
    rows: np.ndarray,
    slates: np.ndarray,
    made: np.ndarray,
) -> None:
    for index in made:
        row, recent = rows[index], now[index]["recent"]
        place = _place_of(row, recent)
        keys[place]["row"], remembered[place] = row + 1, slates[index]
        for step in range(RECENT):
            keys[place]["recent"][step] = recent[step]


@inlined
def _place_of(row: int, recent: np.ndarray) -> int:
    mixed = 0
    for step in range(RECENT):
        mixed = mixed * 1_000_003 + recent[step]
    return below(draw(mixed, row), REMEMBERED)
