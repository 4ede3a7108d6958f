"""What a researcher should know about a catalog before anyone takes part."""

from dataclasses import dataclass

import numpy as np

from recommender.catalog.reach import within_reach
from testbed.sources.media import video_files
from testbed.study.building import Build
from testbed.study.folder import Study
from testbed.study.media_files import lowered_height
from testbed.study.versions.version import Version

SAMPLED_SLATES = 2000


@dataclass(frozen=True)
class Nudging:
    """Shares over the slates of a sample of videos, in all regions."""

    changed: float
    nudged: float
    cached: float
    filled: float


@dataclass(frozen=True)
class CatalogCheck:
    videos: int
    related_from: str
    unplayable: dict[str, str]
    doubts: dict[str, str]
    unlisted_files: list[str]
    dead_ends: list[str]
    unreachable: list[str]
    short_lists: int
    edges_outside: int
    cached_share: dict[str, float]
    trending: dict[str, int]
    nudging: dict[str, Nudging]
    fallbacks: dict[str, int]


def check_catalog(study: Study, made: Build) -> CatalogCheck:
    built, version = made.built, made.version
    lengths = np.diff(version.graph.start)
    markets = {", ".join(market.regions): market for market in version.markets}
    return CatalogCheck(
        videos=len(version.ids),
        related_from=built.related_from,
        unplayable=built.left_out,
        doubts=built.doubts,
        unlisted_files=_unlisted_files(study, made),
        dead_ends=[version.ids[video] for video in np.flatnonzero(lengths == 0)],
        unreachable=unreachable_videos(version),
        short_lists=int((lengths < study.settings.session.slate).sum()),
        edges_outside=built.edges_outside,
        cached_share={name: m.own[m.cached].sum() / m.own.sum() for name, m in markets.items()},
        trending={name: len(market.trending) for name, market in markets.items()},
        nudging={arm: _nudging(made, arm) for arm in study.settings.arms},
        fallbacks=version.notes.get("fallbacks", {}),
    )


def unreachable_videos(version: Version) -> list[str]:
    """Those that no session in any region comes to by clicking in baselines."""
    session, arm = version.settings.session, next(iter(version.settings.arms))
    reached = np.zeros(len(version.ids), bool)
    for market in version.markets:
        lists = version.recommender(arm, market.regions[0]).situation.filled
        reached |= within_reach(lists, market.trending, session.slate, session.views - 1)
    return [version.ids[video] for video in np.flatnonzero(~reached)]


def not_lowered(version: Version) -> list[str]:
    """The uncached files that are no taller than the height to which an arm would lower them."""
    arms = [arm for arm in version.settings.arms if version.settings.delivery_in(arm).height_px]
    return [
        version.ids[video]
        for video, source in enumerate(version.sources if arms else ())
        if source in version.clips
        and video not in version.always_cached
        and not all(lowered_height(version, video, arm) for arm in arms)
    ]


def _unlisted_files(study: Study, made: Build) -> list[str]:
    if not (study.settings.catalog.media and study.settings.catalog.videos) or made.built.left_out:
        return []
    names = (file.relative_to(study.media) for file in video_files(study.media, study.built))
    listed = set(made.built.sources)
    return [name.as_posix() for name in names if f"file:{name.as_posix()}" not in listed]


def _nudging(made: Build, arm: str) -> Nudging:
    version, rng = made.version, np.random.default_rng(0)
    changed, slots = [], []
    for market in version.markets:
        region = market.regions[0]
        recommender = version.recommender(arm, region)
        networks = version.networks.by_region[region] if version.networks else [0]
        for video in rng.permutation(np.flatnonzero(market.own))[:SAMPLED_SLATES].tolist():
            seed = int(rng.integers(2**62))
            slate = recommender.slate(video, seed=seed, network=networks[seed % len(networks)])
            # A new order is a change too, unless the arm shuffles every slate anyway.
            moved = not recommender.rules.shuffle and any(s.video != s.baseline for s in slate)
            changed.append(moved or any(slot.nudged for slot in slate))
            is_cached = recommender.situation.cached
            slots += [(slot.nudged, is_cached[slot.video], slot.relevance == 0) for slot in slate]
    shares = np.mean(slots, axis=0) if slots else np.zeros(3)
    return Nudging(float(np.mean(changed)), *map(float, shares))
