"""The part of a picture that is labelled, at the resolution that the labelling works in."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ..pictures import brightness_range, load_colour
from ..pyramid import Pyramid

PointMap = Callable[[np.ndarray], np.ndarray]

# A warp is smooth, so it is computed only at every so many cells.
WARP_STRIDE = 4

# Deep pictures are brought to 8 bits in bands of this many rows, so that no float copy of them is made.
BAND_ROWS = 256


@dataclass(frozen=True)
class Window:
    """An upright rectangle of whole pixels, divided into (rows, columns) *cells*."""

    left: int
    top: int
    width: int
    height: int
    shape: tuple[int, int]

    @classmethod
    def around(cls, points: np.ndarray, step: float, picture_shape: tuple[int, ...]) -> Window:
        """What the picture has of the N×2 points' extent, in cells of about `step` pixels. Never empty."""
        size = np.array(picture_shape[1::-1])
        low = np.clip(np.floor(points.min(axis=0)), 0, size - 1).astype(int)
        high = np.clip(np.ceil(points.max(axis=0)), low, size - 1).astype(int)
        width, height = (high - low + 1).tolist()
        return cls(int(low[0]), int(low[1]), width, height, (max(2, round(height / step)), max(2, round(width / step))))

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    @property
    def matrix(self) -> np.ndarray:
        """3×3, from cells to the picture's pixels."""
        x, y = self.width / self.shape[1], self.height / self.shape[0]
        return np.array([[x, 0, self.left + (x - 1) / 2], [0, y, self.top + (y - 1) / 2], [0, 0, 1]])

    @property
    def step(self) -> float:
        """A cell's side in pixels."""
        return math.sqrt(self.width * self.height / math.prod(self.shape))

    def crop(self, pixels: np.ndarray) -> np.ndarray:
        """The window's own pixels as uint8 RGB, in a new array."""
        inside = pixels[self.slices]
        crop = np.empty((self.height, self.width, 3), np.uint8)
        if pixels.dtype == np.uint8:
            crop[...] = inside[..., None] if inside.ndim == 2 else inside[..., :3]
            return crop
        black, white = brightness_range(inside)
        opaque = inside if inside.ndim == 2 else inside[..., :3]
        brightest = float(opaque.max())
        levels = black, min(white, 2 * brightest - black) if brightest > black else white  # dim ones keep their shades
        for top in range(0, self.height, BAND_ROWS):
            crop[top : top + BAND_ROWS] = load_colour(opaque[top : top + BAND_ROWS], levels) * 255 + 0.5
        return crop

    def reduce(self, crop: np.ndarray) -> np.ndarray:
        """Each cell's uint8 colour."""
        return np.array(Image.fromarray(crop).resize(self.shape[::-1], Image.Resampling.BILINEAR, reducing_gap=1.0))

    def pick(self, labels: np.ndarray) -> np.ndarray:
        """The values of a whole picture's labels at the cells' centres."""
        return _nearest(labels[self.slices], self.shape)

    def spread(self, cells: np.ndarray, picture_shape: tuple[int, ...], outside: int) -> np.ndarray:
        """A whole picture's int32 labels, each pixel with its cell's."""
        labels = np.full(picture_shape[:2], outside, np.int32)
        labels[self.slices] = _nearest(cells.astype(np.int32), (self.height, self.width))
        return labels

    def sources(self, to_source: PointMap) -> np.ndarray:
        """(rows, columns, 2): where a smooth map of the picture's (..., 2) points puts each cell."""
        y, x = np.mgrid[tuple(slice(0, side + WARP_STRIDE, WARP_STRIDE) for side in self.shape)]
        coarse = to_source(np.stack([x, y, np.ones_like(x)], axis=-1) @ self.matrix[:2].T).astype(np.float32)
        to_coarse = np.diag([1 / WARP_STRIDE, 1 / WARP_STRIDE, 1])
        return np.moveaxis(Pyramid(np.moveaxis(coarse, -1, 0)).sample(to_coarse, self.shape), 0, -1)

    def carry(self, labels: np.ndarray, to_source: PointMap) -> np.ndarray:
        """Another picture's labels at the cells' `sources`."""
        x, y = np.rint(self.sources(to_source)).astype(int).transpose(2, 0, 1)
        return labels[y.clip(0, labels.shape[0] - 1), x.clip(0, labels.shape[1] - 1)]


def _nearest(labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    rows, columns = (
        ((np.arange(new) + 0.5) * (old / new)).astype(int) for old, new in zip(labels.shape, shape, strict=True)
    )
    return labels[rows][:, columns] if len(rows) < len(labels) else labels.take(columns, axis=1)[rows]
