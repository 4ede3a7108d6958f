"""A version: the immutable snapshot that a session keeps from its start to its end."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from recommender.batch.slates import SlateRules
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.regional import RegionalCatalog
from recommender.delivery.delivery import Delivery
from recommender.delivery.emulated import EmulatedDelivery
from recommender.delivery.fixed import FixedDelivery
from recommender.delivery.stars import TYPICAL_HEIGHT_PX, StarMap
from recommender.policies.own.context import Videos
from recommender.policies.policy import Policy
from recommender.policies.table import CandidateTable
from recommender.recommending import Recommender
from testbed.settings.arms import ArmSettings
from testbed.settings.study import StudySettings
from testbed.sources.media.probe import Clip
from testbed.sources.source import Source, SourceKind
from testbed.study.own_code.bundle import Bundle
from testbed.study.own_code.policies import BundledClass, BundledFunction
from testbed.study.versions.networks import Networks, player_of

# Room in each row of candidates for videos that failed to play and must not be offered again.
SPARE_FOR_FAILURES = 2


@dataclass(frozen=True)
class Version:
    """`tables` has each arm's candidates in each of `regionals`. `stars_by_route` and `bundles` go
    by arm, for those that need one. `details` is what a researcher's code may know of the videos,
    as JSON. Versions of format 1 have no `clips`."""

    id: str
    settings: StudySettings
    ids: list[str]
    sources: list[Source]
    graph: RelatedGraph
    duration_s: np.ndarray
    regions: list[str]
    regionals: list[RegionalCatalog]
    tables: list[dict[str, CandidateTable]]
    networks: Networks | None
    star_map: StarMap
    stars_by_route: dict[str, np.ndarray]
    bundles: dict[str, Bundle]
    details: bytes
    notes: dict[str, Any]
    clips: dict[Source, Clip] = field(default_factory=dict)

    @cached_property
    def videos(self) -> Videos:
        return Videos(self.ids, self.details)

    @cached_property
    def always_cached(self) -> set[int]:
        return set.intersection(*(set(regional.cached.tolist()) for regional in self.regionals))

    @cached_property
    def regional_of(self) -> dict[str, RegionalCatalog]:
        return {region: regional for regional in self.regionals for region in regional.regions}

    @cached_property
    def source_kinds(self) -> set[SourceKind]:
        return {source.kind for source in self.sources if source.kind}

    def places(self, kind: SourceKind) -> set[str]:
        return {source.place for source in self.sources if source.kind == kind}

    def recommender(self, arm: str, region: str) -> Recommender:
        return self._recommenders[arm, region]

    def policy(self, arm: str) -> Policy:
        return self.recommender(arm, self.regions[0]).policy

    def delivery(self, arm: str) -> Delivery:
        return self.recommender(arm, self.regions[0]).delivery

    def lowered_height(self, arm: str, video: int) -> int | None:
        """The height to which the arm lowers this video when it is not cached, if it does."""
        return int(self.delivery(arm).height_px[video]) or None

    @cached_property
    def _recommenders(self) -> dict[tuple[str, str], Recommender]:
        recommenders: dict[tuple[str, str], Recommender] = {}
        for name, arm in self.settings.arms.items():
            policy = policy_of(arm, self.bundles.get(name), self.videos)
            rules, stars = rules_of(self.settings, arm), self.stars_by_route.get(name)
            delivery = self._delivery_in(name)
            for regional, tables in zip(self.regionals, self.tables, strict=True):
                made = Recommender(policy, regional, rules, tables[name], delivery, stars)
                recommenders |= {(name, region): made for region in regional.regions}
        return recommenders

    def _delivery_in(self, arm: str) -> Delivery:
        settings = self.settings.delivery_in(arm)
        videos = self.duration_s, *self._lowered_to(settings.height_px), self.star_map
        if self.networks and self.settings.network:
            player = player_of(self.settings.network)
            return EmulatedDelivery(*videos, player, self.networks.routes, self.networks.links)
        return FixedDelivery(*videos, settings.beat)

    def _lowered_to(self, height_px: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Each video's lowered height or 0, and the share of its own that this is.

        Only files can be lowered, and none is enlarged. A video with no source counts as a file.
        """
        lowered, picture = np.zeros(len(self.ids), np.int32), np.ones(len(self.ids), np.float32)
        for video, source in enumerate(self.sources if height_px else ()):
            clip = self.clips.get(source)
            own_px = clip.height_px if clip else TYPICAL_HEIGHT_PX
            if (
                height_px
                and source.kind in (SourceKind.FILE, SourceKind.NONE)
                and height_px < own_px
            ):
                lowered[video] = height_px // 2 * 2 if clip else height_px
                picture[video] = lowered[video] / own_px
        return lowered, picture


def policy_of(arm: ArmSettings, bundle: Bundle | None, videos: Videos) -> Policy:
    if arm.own_code and bundle:
        return (BundledClass if arm.is_class else BundledFunction)(bundle, videos)
    return arm.built_in().with_files(bundle.files if bundle else {})


def rules_of(settings: StudySettings, arm: ArmSettings) -> SlateRules:
    session = settings.session
    excluded = SPARE_FOR_FAILURES + (session.views - 1 if session.exclude_watched else 0)
    cap = session.slate if arm.max_nudged is None else arm.max_nudged
    return SlateRules(session.slate, cap, arm.shuffle, excluded)
