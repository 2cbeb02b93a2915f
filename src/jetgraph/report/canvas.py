"""A picture at a size for viewing, with smooth marks drawn in the picture's own coordinates."""

import numpy as np
from PIL import Image, ImageDraw

from ..pictures import brightness_range, load_colour
from .lettering import lettered

Colour = tuple[int, ...]

# Marks are drawn this many times larger and then reduced, since Pillow draws without anti-aliasing.
OVERSAMPLING = 2

# Line widths and font sizes are given for a canvas of this longer side, and grow with the square root of it.
REFERENCE_SIDE = 640

# Below this, marks shrink no further and points get no names.
SMALL_SIDE = 320

SHADOW = (0, 0, 0, 150)


def viewable(pixels: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Pixels of any depth as an RGB image of this size."""
    step = max(1, pixels.shape[1] // (3 * size[0]))  # three samples a pixel are enough against aliasing
    sampled = pixels[step // 2 :: step, step // 2 :: step]
    if sampled.dtype != np.uint8:
        sampled = (load_colour(sampled, brightness_range(pixels)) * 255 + 0.5).astype(np.uint8)
    image = Image.fromarray(sampled if sampled.ndim == 2 else sampled[..., :3])
    return image.resize(size, Image.Resampling.BICUBIC).convert("RGB")


class Canvas:
    def __init__(self, pixels: np.ndarray, side: int) -> None:
        height, width = pixels.shape[:2]
        self.zoom = zoom = side / max(width, height)
        self.picture = viewable(pixels, (max(1, round(width * zoom)), max(1, round(height * zoom))))
        self._marks = Image.new("RGBA", (OVERSAMPLING * self.picture.width, OVERSAMPLING * self.picture.height))
        self._draw = ImageDraw.Draw(self._marks)
        self._zoom = np.divide(self._marks.size, (width, height))
        self._unit = OVERSAMPLING * (max(side, SMALL_SIDE) / REFERENCE_SIDE) ** 0.5
        self._has_room = side >= SMALL_SIDE
        self._captions = 0

    def line(self, points: np.ndarray, colour: Colour, width: float) -> None:
        """A line through N×2 points, broken where one is missing."""
        places = self._places(points)
        for run in np.split(places, np.flatnonzero(np.isnan(places[:, 0]))):
            if len(run := run[~np.isnan(run[:, 0])]) > 1:
                self._draw.line(run.ravel().tolist(), colour, max(1, round(width * self._unit)), "curve")

    def dot(self, point: np.ndarray, colour: Colour, radius: float, is_hollow: bool = False) -> None:
        [place], reach = self._places(point), radius * self._unit
        if not np.isnan(place[0]):
            box = [*(place - reach), *(place + reach)]
            self._draw.ellipse(box, None if is_hollow else colour, colour, round(1.5 * self._unit))

    def label(self, point: np.ndarray, text: str) -> None:
        [place] = self._places(point)
        if self._has_room and not np.isnan(place[0]):
            self._write(place[0] + 4 * self._unit, place[1] - 4 * self._unit, text, 11, round(self._unit))

    def caption(self, text: str, colour: Colour) -> None:
        """A line of text with a swatch, at the top left, below the earlier ones."""
        unit = self._unit
        left, top = 6 * unit, (6 + 25 * self._captions) * unit
        right = left + 28 * unit + sum(font.getlength(piece) for piece, font in lettered(text, round(14 * unit)))
        self._draw.rounded_rectangle((left, top, right, top + 22 * unit), 4 * unit, (0, 0, 0, 185))
        self._draw.ellipse((left + 7 * unit, top + 7 * unit, left + 15 * unit, top + 15 * unit), colour)
        self._write(left + 21 * unit, top + 16 * unit, text, 14)
        self._captions += 1

    def finish(self) -> Image.Image:
        if area := self._marks.getbbox():
            left, top, right, bottom = (edge // OVERSAMPLING for edge in area)
            marks = self._marks.crop(tuple(OVERSAMPLING * edge for edge in (left, top, right + 1, bottom + 1)))  # type: ignore[arg-type]
            marks = marks.reduce(OVERSAMPLING)
            self.picture.paste(marks, (left, top), marks)
        return self.picture

    def _write(self, x: float, baseline: float, text: str, size: int, stroke: int = 0) -> None:
        for piece, font in lettered(text, round(size * self._unit)):
            self._draw.text((x, baseline), piece, "white", font, "ls", stroke_width=stroke, stroke_fill=(0, 0, 0, 220))
            x += font.getlength(piece)

    def _places(self, points: np.ndarray) -> np.ndarray:
        # A wild guess far off the canvas would take Pillow long to draw.
        return ((np.reshape(points, (-1, 2)) + 0.5) * self._zoom - 0.5).clip(-(10**5), 10**5)
