"""What happened at one step of a batch of sessions, and the sessions that go on from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recommender.compiled import lean_kernel
from recommender.sessions import FRESH, ORIGINS, RECENT, SESSION, SLATE, History, Sessions
from recommender.slates import Slates, relevance_kept
from recommender.views import View

OUTCOMES = ("continued", "completed", "abandoned")
CONTINUED, COMPLETED, ABANDONED = range(3)
# What a viewer did. A rating of 0 was not given. `position` is that of the click, from 1, or 0 if
# they start afresh on `fresh_video`.
RESPONSE = np.dtype(
    [
        ("fresh_video", np.int32),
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
        now, history, *rest = self.sessions
        following = np.empty(len(now), SESSION)
        count = _advance(now, history, self.slates.records, self.responses, following)
        if self.sessions.participants:
            self._remember()
        history = History(history.views, history.steps + 1, *history[2:])
        return Sessions(following[:count], history, *rest)  # type: ignore[arg-type]

    @cached_property
    def views(self) -> list[View]:
        """For a researcher's own classes."""
        sessions, ids, found = self.sessions, self.sessions.ids, []
        tables = (
            sessions.now[["row", "video", "cached", "origin", "position", "nudged", "relevance"]],
            self.playback[["duration_s", "startup_ms", "stalls", "stall_ms", "height_px"]],
            self.responses[["interest", "qos", "qor", "qoe", "outcome", "position"]],
            self.slates.records["video"],
            self.slates.records["size"],
        )
        for session, playback, response, videos, size in zip(
            *(table.tolist() for table in tables), strict=True
        ):
            row, video, cached, origin, position, nudged, relevance = session
            duration_s, startup_ms, stalls, stall_ms, height_px = playback
            interest, qos, qor, qoe, outcome, clicked = response
            person, slate = sessions.participants[row], tuple([ids[v] for v in videos[:size]])
            arrival = ORIGINS[origin], position or None, nudged, relevance if position else None
            played = duration_s, startup_ms, stalls, stall_ms, height_px or None, duration_s
            ratings = interest or None, qos or None, qor or None, qoe or None
            chosen = slate[clicked - 1] if clicked and outcome == CONTINUED else None
            who = person.region, person.network, person.answers
            watched = sessions.step, ids[video], cached, *arrival, person.probability
            found.append(View._make((*watched, *played, *ratings, slate, chosen, *who)))
        return found

    def _remember(self) -> None:
        chances = self.slates.estimates_by_position()["probability"].tolist()
        rows, positions = self.sessions.now["row"].tolist(), self.responses["position"].tolist()
        for row, view, position, own in zip(rows, self.views, positions, chances, strict=True):
            person = self.sessions.participants[row]
            person.history += (view,)
            person.probability = own[position - 1] if position and own[position - 1] >= 0 else None


@lean_kernel
def _advance(
    now: np.ndarray,
    history: History,
    slates: np.ndarray,
    responses: np.ndarray,
    following: np.ndarray,
) -> int:
    if history.steps == history.views.shape[1]:
        return 0
    count, recent = 0, history.steps % RECENT
    for index in range(len(now)):
        session, response, slate = now[index], responses[index], slates[index]
        earlier = history.views[session["row"], history.steps]
        earlier["video"], earlier["relevance"] = session["video"], session["relevance"]
        earlier["interest"] = response["interest"]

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
