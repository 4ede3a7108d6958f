"""Decides whether a file is a whole video, and how much of it every browser already plays."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from testbed.sources.media.pictures import is_hdr, is_mirrored, shown_size
from testbed.sources.media.probe import Probe, Unplayable, is_whole_mp4
from testbed.sources.media.reading import Reader, opened, time_of
from testbed.sources.videos import MAX_DURATION_S

H264_PROFILES = {"Constrained Baseline", "Baseline", "Main", "High"}
# These hold H.264 with the time at which each frame is shown, so it can be copied out of them.
COPIED_FROM = {"mov", "matroska", "flv", "mpegts"}
# Longer side, then shorter. What has to be encoded anyway is made no larger than Full HD.
MAX_KEPT_PX, MAX_ENCODED_PX = (4096, 2304), (1920, 1080)
MAX_FRAME_RATE, MIN_ENCODED_RATE = 61, 10
# A stall starts on a frame, so a picture that is held for longer is filled with frames.
MAX_HELD_S = 0.5
MAX_SOUND_LAG_S = 0.05
# Recordings often start or stop in the middle of a frame.
RAGGED_EDGE_S = 0.5
MAX_MISSING_S = 1.0
_TOO_LONG = "is over 24 hours long"


class _Timing(NamedTuple):
    """The times of the pictures are in the order in which they are decoded."""

    pictures_s: np.ndarray
    sound_starts_s: float
    end_s: float


def probe_file(path: Path) -> Probe:
    """Reads every packet, but decodes only the first picture."""
    with opened(path) as video:
        timing = _timing(video)
        if (missing_s := _stated_end_s(video) - timing.end_s) > MAX_MISSING_S:
            there_s = timing.end_s - timing.pictures_s.min(initial=timing.end_s)
            raise Unplayable(f"is cut short, at {there_s:.0f} of {there_s + missing_s:.0f} s")
        has_faults = bool(video.faults_s)
    with opened(path) as video:
        first = video.first_picture()
        steps_s = np.diff(np.sort(timing.pictures_s))
        if not steps_s.any():
            raise Unplayable("is a still picture")
        if timing.end_s - first.time > MAX_DURATION_S:
            raise Unplayable(_TOO_LONG)
        rate = _frame_rate(video, steps_s)
        keeps_picture = (
            _picture_plays_everywhere(video, first)
            and rate < MAX_FRAME_RATE
            and 0 < steps_s.min() <= steps_s.max() <= MAX_HELD_S
            and timing.end_s - timing.pictures_s.max() <= MAX_HELD_S
            # Frames that are shown before the first key frame lean on some that are gone.
            and timing.pictures_s.argmin() == 0
            and not has_faults
        )
        on_time = timing.sound_starts_s < first.time + MAX_SOUND_LAG_S
        probe = Probe(
            first.time,
            round(timing.end_s - first.time, 3),
            *shown_size(video, first),
            rate / math.ceil(rate / MAX_FRAME_RATE) * math.ceil(MIN_ENCODED_RATE / rate),
            keeps_picture=True,
            keeps_sound=not video.sound or (_sound_plays_everywhere(video.sound) and on_time),
            keeps_container=abs(first.time) < 0.001 and _is_plain_mp4(video, path),
        )
    return probe if keeps_picture else _encoded(probe)


def decode_file(path: Path, probe: Probe, progress: Callable[[float], None]) -> Probe:
    """Decodes every frame, since damage shows in no other way. `progress` hears the share done."""
    with opened(path) as video:
        for packet in video.packets():
            video.decode(packet.stream, packet)
            progress((time_of(packet) - probe.start_s) / probe.duration_s)
        for stream in video.streams:
            video.decode(stream, None)
    for fault_s in np.sort(video.faults_s) - probe.start_s:
        if RAGGED_EDGE_S < fault_s < probe.duration_s - RAGGED_EDGE_S:
            raise Unplayable(f"is damaged at {fault_s:.1f} s")
    return replace(_encoded(probe), keeps_sound=False) if video.faults_s else probe


def stated_duration_s(video: Reader) -> float | None:
    """The length that the file's header gives, for a video that is not read through."""
    duration_s = round((video.container.duration or 0) / av.time_base, 3)
    if duration_s > MAX_DURATION_S:
        raise Unplayable(_TOO_LONG)
    return duration_s or None


