"""Small videos in many formats, a host for them, and a look at what a study serves."""

import io
import re
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import unquote

import av
import numpy as np
from PIL import Image

from testbed.study.building import build
from testbed.study.folder import Study
from tests.loopback import loopback_server
from tests.studies import Participant, app_of, set_settings

RED, GREEN, BLUE = (200, 30, 30), (30, 200, 30), (30, 30, 200)
RATE = 25
HLG, BT2020 = 18, 9


def write_video(
    path,
    codec="libx264",
    container="mp4",
    *,
    sound=None,
    size=(160, 96),
    seconds=2,
    colour=BLUE,
    dark_s=0,
    pixels="yuv420p",
    offset_s=0,
    sound_s=None,
    rotation=0,
    mirrored=False,
    hdr=False,
    aspect=None,
    index_first=True,
    title=None,
):
    """A coloured ground with a white top left quarter, and noise along the bottom."""
    path.parent.mkdir(parents=True, exist_ok=True)
    flags = {"movflags": "faststart"} if index_first and container in ("mp4", "mov") else {}
    (width, height), rng = size, np.random.default_rng(0)
    with av.open(str(path), "w", container, options=flags) as out:
        if title:
            out.metadata["title"] = title
        picture = out.add_stream(codec, RATE, _QUICK.get(codec, {}))
        picture.width, picture.height, picture.pix_fmt = width, height, pixels
        if rotation or mirrored:
            picture.set_display_rotation(rotation, hflip=mirrored)
        if hdr:
            picture.codec_context.color_trc, picture.codec_context.color_primaries = HLG, BT2020
        if aspect:
            picture.codec_context.sample_aspect_ratio = aspect
        if sound:
            _add_tone(out, sound, offset_s, sound_s or seconds)
        for index in range(seconds * RATE):
            image = np.full((height, width, 3), colour, np.uint8)
            image[: height // 2, : width // 2] = 255
            image[-8:] = rng.integers(256, size=(8, width, 1))
            frame = av.VideoFrame.from_ndarray(image * (index >= dark_s * RATE), "rgb24")
            frame.pts, frame.time_base = index + offset_s * RATE, Fraction(1, RATE)
            out.mux(picture.encode(frame))
        out.mux(picture.encode())
    return path


_QUICK = {
    "libx264": {"preset": "veryfast", "threads": "1"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "libsvtav1": {"preset": "12", "svtav1-params": "lp=1"},
}


def _add_tone(out, codec, offset_s, seconds):
    rate = 48_000 if codec == "libopus" else 44_100
    stream = out.add_stream(codec, rate, {"strict": "experimental"}, layout="stereo")
    wave = 0.3 * np.sin(np.arange(seconds * rate) * 2 * np.pi * 440 / rate, dtype=np.float32)
    frame = av.AudioFrame.from_ndarray(np.stack([wave, wave]), "fltp", "stereo")
    frame.sample_rate, frame.pts, frame.time_base = rate, offset_s * rate, Fraction(1, rate)
    out.mux([*stream.encode(frame), *stream.encode()])


def study_of_clips(folder, **settings):
    """Every video in `clips` is in the catalog, and none is cached."""
    defaults = {"regions": ["GR"], "catalog": {"media": "clips"}, "cache": {"size": 0}}
    set_settings(folder, **defaults | settings)
    return folder


class Site:
    """Fetches media as a participant's browser does. `version` is the study's current one."""

    def __init__(self, folder, app):
        self.person = Participant(app).send(agree="yes")
        self.version = build(Study.open(folder)).version

    def get(self, video, suffix="", version=None):
        version = version or self.version
        address = f"/media/{version.id}/{version.ids.index(video)}{suffix}"
        with self.person.client.get(address) as response:
            assert response.status_code == 200, f"{video}{suffix}: {response.status}"
            return response.data

    def video(self, video, height_px=None, version=None):
        return described(self.get(video, f"?height={height_px}" * bool(height_px), version))

    def thumbnail(self, video):
        return Image.open(io.BytesIO(self.get(video, ".jpg")))


@contextmanager
def site_of(folder):
    with app_of(folder) as app:
        yield Site(folder, app)


def described(data):
    """`image` is a frame as a player shows it: upright, with square pixels."""
    with av.open(io.BytesIO(data), metadata_errors="replace") as video:
        picture = video.streams.video[0]
        decoded = list(video.decode())
        frames = [frame for frame in decoded if isinstance(frame, av.VideoFrame)]
        heard = [f.to_ndarray()[0] for f in decoded if isinstance(f, av.AudioFrame)]
        image = frames[-1].to_image()
        width = round(image.width * (picture.sample_aspect_ratio or 1))
        return SimpleNamespace(
            is_plain_mp4=data[4:8] == b"ftyp" and data.find(b"moov") < data.find(b"mdat"),
            codecs=[stream.codec_context.codec.canonical_name for stream in video.streams],
            pixels=frames[0].format.name,
            times_s=[frame.time for frame in frames],
            duration_s=video.duration / av.time_base,
            loudness=float(np.concatenate(heard).std()) if heard else None,
            image=image.resize((width, image.height)).rotate(frames[0].rotation, expand=True),
            samples=[frame.to_ndarray().tobytes() for frame in frames],
        )


def corners(image):
    """The nearest colour in each quarter, in reading order."""
    names = {"white": (255, 255, 255), "black": (0, 0, 0), "red": RED, "green": GREEN, "blue": BLUE}
    places = [(image.width * x // 4, image.height * y // 10) for y in (3, 7) for x in (1, 3)]
    return [
        min(names, key=lambda name: np.abs(np.subtract(names[name], image.getpixel(place))).sum())
        for place in places
    ]


@contextmanager
def video_host(folder):
    """Serves a folder on loopback. `ranges`, `status` and `most_bytes` make it a poorer host."""
    host = SimpleNamespace(ranges=True, status=None, most_bytes=None, asked=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.asked.append(self.path)
            file = folder / unquote(self.path.partition("?")[0][1:])
            if host.status or not file.is_file():
                self.send_error(host.status or 404)
                return
            data = file.read_bytes()
            wanted = host.ranges and re.match(r"bytes=(\d+)-", self.headers["Range"] or "")
            first = int(wanted[1]) if wanted else 0
            self.send_response(206 if wanted else 200)
            if wanted:
                self.send_header("Content-Range", f"bytes {first}-{len(data) - 1}/{len(data)}")
            self.send_header("Content-Length", len(data) - first)
            self.send_header("ETag", f'"{hash(data)}"')
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(data[first:][: host.most_bytes])

    with loopback_server(Handler) as host.url:
        yield host
