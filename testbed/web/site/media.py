"""The researcher's own video files and their thumbnails."""

from pathlib import Path

from flask import Blueprint, Response, abort, request, send_file, session
from werkzeug.http import parse_range_header

from testbed.errors import StudyError
from testbed.study.media_files import thumbnail_file, video_file
from testbed.study.versions.version import Version
from testbed.web.base import live_study

blueprint = Blueprint("media", __name__, url_prefix="/media/<string(length=12):version_id>")

# A browser asks for all the rest of a video and then reads it at the speed of playback, which
# would hold a server thread for minutes. Given this much, it comes back for more.
CHUNK_BYTES = 1_000_000


@blueprint.get("/<int:video>")
def video(version_id: str, video: int) -> Response:
    height_px = request.args.get("height", type=int)
    path = video_file(live_study().study, _version(version_id, video), video, height_px)
    kind = "video/webm" if path and path.suffix.lower() == ".webm" else "video/mp4"
    wanted = parse_range_header(request.headers.get("Range"))
    if wanted and len(wanted.ranges) == 1:
        [(first, end)] = wanted.ranges
        if end is None and first >= 0:
            request.environ["HTTP_RANGE"] = f"bytes={first}-{first + CHUNK_BYTES - 1}"
    return _send(path, kind)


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
    if not path or not path.is_file():
        abort(404)
    response = send_file(path, kind, download_name="video", max_age=3600)
    response.cache_control.public, response.cache_control.private = False, True
    return response
