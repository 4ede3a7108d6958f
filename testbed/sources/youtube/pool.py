"""Gathers a pool of playable videos: charts first, then the cheapest ways to widen it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import isodate

from testbed.errors import StudyError
from testbed.settings.videos import YoutubeSettings
from testbed.sources.videos import MAX_DURATION_S
from testbed.sources.youtube.api import PAGE_SIZE, Answer, YoutubeApi

PARTS = "snippet,contentDetails,statistics,status"
CHART_PAGES, PLAYLIST_PAGES, CATEGORIES = 4, 10, 20
# Uploads are read from one channel for every this many places in the pool.
POOL_PER_CHANNEL = 10


def most_units(settings: YoutubeSettings, regions: int) -> int:
    """The most quota that a build can spend, searches and retries aside."""
    channels = math.ceil(settings.pool / POOL_PER_CHANNEL)
    return (
        regions * (CHART_PAGES + 1 + CATEGORIES)
        + 2 * PLAYLIST_PAGES * len(settings.playlists)
        + math.ceil(channels / PAGE_SIZE)
        + 2 * channels
        + settings.search_budget
    )


def why_unplayable(item: Answer, regions: list[str]) -> str | None:
    """Related lists are shared between regions, so a video must play in all of them."""
    status, details = item.get("status", {}), item.get("contentDetails", {})
    restriction = details.get("regionRestriction", {})
    if not status.get("embeddable") or status.get("privacyStatus") == "private":
        return "not embeddable"
    if status.get("madeForKids"):
        return "made for kids"
    if item["snippet"].get("liveBroadcastContent", "none") != "none" or not _duration_s(item):
        return "live or upcoming"
    if (_duration_s(item) or 0) > MAX_DURATION_S:
        return "over 24 hours long"
    if details.get("contentRating", {}).get("ytRating") == "ytAgeRestricted":
        return "age-restricted"
    # An empty `allowed` means blocked everywhere.
    if set(regions) - set(restriction.get("allowed", regions)):
        return "blocked in a region"
    return "blocked in a region" if set(regions) & set(restriction.get("blocked", [])) else None


def described(item: Answer) -> dict[str, Any]:
    snippet, views = item["snippet"], item.get("statistics", {}).get("viewCount")
    return {
        "title": snippet["title"],
        "channel": snippet.get("channelTitle"),
        "tags": "|".join(snippet.get("tags", [])),
        "views": None if views is None else int(views),
        "duration_s": _duration_s(item),
    }


def _duration_s(item: Answer) -> float | None:
    with suppress(KeyError, isodate.ISO8601Error):
        return isodate.parse_duration(item["contentDetails"]["duration"]).total_seconds()
    return None


class Pool:
    def __init__(self, api: YoutubeApi, regions: list[str]) -> None:
        self.api, self.regions = api, regions
        self.videos: dict[str, Answer] = {}
        self.charts: dict[str, list[str]] = {}
        self._dropped: dict[str, str] = {}
        self._found_in: dict[str, set[str]] = defaultdict(set)

    @property
    def dropped(self) -> Counter[str]:
        return Counter(self._dropped.values())

    @property
    def members(self) -> dict[str, list[str]]:
        """Each region's own videos: those in its charts, and those that they led to."""
        return {
            region: [video for video in self.videos if region in self._found_in[video]]
            for region in self.regions
        }

    def add_charts(self) -> None:
        for region in self.regions:
            self.charts[region] = self._add(self._chart(region, CHART_PAGES))
            self._place(self.charts[region], {region})

    def widen(self, settings: YoutubeSettings, progress: Callable[[int, int], None]) -> None:
        for playlist in settings.playlists:
            if not self._place(self._add_playlist(playlist, PLAYLIST_PAGES), set(self.regions)):
                raise StudyError(f"youtube.playlists: {playlist} is empty, private or unknown.")
        steps = self._widening(settings)
        while len(self.videos) < settings.pool and next(steps, None) is not None:
            progress(len(self.videos), settings.pool)

    def add_ids(self, ids: Iterable[str]) -> None:
        new = [v for v in dict.fromkeys(ids) if v not in self.videos and v not in self._dropped]
        self._add(self.api.by_id("videos", new, PARTS))

    def _widening(self, settings: YoutubeSettings) -> Iterator[object]:
        """Yields after each call, so that no more quota is spent than the pool needs."""
        categories = {}
        for region in self.regions:
            found = self.api.get("videoCategories", part="snippet", regionCode=region)
            items = found.get("items", [])
            categories[region] = [item["id"] for item in items if item["snippet"]["assignable"]]
        for place in range(CATEGORIES):
            for region, ids in categories.items():
                if place < len(ids):
                    chart = self._add(self._chart(region, 1, videoCategoryId=ids[place]))
                    yield self._place(chart, {region})
        channels: dict[str, set[str]] = defaultdict(set)
        for video, item in self.videos.items():
            channels[item["snippet"]["channelId"]] |= self._found_in[video]
        asked = list(channels)[: math.ceil(settings.pool / POOL_PER_CHANNEL)]
        for channel in self.api.by_id("channels", asked, "contentDetails"):
            uploads = channel["contentDetails"]["relatedPlaylists"]["uploads"]
            yield self._place(self._add_playlist(uploads, 1), channels[channel["id"]])
        for item in list(self.videos.values())[: settings.search_budget]:
            words = " ".join(item["snippet"]["title"].split()[:5])
            results = self.api.items(
                "search", part="id", q=words, type="video", videoEmbeddable="true"
            )
            ids = [result["id"]["videoId"] for result in results]
            self.add_ids(ids)
            yield self._place(ids, self._found_in[item["id"]])

    def _place(self, videos: list[str], regions: set[str]) -> list[str]:
        for video in videos:
            self._found_in[video] |= regions
        return videos

    def _chart(self, region: str, pages: int, **category: str) -> Iterator[Answer]:
        chart = {"chart": "mostPopular", "regionCode": region, **category}
        return self.api.items("videos", pages, part=PARTS, **chart)

    def _add_playlist(self, playlist: str, pages: int) -> list[str]:
        entries = self.api.items("playlistItems", pages, part="snippet", playlistId=playlist)
        ids = [entry["snippet"]["resourceId"]["videoId"] for entry in entries]
        self.add_ids(ids)
        return ids

    def _add(self, items: Iterable[Answer]) -> list[str]:
        playable = []
        for item in items:
            if reason := why_unplayable(item, self.regions):
                self._dropped[item["id"]] = reason
            else:
                self.videos.setdefault(item["id"], item)
                playable.append(item["id"])
        return list(dict.fromkeys(playable))
