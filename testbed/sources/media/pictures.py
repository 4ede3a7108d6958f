"""Makes decoded pictures what a viewer should see: upright, progressive, in ordinary colours."""

import av
import numpy as np

from testbed.sources.media.reading import Reader

Chain = list[tuple[str, str]]
# Codes of ITU-T H.273, which FFmpeg uses too.
BT709, UNSPECIFIED, PQ, HLG = 1, 2, 16, 18
WIDE_PRIMARIES = {9, 11, 12}
LOWEST_HD_PX = 720
# By quarter turns anticlockwise.
_TURNS: list[Chain] = [
    [],
    [("transpose", "cclock")],
    [("hflip", ""), ("vflip", "")],
    [("transpose", "clock")],
]


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (PQ, HLG)


def is_mirrored(frame: av.VideoFrame) -> bool:
    if not (stored := frame.side_data.get("DISPLAYMATRIX")):
        return False
    return bool(np.linalg.det(np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2]) < 0)


def shown_size(video: Reader, frame: av.VideoFrame) -> tuple[int, int]:
    """Width and height once the pixels are square and the picture is upright."""
    width_px = round(frame.width * (video.picture.sample_aspect_ratio or 1))
    return (frame.height, width_px) if _turns(frame) % 2 else (width_px, frame.height)


def picture_chain(frame: av.VideoFrame, width_px: int, height_px: int) -> Chain:
    """FFmpeg's filters that bring such a frame to this shown size, as 8-bit BT.709."""
    if _turns(frame) % 2:
        width_px, height_px = height_px, width_px
    scale = f"{width_px}:{height_px}:out_color_matrix=bt709:out_range=tv"
    if frame.colorspace == UNSPECIFIED:
        # Players guess the colours from the height, which is about to change.
        scale += f":in_color_matrix={'bt709' if frame.height >= LOWEST_HD_PX else 'bt601'}"
    if is_hdr(frame) or frame.color_primaries in WIDE_PRIMARIES:
        # This clips highlights. The perceptual intent keeps them, but halves the brightness.
        scale += ":out_transfer=bt709:out_primaries=bt709:intent=relative_colorimetric"
    return [
        ("bwdif", "mode=send_frame:deint=interlaced"),
        ("scale", scale),
        ("format", "yuv420p"),
        *([("vflip", "")] if is_mirrored(frame) else []),
        *_TURNS[_turns(frame)],
        ("setsar", "1"),
    ]


def _turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4
