"""A version: the immutable snapshot that a session keeps from its start to its end."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from recommender.catalog.filling import Fill
from recommender.catalog.graph import RelatedGraph
from recommender.delivery.buffer import network_plan
from recommender.delivery.networks import route_of
from recommender.delivery.plans import StallPlan, fixed_plan
from recommender.policies.candidates import Candidates
from recommender.policies.qoe import Scoring
from recommender.recommending import Recommender
from recommender.slates import SlateRules
from testbed.settings.study import StudySettings
from testbed.sources.media.probe import Clip
from testbed.study.versions.networks import Networks, player_of
from testbed.study.versions.situation import situation_in


@dataclass(frozen=True)
class Market:
    """Regions with the same videos, which `own` marks, and the same trending ones. They share
    related lists, a cache, and each arm's candidates."""

    regions: list[str]
    trending: np.ndarray
    own: np.ndarray
    graph: RelatedGraph
    fill: Fill
    cached: np.ndarray
    candidates: dict[str, Candidates]


@dataclass(frozen=True)
class Version:
    """`clips` goes by source. Versions of format 1 have none."""

    id: str
    settings: StudySettings
    ids: list[str]
    sources: list[str]
    graph: RelatedGraph
    duration_s: np.ndarray
    regions: list[str]
    markets: list[Market]
    networks: Networks | None
    scoring: dict[str, Scoring]
    policy_sources: dict[str, str]
    notes: dict[str, Any]
    clips: dict[str, Clip] = field(default_factory=dict)

    @cached_property
    def index_of(self) -> dict[str, int]:
        return {video: index for index, video in enumerate(self.ids)}

    @cached_property
    def always_cached(self) -> set[int]:
        return set.intersection(*(set(market.cached.tolist()) for market in self.markets))

    @cached_property
    def market_of(self) -> dict[str, Market]:
        return {region: market for market in self.markets for region in market.regions}

    @cached_property
    def source_kinds(self) -> set[str]:
        """Those of file, url and youtube that the videos come from."""
        return {source.partition(":")[0] for source in self.sources if source}

    @cached_property
    def _recommenders(self) -> dict[tuple[str, str], Recommender]:
        recommenders: dict[tuple[str, str], Recommender] = {}
        size = self.settings.session.slate
        for market in self.markets:
            situation = situation_in(self.settings, market.graph, market.fill, market.cached)
            for name, arm in self.settings.arms.items():
                cap = size if arm.max_nudged is None else arm.max_nudged
                rules = SlateRules(size, cap, arm.shuffle)
                made = Recommender(
                    situation, market.candidates[name], rules, self.scoring.get(name)
                )
                recommenders |= {(name, region): made for region in market.regions}
        return recommenders

    def recommender(self, arm: str, region: str) -> Recommender:
        return self._recommenders[arm, region]

    def stall_plan(
        self, arm: str, video: int, duration_s: float, network: int, phase: float
    ) -> StallPlan:
        """What happens to a video that is not cached."""
        if self.networks and self.settings.network:
            route = route_of(self.networks.routes, network, video)
            player = player_of(self.settings.network)
            return network_plan(player, self.networks.links, route, duration_s, phase)
        fixed = self.settings.delivery_in(arm)
        return fixed_plan(duration_s, fixed.stall_every_s, fixed.stall_ms, fixed.startup_ms)