def plays_everywhere(video: Reader, first: av.VideoFrame) -> bool:
    """As far as the header and the first picture tell."""
    return (
        _container_name(video) == "mov"
        and _picture_plays_everywhere(video, first)
        and (not video.sound or _sound_plays_everywhere(video.sound))
    )


def _picture_plays_everywhere(video: Reader, frame: av.VideoFrame) -> bool:
    codec = video.picture.codec_context
    return (
        _container_name(video) in COPIED_FROM
        and codec.codec.canonical_name == "h264"
        and codec.profile in H264_PROFILES
        and frame.format.name in ("yuv420p", "yuvj420p")
        and not (frame.interlaced_frame or is_hdr(frame) or is_mirrored(frame))
        # Browsers disagree on the size of a picture whose pixels are not square.
        and (video.picture.sample_aspect_ratio or 1) == 1
        and _shrinking(frame.width, frame.height, MAX_KEPT_PX) == 1
    )


def _container_name(video: Reader) -> str:
    return video.container.format.name.partition(",")[0]


def _sound_plays_everywhere(sound: Any) -> bool:
    codec = sound.codec_context
    return (
        codec.codec.canonical_name == "aac"
        and codec.profile in ("LC", "HE-AAC", "HE-AACv2")
        and codec.channels <= 2
        and codec.rate <= 48_000
    )


def _stated_end_s(video: Reader) -> float:
    """Where the header says that the file ends, on its own clock. A broadcast has no header."""
    if video.may_jump:
        return 0
    picture, container = video.picture, video.container
    # FFmpeg shortens the length of an AVI that is cut, but not its count of frames.
    ticks = picture.frames if _container_name(video) == "avi" else picture.duration
    # Subtitles may go on after the picture, and count in the length of the whole.
    whole_s = 0 if container.streams.subtitles else (container.duration or 0) / av.time_base
    return max(whole_s, float(((picture.start_time or 0) + (ticks or 0)) * picture.time_base))


def _timing(video: Reader) -> _Timing:
    pictures_s, sound_starts_s, end_s = [], math.inf, 0.0
    for packet in video.packets():
        at_s = time_of(packet)
        if packet.stream is video.picture:
            pictures_s.append(at_s)
        else:
            sound_starts_s = min(sound_starts_s, at_s)
        if not packet.is_discard:
            end_s = max(end_s, at_s + float((packet.duration or 0) * packet.time_base))
    return _Timing(np.array(pictures_s), sound_starts_s, end_s)


def _frame_rate(video: Reader, steps_s: np.ndarray) -> float:
    """Screen recorders state rates like 1,000, so the stated one must be near the usual step."""
    usual = 1 / float(np.median(steps_s[steps_s > 0]))
    return float(video.frame_rate) if math.isclose(video.frame_rate, usual, rel_tol=0.1) else usual


def _encoded(probe: Probe) -> Probe:
    scale = _shrinking(probe.width_px, probe.height_px, MAX_ENCODED_PX)
    width_px, height_px = (
        max(round(n * scale) // 2 * 2, 2) for n in (probe.width_px, probe.height_px)
    )
    return replace(probe, width_px=width_px, height_px=height_px, keeps_picture=False)


def _shrinking(width_px: int, height_px: int, limit_px: tuple[int, int]) -> float:
    return min(1, limit_px[0] / max(width_px, height_px), limit_px[1] / min(width_px, height_px))


def _is_plain_mp4(video: Reader, path: Path) -> bool:
    """With one picture, at most one sound, and a whole index before them."""
    streams = video.container.streams
    brand = video.container.metadata.get("major_brand", "qt")
    if _container_name(video) != "mov" or brand.startswith(("qt", "3g")):
        return False
    if len(streams.video) + len(streams.audio) > len(video.streams):
        return False
    return is_whole_mp4(path)
