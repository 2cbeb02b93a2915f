"""Which pixels are the object's, by histograms of its colours and of those around it."""

import numpy as np

from ..engine.scene import Scene, View, lattice_points
from ..gabor.filters import blur, box_blur
from ..pyramid import affine_places
from ..runtime.kernels import kernel
from ..warp import size_and_angle

# Pixels of a map across the object.
RESOLUTION = 24
# Along brightness and each axis of chroma. Half of the latter's lie within SOFT of grey, where most colours do.
BINS, SOFT = 16, 0.4
# Shares of the object's histogram, of the surroundings' and of the mean map that each frame renews.
RATES, MAP_RATE = (0.04, 0.08), 0.1
# In the object's units: the surroundings count less by a factor e at this distance, and the nearest make the contrast.
FALLOFF, RING = 0.8, 0.3
# What the likeliest background in the box still counts for.
LEAST_WEIGHT = 0.05
# A side moves out if something beyond it is the object's with the first probability, and in if nothing within it
# reaches the second. Both are looked for this far off, in the object's units.
SURELY, HARDLY, BAND = 0.6, 0.4, 0.12
# How far a side then moves in one frame, as a share of the box, for each unit of probability.
SIDE_GAIN = 0.2

_SPREAD = np.array([0.1, 0.8, 0.1], np.float32)


