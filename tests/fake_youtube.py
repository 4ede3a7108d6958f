"""A stand-in for the Data API on loopback. Its answers are recorded ones with the ids changed."""

import copy
import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from tests.loopback import loopback_server

KEY = "AIza-a-secret-test-key"
CHART_LENGTH = 70
# Changes to the first videos of every chart, each of which makes one unplayable.
FAULTS = [
    {"status": {"embeddable": False}},
    {"status": {"madeForKids": True}},
    {"snippet": {"liveBroadcastContent": "live"}, "contentDetails": {"duration": "P0D"}},
    {"contentDetails": {"regionRestriction": {"allowed": []}}},
    {"contentDetails": {"regionRestriction": {"blocked": ["BR"]}}},
    {"contentDetails": {"contentRating": {"ytRating": "ytAgeRestricted"}}},
]


def error(status, reason, message="No."):
    return status, {"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}


class FakeYoutube:
    def __init__(self, recorded):
        self.recorded = recorded
        self.calls, self.mishaps, self.removed = [], [], set()
        self.quota, self.edition = 10_000, 0
        self.private, self.lengths = set(), {}

    def load(self, name):
        return json.loads((self.recorded / f"{name}.json").read_text(encoding="utf-8"))

    def answer(self, resource, query):
        if query.get("key") != KEY:
            status, body = error(400, "badRequest", f"API key {query.get('key')} not valid.")
            body["error"]["details"] = [{"reason": "API_KEY_INVALID"}]
            return status, body
        if self.mishaps:
            return self.mishaps.pop()
        if len(self.calls) >= self.quota:
            return 403, self.load("errors/quota_exceeded")
        self.calls.append((resource, query))
        if query.get("regionCode") == "XX":
            return error(400, "invalidRegionCode", "The region code is invalid.")
        if query.get("playlistId") in self.private:
            return error(403, "playlistItemsNotAccessible")
        if query.get("videoCategoryId") not in (None, "10", "20"):
            return error(400, "videoChartNotFound")
        return 200, getattr(self, resource)(query)

    def videos(self, query):
        if "id" in query:
            return {"items": self._videos(reversed(query["id"].split(",")))}
        prefix = f"{query['regionCode']}{query.get('videoCategoryId', '00')}"
        first = int(query.get("pageToken", 0))
        end = min(first + int(query.get("maxResults", 5)), CHART_LENGTH)
        more = {"nextPageToken": str(end)} if end < CHART_LENGTH else {}
        return {"items": self._videos(f"{prefix}{n:07}" for n in range(first, end)), **more}

    def videoCategories(self, query):
        return self.load("categories/video_category_by_region")

    def channels(self, query):
        uploads = {id: {"relatedPlaylists": {"uploads": f"U{id}"}} for id in query["id"].split(",")}
        return {"items": [{"id": id, "contentDetails": lists} for id, lists in uploads.items()]}

    def playlistItems(self, query):
        page = self.load("playlist_items/playlist_items_multi")
        for number, item in enumerate(page["items"], 100):
            item["snippet"]["resourceId"]["videoId"] = f"{query['playlistId'][:4]:_<4}{number:07}"
        return page

    def search(self, query):
        page = self.load("search/search_by_keywords_p1")
        for number, item in enumerate(page["items"], 100 * len(self.calls)):
            item["id"] = {"kind": "youtube#video", "videoId": f"SRCH{number:07}"}
        return page

    def _videos(self, ids):
        [recorded] = self.load("videos/videos_info_single")["items"]
        items = []
        for id in (id for id in ids if id not in self.removed):
            number, item = int(id[4:]), copy.deepcopy(recorded)
            item |= {
                "id": id,
                "status": {"embeddable": True},
                "contentDetails": {"duration": self.lengths.get(id, "PT4S")},
            }
            item["snippet"] |= {
                "title": f"Topic{number % 7} take {self.edition}",
                "channelId": f"C{number % 3}",
            }
            if number % 10:
                item["statistics"] = {"viewCount": str(number * (1 - 2 * self.edition) + 10**6)}
            for part, changes in (FAULTS[number] if number < len(FAULTS) else {}).items():
                item[part] |= changes
            items.append(item)
        return items


@contextmanager
def fake_youtube(recorded):
    fake = FakeYoutube(recorded)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            status, body = fake.answer(
                address.path.rpartition("/")[2], dict(parse_qsl(address.query))
            )
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    with loopback_server(Handler) as fake.url:
        yield fake
