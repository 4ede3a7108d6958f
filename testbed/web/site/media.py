"""The researcher's own video files and their thumbnails."""

from pathlib import Path

from flask import Blueprint, Response, abort, request, send_file, session
from werkzeug.http import parse_range_header

from testbed.errors import StudyError
from testbed.web.base import live_study

blueprint = Blueprint("media", __name__, url_prefix="/media/<string(length=12):version_id>")

# A browser asks for all the rest of a video and then reads it at the speed of playback, which
# would hold a server thread for minutes. Given this much, it comes back for more.
CHUNK_BYTES = 1_000_000


@blueprint.get("/<int:video>")
def video(version_id: str, video: int) -> Response:
    source, root = _source(version_id, video)
    path = root / source.removeprefix("file:")
    kind = "video/webm" if path.suffix.lower() == ".webm" else "video/mp4"
    if height_px := request.args.get("height", type=int):
        path, kind = live_study().study.rendition(source, height_px), "video/mp4"
    wanted = parse_range_header(request.headers.get("Range"))
    if wanted and len(wanted.ranges) == 1:
        [(first, end)] = wanted.ranges
        if end is None and first >= 0:
            request.environ["HTTP_RANGE"] = f"bytes={first}-{first + CHUNK_BYTES - 1}"
    return _send(path, kind)


@blueprint.get("/<int:video>.jpg")
def thumbnail(version_id: str, video: int) -> Response:
    source, _ = _source(version_id, video)
    return _send(live_study().study.thumbnail(source), "image/jpeg")


def _source(version_id: str, video: int) -> tuple[str, Path]:
    live = live_study()
    if "token" not in session:
        abort(403)
    try:
        version = live.version(version_id if version_id.isalnum() else "")
        source = version.sources[video]
    except (StudyError, IndexError):
        abort(404)
    if not source.startswith("file:"):
        abort(404)
    return source, live.study.root / (version.settings.catalog.media or "")


def _send(path: Path, kind: str) -> Response:
    if not path.is_file():
        abort(404)
    response = send_file(path, kind, download_name="video", max_age=3600)
    response.cache_control.public, response.cache_control.private = False, True
    return response
