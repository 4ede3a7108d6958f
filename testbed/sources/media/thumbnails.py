"""A small picture for a video's card: a telling frame of it, or an image that is given."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO

import av
import numpy as np
from PIL import Image, ImageOps

from testbed.sources.media.filtering import Filters
from testbed.sources.media.pictures import picture_chain, shown_size
from testbed.sources.media.probe import Unplayable
from testbed.sources.media.reading import Reader

THUMBNAIL_PX = (480, 360)
# Shares of the video's length, in the order in which they are tried.
PLACES = (1 / 3, 1 / 2, 2 / 3, 5 / 6, 1 / 6)
# Of 255. A fade, a flash or a title on a plain ground has less.
TELLING_CONTRAST = 48


def frame_thumbnail(video: Reader, first: av.VideoFrame, duration_s: float) -> bytes:
    """The first frame tried that has enough contrast, or else the one with the most."""
    best, most = first, -1.0
    for frame in _candidates(video, first, duration_s):
        if (contrast := _contrast(frame)) > most:
            best, most = frame, contrast
        if most >= TELLING_CONTRAST:
            break
    size = shown_size(video, best)
    scale = min(1, *(limit / side for limit, side in zip(THUMBNAIL_PX, size, strict=True)))
    width_px, height_px = (max(round(side * scale), 1) for side in size)
    filters = Filters(
        lambda frame: [*picture_chain(frame, width_px, height_px), ("format", "rgb24")]
    )
    [shown] = (*filters.push(best), *filters.push(None))
    return _jpeg(shown.to_image())


def image_thumbnail(image: Path | IO[bytes]) -> bytes:
    try:
        with Image.open(image) as picture:
            picture.thumbnail(THUMBNAIL_PX)
            upright = ImageOps.exif_transpose(picture).convert("RGBA")
            ground = Image.new("RGBA", upright.size, "white")
            return _jpeg(Image.alpha_composite(ground, upright).convert("RGB"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise Unplayable("is damaged, or is not an image") from error


def _candidates(video: Reader, first: av.VideoFrame, duration_s: float) -> Iterator[av.VideoFrame]:
    """Key frames are quick to reach, so they come first. The very first frame comes last."""
    with suppress(av.FFmpegError):  # not every file or host lets one seek
        for exact in (False, True):
            for place in PLACES:
                at_s = first.time + place * duration_s
                video.container.seek(round(at_s * av.time_base))
                frame = next((f for f in video.pictures() if not exact or f.time >= at_s), None)
                if frame and frame.time > first.time:
                    yield frame
    yield first


def _contrast(frame: av.VideoFrame) -> float:
    grey = frame.to_ndarray(width=64, height=64, format="gray")
    return float(np.ptp(np.percentile(grey, [10, 90])))


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(file := BytesIO(), "JPEG", quality=82)
    return file.getvalue()
