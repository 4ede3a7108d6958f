"""What happened at one step of a batch of sessions, and the sessions that go on from it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from math import isnan
from operator import attrgetter

import numpy as np

from recommender.batch.sessions import FRESH, ORIGINS, RECENT, SESSION, SLATE, History, Sessions
from recommender.batch.slates import Slates, relevance_kept
from recommender.batch.views import View
from recommender.compiled import lean_kernel
from recommender.streaming.plans import STAR_DECIMALS

OUTCOMES = ("continued", "completed", "abandoned")
CONTINUED, COMPLETED, ABANDONED = range(3)
# What a viewer did. A rating of 0 was not given. `position` is that of the click, from 1, or 0 if
# they start afresh on `fresh_video`. `watched` is the share of the video that they played.
RESPONSE = np.dtype(
    [
        ("fresh_video", np.int32),
        ("watched", np.float32),
        *((name, np.int8) for name in ("interest", "qos", "qor", "qoe", "outcome", "position")),
    ],
    align=True,
)


@dataclass
class Step:
    """`playback` has a PLAYBACK and `responses` a RESPONSE for each of the sessions."""

    sessions: Sessions
    slates: Slates
    playback: np.ndarray
    responses: np.ndarray

    def going_on(self) -> Sessions:
        """The sessions at their next step, without those that have ended."""
        now, history, participants, ids = self.sessions
        if self.sessions.is_last_step:
            return Sessions(now[:0], history)
        following = np.empty(len(now), SESSION)
        count = _advance(now, history, self.slates.records, self.responses, following)
        if participants:
            self._remember()
        history = History(history.watched, history.rated, history.steps + 1, *history[3:])
        return Sessions(following[:count], history, participants, ids)

    @cached_property
    def views(self) -> list[View]:
        """For a researcher's own classes. Column by column is several times faster than by row."""
        (now, _, participants, ids), playback = self.sessions, self.playback
        people = [participants[row] for row in now["row"].tolist()]
        shown, sizes = self.slates.records["video"], self.slates.records["size"].tolist()
        slates = [tuple(row[:size]) for row, size in zip(ids[shown].tolist(), sizes, strict=True)]
        clicks = (self.responses["position"] * (self.responses["outcome"] == CONTINUED)).tolist()
        duration_s = playback["duration_s"].tolist()
        columns = (
            repeat(self.sessions.step),
            ids[now["video"]].tolist(),
            now["cached"].tolist(),
            [ORIGINS[origin] for origin in now["origin"].tolist()],
            _or_none(now["position"]),
            now["nudged"].tolist(),
            [None if isnan(relevance) else relevance for relevance in now["relevance"].tolist()],
            [person.probability for person in people],
            duration_s,
            *(playback[name].tolist() for name in ("startup_ms", "stalls", "stall_ms")),
            _or_none(playback["height_px"]),
            (playback["duration_s"] * self.responses["watched"]).tolist(),
            *(_or_none(self.responses[name]) for name in ("interest", "qos", "qor", "qoe")),
            slates,
            [slate[at - 1] if at else None for slate, at in zip(slates, clicks, strict=True)],
            *zip(*map(attrgetter("region", "network", "answers"), people), strict=True),
            _or_none(playback["kbps"].round().astype(int)),
            playback["switches"].tolist(),
            playback["stars"].astype(float).round(STAR_DECIMALS).tolist(),
        )
        return list(map(View._make, zip(*columns, strict=False)))

    def _remember(self) -> None:
        sessions, estimates = self.sessions, self.slates.estimates
        chances = np.full(sessions.count, np.nan)
        if estimates.size:
            everyone, position = np.arange(sessions.count), self.responses["position"]
            column = self.slates.records["column"][everyone, position - 1]
            said = estimates["probability"][everyone, column]
            chances = np.where((position > 0) & (column >= 0), said, np.nan)
        rows = sessions.now["row"].tolist()
        for row, view, chance in zip(rows, self.views, chances.tolist(), strict=True):
            person = sessions.participants[row]
            person.history += (view,)
            person.probability = None if isnan(chance) else chance


def _or_none(values: np.ndarray) -> list[int | None]:
    return [value or None for value in values.tolist()]


@lean_kernel
def _advance(
    now: np.ndarray,
    history: History,
    slates: np.ndarray,
    responses: np.ndarray,
    following: np.ndarray,
) -> int:
    count, recent = 0, history.steps % RECENT
    for index in range(len(now)):
        session, response, slate = now[index], responses[index], slates[index]
        history.watched[session["row"], history.steps] = session["video"]
        rated = history.rated[session["row"], history.steps]
        rated["relevance"], rated["interest"] = session["relevance"], response["interest"]

        # One who has left is overwritten by the next, which is quicker than asking first.
        following[count] = session
        after, position = following[count], response["position"]
        after["position"] = position
        if history.exclude_watched:
            after["recent"][recent] = session["video"]
        if position:
            nudged, relevance = slate["nudged"][position - 1], slate["relevance"][position - 1]
            after["origin"], after["nudged"], after["relevance"] = SLATE, nudged, relevance
            after["video"] = slate["video"][position - 1]
            kept = relevance_kept(relevance, nudged, slate["weakest"])
            after["relevance_lost"] = slate["baseline_total"] / np.float32(slate["size"]) - kept
        else:
            after["origin"], after["nudged"], after["video"] = FRESH, False, response["fresh_video"]
            after["relevance"], after["relevance_lost"] = np.nan, 0
        count += response["outcome"] == CONTINUED
    return count
