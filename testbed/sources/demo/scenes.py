"""Draws a wide picture for each topic, for a clip to pan across."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

Colour = tuple[int, int, int]
# Shapes are drawn at twice the size and then reduced, which smooths their edges.
OVERSAMPLE = 2


@dataclass(frozen=True)
class Light:
    zenith: Colour
    horizon: Colour
    sun: Colour
    ground: Colour
    stars: bool = False


LIGHTS = {
    "at dawn": Light((92, 110, 190), (255, 200, 160), (255, 244, 214), (52, 44, 92)),
    "at noon": Light((40, 130, 225), (205, 236, 252), (255, 253, 235), (22, 88, 96)),
    "at sunset": Light((96, 36, 110), (255, 138, 66), (255, 226, 130), (48, 16, 48)),
    "by moonlight": Light((6, 12, 44), (58, 92, 150), (238, 242, 255), (6, 12, 30), stars=True),
    "in the mist": Light((150, 178, 186), (238, 242, 236), (255, 255, 255), (44, 76, 74)),
    "under the aurora": Light((14, 12, 56), (52, 214, 164), (226, 255, 240), (8, 26, 40), True),
    "in golden light": Light((222, 142, 52), (255, 238, 170), (255, 255, 240), (88, 48, 22)),
    "in spring": Light((240, 150, 186), (255, 236, 226), (255, 255, 250), (40, 98, 66)),
}


def blend(first: Colour, second: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


class Canvas:
    """Coordinates are in picture heights, from the top left."""

    def __init__(self, width: int, height: int, light: Light, rng: np.random.Generator) -> None:
        self.unit, self.width = height * OVERSAMPLE, width / height
        self.light, self.rng = light, rng
        rows = [blend(light.zenith, light.horizon, min(y / 180, 1)) for y in range(256)]
        sky = Image.fromarray(np.array(rows, np.uint8)[:, None])
        self.image = sky.resize((width * OVERSAMPLE, self.unit), Image.Resampling.BILINEAR)
        self._pen = ImageDraw.Draw(self.image, "RGBA")

    def shade(self, nearness: float, tint: Colour | None = None) -> Colour:
        ground = blend(self.light.ground, tint, 0.4) if tint else self.light.ground
        return blend(self.light.horizon, ground, 0.25 + 0.75 * nearness)

    def spots(self, per_height: float) -> np.ndarray:
        count = round(self.width * per_height)
        return (np.arange(count) + self.rng.uniform(0.1, 0.9, count)) / per_height

    def oval(self, x: float, y: float, rx: float, ry: float, fill: tuple[int, ...]) -> None:
        self._pen.ellipse([v * self.unit for v in (x - rx, y - ry, x + rx, y + ry)], fill)

    def shape(self, points: list[tuple[float, float]], fill: tuple[int, ...]) -> None:
        self._pen.polygon([(x * self.unit, y * self.unit) for x, y in points], fill)

    def box(self, x: float, y: float, width: float, height: float, fill: tuple[int, ...]) -> None:
        self.shape([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], fill)

    def ridge(
        self, level: float, height: float, waves: float, octaves: int, fill: Colour
    ) -> Callable[[float], float]:
        """Fill the picture below a wavy line, and return that line."""
        x = np.linspace(0, self.width, 900)
        y = np.full_like(x, level)
        for octave in range(octaves):
            frequency = waves * 2.1**octave * self.rng.uniform(0.8, 1.2)
            y += height * 0.5**octave * np.sin(frequency * x + self.rng.uniform(0, 7))
        self.shape([*zip(x, y, strict=True), (self.width, 1), (0, 1)], fill)
        return lambda at: float(np.interp(at, x, y))

    def sky(self) -> None:
        rng, sun = self.rng, self.light.sun
        for x in self.spots(70 if self.light.stars else 0.0001):
            size = rng.uniform(0.001, 0.004)
            self.oval(x, rng.uniform(0, 0.6), size, size, (255, 255, 255, 200))
        x, y = rng.uniform(1.0, 1.7), rng.uniform(0.18, 0.32)
        for radius, opacity in ((0.22, 22), (0.16, 34), (0.115, 56), (0.08, 255)):
            self.oval(x, y, radius, radius, (*sun, opacity))
        for x in self.spots(1.6):
            y, size = rng.uniform(0.08, 0.4), rng.uniform(0.1, 0.22)
            for dx, dy in ((0, 0), (size * 0.6, 0.025)):
                self.oval(x + dx, y + dy, size, size / 8, (*sun, 30 if self.light.stars else 80))


def _mountains(canvas: Canvas) -> None:
    for layer in range(5):
        canvas.ridge(0.46 + 0.11 * layer, 0.11 - 0.014 * layer, 3.5, 5, canvas.shade(layer / 4))


def _sea(canvas: Canvas) -> None:
    canvas.ridge(0.62, 0.06, 2.2, 3, canvas.shade(0.15))
    for layer in range(7):
        water = canvas.shade(0.25 + layer / 9, (0, 110, 200))
        line = canvas.ridge(0.6 + 0.06 * layer, 0.002 * (1 + layer), 34 - 3 * layer, 1, water)
        for x in canvas.spots(1.4 - layer * 0.2) if layer in (1, 3) else ():
            y, size = line(x) + 0.02, 0.06 + 0.04 * layer
            keel = y - size * 0.3
            hull = [(x - size * 0.6, keel), (x + size * 0.7, keel), (x + size * 0.4, y + 0.02)]
            canvas.shape([*hull, (x - size * 0.45, y + 0.02)], canvas.light.ground)
            for side in (0.6, -0.45):
                foot = keel - size * 0.06
                sail = [(x + side * 0.01, y - size * 1.6), (x + side * 0.01, foot)]
                canvas.shape([*sail, (x + side * size, foot)], canvas.light.sun)


def _forest(canvas: Canvas) -> None:
    for layer in range(4):
        green = canvas.shade(layer / 3, (10, 90, 40))
        line = canvas.ridge(0.58 + 0.12 * layer, 0.03, 3, 2, green)
        for x in canvas.spots(22 / (1 + layer)):
            size = canvas.rng.uniform(0.07, 0.12) * (1 + layer * 0.75)
            for tier in range(3):
                base, half = line(x) + 0.01 - size * 0.27 * tier, size * (0.27 - 0.06 * tier)
                canvas.shape([(x - half, base), (x + half, base), (x, base - size * 0.5)], green)


def _city(canvas: Canvas) -> None:
    for layer in range(3):
        for x in canvas.spots(8 - layer):
            width = canvas.rng.uniform(0.08, 0.14)
            top = canvas.rng.uniform(0.3, 0.55) + 0.15 * layer
            canvas.box(x, top, width, 1, canvas.shade(layer / 2))
            for y in np.arange(top + 0.02, 1, 0.04).tolist() if layer else ():
                for left in np.arange(x + 0.014, x + width - 0.02, 0.026).tolist():
                    if canvas.rng.random() < 0.5:
                        canvas.box(left, y, 0.013, 0.02, (255, 226, 140, 110 * layer))


def _desert(canvas: Canvas) -> None:
    for x in canvas.spots(0.8):
        size = canvas.rng.uniform(0.2, 0.34)
        peak = (x, 0.7 - size)
        canvas.shape([peak, (x - size * 1.2, 0.7), (x + size * 1.2, 0.7)], canvas.shade(0.15))
        canvas.shape([peak, (x + size * 0.3, 0.7), (x + size * 1.2, 0.7)], canvas.shade(0.45))
    for layer in range(4):
        sand = canvas.shade(0.2 + layer / 4, (250, 130, 30))
        canvas.ridge(0.66 + 0.085 * layer, 0.03, 4, 2, sand)


def _balloons(canvas: Canvas) -> None:
    for layer in range(3):
        canvas.ridge(0.76 + 0.08 * layer, 0.03, 3, 2, canvas.shade(layer / 2, (70, 150, 50)))
    cloths = [(232, 72, 85), (255, 186, 8), (38, 166, 154), (126, 87, 194), (255, 112, 67)]
    for x in canvas.spots(2.6):
        y, size = canvas.rng.uniform(0.2, 0.55), canvas.rng.uniform(0.05, 0.13)
        cloth = cloths[canvas.rng.integers(len(cloths))]
        rim = y + size * 0.65
        canvas.shape([(x - size * 0.8, rim), (x + size * 0.8, rim), (x, y + size * 1.6)], cloth)
        for share, fill in ((1, cloth), (0.62, canvas.light.sun), (0.26, cloth)):
            canvas.oval(x, y, size * share, size * 1.08, fill)
        canvas.box(x - size * 0.13, y + size * 1.55, size * 0.26, size * 0.2, (90, 56, 36))


TOPICS = {
    "Mountains": _mountains,
    "Sailing": _sea,
    "Forest": _forest,
    "City skyline": _city,
    "Pyramids": _desert,
    "Balloons": _balloons,
}


def draw_scene(topic: str, light: str, width: int, height: int, seed: int) -> Image.Image:
    canvas = Canvas(width, height, LIGHTS[light], np.random.default_rng(seed))
    canvas.sky()
    TOPICS[topic](canvas)
    return canvas.image.reduce(OVERSAMPLE)
