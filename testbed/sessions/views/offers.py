"""What a view offers, its slate and its playback plan: how each is made, and how it is stored."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from analysis.dataset.schema import RATINGS
from recommender.batch.sessions import one_session
from recommender.delivery.delivery import Viewing
from recommender.delivery.networks import network_of
from recommender.recommending import Slot
from recommender.streaming.plans import PlaybackPlan, Spell
from testbed.store.rows import Row
from testbed.study.versions.version import Version

# Any length gives the same start-up delay, if it holds the first segment.
_NOMINAL_S = 60.0


def network_for(version: Version, region: str, seed: int) -> int | None:
    if version.networks is None:
        return None
    return network_of(seed, np.array(version.networks.by_region[region]))


def first_choices(version: Version, session: Row, spent: Collection[int] = ()) -> list[int]:
    trending = version.regional_of[session.region].trending
    drawn = np.random.default_rng(session.seed).permutation(trending)
    left = drawn[~np.isin(drawn, list(spent))] if spent else drawn
    return left[: version.settings.session.first_choices].tolist()


def barred_videos(version: Version, earlier: Sequence[Row], dead: Collection[int]) -> list[int]:
    exclude_watched = version.settings.session.exclude_watched
    return [*(view.video for view in earlier if exclude_watched or view.state == "failed"), *dead]


def slate_for(
    version: Version, session: Row, video: int, earlier: Sequence[Row], dead: Collection[int]
) -> list[Slot]:
    """For an arm with a class it is the baseline, which stands if the class fails."""
    watched = [(v.video, v.relevance, v.interest) for v in earlier if v.state == "submitted"]
    barred, network = barred_videos(version, earlier, dead), session.network or 0
    recommender = version.recommender(session.arm, session.region)
    if version.settings.arms[session.arm].is_class:
        recommender = recommender.unnudged
    return recommender.slate_of(
        one_session(video, barred, watched, seed=session.seed, network=network)
    )


def ratings_asked(slate: Sequence[Slot]) -> tuple[str, ...]:
    """Nobody can rate the relevance of an empty slate."""
    return tuple(name for name in RATINGS if slate or name != "qor")


def is_cached(version: Version, session: Row, video: int) -> bool:
    return bool(version.regional_of[session.region].is_cached[video])


def viewing_of(version: Version, session: Row, step: int, video: int, duration_s: float) -> Viewing:
    cached = is_cached(version, session, video)
    return Viewing(video, duration_s, cached, session.network or 0, session.seed, step)


def plan_for(
    version: Version, session: Row, step: int, video: int, duration_s: float | None
) -> PlaybackPlan:
    """Until a video's length is known, its plan has only the start-up delay. No researcher's ABR
    rule is asked here."""
    viewing = viewing_of(version, session, step, video, duration_s or _NOMINAL_S)
    plan = version.delivery(session.arm).built_in.plan(viewing)
    return plan if duration_s else PlaybackPlan(plan.startup_ms)


def dump_slate(slate: Sequence[Slot]) -> str:
    slots = [{name: v for name, v in vars(s).items() if v is not None} for s in slate]
    return json.dumps(slots, separators=(",", ":"))


def load_slate(text: str) -> list[Slot]:
    return [Slot(**fields) for fields in json.loads(text)]


def plan_as_json(plan: PlaybackPlan) -> dict[str, Any]:
    """What a page needs of it."""
    quality = [spell._asdict() for spell in plan.quality]
    return {"startup_ms": plan.startup_ms, "stalls": plan.stalls, "quality": quality}


def dump_plan(plan: PlaybackPlan) -> str:
    fields = vars(plan) | plan_as_json(plan)
    given = {name: value for name, value in fields.items() if value not in (None, [])}
    return json.dumps(given, separators=(",", ":"))


def load_plan(text: str | None) -> PlaybackPlan:
    fields = json.loads(text or "{}")
    stalls, quality = fields.pop("stalls", ()), fields.pop("quality", ())
    spells = tuple(Spell(**spell) for spell in quality)
    return PlaybackPlan(**fields, stalls=tuple(map(tuple, stalls)), quality=spells)
