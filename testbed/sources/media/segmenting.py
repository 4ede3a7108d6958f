"""Writes one rung of a video, or its sound, in pieces that a browser can join without a seam."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from testbed.files import replacing, write_bytes
from testbed.sources.media.encoding import CONVERTED_CRF, EncodedPicture, EncodedSound, write_tracks
from testbed.sources.media.fragments import SILENCE, SOUND_PIECE_S
from testbed.sources.media.probe import Probe
from testbed.sources.media.reading import Reader, opened

# A rung keeps its bitrate on average, and may exceed it by half for about two seconds.
PEAK, PEAK_BUFFER_S = 1.5, 2
# Cuts are whole milliseconds, so a frame this little before one is on it. The page allows the same.
ROUNDING_S = 0.0004
_FRAGMENTS = "empty_moov+default_base_moof"
Progress = Callable[[float], None]


def write_rung(
    path: Path,
    out: Path,
    probe: Probe,
    rung: tuple[int, float],
    cuts_s: Sequence[float],
    progress: Progress,
) -> None:
    """A piece starts with the first frame from each cut on. At 0 kbps it has what it needs."""
    options = {"movflags": f"{_FRAGMENTS}+frag_keyframe"}
    with (
        opened(path) as video,
        replacing(out) as partial,
        av.open(str(partial), "w", "mp4", options=options) as target,
    ):
        picture = _CutPicture(video, target, probe, *rung, cuts_s)
        write_tracks(video, target, probe, {video.picture: picture}, progress)


def write_sound(path: Path, out: Path, probe: Probe, progress: Progress) -> None:
    options = {"movflags": _FRAGMENTS, "frag_duration": str(round(SOUND_PIECE_S * 1e6) - 1)}
    with opened(path) as video:
        if not video.sound:
            write_bytes(out, SILENCE)
            return
        with (
            replacing(out) as partial,
            av.open(str(partial), "w", "mp4", options=options) as target,
        ):
            sound = EncodedSound(video, target, probe)
            write_tracks(video, target, probe, {video.sound: sound}, progress)


class _CutPicture(EncodedPicture):
    def __init__(
        self,
        video: Reader,
        target: OutputContainer,
        probe: Probe,
        height_px: int,
        kbps: float,
        cuts_s: Sequence[float],
    ) -> None:
        # With no other key frames and no reordering, each piece stands alone and starts on time.
        settings = "keyint=infinite:scenecut=0:bframes=0:cpu-independent=1"
        if kbps:
            peak = round(PEAK * kbps)
            settings += (
                f":bitrate={round(kbps)}:vbv-maxrate={peak}:vbv-bufsize={PEAK_BUFFER_S * peak}"
            )
        options = {"x264-params": settings, "forced-idr": "1"}
        options |= {} if kbps else {"crf": str(CONVERTED_CRF)}
        super().__init__(video, target, probe, height_px, options)
        stream, shape = self._stream, Fraction(probe.width_px, probe.height_px)
        # Every rung has the same shape on screen, and browsers widen a picture but keep its height.
        stream.width = max(int(shape * stream.height / 2) * 2, 2)
        stream.codec_context.sample_aspect_ratio = shape * stream.height / stream.width
        # Threads, and x264's code for one processor, would change the sizes from run to run.
        stream.codec_context.thread_count = 1
        self._key_frames = {math.ceil((cut_s - ROUNDING_S) / self._tick_s) for cut_s in cuts_s}

    def _prepare(self, frame: av.VideoFrame) -> int:
        ticks = super()._prepare(frame)
        if frame.pts in self._key_frames:
            frame.pict_type = av.video.frame.PictureType.I
        return ticks
