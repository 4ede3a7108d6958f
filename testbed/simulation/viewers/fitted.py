"""Simulated viewers who start, rate, click and quit by a fitted model."""

from dataclasses import dataclass

import numpy as np

from recommender.batch.sessions import VIEWER_DRAWS, History, Sessions, has_watched, is_excluded
from recommender.batch.slates import Slates
from recommender.batch.step import ABANDONED, COMPLETED, RESPONSE
from recommender.compiled import draw, inlined, lean_kernel, uniform
from testbed.simulation.viewers.alias import AliasTable, draw_from
from testbed.simulation.viewers.behaviour import (
    LOSS_RANGE,
    LOSS_STEPS_PER_STAR,
    NOISE_BITS,
    Behaviour,
)
from testbed.simulation.viewers.stopping import share_watched

# A viewer's draws. Each kind has one for every step, and the person is that of step 0.
PERSON, NOISE, CLICK, QUIT, START, OWN = range(VIEWER_DRAWS, VIEWER_DRAWS + 12_000, 2000)
_RESTART_TRIES, _CLICK_TRIES = 8, 100_000
_BY_THE_MODEL = np.zeros(0, bool)


@dataclass(frozen=True)
class Viewers:
    behaviour: Behaviour
    starts: AliasTable

    def start(self, sessions: Sessions) -> None:
        """Give each session its first video."""
        _start(self.starts, sessions.now)

    def respond(self, sessions: Sessions, slates: Slates, playback: np.ndarray) -> np.ndarray:
        """A RESPONSE for each session."""
        responses = self.rate_and_click(sessions, slates, playback)
        self.go_on_or_leave(sessions, slates, responses)
        return responses

    def rate_and_click(
        self, sessions: Sessions, slates: Slates, playback: np.ndarray
    ) -> np.ndarray:
        responses = np.empty(sessions.count, RESPONSE)
        now, history = sessions.now, sessions.history
        _rate_and_click(self.behaviour, now, history, slates.records, playback, responses)
        return responses

    def go_on_or_leave(
        self,
        sessions: Sessions,
        slates: Slates,
        responses: np.ndarray,
        quits: np.ndarray = _BY_THE_MODEL,
    ) -> None:
        """Set each outcome and fresh start, and take back the ratings that a quitter never gave."""
        quitters = np.empty(sessions.count, np.int32)
        state = sessions.now, sessions.history, sessions.is_last_step
        _go_on_or_leave(
            self.behaviour, self.starts, *state, slates.records, quits, responses, quitters
        )


@lean_kernel
def _start(starts: AliasTable, now: np.ndarray) -> None:
    for index in range(len(now)):
        now[index]["video"] = draw_from(starts, draw(now[index]["seed"], START))


@lean_kernel
def _rate_and_click(
    viewer: Behaviour,
    now: np.ndarray,
    history: History,
    slates: np.ndarray,
    playback: np.ndarray,
    responses: np.ndarray,
) -> None:
    step = history.steps + 1
    for index in range(len(now)):
        session, own, slate = now[index], responses[index], slates[index]
        person, noise = draw(session["seed"], PERSON), draw(session["seed"], NOISE + step)
        stars_lost = viewer.interest_loss * session["nudged"]
        stars_lost += viewer.relevance_loss * session["relevance_lost"]
        nudged_share = slate["nudged_slots"] / max(slate["size"], 1)
        played = playback[index]
        impairment = min(viewer.impairment_per_star * (viewer.best_stars - played["stars"]), 1.0)
        own["interest"], own["qos"], own["qor"], own["qoe"] = rate(
            viewer, person, noise, stars_lost, impairment, nudged_share
        )
        # The ratings leave the draw's last bits unused.
        patience = viewer.reach, viewer.leaving_per_ms, viewer.min_watch_s
        own["watched"] = share_watched(*patience, played, noise >> 4 * NOISE_BITS)
    for index in range(len(now)):
        responses[index]["position"] = _click(viewer, now[index], history, slates[index])


