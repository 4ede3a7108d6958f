"""Each arm's delivery, and what its policy expects of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from recommender.delivery.delivery import Delivery
from recommender.delivery.emulated import EmulatedDelivery, nominal_sizes, stored_bytes
from recommender.delivery.fixed import FixedDelivery
from recommender.quality.star_map import TYPICAL_DURATION_S, TYPICAL_HEIGHT_PX, Judge
from recommender.streaming.player import Player
from testbed.settings.study import StudySettings
from testbed.sources.media.probe import Clip
from testbed.sources.source import Source, SourceKind
from testbed.study.own_code.bundle import Bundle
from testbed.study.own_code.rules import BundledRule
from testbed.study.versions.playback.networks import Networks


@dataclass(frozen=True)
class Deliveries:
    """`bundles` holds a researcher's ABR rules, by their references."""

    settings: StudySettings
    sources: list[Source]
    clips: dict[Source, Clip]
    duration_s: np.ndarray
    networks: Networks | None
    judge: Judge
    bundles: dict[str, Bundle]

    def of(self, arm: str) -> Delivery:
        """Arms that deliver alike share one, and so its estimates."""
        settings, rule = self.settings.delivery_in(arm), self.settings.rule_in(arm)
        if (key := (settings.model_dump_json(), rule)) not in self._made:
            lowered_px = self._lowered_to(settings.height_px)
            videos = self.duration_s, self.source_px, lowered_px, self.judge
            if (networks := self.networks) and self.settings.network:
                player = self.settings.network.player(networks.ladder, rule)
                links = networks.routes, networks.links, networks.access
                own = BundledRule(self.bundles[rule]) if rule in self.bundles else None
                self._made[key] = EmulatedDelivery(*videos, player, networks.sizes, *links, own)
            else:
                self._made[key] = FixedDelivery(*videos, settings.script)
        return self._made[key]

    @cached_property
    def source_px(self) -> np.ndarray:
        heights = np.zeros(len(self.sources), np.int32)
        for video, source in enumerate(self.sources if self.clips else ()):
            heights[video] = clip.height_px if (clip := self.clips.get(source)) else 0
        return heights

    @cached_property
    def video_bytes(self) -> np.ndarray:
        """The room that each takes in a cache. With no network it has the default ladder."""
        player, sizes = Player(), nominal_sizes(Player(), len(self.sources))
        if self.networks and self.settings.network:
            player = self.settings.network.player(self.networks.ladder)
            sizes = self.networks.sizes
        duration_s = np.nan_to_num(self.duration_s, nan=TYPICAL_DURATION_S)
        return stored_bytes(player, sizes, self.source_px, duration_s)

    @cached_property
    def _made(self) -> dict[tuple[str, str], Delivery]:
        return {}

    def _lowered_to(self, height_px: int | None) -> np.ndarray:
        """Only files can be lowered, and none is enlarged. A video with no source counts as one."""
        if not height_px:
            return np.zeros(len(self.sources), np.int32)
        can = [source.kind in (SourceKind.FILE, SourceKind.NONE) for source in self.sources]
        is_taller = np.where(self.source_px, self.source_px, TYPICAL_HEIGHT_PX) > height_px
        lowered_px = np.where(self.source_px, height_px // 2 * 2, height_px)
        return (lowered_px * (is_taller & can)).astype(np.int32)
