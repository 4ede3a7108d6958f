"""What a view offers, its slate and its stall plan: how each is made, and how it is stored."""

import json
from collections.abc import Collection, Sequence

import numpy as np

from analysis.dataset.schema import RATINGS
from recommender.compiled import draw, uniform
from recommender.delivery.plans import StallPlan
from recommender.recommending import Slot
from testbed.store.rows import Row
from testbed.study.versions.version import Version

# Streams of a session's seed. Its slates use the numbers of their steps.
_PHASE, _NETWORK = 10_000, 20_000
# Any length gives the same start-up delay, if it holds the first segment.
_NOMINAL_S = 60.0


def network_for(version: Version, region: str, seed: int) -> int | None:
    if version.networks is None:
        return None
    choices = version.networks.by_region[region]
    return choices[draw(seed, _NETWORK) % len(choices)]


def first_choices(version: Version, session: Row, spent: Collection[int] = ()) -> list[int]:
    trending = version.market_of[session.region].trending
    drawn = np.random.default_rng(session.seed).permutation(trending)
    left = drawn[~np.isin(drawn, list(spent))] if spent else drawn
    return left[: version.settings.session.first_choices].tolist()


def slate_for(
    version: Version,
    session: Row,
    step: int,
    video: int,
    earlier: Sequence[Row],
    dead: Collection[int] = (),
) -> list[Slot]:
    exclude_watched = version.settings.session.exclude_watched
    excluded = [view.video for view in earlier if exclude_watched or view.state == "failed"]
    rated = [view for view in earlier if view.state == "submitted" and view.interest]
    return version.recommender(session.arm, session.region).slate(
        video,
        [*excluded, *dead],
        seed=draw(session.seed, step),
        network=session.network or 0,
        rated=[(view.relevance, view.interest) for view in rated],
    )


def ratings_asked(slate: Sequence[Slot]) -> tuple[str, ...]:
    """Nobody can rate the relevance of an empty slate."""
    return tuple(name for name in RATINGS if slate or name != "qor")


def is_cached(version: Version, session: Row, video: int) -> bool:
    return bool(version.recommender(session.arm, session.region).situation.cached[video])


def plan_for(
    version: Version, session: Row, step: int, video: int, duration_s: float | None
) -> StallPlan:
    """Until a video's length is known, its plan has only the start-up delay."""
    if is_cached(version, session, video):
        return StallPlan()
    phase = uniform(draw(session.seed, _PHASE + step))
    length_s = duration_s or _NOMINAL_S
    plan = version.stall_plan(session.arm, video, length_s, session.network or 0, phase)
    return plan if duration_s else StallPlan(plan.startup_ms)


def dump_slate(slate: Sequence[Slot]) -> str:
    rows = ([round(v, 5) if type(v) is float else v for v in vars(slot).values()] for slot in slate)
    return json.dumps([[v for v in row if v is not None] for row in rows], separators=(",", ":"))


def load_slate(text: str) -> list[Slot]:
    return [Slot(*row) for row in json.loads(text)]


def dump_plan(plan: StallPlan) -> str:
    return json.dumps([plan.startup_ms, plan.stalls], separators=(",", ":"))


def load_plan(text: str | None) -> StallPlan:
    startup_ms, stalls = json.loads(text) if text else (0, ())
    return StallPlan(startup_ms, tuple(map(tuple, stalls)))
