"""What a researcher should know about a catalog before anyone takes part."""

from dataclasses import dataclass

import numpy as np

from recommender.catalog.reach import within_reach
from recommender.streaming.plans import END_MARGIN_S
from testbed.sources.media import video_files
from testbed.sources.source import SourceKind
from testbed.study.building import Build
from testbed.study.folder import Study
from testbed.study.versions.arrivals import Arrivals
from testbed.study.versions.version import Version

SAMPLED_SLATES = 2000
_PLAYED_ELSEWHERE = {SourceKind.YOUTUBE: "A YouTube embed", SourceKind.URL: "A video by url"}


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
    regionals = {", ".join(regional.regions): regional for regional in version.regionals}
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
        cached_share={name: r.is_cached[r.own].mean() for name, r in regionals.items()},
        trending={name: len(regional.trending) for name, regional in regionals.items()},
        nudging={arm: _nudging(made, arm) for arm in study.settings.arms},
        fallbacks=version.notes.get("fallbacks", {}),
    )


def unreachable_videos(version: Version) -> list[str]:
    """Those that no session in any region comes to by clicking in baselines."""
    session = version.settings.session
    reached = np.zeros(len(version.ids), bool)
    for regional in version.regionals:
        reached |= within_reach(
            regional.filled, regional.trending, session.slate, session.views - 1
        )
    return [version.ids[video] for video in np.flatnonzero(~reached)]


def not_lowered(version: Version) -> list[str]:
    """The uncached files that are no taller than the height to which an arm would lower them."""
    arms = [arm for arm in version.settings.arms if version.settings.delivery_in(arm).height_px]
    return [
        version.ids[video]
        for video, source in enumerate(version.sources if arms else ())
        if source in version.clips
        and False in version.cache_states(video)
        and not all(version.delivery(arm).lowered_px[video] for arm in arms)
    ]


def outlasted_by_script(version: Version) -> list[str]:
    """The uncached videos that end before an arm's last scripted stall or drop begins."""
    scripts = [version.settings.delivery_in(arm).script for arm in version.settings.arms]
    starts_s = [entry[0] for one in scripts for entry in (*(one.stalls or ()), *one.quality)]
    short = np.flatnonzero(version.duration_s - END_MARGIN_S <= max(starts_s, default=-np.inf))
    return [version.ids[video] for video in short.tolist() if False in version.cache_states(video)]


def cannot_switch(version: Version) -> str | None:
    """Why the site cannot show what the study plans, if a video that is no file must switch."""
    for arm in version.settings.arms:
        delivery = version.delivery(arm)
        for video, (kind, _) in enumerate(version.sources if delivery.switches_quality else ()):
            if kind in _PLAYED_ELSEWHERE and any(
                delivery.ladder(video, cached) for cached in version.cache_states(video)
            ):
                remedy = (
                    "set bitrate_kbps under [network], which only stalls"
                    if version.networks
                    else f"script only stalls in arm {arm}"
                )
                return (
                    f"{_PLAYED_ELSEWHERE[kind]} cannot be told which quality to show, and "
                    f"'{version.ids[video]}' is one. Use your own files, or {remedy}."
                )
    return None


def _unlisted_files(study: Study, made: Build) -> list[str]:
    if not (study.settings.catalog.media and study.settings.catalog.videos) or made.built.left_out:
        return []
    names = (file.relative_to(study.media) for file in video_files(study.media, study.built))
    listed = made.version.places(SourceKind.FILE)
    return [name.as_posix() for name in names if name.as_posix() not in listed]


def _nudging(made: Build, arm: str) -> Nudging:
    version, rng, parts = made.version, np.random.default_rng(0), []
    for regional in version.regionals:
        recommender = version.recommender(arm, regional.regions[0])
        videos = rng.permutation(np.flatnonzero(regional.own))[:SAMPLED_SLATES]
        arrivals = Arrivals(version, regional, 0, recommender.policy.calls_python)
        numbers = arrivals.numbers(range(len(videos) * len(version.regions)))
        sessions = arrivals.sessions(numbers[: len(videos)])
        sessions.now["video"] = videos
        parts.append(recommender.recommend(sessions).records)
    slates = np.concatenate(parts)
    changed = slates["nudged_slots"] > 0
    # A new order is a change too, unless the arm shuffles every slate anyway.
    if not version.settings.arms[arm].shuffle:
        changed |= (slates["video"] != slates["baseline"]).any(axis=1)
    slots = max(slates["size"].sum(), 1)
    shares = (slates[f"{name}_slots"].sum() / slots for name in ("nudged", "cached", "filled"))
    return Nudging(float(changed.mean()), *map(float, shares))
