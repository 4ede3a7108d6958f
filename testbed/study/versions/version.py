"""A version: the immutable snapshot that a session keeps from its start to its end."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from recommender.batch.slates import SlateRules
from recommender.catalog.graph import RelatedGraph
from recommender.catalog.regional import RegionalCatalog
from recommender.delivery.delivery import Delivery
from recommender.delivery.estimates import QosEstimates
from recommender.policies.own.context import Videos
from recommender.policies.policy import Policy
from recommender.policies.table import CandidateTable
from recommender.quality.star_map import Judge
from recommender.recommending import Recommender
from testbed.settings.arms import ArmSettings
from testbed.settings.study import StudySettings
from testbed.sources.media.probe import Clip
from testbed.sources.source import Source, SourceKind
from testbed.study.own_code.bundle import Bundle
from testbed.study.own_code.policies import BundledClass, BundledFunction
from testbed.study.versions.playback.deliveries import Deliveries
from testbed.study.versions.playback.networks import Networks

# Room in each row of candidates for videos that failed to play and must not be offered again.
SPARE_FOR_FAILURES = 2


@dataclass(frozen=True)
class Version:
    """`tables` has each arm's candidates in each of `regionals`. `estimates` and `bundles` go by
    arm, for those that need one, and the bundles of ABR rules by their references. `details` is
    what a researcher's code may know of the videos, as JSON. Those of format 1 have no `clips`."""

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
    judge: Judge
    estimates: dict[str, QosEstimates]
    bundles: dict[str, Bundle]
    details: bytes
    notes: dict[str, Any]
    clips: dict[Source, Clip] = field(default_factory=dict)

    @cached_property
    def videos(self) -> Videos:
        return Videos(self.ids, self.details)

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

    def cache_states(self, video: int) -> set[bool]:
        """Whether it is cached, in each of the regions."""
        return {bool(regional.is_cached[video]) for regional in self.regionals}

    @cached_property
    def deliveries(self) -> Deliveries:
        videos = self.sources, self.clips, self.duration_s
        return Deliveries(self.settings, *videos, self.networks, self.judge, self.bundles)

    @cached_property
    def _recommenders(self) -> dict[tuple[str, str], Recommender]:
        recommenders: dict[tuple[str, str], Recommender] = {}
        for name, arm in self.settings.arms.items():
            policy = policy_of(arm, self.bundles.get(name), self.videos)
            rules, delivery = rules_of(self.settings, arm), self.deliveries.of(name)
            for regional, tables in zip(self.regionals, self.tables, strict=True):
                parts = policy, regional, rules, tables[name], delivery, self.estimates.get(name)
                recommenders |= dict.fromkeys(
                    ((name, region) for region in regional.regions), Recommender(*parts)
                )
        return recommenders


def policy_of(arm: ArmSettings, bundle: Bundle | None, videos: Videos) -> Policy:
    if arm.own_code and bundle:
        return (BundledClass if arm.is_class else BundledFunction)(bundle, videos)
    return arm.built_in().with_files(bundle.files if bundle else {})


def rules_of(settings: StudySettings, arm: ArmSettings) -> SlateRules:
    session = settings.session
    excluded = SPARE_FOR_FAILURES + (session.views - 1 if session.exclude_watched else 0)
    cap = session.slate if arm.max_nudged is None else arm.max_nudged
    return SlateRules(session.slate, cap, arm.shuffle, excluded)
