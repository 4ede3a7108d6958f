"""What is known of a video file, and what can be told of one without loading PyAV."""

import hashlib
import os
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# Boxes beyond this many mean a file in fragments, or none of this format.
_MOST_BOXES = 64
_JPEG_END = b"\xff\xd9"


class Unplayable(Exception):
    """The message goes on from the video's name: "is cut short"."""


@dataclass(frozen=True)
class Probe:
    """A video as it is served: upright, with square pixels, and starting at 0.

    `start_s` is the time of the first picture on the file's own clock. The last three say what
    every browser already plays.
    """

    start_s: float
    duration_s: float
    width_px: int
    height_px: int
    frame_rate: float
    keeps_picture: bool
    keeps_sound: bool
    keeps_container: bool

    @property
    def plays_as_is(self) -> bool:
        return self.keeps_picture and self.keeps_sound and self.keeps_container


class Clip(NamedTuple):
    """What a version keeps of a file: its content, and the height at which it is shown."""

    digest: str
    height_px: int
    plays_as_is: bool


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def boxes_of(path: Path, most: int) -> dict[int, bytes]:
    """The names of an MP4 file's parts, by where they start. None unless they fill it exactly."""
    boxes: dict[int, bytes] = {}
    at = 0
    with suppress(OSError, struct.error), path.open("rb") as file:
        end = os.fstat(file.fileno()).st_size
        while at < end and at not in boxes and len(boxes) < most:
            file.seek(at)
            size, boxes[at] = struct.unpack(">I4s", file.read(8))
            at += struct.unpack(">Q", file.read(8))[0] if size == 1 else size
        return boxes if at == end else {}
    return {}


def is_whole_mp4(path: Path) -> bool:
    """Whether the file has its index first, then its data, and is as long as it says."""
    names = boxes_of(path, _MOST_BOXES).values()
    return [name for name in names if name in (b"moov", b"mdat", b"moof")] == [b"moov", b"mdat"]


def is_whole_jpeg(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        file.seek(-len(_JPEG_END), os.SEEK_END)
        return file.read() == _JPEG_END
    return False
