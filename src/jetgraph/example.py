"""An example: a picture and what is known about the object in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from .pictures import Picture, load_pixels

Box = tuple[float, float, float, float]

# Around landmarks or parts, in shares of their extent's longer side: jets on the outline need its outside too.
MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Example:
    """One picture of an object. With nothing else given, the object is the whole picture."""

    picture: Picture
    landmarks: np.ndarray | None = None
    """N×2 (x, y); NaN where missing."""
    box: Box | None = None
    mask: np.ndarray | None = None
    """H×W, true on the object."""
    parts: np.ndarray | None = None
    """H×W integers, 0 for the background."""
    landmark_names: tuple[str, ...] | None = None
    curves: tuple[np.ndarray, ...] = ()
    """Outlines, each K×2, that are carried along with the landmarks."""
    part_names: Mapping[int, str] = field(default_factory=dict)
    palette: Mapping[int, tuple[int, int, int]] = field(default_factory=dict)
    units_per_pixel: float | None = None

    def locate(self, pixels: np.ndarray) -> tuple[Box, np.ndarray | None]:
        """The object's box, and its boolean mask if it has one (alpha counts), checked against the loaded pixels."""
        pixels = load_pixels(pixels)
        height, width = pixels.shape[:2]
        mask = None if self.mask is None else np.asarray(self.mask) != 0
        if mask is None and pixels.ndim == 3 and pixels.shape[2] == 4 and np.ptp(pixels[..., 3]) > 0:
            mask = pixels[..., 3] > pixels[..., 3].max() / 2
        if self.box is not None:
            return self.box, mask
        if mask is not None:
            return _extent(np.argwhere(mask)[:, ::-1], 0, width, height), mask
        if self.landmarks is not None:
            return _extent(np.vstack([self.landmarks, *self.curves]), MARGIN, width, height), None
        if self.parts is not None:
            return _extent(np.argwhere(self.parts > 0)[:, ::-1], MARGIN, width, height), None
        return (0.0, 0.0, float(width), float(height)), None


def _extent(points: np.ndarray, margin: float, width: int, height: int) -> Box:
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    pad = margin * (high - low).max()
    low, high = np.maximum(low - pad, 0), np.minimum(high + pad, (width - 1, height - 1))
    return float(low[0]), float(low[1]), float(high[0] - low[0] + 1), float(high[1] - low[1] + 1)
