"""From a policy's candidates to slates, for a batch of sessions.

The baseline is the top of the related list, then its filling. A slate takes the candidates that
the session does not exclude, and is topped up from the baseline. A video outside the baseline is
nudged.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from recommender.batch.sessions import SLATE_DRAWS, History, Sessions, is_excluded
from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.regional import RegionalCatalog
from recommender.compiled import below, draw, inlined, kernel, lean_kernel

MAX_SLATE = 50
# What a policy may say of a candidate. It reaches the dataset, where NaN is an empty cell.
ESTIMATES = np.dtype(
    [(name, np.float64) for name in ("estimated_qos", "estimated_interest", "score", "probability")]
)


def no_estimates(shape: tuple[int, ...]) -> np.ndarray:
    return np.full((*shape, len(ESTIMATES.names or ())), np.nan).view(ESTIMATES)[..., 0]


@cache
def slate_type(size: int) -> np.dtype:
    """A slate and its baseline, position by position and padded with video -1, and their sums.

    `column` is a video's among the candidates, or -1 if it topped the slate up. `weakest` is the
    least relevance in the baseline. Kernels are compiled for each length of these arrays, and run
    twice as fast for knowing it, so there are only three.
    """
    room = next(room for room in (5, 12, MAX_SLATE) if size <= room)
    fields = [
        *((name, np.int32, (room,)) for name in ("video", "baseline")),
        *((name, np.float32, (room,)) for name in ("relevance", "baseline_relevance")),
        *((name, np.float32) for name in ("relevance_kept", "baseline_total", "weakest")),
        ("column", np.int16, (room,)),
        *((name, np.int8, (room,)) for name in ("nudged", "cached")),
        *((name, np.int8) for name in ("size", "cached_slots", "nudged_slots", "filled_slots")),
    ]
    return np.dtype(fields, align=True)


class SlateRules(NamedTuple):
    """`excluded` is the most videos that one session may exclude."""

    size: int = 5
    max_nudged: int = 5
    shuffle: bool = False
    excluded: int = 0


class Candidates(NamedTuple):
    """Rows of videos to recommend, best first, padded with -1. A row may be short or empty.

    `relevance` and `estimates` go by row and column too. Relevance that is left out is looked up.
    A policy that draws lots has two rows for each video, and `chance` is that of the second.
    """

    video: np.ndarray
    relevance: np.ndarray = np.zeros((0, 0), np.float32)
    estimates: np.ndarray = no_estimates((0, 0))
    chance: np.ndarray = np.zeros(0, np.float32)

    @property
    def has_relevance(self) -> bool:
        return self.relevance.shape == self.video.shape


class Slates(NamedTuple):
    """`records` has a `slate_type` for each session. `estimates` goes by session and column."""

    records: np.ndarray
    estimates: np.ndarray = no_estimates((0, 0))

    def field(self, name: str) -> np.ndarray:
        """By session and position. numba cannot hold the flags as booleans."""
        values = self.records[name]
        return values.view(bool) if name in ("nudged", "cached") else values

    def is_shown(self) -> np.ndarray:
        """Marks the positions that hold a video."""
        return self.records["video"] >= 0

    def estimates_by_position(self) -> np.ndarray:
        columns = self.records["column"]
        found = no_estimates(columns.shape)
        if self.estimates.size:
            session, place = np.nonzero(self.is_shown() & (columns >= 0))
            found[session, place] = self.estimates[session, columns[session, place]]
        return found


def take_baselines(
    regional: RegionalCatalog, sessions: Sessions, slates: np.ndarray, which: np.ndarray
) -> None:
    """Set the baselines of the slates with these indices."""
    state = sessions.now, sessions.history, which, slates
    _take_baselines(regional.graph, regional.fill, regional.slate, *state)


def arrange(
    regional: RegionalCatalog,
    rules: SlateRules,
    sessions: Sessions,
    candidates: Candidates,
    rows: np.ndarray,
    slates: np.ndarray,
    which: np.ndarray,
) -> None:
    """Make those slates, each from its baseline and its row of the candidates. Row -1 has none."""
    state = sessions.now, sessions.history, which, slates
    _arrange(*candidates[:2], rows, regional.is_cached, rules, *state)


@inlined
def slate_bits(session: np.ndarray, history: History) -> int:
    """The random number behind this step's lot, its shuffle and a class's random stream."""
    return draw(session["seed"], SLATE_DRAWS + history.steps + 1)


@kernel
def slate_seeds(now: np.ndarray, history: History) -> np.ndarray:
    seeds = np.empty(len(now), np.int64)
    for index in range(len(now)):
        seeds[index] = slate_bits(now[index], history) & (2**63 - 1)
    return seeds


@inlined
def relevance_kept(relevance: float, nudged: bool, weakest: float) -> float:
    """A nudged video counts for no more than the least relevant one in the baseline.

    The related list is the evidence on relevance, and it ranked that one higher. A product over
    two hops can exceed it only because both are estimates.
    """
    return min(relevance, weakest + np.float32(1 - nudged))  # type: ignore[return-value]


@inlined
def place_in(videos: np.ndarray, video: int) -> int:
    """From 0, or -1 if the video is not there. It must not be there twice."""
    found = -1
    for place in range(len(videos)):
        found += (videos[place] == video) * (place + 1)
    return found


@lean_kernel
def _take_baselines(
    graph: RelatedGraph,
    fill: Fill,
    wanted: int,
    now: np.ndarray,
    history: History,
    which: np.ndarray,
    slates: np.ndarray,
) -> None:
    for index in which:
        session, slate, size = now[index], slates[index], 0
        videos, relevance = slate["baseline"], slate["baseline_relevance"]
        for place in range(len(videos)):
            videos[place], relevance[place] = -1, 0
        for edge in range(graph.start[session["video"]], graph.start[session["video"] + 1]):
            videos[size], relevance[size] = graph.related[edge], graph.relevance[edge]
            size += not is_excluded(history, session, graph.related[edge])
            if size == wanted:
                break
        else:
            size = _fill(fill, session, history, slate, size, wanted)
        total, weakest = np.float32(0), np.float32(1)
        for place in range(len(videos)):
            total += relevance[place]
            weakest = min(weakest, relevance[place] + np.float32(place >= size))
        slate["size"], slate["baseline_total"], slate["weakest"] = size, total, weakest


@inlined
def _fill(
    fill: Fill, session: np.ndarray, history: History, slate: np.ndarray, size: int, wanted: int
) -> int:
    lists, reserve = fill
    videos, relevance = slate["baseline"], slate["baseline_relevance"]
    videos[size], relevance[size] = -1, 0
    first, end = lists.start[session["video"]], lists.start[session["video"] + 1]
    for entry in range(first, end + len(reserve)):
        video = lists.related[entry] if entry < end else reserve[entry - end]
        is_new = video != session["video"] and place_in(videos, video) < 0
        if is_new and not is_excluded(history, session, video):
            videos[size], relevance[size] = video, lists.relevance[entry] if entry < end else 0
            size += 1
            if size == wanted:
                break
    return size


@lean_kernel
def _arrange(
    candidates: np.ndarray,
    relevance: np.ndarray,
    rows: np.ndarray,
    is_cached: np.ndarray,
    rules: SlateRules,
    now: np.ndarray,
    history: History,
    which: np.ndarray,
    slates: np.ndarray,
) -> None:
    for index in which:
        session, slate, row = now[index], slates[index], rows[index]
        size, count, nudges, places_taken = slate["size"], 0, 0, 0
        for column in range(candidates.shape[1] if row >= 0 and size else 0):
            video = candidates[row, column]
            if video < 0:
                break
            place = place_in(slate["baseline"], video)
            nudged = place < 0
            listed = slate["baseline_relevance"][max(place, 0)]
            # One that is passed over is overwritten by the next.
            _put(slate, count, video, relevance[row, column] if nudged else listed, nudged, column)
            is_taken = (nudges + nudged <= rules.max_nudged) & (
                not is_excluded(history, session, video)
            )
            count, nudges = count + is_taken, nudges + (nudged & is_taken)
            places_taken |= 1 << (place + 1)
            if count == size:
                break
        _top_up(slate, count, places_taken >> 1)
        if rules.shuffle:
            _shuffle(slate, slate_bits(session, history))
        _sum_up(slate, is_cached)


@inlined
def _put(
    slate: np.ndarray, at: int, video: int, relevance: float, nudged: bool, column: int
) -> None:
    slate["video"][at], slate["relevance"][at] = video, relevance
    slate["nudged"][at], slate["column"][at] = nudged, column


@inlined
def _top_up(slate: np.ndarray, count: int, places_taken: int) -> None:
    """`places_taken` has a bit for each place of the baseline whose video is in the slate."""
    for place in range(len(slate["video"])):
        if count == slate["size"]:
            break
        _put(slate, count, slate["baseline"][place], slate["baseline_relevance"][place], False, -1)
        count += 1 - ((places_taken >> place) & 1)
    for place in range(count, len(slate["video"])):
        _put(slate, place, -1, 0.0, False, -1)


@inlined
def _shuffle(slate: np.ndarray, bits: int) -> None:
    video, relevance = slate["video"], slate["relevance"]
    nudged, column = slate["nudged"], slate["column"]
    for last in range(slate["size"] - 1, 0, -1):
        other = below(draw(bits, last), last + 1)
        moved = video[last], relevance[last], nudged[last], column[last]
        _put(slate, last, video[other], relevance[other], nudged[other], column[other])
        _put(slate, other, *moved)


@inlined
def _sum_up(slate: np.ndarray, is_cached: np.ndarray) -> None:
    cached, nudged, related, kept = 0, 0, 0, np.float32(0)
    for place in range(len(slate["video"])):
        video, relevance = slate["video"][place], slate["relevance"][place]
        slate["cached"][place] = is_cached[max(video, 0)] & (video >= 0)
        cached, nudged = cached + slate["cached"][place], nudged + slate["nudged"][place]
        related += relevance > 0
        kept += relevance_kept(relevance, slate["nudged"][place], slate["weakest"])
    slate["cached_slots"], slate["nudged_slots"] = cached, nudged
    slate["filled_slots"] = slate["size"] - related
    slate["relevance_kept"] = min(kept, slate["baseline_total"])
