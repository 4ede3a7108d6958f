"""Calls the Data API: retries, quota, and a journal from which an interrupted build resumes."""

import http.client
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from testbed.errors import StudyError

KEY_VARIABLE = "YOUTUBE_API_KEY"
# Points the client at a stand-in for the API.
ENDPOINT_VARIABLE = "QOSREC_YOUTUBE_ENDPOINT"
PAGE_SIZE = 50
RETRY_PAUSES_S = (0.5, 2, 8)
# Charts change daily, so older answers are asked for again.
JOURNAL_LASTS_S = 3 * 86_400
_NOTHING_THERE = {"videoChartNotFound", "notFound", "playlistNotFound"}
_PRIVATE_PLAYLIST = {"playlistItemsNotAccessible", "playlistForbidden"}
Answer = dict[str, Any]


class QuotaSpent(StudyError):
    pass


class YoutubeApi:
    """`units` and `searches` count the quota spent by this object, failed calls included."""

    def __init__(self, journal: Path | None = None) -> None:
        import httplib2
        from googleapiclient.discovery import build

        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not self._key:
            raise StudyError(f"Put a YouTube Data API key in the variable {KEY_VARIABLE}.")
        # The client logs whole addresses, and they hold the key.
        logging.getLogger("googleapiclient").setLevel(logging.CRITICAL)
        self._service = build(
            "youtube",
            "v3",
            developerKey=self._key,
            http=httplib2.Http(timeout=30),
            client_options={"api_endpoint": os.environ.get(ENDPOINT_VARIABLE)},
        )
        self.units = self.searches = 0
        self.oldest_answer = time.time()
        self._journal, self._answers = journal, _read_journal(journal)

    def get(self, resource: str, **parameters: Any) -> Answer:
        call = json.dumps([resource, parameters], sort_keys=True)
        if call not in self._answers:
            self._answers[call] = time.time(), self._ask(resource, parameters)
            # A playlist that is made public must be found by the next run.
            if self._journal and (resource != "playlistItems" or self._answers[call][1]):
                self._journal.parent.mkdir(exist_ok=True)
                with self._journal.open("a", encoding="utf-8") as file:
                    file.write(f"\n{json.dumps([call, *self._answers[call]])}")
        fetched_at, answer = self._answers[call]
        self.oldest_answer = min(self.oldest_answer, fetched_at)
        return answer

    def items(self, resource: str, pages: int = 1, **parameters: Any) -> Iterator[Answer]:
        for _ in range(pages):
            answer = self.get(resource, maxResults=PAGE_SIZE, **parameters)
            yield from answer.get("items", [])
            if "nextPageToken" not in answer:
                return
            parameters["pageToken"] = answer["nextPageToken"]

    def by_id(self, resource: str, ids: list[str], part: str) -> Iterator[Answer]:
        """Ids that YouTube does not know are simply absent."""
        for first in range(0, len(ids), PAGE_SIZE):
            batch = ",".join(ids[first : first + PAGE_SIZE])
            yield from self.get(resource, part=part, id=batch).get("items", [])

    def _ask(self, resource: str, parameters: dict[str, Any]) -> Answer:
        import httplib2
        from googleapiclient.errors import HttpError

        for pause_s in (*RETRY_PAUSES_S, 0):
            self.searches += resource == "search"
            self.units += resource != "search"
            # No exception is chained, since the client's own errors hold the key.
            try:
                answer = getattr(self._service, resource)().list(**parameters).execute()
                if _is_answer(answer):
                    return answer
                raise ValueError
            except ValueError:
                status, reasons, problem = 503, set[str](), "its answer was empty or cut short"
            except HttpError as error:
                status, (reasons, problem) = error.status_code, _explanation(error.content)
            except (OSError, http.client.HTTPException, httplib2.HttpLib2Error) as error:
                status, reasons, problem = 503, set(), f"no connection ({type(error).__name__})"
            problem = problem.replace(self._key, "[key]")
            if reasons & (_NOTHING_THERE | _PRIVATE_PLAYLIST):
                return {}
            if reasons & {"quotaExceeded", "dailyLimitExceeded"} or "per day" in problem:
                raise QuotaSpent(
                    "Today's YouTube quota is spent. What was fetched is kept: run the same "
                    "command after midnight Pacific Time, and it goes on from here."
                )
            if reasons & {"keyInvalid", "keyExpired", "API_KEY_INVALID"}:
                raise StudyError(f"YouTube does not accept the key in {KEY_VARIABLE}.")
            if "accessNotConfigured" in reasons:
                raise StudyError("Enable the YouTube Data API v3 in the key's Google project.")
            throttled = status == 429 or reasons & {"rateLimitExceeded", "userRateLimitExceeded"}
            if status < 500 and not throttled:
                break
            time.sleep(pause_s)
        region = f" for region {parameters['regionCode']}" if "regionCode" in parameters else ""
        raise StudyError(f"YouTube's {resource}.list failed{region}: {problem}")


def _is_answer(content: Any) -> bool:
    """The client hands over a body that is no JSON as text, and an absent one as {}."""
    return isinstance(content, dict) and ("items" in content or "kind" in content)


def _explanation(content: bytes) -> tuple[set[str], str]:
    try:
        error = json.loads(content)["error"]
        parts = [*error.get("errors", []), *error.get("details", [])]
        return {part.get("reason") for part in parts}, error["message"]
    except (ValueError, KeyError, TypeError, AttributeError):
        return set(), "its answer could not be read"


def _read_journal(path: Path | None) -> dict[str, tuple[float, Answer]]:
    answers = {}
    for line in path.read_text(encoding="utf-8").splitlines() if path and path.exists() else []:
        with suppress(ValueError):  # a line that an interruption cut short
            call, fetched_at, answer = json.loads(line)
            if time.time() - fetched_at < JOURNAL_LASTS_S and isinstance(answer, dict):
                answers[call] = fetched_at, answer
    return answers
