"""What a researcher's own policy is told, with videos as their ids."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from random import Random
from typing import Any, NamedTuple

import numpy as np

from recommender.batch.views import Participant
from recommender.catalog.regional import RegionalCatalog
from recommender.delivery.estimates import QosEstimates, expected_qos

LISTS_REMEMBERED = 2000


class Video(NamedTuple):
    """What the catalog says of a video. What it does not say is None."""

    id: str
    title: str | None = None
    tags: str | None = None
    category: str | None = None
    host: str | None = None
    views: float | None = None
    duration_s: float | None = None


class Videos(Mapping[str, Video]):
    """The catalog by id. `details` is JSON, with a list for any of Video's other fields."""

    def __init__(self, ids: Sequence[str], details: bytes = b"") -> None:
        self.ids, self._details = ids, details

    @cached_property
    def _columns(self) -> dict[str, list[Any]]:
        return json.loads(self._details or b"{}")

    @cached_property
    def index(self) -> dict[str, int]:
        return {video: index for index, video in enumerate(self.ids)}

    @cached_property
    def id_array(self) -> np.ndarray:
        """Turns many indices into ids at once."""
        return np.array(self.ids, object)

    def __contains__(self, video: object) -> bool:
        return video in self.index

    def __getitem__(self, video: str) -> Video:
        index = self.index[video]
        return Video(video, **{name: column[index] for name, column in self._columns.items()})

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.ids)


class _OrderedIds(frozenset[str]):
    """A plain set's order differs from one process to the next, and so would a policy's slates."""

    def __init__(self, ids: list[str]) -> None:
        self._ids = ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)


class PolicyContext:
    """What is the same for everyone in a region. A function gets no more than this."""

    def __init__(self, videos: Videos, regional: RegionalCatalog, trending: np.ndarray) -> None:
        self.videos, self.slate, self._regional = videos, regional.slate, regional
        self.trending = [videos.ids[index] for index in trending]
        self._list_of = lru_cache(LISTS_REMEMBERED)(self._read_list)
        self._read_cache()

    def related(self, video: str) -> dict[str, float]:
        """The video's related list, best first and filled to a slate, as id -> relevance."""
        return self._list_of(video).copy()

    def follow_the_cache(self) -> None:
        if self._regional.cache_changes:
            self._read_cache()

    def _read_cache(self) -> None:
        self.cached = _OrderedIds(self.videos.id_array[self._regional.cached].tolist())

    def _read_list(self, video: str) -> dict[str, float]:
        graph = self._regional.filled
        entries = graph.list_of(self.videos.index[video])
        related = self.videos.id_array[graph.related[entries]].tolist()
        return dict(zip(related, graph.relevance[entries].tolist(), strict=True))


class SessionContext:
    """What a class is told: all of a PolicyContext, and the session so far."""

    def __init__(
        self,
        shared: PolicyContext,
        person: Participant,
        estimates: QosEstimates,
        network: int,
        seed: int,
        baseline: list[str],
        excluded: frozenset[str],
    ) -> None:
        self.videos, self.slate, self.trending = shared.videos, shared.slate, shared.trending
        self.cached, self.related = shared.cached, shared.related
        self.region, self.network, self.answers = person.region, person.network, person.answers
        self.history, self.step = person.history, len(person.history) + 1
        self.baseline, self.excluded, self.seed = baseline, excluded, seed
        self._estimates, self._network = estimates, network
        self._random: Random | None = None

    @property
    def random(self) -> Random:
        """This session's stream at this step. It is the same on the site and in the simulator."""
        self._random = self._random or Random(self.seed)
        return self._random

    def qos(self, video: str) -> float:
        """The stars that this participant is expected to give the video's playback."""
        index = self.videos.index[video]
        return expected_qos(self._estimates, video in self.cached, self._network, index)
