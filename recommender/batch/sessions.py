"""A batch of sessions at one step. The live site's batch is one session."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recommender.batch.views import Participant
from recommender.catalog.search import contains
from recommender.compiled import draw, inlined, lean_kernel

ORIGINS = ("trending", "slate", "fresh")
TRENDING, SLATE, FRESH = range(3)
# A session's draws are numbered. Each use starts here, and adds the step where it needs one.
SLATE_DRAWS, PHASE_DRAWS, NETWORK_DRAW, ANSWER_DRAWS, VIEWER_DRAWS = range(0, 50_000, 10_000)

RECENT = 4
# A session, and how it came to the video that it is watching. `row` is its row of the history.
# `relevance` is NaN unless it clicked, and `relevance_lost` is that less than its baseline's mean.
# `recent` repeats the last few videos that it excludes, or -1, where a kernel finds them at once.
SESSION = np.dtype(
    [
        *((name, np.int64) for name in ("number", "seed")),
        ("recent", np.int32, (RECENT,)),
        *((name, np.int32) for name in ("row", "network", "video")),
        *((name, np.float32) for name in ("relevance", "relevance_lost")),
        *((name, np.int8) for name in ("origin", "position")),
        *((name, np.bool_) for name in ("nudged", "cached")),
    ]
)
# An earlier view's relevance and interest rating, which is 0 if it was not given.
RATED = np.dtype([("relevance", np.float32), ("interest", np.int32)])


class History(NamedTuple):
    """A row of `watched` and of `rated` holds a session's `steps` earlier views. No session may be
    offered a video of `barred`, nor, with `exclude_watched`, one of its own earlier ones."""

    watched: np.ndarray
    rated: np.ndarray
    steps: int
    barred: np.ndarray
    exclude_watched: bool

    @property
    def excluded(self) -> int:
        """The most videos that one session excludes."""
        return len(self.barred) + self.steps * self.exclude_watched


class Sessions(NamedTuple):
    """`now` has a SESSION for each that is still watching.

    `participants`, by row, and the videos' `ids` are there only for a researcher's own classes.
    """

    now: np.ndarray
    history: History
    participants: Sequence[Participant] = ()
    ids: np.ndarray = np.zeros(0, object)

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.now)

    @property
    def step(self) -> int:
        return self.history.steps + 1

    @property
    def is_last_step(self) -> bool:
        """The history has room for every view of a session but its last."""
        return self.history.steps == self.history.watched.shape[1]


def new_sessions(numbers: np.ndarray, stream: int, length: int, exclude_watched: bool) -> Sessions:
    """Sessions at step 1, whose videos are still to be set. Each seed is a draw of `stream`."""
    now = np.zeros(len(numbers), SESSION)
    _number(numbers, stream, now)
    watched, rated = (np.empty((len(numbers), length - 1), kind) for kind in (np.int32, RATED))
    return Sessions(now, History(watched, rated, 0, np.zeros(0, np.int32), exclude_watched))


def one_session(
    video: int,
    barred: Sequence[int] = (),
    earlier: Sequence[tuple[int, float | None, int | None]] = (),
    *,
    seed: int = 0,
    network: int = 0,
) -> Sessions:
    """`earlier` holds the video, the relevance and the interest rating of each earlier view."""
    now = np.array(
        [(0, seed, [-1] * RECENT, 0, network, video, np.nan, 0, 0, 0, False, False)], SESSION
    )
    watched = np.array([[view[0] for view in earlier]], np.int32)
    rated = np.array([[(relevance, interest or 0) for _, relevance, interest in earlier]], RATED)
    history = History(watched, rated, len(earlier), np.array(barred, np.int32), False)
    return Sessions(now, history)


@lean_kernel
def _number(numbers: np.ndarray, stream: int, now: np.ndarray) -> None:
    for row, number in enumerate(numbers):
        session = now[row]
        session["number"], session["seed"] = number, draw(stream, number)
        session["row"], session["relevance"] = row, np.nan
        for place in range(RECENT):
            session["recent"][place] = -1


@lean_kernel
def mark_cached(is_cached: np.ndarray, now: np.ndarray) -> None:
    for index in range(len(now)):
        now[index]["cached"] = is_cached[now[index]["video"]]


@inlined
def has_watched(history: History, session: np.ndarray, video: int) -> bool:
    return contains(history.watched[session["row"]], history.steps, video)


@inlined
def is_excluded(history: History, session: np.ndarray, video: int) -> bool:
    found = contains(session["recent"], RECENT, video)
    if history.exclude_watched and history.steps > RECENT:
        found |= has_watched(history, session, video)
    for barred in history.barred:
        if barred == video:
            return True
    return found
