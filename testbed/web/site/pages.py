"""Renders participants' pages in their language, with the wording of their version."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from babel import Locale, UnknownLocaleError
from flask import current_app, g, render_template, request, url_for

from testbed.sessions.live import LiveStudy
from testbed.sources.source import SourceKind
from testbed.study.catalogs.stored import Listing, load_listing
from testbed.study.media.served import thumbnail_file
from testbed.study.versions.version import Version
from testbed.web.base import content_policy

YOUTUBE_SOURCES = {
    "script-src": {"https://www.youtube.com"},
    "frame-src": {"https://www.youtube-nocookie.com"},
    "img-src": {"https://i.ytimg.com"},
}


@dataclass(frozen=True)
class Card:
    """A video as a page shows it. Nothing here may tell whether it is cached."""

    video: int
    title: str
    byline: str
    length: str
    thumbnail: str | None


class Pages:
    def __init__(self, live: LiveStudy) -> None:
        self._listing = load_listing(live.study)
        self._has_thumbnail = cache(
            lambda version, video: bool(thumbnail_file(live.study, live.version(version), video))
        )
        self._words = cache(
            lambda version, language: live.version(version).settings.words(language)
        )
        self._policy = cache(lambda version: _policy_of(live.version(version)))

    def render(self, template: str, version: Version, language: str, **values: Any) -> str:
        if "visit" in values:
            g.content_policy = self._policy(version.id)
        return render_template(
            f"{template}.html",
            words=self._words(version.id, language),
            language=language,
            direction=locale_of(language).text_direction,
            **values,
        )

    def card(self, version: Version, video: int) -> Card:
        title, byline = self._listing.get(version.ids[video]) or Listing(version.ids[video], "")
        kind, place = version.sources[video]
        thumbnail = None
        if kind == SourceKind.YOUTUBE:
            thumbnail = f"https://i.ytimg.com/vi/{place}/mqdefault.jpg"
        elif self._has_thumbnail(version.id, video):
            thumbnail = url_for("media.thumbnail", version_id=version.id, video=video)
        return Card(video, title, byline, _clock(float(version.duration_s[video])), thumbnail)


def pages() -> Pages:
    return current_app.extensions["pages"]


def requested_language(version: Version) -> str:
    """The one that the link asks for, or else the browser's favourite among the study's."""
    languages = version.settings.languages
    if request.args.get("lang") in languages:
        return request.args["lang"]
    # Werkzeug's best_match prefers any exact match, so English would beat "el-GR" for "el".
    for wanted in (tag.lower() for tag, quality in request.accept_languages if quality):
        kin = [code for code in languages if _primary(code) == _primary(wanted)]
        if kin:
            return max(kin, key=lambda code: code.lower() == wanted)
    return languages[0]


@cache
def locale_of(language: str) -> Locale:
    with suppress(UnknownLocaleError, ValueError):
        return Locale.parse(language, sep="-")
    return Locale("en")


def language_name(language: str) -> str:
    locale = locale_of(language)
    known = language.startswith(locale.language)
    return (locale.display_name or language).capitalize() if known else language


def _primary(language: str) -> str:
    return language.lower().partition("-")[0]


def _clock(duration_s: float) -> str:
    if not duration_s > 0:
        return ""
    minutes, seconds = divmod(int(duration_s), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _policy_of(version: Version) -> str:
    more = dict(YOUTUBE_SOURCES) if SourceKind.YOUTUBE in version.source_kinds else {}
    if SourceKind.URL in version.source_kinds:
        # Hosts of video files often redirect to others, which cannot be known beforehand.
        schemes = {urlsplit(place).scheme for place in version.places(SourceKind.URL)}
        more["media-src"] = {"https:", *(f"{scheme}:" for scheme in schemes)}
    if any(version.delivery(arm).switches_quality for arm in version.settings.arms):
        more["media-src"] = {"blob:", *more.get("media-src", ())}
    return content_policy(more)
