"""Finds the pieces of a fragmented MP4 file, which a browser fetches one at a time."""

from pathlib import Path

from testbed.sources.media.probe import boxes_of

SOUND_PIECE_S = 3.2
# What stands for the sound of a video that has none: an MP4 box that holds nothing.
SILENCE = b"\0\0\0\x08free"
_MOST_BOXES = 1_000_000


def piece_offsets(path: Path) -> list[int] | None:
    """Where each piece starts, and then where the last ends. The header lies before the first.

    Silence has no offsets, and a file that is missing or cut short gives None.
    """
    boxes = boxes_of(path, _MOST_BOXES)
    if list(boxes.values()) == [b"free"]:
        return []
    # The index of pieces comes last, so it shows that the file is whole.
    if list(boxes.values())[-1:] != [b"mfra"]:
        return None
    return [at for at, name in boxes.items() if name in (b"moof", b"mfra")]
