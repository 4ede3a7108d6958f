"""An independent record of the frames that a browser presents."""

import numpy as np

_RECORD = """() => {
    const video = document.querySelector("video");
    window.presented = [];
    const record = (now, frame) => {
        presented.push([frame.mediaTime, frame.expectedDisplayTime, frame.height]);
        video.requestVideoFrameCallback(record);
    };
    video.requestVideoFrameCallback(record);
}"""


def record_frames(page):
    """Return a function that gives each frame's place in s, time of showing in ms, and height."""
    page.evaluate(_RECORD)
    return lambda: np.array(page.evaluate("presented")).T


def switches_in(media_s, height_px):
    """Where each new height is first shown, and that height."""
    changed = np.flatnonzero(np.diff(height_px)) + 1
    return media_s[changed], height_px[changed]
