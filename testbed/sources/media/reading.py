"""Reads the picture and the sound of a video, whatever its container and its clock."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from io import RawIOBase
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from testbed.sources.media.probe import Unplayable

# In a broadcast stream a longer step in time means that two recordings were joined.
MAX_STEP_S = 10
NO_VIDEO = "is damaged, or is not a video"
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EMFILE, errno.EROFS}


class Reader:
    """`faults_s` gathers the times, on the file's clock, at which something failed to decode."""

    def __init__(self, container: InputContainer) -> None:
        self.container = container
        pictures = [
            stream
            for stream in container.streams.video
            if not stream.disposition & Disposition.attached_pic
        ]
        if not pictures:
            raise Unplayable("has no picture")
        sounds = container.streams.audio
        self.picture = _main(pictures, "picture")
        self.sound = _main(list(sounds), "sound") if sounds else None
        self.picture.thread_type = "AUTO"
        self.may_jump = bool(av.format.Flags(container.format.flags) & av.format.Flags.ts_discont)
        self.faults_s: list[float] = []
        self._due_s: dict[int, Fraction] = {}
        self._read_s = 0.0

    @property
    def streams(self) -> list[Any]:
        return [self.picture, self.sound] if self.sound else [self.picture]

    @property
    def frame_rate(self) -> Fraction:
        return self.picture.guessed_rate or Fraction(25)

    def packets(self) -> Iterator[av.Packet]:
        """From the first key frame, each with a time, on a clock that never jumps."""
        shifts = dict.fromkeys(self.streams, 0)
        due: dict[Any, int] = {}
        for packet in self.container.demux(self.streams):
            stream = packet.stream
            starts = stream is self.sound or packet.is_keyframe
            if not packet.size or not (starts or stream in due):
                continue
            if packet.dts is None and packet.pts is None:
                packet.dts = due.get(stream, 0) - shifts[stream]
            if packet.dts is not None and self.may_jump and stream in due:
                step_s = (packet.dts + shifts[stream] - due[stream]) * packet.time_base
                if not -0.5 < step_s < MAX_STEP_S:
                    shifts[stream] = due[stream] - packet.dts
            for name in ("pts", "dts"):
                if (ticks := getattr(packet, name)) is not None:
                    setattr(packet, name, ticks + shifts[stream])
            if not packet.duration and stream is self.picture:
                packet.duration = round(1 / self.frame_rate / packet.time_base)
            due[stream] = _first_of(packet.dts, packet.pts) + (packet.duration or 0)
            self._read_s = time_of(packet)
            # A broadcast's demuxer also calls the place corrupt where two recordings are joined.
            if packet.is_corrupt and not self.may_jump:
                self.faults_s.append(self._read_s)
            yield packet

    def decode(self, stream: Any, packet: av.Packet | None) -> list[Any]:
        """The frames that this packet completes, each with a time. None gives the last ones."""
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.faults_s.append(self._read_s)
            return []
        for frame in frames:
            due_s = self._due_s.get(stream.index, Fraction(0))
            frame.time_base = stream.time_base
            frame.pts = _first_of(frame.pts, frame.dts, round(due_s / stream.time_base))
            if stream is self.picture:
                length_s = 1 / self.frame_rate
            else:
                length_s = Fraction(frame.samples, frame.rate)
            self._due_s[stream.index] = frame.pts * stream.time_base + length_s
            if frame.is_corrupt:
                self.faults_s.append(frame.time)
        return frames

    def pictures(self) -> Iterator[av.VideoFrame]:
        for packet in self.packets():
            if packet.stream is self.picture:
                yield from self.decode(self.picture, packet)
        yield from self.decode(self.picture, None)

    def first_picture(self) -> av.VideoFrame:
        for frame in self.pictures():
            return frame
        raise Unplayable(NO_VIDEO)


@contextmanager
def opened(source: Path | RawIOBase) -> Iterator[Reader]:
    """What FFmpeg cannot make sense of is raised as Unplayable, but a disk's faults as they are."""
    is_local = isinstance(source, Path)
    # A playlist posing as a video must not lead FFmpeg to a host, or from a host to a file.
    options = {"protocol_whitelist": "file" if is_local else "none"}
    place: Any = str(source.absolute()) if isinstance(source, Path) else source
    try:
        # Old cameras and editors write their tags in any encoding.
        with av.open(place, "r", container_options=options, metadata_errors="replace") as container:
            yield Reader(container)
    except av.FFmpegError as error:
        if error.errno in _MACHINE_FAULTS:
            raise OSError(error.errno, error.strerror) from error
        raise Unplayable(NO_VIDEO) from error


def time_of(packet: av.Packet) -> float:
    return float(_first_of(packet.pts, packet.dts) * packet.time_base)


def _first_of(*ticks: int | None) -> int:
    return next(value for value in ticks if value is not None)


def _main(streams: list[Any], kind: str) -> Any:
    """The default stream among those that can be decoded, or else the first."""
    known = [stream for stream in streams if stream.codec_context]
    if not known:
        raise Unplayable(f"has {kind} in a format that FFmpeg cannot decode")
    return min(known, key=lambda stream: not stream.disposition & Disposition.default)
