"""What a view offers, its slate and its stall plan: how each is made, and how it is stored."""

import json
from collections.abc import Sequence

import numpy as np

from recommender.compiled import draw, uniform
from recommender.delivery.plans import END_MARGIN_S, StallPlan
from recommender.recommending import Slot
from testbed.store.rows import Row
from testbed.study.versions.version import Version

# Streams of a session's seed. Its slates use the numbers of their steps.
_PHASE, _NETWORK = 10_000, 20_000


def network_for(version: Version, region: str, seed: int) -> int | None:
    if version.networks is None:
        return None
    choices = version.networks.by_region[region]
    return choices[draw(seed, _NETWORK) % len(choices)]


def first_choices(version: Version, session: Row) -> list[int]:
    trending = version.market_of[session.region].trending
    drawn = np.random.default_rng(session.seed).permutation(trending)
    return drawn[: version.settings.session.first_choices].tolist()


def slate_for(
    version: Version,
    session: Row,
    step: int,
    video: int,
    earlier: Sequence[Row],
) -> list[Slot]:
    exclude_watched = version.settings.session.exclude_watched
    excluded = [view.video for view in earlier if exclude_watched or view.state == "failed"]
    rated = [view for view in earlier if view.state == "submitted" and view.interest]
    return version.recommender(session.arm, session.region).slate(
        video,
        excluded,
        seed=draw(session.seed, step),
        network=session.network or 0,
        rated=[(view.relevance, view.interest) for view in rated],
    )


def plan_for(version: Version, session: Row, step: int, video: int, duration_s: float) -> StallPlan:
    if version.recommender(session.arm, session.region).situation.cached[video]:
        return StallPlan()
    phase = uniform(draw(session.seed, _PHASE + step))
    return version.stall_plan(session.arm, video, duration_s, session.network or 0, phase)


def due_stalls(plan: StallPlan, watched_s: float, delivered: int) -> int:
    """How many of the plan's stalls the viewer has been through.

    One at the very point where they stopped counts only if it was delivered.
    """
    passed = sum(at_s <= watched_s - END_MARGIN_S for at_s, _ in plan.stalls)
    reached = sum(at_s <= watched_s + END_MARGIN_S for at_s, _ in plan.stalls)
    return max(passed, min(delivered, reached))


def dump_slate(slate: Sequence[Slot]) -> str:
    rows = ([round(v, 5) if type(v) is float else v for v in vars(slot).values()] for slot in slate)
    return json.dumps([[v for v in row if v is not None] for row in rows], separators=(",", ":"))


def load_slate(text: str) -> list[Slot]:
    return [Slot(*row) for row in json.loads(text)]


def dump_plan(plan: StallPlan) -> str:
    return json.dumps([plan.startup_ms, plan.stalls], separators=(",", ":"))


def load_plan(text: str) -> StallPlan:
    startup_ms, stalls = json.loads(text)
    return StallPlan(startup_ms, tuple(map(tuple, stalls)))
