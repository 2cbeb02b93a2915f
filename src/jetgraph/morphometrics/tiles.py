"""A flat, rigid thing's exact pose from a rough one, by the small tiles of it that have marks across its length.

Tiles are compared one by one, so some may be hidden. Long edges are ignored: they fit at any size.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from ..example import Box
from ..pyramid import Pyramid
from ..warp import size_and_angle, transform_points

# The box is compared at about this many pixels, in tiles of this side that overlap by half.
AREA, TILE = 60_000, 24
MOST_TILES = 96

# A tile with less than this share of the strong tiles' contrast is blank.
BLANK = 0.2

# How far the rough pose may be off: in shares of the length along it and across it, and in size.
REACH_ALONG, REACH_ACROSS, REACH_SIZE = 0.15, 0.03, 0.25

# Poses are drawn from pairs of tiles, each at one of its best places. Ticks give a tile many that are equally good.
DRAWS, PLACES = 6000, 6

# Blurred more than this, numerals become blobs, which resemble the ticks of another ruler.
MOST_BLUR = 2.2

# A pose whose mean squared correlation is below this is not worth refining.
HOPELESS = 0.12

# The blur at each Gauss-Newton step. The soft ones reach tiles that a tilt has moved by a few pixels.
SOFTENING = (2,) * 8 + (1,) * 6


@dataclass(frozen=True, eq=False)
class TileFit:
    size: float
    """The picture's pixels to one of the example's, along the line on which the agreeing tiles lie."""
    agreement: np.ndarray
    """Each tile's correlation with the picture."""