class Foreground:
    """A *map* holds, for a lattice about a pose, the probability that each pixel belongs to the object."""

    def __init__(self, view: View, shifts: np.ndarray) -> None:
        """`shifts` is (rows, columns, 2): the lattice of places that `response` is to judge."""
        self._extent = extent = np.array(view.extent)
        columns, rows = (2 * abs(shifts).max(axis=(0, 1)) * RESOLUTION).round().astype(int)
        self._shape, self._points = (rows, columns), lattice_points(rows, columns, 1 / RESOLUTION)
        self._to_object = np.array([[1, 0, (1 - columns) / 2], [0, 1, (1 - rows) / 2], [0, 0, RESOLUTION]]) / RESOLUTION
        self._lines = self._points[0, :, 0], self._points[:, 0, 1]
        beyond = (abs(self._points) - extent / 2).max(axis=-1)
        own = view.coverage(self._points, 1 / RESOLUTION) + 1e-6 * (beyond < 0)
        own *= np.maximum(1 - ((2 * self._points / extent) ** 2).sum(axis=-1) / 1.3, 0.01)
        around, ring = (beyond > 0.05) * np.exp(-beyond / FALLOFF), (beyond > 0) & (beyond < RING)
        self._weights = [weights.ravel() / weights.sum() for weights in (own, around)]
        self._contrast = (own / own.sum() - ring / ring.sum()).astype(np.float32)
        self._boxes = [
            _unit_rows(((0.45 * side - abs(line - places[:, None])) * RESOLUTION + 0.5).clip(0, 1))
            for side, line, places in zip(extent, self._lines, (shifts[0, :, 0], shifts[:, 0, 1]), strict=True)
        ]
        low, high = np.quantile(view.scene.sample(view.pose @ self._to_object, self._shape), (0.01, 0.99)).tolist()
        span = max(high - low, 0.01 * view.scene.contrast)
        self._brightness, self._has_colour = (low - 0.1 * span, BINS / (1.2 * span)), bool(view.scene.chroma)
        self._histograms = np.zeros((2, BINS**3), np.float32)
        self._count(bins := self.bins(view.scene, view.pose), np.ones(2))
        self._mean = self.map(bins)
        x, y = self._points.reshape(-1, 2).T
        disc = np.hypot(x, y) < 0.65 * extent.max()
        self._moments = np.array([disc * term for term in (1, x, y, x * x, y * y, x * y)], np.float32)
        self._first_axis = self._axis(self._mean)
        within, outside = self._sides(self._mean)
        self._limits = np.minimum(within, HARDLY), np.maximum(outside, SURELY)  # the first box is right as it is

    def bins(self, scene: Scene, pose: np.ndarray) -> np.ndarray:
        """Each pixel's place in the histograms."""
        places = affine_places(matrix := pose @ self._to_object, self._shape)
        step = size_and_angle(matrix)[0]
        chroma = scene.chroma.sample_at(places, step) if scene.chroma and self._has_colour else np.zeros_like(places)
        return _bins(scene.sample_at(places, step).ravel(), chroma.reshape(2, -1), *self._brightness)

    def map(self, bins: np.ndarray) -> np.ndarray:
        return self._probabilities.take(bins).reshape(self._shape)

    def response(self, chances: np.ndarray) -> np.ndarray:
        """A map's mean within the box, at each of the shifts."""
        return self._boxes[1] @ chances @ self._boxes[0].T

    def contrast(self, chances: np.ndarray) -> float:
        """Up to 1: how much more of a map lies in the box than around it."""
        return float(np.vdot(chances, self._contrast))

    def step(self, chances: np.ndarray) -> np.ndarray:
        """Moves each side towards the outline, and turns a long object. Colours that may be either's move nothing."""
        (within, outside), (low, high) = self._sides(chances), self._limits
        outward = SIDE_GAIN * (np.maximum(outside - high, 0) - np.maximum(low - within, 0))
        width, height = outward.sum(axis=1)
        x, y = (outward[:, 1] - outward[:, 0]) * self._extent / 2
        axis = self._axis(chances)
        turn = np.angle(axis * self._first_axis.conjugate()) / 2 * min(abs(axis), abs(self._first_axis)) ** 2
        return np.array([x, y, (width + height) / 2, (width - height) / 2, turn])

    def weights(self, points: np.ndarray) -> np.ndarray:
        """Up to 1: how far each of the object's (..., 2) points has lately been foreground."""
        index = (points * RESOLUTION + np.array(self._shape[::-1]) / 2).astype(int)
        chances = box_blur(self._mean[None], 2)[0]
        chances = chances[index[..., 1], index[..., 0]] / chances[self._contrast > 0].max()
        return LEAST_WEIGHT + (1 - LEAST_WEIGHT) * np.minimum(chances, 1)

    def learn(self, bins: np.ndarray, share: float) -> None:
        self._mean = self._mean + share * MAP_RATE * (self.map(bins) - self._mean)
        self._count(bins, share * np.array(RATES))

    def _count(self, bins: np.ndarray, rates: np.ndarray) -> None:
        counts = np.array([np.bincount(bins, weights, BINS**3) for weights in self._weights], np.float32)
        self._histograms = self._histograms + rates.astype(np.float32)[:, None] * (counts - self._histograms)
        smooth = blur(self._histograms.reshape(-1, BINS, BINS), _SPREAD, 1).reshape(2, BINS, -1)
        own, around = (_BRIGHTNESS_SPREAD @ smooth).reshape(2, -1)
        self._probabilities = (own + 2e-5) / (own + around + 1e-4)  # a colour never seen is seldom the object's

    def _axis(self, chances: np.ndarray) -> complex:
        """Its angle is twice that of the foreground's long axis, and its length is up to 1, for a line."""
        total, x, y, xx, yy, xy = (self._moments @ np.maximum(chances.ravel() - 0.5, 1e-6)).tolist()
        xx, yy, xy = xx - x * x / total, yy - y * y / total, xy - x * y / total
        return complex(xx - yy, 2 * xy) / (xx + yy)

    def _sides(self, chances: np.ndarray) -> np.ndarray:
        """(2, 2, 2): a map's highest value just within and just outside, along x and y, at the low and high side."""
        smooth = box_blur(chances[None], 1)[0]
        inside = [abs(line) < side / 2 + 0.01 for line, side in zip(self._lines, self._extent, strict=True)]
        profiles = smooth[inside[1]].max(axis=0), smooth[:, inside[0]].max(axis=1)
        places = (self._extent / 2 + np.outer((-BAND, 0.6 * BAND), np.sqrt(self._extent)))[..., None] * (-1, 1)
        return np.stack([np.interp(places[:, axis], self._lines[axis], profiles[axis]) for axis in range(2)], axis=1)


_BRIGHTNESS_SPREAD = sum(tap * np.eye(BINS, k=k, dtype=np.float32) for k, tap in enumerate(_SPREAD, -1))


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    return (rows / rows.sum(axis=1).max()).astype(np.float32)


@kernel
def _bins(grey: np.ndarray, chroma: np.ndarray, low: float, gain: float) -> np.ndarray:
    out = np.empty(len(grey), np.intp)
    for n in range(len(grey)):
        index = int(min(max((grey[n] - low) * gain, 0), BINS - 1))
        for axis in range(2):
            value = chroma[axis, n]
            index = index * BINS + int(BINS / 2 * (1 + value / (abs(value) + SOFT)))
        out[n] = index
    return out
