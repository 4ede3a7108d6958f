"""Writes a video as every browser plays it: H.264 and AAC in MP4, with the index first.

What is already fine is copied.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import repeat
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from testbed.files import replacing
from testbed.sources.media.filtering import Filters
from testbed.sources.media.pictures import BT709, Chain, picture_chain
from testbed.sources.media.probe import Probe
from testbed.sources.media.reading import Reader, opened, time_of

# A converted video stands for the original, so it gets a finer quality than a lowered one.
CONVERTED_CRF, LOWERED_CRF = 20, 23
KEY_FRAME_EVERY_S = 2
SAMPLES_PER_S, SOUND_KBPS = 48_000, 160
# An AAC decoder needs the packet before the first one that is heard.
SOUND_LEAD_S = 0.05


def write_video(
    path: Path,
    out: Path,
    probe: Probe,
    height_px: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Write the video at its own size, or at `height_px` where that is lower."""
    with (
        opened(path) as video,
        replacing(out) as partial,
        av.open(str(partial), "w", "mp4", options={"movflags": "faststart"}) as target,
    ):
        tracks: dict[Any, _Copied | _Encoded] = {}
        quality = {"crf": str(LOWERED_CRF if height_px else CONVERTED_CRF)}
        if probe.keeps_picture and not height_px:
            tracks[video.picture] = _Copied(video.picture, target, probe, _decoding_times(path))
        else:
            tracks[video.picture] = EncodedPicture(video, target, probe, height_px, quality)
        if video.sound and probe.keeps_sound:
            tracks[video.sound] = _Copied(video.sound, target, probe)
        elif video.sound:
            tracks[video.sound] = EncodedSound(video, target, probe)
        write_tracks(video, target, probe, tracks, progress)


def write_tracks(
    video: Reader,
    target: OutputContainer,
    probe: Probe,
    tracks: "Mapping[Any, _Copied | _Encoded]",
    progress: Callable[[float], None],
) -> None:
    """Pass each of the video's packets to the track of its stream, if that has one."""
    for packet in video.packets():
        progress((time_of(packet) - probe.start_s) / probe.duration_s)
        for ready in tracks[packet.stream].push(packet) if packet.stream in tracks else ():
            target.mux(ready)
    for track in tracks.values():
        target.mux(list(track.push(None)))


class _Copied:
    def __init__(
        self, source: Any, target: OutputContainer, probe: Probe, times: Iterator[int] | None = None
    ) -> None:
        self._stream = target.add_stream_from_template(source)
        self._start = round(probe.start_s / source.time_base)
        self._earliest_s, self._decoding_times = probe.start_s - SOUND_LEAD_S, times

    def push(self, packet: Any) -> Iterator[av.Packet]:
        if packet and (self._decoding_times or time_of(packet) > self._earliest_s):
            dts = next(self._decoding_times) if self._decoding_times else packet.pts
            packet.pts, packet.dts = packet.pts - self._start, dts - self._start
            packet.stream = self._stream
            yield packet


def _decoding_times(path: Path) -> Iterator[int]:
    """MP4 needs them and Matroska has none: the times of showing, in order and early enough."""
    with opened(path) as video:
        shown = np.array([p.pts for p in video.packets() if p.stream is video.picture])
    in_order = np.sort(shown)
    return iter((in_order - (in_order - shown).max()).tolist())


class _Encoded:
    """Decodes, filters and encodes one stream. `_ticks` counts what is written, in 1 / `rate` s."""

    def __init__(self, video: Reader, source: Any, stream: Any, probe: Probe) -> None:
        self._video, self._source, self._stream, self._probe = video, source, stream, probe
        self._filters = Filters(self._chain)
        self._ticks, self._tick_s = 0, 1 / Fraction(stream.codec_context.rate)

    def push(self, packet: av.Packet | None) -> Iterator[av.Packet]:
        for frame in self._video.decode(self._source, packet):
            frame.pts -= round(self._probe.start_s / frame.time_base)
            yield from self._encode(self._filters.push(frame))
        if packet is None:
            yield from self._encode(self._filters.push(None))
            yield from self._encode(self._padding())
            yield from self._stream.encode()

    def _encode(self, frames: Iterable[Any]) -> Iterator[av.Packet]:
        for frame in frames:
            frame.pts, frame.time_base = self._ticks, self._tick_s
            self._ticks += self._prepare(frame)
            yield from self._stream.encode(frame)

    def _chain(self, frame: Any) -> Chain:
        """Filters that fill every gap in time from what is written, and drop every overlap."""
        raise NotImplementedError

    def _prepare(self, frame: Any) -> int:
        """Make the frame ready for the encoder, and return its length in ticks."""
        raise NotImplementedError

    def _padding(self) -> Iterable[Any]:
        """Frames that follow the last decoded one."""
        return ()


class EncodedPicture(_Encoded):
    def __init__(
        self,
        video: Reader,
        target: OutputContainer,
        probe: Probe,
        height_px: int | None,
        options: dict[str, str],
    ) -> None:
        rate = Fraction(probe.frame_rate).limit_denominator(1001)
        stream = target.add_stream("libx264", rate, {"preset": "veryfast", **options})
        stream.height = min(height_px or probe.height_px, probe.height_px) // 2 * 2
        stream.width = max(round(probe.width_px * stream.height / probe.height_px / 2) * 2, 2)
        codec = stream.codec_context
        codec.gop_size, codec.thread_type = round(KEY_FRAME_EVERY_S * rate), "AUTO"
        codec.colorspace = codec.color_primaries = codec.color_trc = BT709
        super().__init__(video, video.picture, stream, probe)

    def _chain(self, frame: av.VideoFrame) -> Chain:
        steady = f"{1 / self._tick_s}:start_time={float(self._ticks * self._tick_s)}"
        return [*picture_chain(frame, self._stream.width, self._stream.height), ("fps", steady)]

    def _prepare(self, frame: av.VideoFrame) -> int:
        # Otherwise the encoder repeats the source's choice, and every frame may be a key frame.
        frame.pict_type = av.video.frame.PictureType.NONE
        self._last = frame
        return 1

    def _padding(self) -> Iterable[av.VideoFrame]:
        """The last picture is held for as long as the sound goes on."""
        return repeat(self._last, round(self._probe.duration_s / self._tick_s) - self._ticks)


class EncodedSound(_Encoded):
    def __init__(self, video: Reader, target: OutputContainer, probe: Probe) -> None:
        stream = target.add_stream("aac", SAMPLES_PER_S, layout="stereo")
        stream.bit_rate = 1000 * SOUND_KBPS
        super().__init__(video, video.sound, stream, probe)

    def _chain(self, frame: av.AudioFrame) -> Chain:
        first = round(self._ticks * self._tick_s * frame.rate)
        # With a maximum of 1, many loud channels mix down to two without clipping.
        resampling = f"{SAMPLES_PER_S}:async=1:first_pts={first}:rematrix_maxval=1"
        return [("aresample", resampling), ("aformat", "sample_fmts=fltp:channel_layouts=stereo")]

    def _prepare(self, frame: av.AudioFrame) -> int:
        return frame.samples

    def _padding(self) -> Iterator[av.AudioFrame]:
        """Silence for as long as the picture goes on, or a browser would wait for more sound."""
        while (left := round(self._probe.duration_s * SAMPLES_PER_S) - self._ticks) > 0:
            silence = np.zeros((2, min(left, SAMPLES_PER_S)), np.float32)
            frame = av.AudioFrame.from_ndarray(silence, "fltp", "stereo")
            frame.rate = SAMPLES_PER_S
            yield frame