@inlined
def rate(
    viewer: Behaviour,
    person: int,
    noise: int,
    stars_lost: float,
    impairment: float,
    nudged_share: float,
) -> tuple[int, int, int, int]:
    """interest, qos, qor and qoe, from one draw for the person and one for this view."""
    loss = np.uint32((stars_lost + LOSS_RANGE) * LOSS_STEPS_PER_STAR + 0.5)
    interest = _stars(viewer, 0, person, noise, viewer.interest_shift[loss])
    qos = _stars(viewer, 1, person, noise, int(viewer.qos_weight * impairment))
    qor = _stars(viewer, 2, person, noise, int(viewer.qor_weight * nudged_share))
    return interest, qos, qor, _stars(viewer, 3, person, noise, viewer.qoe_latent[qos, interest])


@inlined
def _stars(viewer: Behaviour, rating: int, person: int, noise: int, shift: int) -> int:
    latent = viewer.person[rating, _level(person, rating)] + viewer.noise[_level(noise, rating)]
    # An unsigned index spares the check for a negative one.
    return viewer.stars[rating, np.uint64(viewer.stars.shape[1] // 2 + latent + shift)]


@inlined
def _level(bits: int, rating: int) -> int:
    """One draw serves all four ratings."""
    return (bits >> (NOISE_BITS * rating)) & ((1 << NOISE_BITS) - 1)


@inlined
def _click(viewer: Behaviour, session: np.ndarray, history: History, slate: np.ndarray) -> int:
    """The position from 1, or 0 for a fresh start.

    A position is drawn by its weight, and accepted by its video's odds as a share of the highest.
    """
    bits, size = draw(session["seed"], CLICK + history.steps), slate["size"]
    if not size or (viewer.fresh_start and uniform(draw(bits, -1)) < viewer.fresh_start):
        return 0
    nudged_odds = viewer.nudged_odds
    watched_odds = 1.0 if history.exclude_watched else viewer.watched_odds
    highest = max(nudged_odds, 1.0) * max(watched_odds, 1.0)
    for _ in range(_CLICK_TRIES):
        place = draw_from(viewer.positions, bits)
        if place < size:
            odds = 1 + slate["nudged"][place] * (nudged_odds - 1)
            if watched_odds != 1 and has_watched(history, session, slate["video"][place]):
                odds *= watched_odds
            if uniform(draw(bits, 0)) * highest < odds:
                break
        bits = draw(bits, 1)
    return min(place + 1, int(size))


@lean_kernel
def _go_on_or_leave(
    viewer: Behaviour,
    starts: AliasTable,
    now: np.ndarray,
    history: History,
    is_last_step: bool,
    slates: np.ndarray,
    quits: np.ndarray,
    responses: np.ndarray,
    quitters: np.ndarray,
) -> None:
    step, count = history.steps + 1, 0
    for index in range(len(now)):
        session, own = now[index], responses[index]
        is_last = is_last_step | (slates[index]["size"] == 0)
        chance = viewer.quit_by_qoe[np.uint8(own["qoe"])] if step > 1 else viewer.quit_first
        leaves = uniform(draw(session["seed"], QUIT + step)) < (
            viewer.quit_last if is_last else chance
        )
        leaves = quits[index] if len(quits) else leaves
        own["outcome"] = max(ABANDONED * leaves, COMPLETED * is_last)
        # Listing them for later is quicker than deciding here.
        quitters[count] = index
        count += leaves
        if not own["position"]:
            own["fresh_video"] = _restart(starts, session, history)
            own["qor"] *= slates[index]["size"] > 0
    interest, qos, qor, qoe = viewer.rated_before_quitting
    for index in quitters[:count]:
        own, haste = responses[index], uniform(draw(now[index]["seed"], QUIT + step) >> 32)
        own["interest"] *= haste < interest
        own["qos"] *= haste < qos
        own["qor"] *= haste < qor
        own["qoe"] *= haste < qoe


@inlined
def _restart(starts: AliasTable, session: np.ndarray, history: History) -> int:
    bits = draw(session["seed"], START + history.steps + 1)
    for attempt in range(_RESTART_TRIES):
        video = draw_from(starts, draw(bits, attempt))
        is_current = history.exclude_watched and video == session["video"]
        if not (is_current or is_excluded(history, session, video)):
            break
    return video