class Tiles:
    """The tiles of a box in a picture. They lie in a strip, whose x runs along the box's longer side."""

    def __init__(self, example: Pyramid, box: Box) -> None:
        x, y, width, height = box
        self.step = max(1.0, min(math.sqrt(width * height / AREA), min(width, height) / TILE))
        self.shape = round(min(width, height) / self.step), round(max(width, height) / self.step)
        self.least_size = 1 / MOST_BLUR / self.step
        self.side = min(TILE, self.shape[0])
        axes = self.step * (np.eye(2) if width >= height else np.array([(0, -1), (1, 0)]))
        self._middle = (np.array(self.shape[::-1]) - 1) / 2
        self._to_example = _affine(axes, (x + (width - 1) / 2, y + (height - 1) / 2) - axes @ self._middle)
        self._strip = _sample(example, self._to_example, self.shape)
        rows, columns = (np.linspace(0, n - self.side, 2 * n // self.side - 1).round().astype(int) for n in self.shape)
        self.corners = np.stack(np.meshgrid(columns, rows, indexing="ij"), -1).reshape(-1, 2)
        contrast = np.linalg.norm(self._cut(_slopes(self._strip, 1)), axis=(1, 2))
        marked = np.flatnonzero(contrast > BLANK * np.quantile(contrast, 0.95) + 1e-4 * contrast.max())
        self.corners = self.corners[marked[np.linspace(0, len(marked) - 1, min(len(marked), MOST_TILES)).astype(int)]]
        self.centres = self.corners + (self.side - 1) / 2

    def fit(self, picture: Pyramid, rough: np.ndarray, flip: tuple[int, int] = (1, 1)) -> TileFit:
        """`rough` is 3×3, from the example to the picture. `flip` first turns the strip over along and across."""
        pose = rough @ self._to_example @ _affine(np.diag(flip), self._middle - flip * self._middle)
        blur = max(1.0, 1 / size_and_angle(pose)[0])  # the example must not be sharper than the picture can be
        tiles, nothing = _unit(self._cut(_slopes(self._strip, blur))), TileFit(math.nan, np.zeros(len(self.corners)))
        for _ in range(2):  # the tiles tell more once their size is nearly right
            if size_and_angle(pose)[0] < self.least_size * self.step:
                return nothing
            agreement, change = self._vote(self._correlations(tiles, picture, pose, blur))
            if _weights(agreement).mean() < HOPELESS:
                return nothing
            pose = pose @ change
        for softer in SOFTENING:
            strips = self._strip, _sample(picture, pose, self.shape)
            agreement, change = self._step(*(_unit(self._cut(_slopes(strip, softer * blur))) for strip in strips))
            pose = pose @ change
        line = np.linalg.eigh(np.cov(self.centres.T, aweights=_weights(agreement) + 1e-9, ddof=0))[1][:, -1]
        ends = _project(pose, self.centres.mean(axis=0) + np.outer((-1, 1), line) * self.shape[1] / 2)
        return TileFit(math.dist(*ends) / self.shape[1] / self.step, agreement)

    def _cut(self, strip: np.ndarray, reach: tuple[int, int] = (0, 0)) -> np.ndarray:
        """Each tile's pixels. With a reach in x and y, the strip has that margin, and the tiles get it too."""
        windows = sliding_window_view(strip, (self.side + 2 * reach[1], self.side + 2 * reach[0]))
        return windows[self.corners[:, 1], self.corners[:, 0]]

    def _correlations(self, tiles: np.ndarray, picture: Pyramid, pose: np.ndarray, blur: float) -> np.ndarray:
        """(tiles, rows, columns): the correlation at each shift, with no shift in the middle."""
        x, y = (round(share * self.shape[1]) + self.side // 2 for share in (REACH_ALONG, REACH_ACROSS))
        wider = self.shape[0] + 2 * y, self.shape[1] + 2 * x
        slopes = _slopes(_sample(picture, pose @ _affine(np.eye(2), (-x, -y)), wider), blur)
        power = np.roll(ndimage.uniform_filter(slopes**2, self.side), -(self.side // 2), (0, 1))
        windows, lengths = self._cut(slopes, (x, y)), self.side * np.sqrt(power + 1e-4 * power.mean() + 1e-30)
        size = [fft.next_fast_len(n, real=True) for n in windows.shape[1:]]
        products = fft.irfft2(fft.rfft2(windows, size) * fft.rfft2(tiles, size).conj(), size)
        valid = np.s_[:, : 2 * y + 1, : 2 * x + 1]
        return products[valid] / self._cut(lengths, (x, y))[valid]

    def _vote(self, correlations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The tiles' correlations under the shift, turn and change of size that they like most, and that map."""
        count, rows, columns = correlations.shape
        middle, centres = complex(columns // 2, rows // 2), self.centres @ (1, 1j)
        is_peak = correlations == ndimage.maximum_filter(correlations, (1, 3, 3))
        best = np.argpartition(-(correlations * is_peak).reshape(count, -1), PLACES)[:, :PLACES]
        places = centres[:, None] + best % columns + 1j * (best // columns) - middle
        rng = np.random.default_rng(0)
        pairs = rng.integers(count, size=(2, DRAWS))
        sources, targets = centres[pairs], places[pairs, rng.integers(PLACES, size=pairs.shape)]
        factors = (targets[1] - targets[0]) / np.where(pairs[0] == pairs[1], np.inf, sources[1] - sources[0])
        factors = np.append(1, np.where(abs(factors - 1) < REACH_SIZE, factors, 1))
        shifts = np.append(0, targets[0] - factors[1:] * sources[0])
        moves = (factors[:, None] - 1) * centres + shifts[:, None] + middle
        at = np.broadcast_arrays(np.arange(count), moves.imag.round(), moves.real.round())
        agreements = ndimage.map_coordinates(correlations, at, order=0)
        winner = _weights(agreements).sum(axis=1).argmax()
        factor, shift = factors[winner], shifts[winner]
        linear = (factor.real, -factor.imag), (factor.imag, factor.real)
        return agreements[winner], _affine(linear, (shift.real, shift.imag))

    def _step(self, tiles: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each tile's correlation, and the small homography that raises it where it is already high."""
        agreement = (seen * tiles).sum(axis=(1, 2))
        gradients = np.stack(np.gradient((seen + tiles) / 2, axis=(2, 1)), -1).reshape(len(tiles), -1, 2)
        weighted = gradients.transpose(0, 2, 1) * _weights(agreement)[:, None, None] ** 2
        pulls = (weighted @ (tiles - seen).reshape(len(tiles), -1, 1))[..., 0]
        # A shift, a change of size and a turn; then what a tilt adds: a squeeze, a shear and perspective.
        (x, y), one, zero = ((self.centres - self._middle) / self.shape[1]).T, np.ones(len(tiles)), np.zeros(len(tiles))
        along, across = (one, zero, x, -y, zero, y, x * x, x * y), (zero, one, y, x, y, zero, x * y, y * y)
        moves = np.array([along, across]).transpose(2, 0, 1)
        normal = np.einsum("tai,tab,tbj->ij", moves, weighted @ gradients, moves)
        damping = (1e-6 * normal.trace() + 1e-12) * np.eye(8)
        step = np.linalg.solve(normal + damping, np.einsum("tai,ta->i", moves, pulls)) / self.shape[1]
        dx, dy, size, turn, squeeze, shear, near_x, near_y = step
        change = np.eye(3) + np.array([(size, shear - turn, dx), (turn, size + squeeze, dy), (-near_x, -near_y, 0)])
        frame = _affine(self.shape[1] * np.eye(2), self._middle)
        return agreement, frame @ change @ np.linalg.inv(frame)


def _project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    return transform_points(homography, points) / (points @ homography[2, :2] + homography[2, 2])[..., None]


def _affine(linear: ArrayLike, shift: ArrayLike) -> np.ndarray:
    return np.vstack([np.column_stack([linear, shift]), (0, 0, 1)])


def _sample(picture: Pyramid, pose: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Taken twice as finely and then reduced, or ticks near the limit of resolution would give moiré."""
    points = np.stack(np.meshgrid(np.arange(2 * shape[1]) / 2, np.arange(2 * shape[0]) / 2), -1)
    fine = picture.sample_at(np.moveaxis(_project(pose, points), -1, 0), size_and_angle(pose)[0] / 2)
    return ndimage.gaussian_filter(fine, 1.2)[::2, ::2]


def _slopes(strip: np.ndarray, blur: float) -> np.ndarray:
    return ndimage.gaussian_filter(strip, 0.9 * blur, order=(0, 1))


def _unit(tiles: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(tiles, axis=(1, 2), keepdims=True)
    return tiles / (lengths + 1e-3 * lengths.max() + 1e-30)


def _weights(correlations: np.ndarray) -> np.ndarray:
    return np.maximum(correlations, 0) ** 2
