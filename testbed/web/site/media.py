"""The researcher's own video files and their thumbnails."""

from pathlib import Path

from flask import Blueprint, Response, abort, request, session

from testbed.errors import StudyError
from testbed.study.media.served import thumbnail_file, video_file
from testbed.study.media.tracks import track_file
from testbed.study.versions.version import Version
from testbed.web.base import file_response, live_study

blueprint = Blueprint("media", __name__, url_prefix="/media/<string(length=12):version_id>")


@blueprint.get("/<int:video>")
def video(version_id: str, video: int) -> Response:
    version, height_px = _version(version_id, video), request.args.get("height", type=int)
    path = video_file(live_study().study, version, video, height_px)
    return _send(path, "video/webm" if path and path.suffix.lower() == ".webm" else "video/mp4")


@blueprint.get("/<int:video>/<string(length=24):name>")
def track(version_id: str, video: int, name: str) -> Response:
    _version(version_id, video)
    return _send(track_file(live_study().study, name) if name.isalnum() else None, "video/mp4")


@blueprint.get("/<int:video>.jpg")
def thumbnail(version_id: str, video: int) -> Response:
    path = thumbnail_file(live_study().study, _version(version_id, video), video)
    return _send(path, "image/jpeg")


def _version(version_id: str, video: int) -> Version:
    if "token" not in session:
        abort(403)
    try:
        version = live_study().version(version_id if version_id.isalnum() else "")
    except StudyError:
        abort(404)
    return version if video < len(version.ids) else abort(404)


def _send(path: Path | None, kind: str) -> Response:
    try:
        return file_response(path or abort(404), kind, "private, max-age=3600")
    except OSError:
        # The fault is the server's, so the player waits, and does not count a failed video.
        abort(503)
