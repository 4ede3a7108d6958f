"""Encodes a clip that pans across a scene, with a tune of its own."""

from pathlib import Path

import av
import numpy as np

from testbed.files import replacing
from testbed.sources.demo.scenes import draw_scene

WIDTH, HEIGHT, FRAMES_PER_S = 640, 360, 25
# An even step keeps the half-size colour planes in line with the picture.
PAN_PX = 2
SAMPLES_PER_S = 16_000
PENTATONIC = np.array([0, 2, 4, 7, 9, 12, 14, 16])


def write_clip(path: Path, topic: str, light: str, duration_s: int, seed: int) -> None:
    frames = duration_s * FRAMES_PER_S
    width = WIDTH + frames * PAN_PX
    scene = av.VideoFrame.from_image(draw_scene(topic, light, width, HEIGHT, seed))
    planes = scene.to_ndarray(format="yuv420p")
    luma, chroma = planes[:HEIGHT], planes[HEIGHT:].reshape(HEIGHT, width // 2)
    with (
        replacing(path) as partial,
        av.open(str(partial), "w", "mp4", options={"movflags": "faststart"}) as out,
    ):
        options = {"preset": "ultrafast", "crf": "21", "threads": "1"}
        picture = out.add_stream("libx264", FRAMES_PER_S, options)
        picture.width, picture.height = WIDTH, HEIGHT
        sound = out.add_stream("aac", SAMPLES_PER_S, {"aac_coder": "fast"}, layout="mono")
        tune = av.AudioFrame.from_ndarray(_tune(duration_s, seed)[None], "fltp", "mono")
        tune.sample_rate, tune.pts = SAMPLES_PER_S, 0
        out.mux([*sound.encode(tune), *sound.encode()])
        for index in range(frames):
            left = index * PAN_PX
            colour = chroma[:, left // 2 : (left + WIDTH) // 2].reshape(-1, WIDTH)
            window = np.concatenate([luma[:, left : left + WIDTH], colour])
            out.mux(picture.encode(av.VideoFrame.from_numpy_buffer(window, "yuv420p")))
        out.mux(picture.encode())


def _tune(duration_s: int, seed: int) -> np.ndarray:
    """Soft bell tones that wander over a pentatonic scale."""
    rng = np.random.default_rng(seed)
    root_hz = 196 * 2 ** (rng.integers(8) / 12)
    beat = int(rng.uniform(0.35, 0.6) * SAMPLES_PER_S)
    time = np.arange(2 * SAMPLES_PER_S) / SAMPLES_PER_S
    phase = 2 * np.pi * root_hz * 2 ** (PENTATONIC[:, None] / 12) * time
    bells = (
        (np.sin(phase) + 0.25 * np.sin(2 * phase)) * np.exp(-3 * time) * np.minimum(time * 80, 1)
    )
    samples = np.zeros((duration_s + 2) * SAMPLES_PER_S)
    note = 3
    for start in range(0, (duration_s - 1) * SAMPLES_PER_S, beat):
        note = (note + rng.choice([-2, -1, 1, 2])) % len(PENTATONIC)
        samples[start : start + len(time)] += 0.14 * bells[note]
    return samples[: duration_s * SAMPLES_PER_S].astype(np.float32)
