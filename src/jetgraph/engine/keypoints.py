"""Local jets, each in its own size and angle, so that a few of them find an object however it lies or is hidden.

A keypoint is a blob or a saddle of brightness. Its jet holds the slopes around it in eight directions, pooled over a
small grid of cells, as in Lowe's SIFT (2004).
"""

import math

import numpy as np

from ..gabor.filters import blur
from ..pyramid import Pyramid
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, load, maximum, splat, sqrt, store, total
from ..warp import similarity_matrix, transform_points
from .relax import FULL
from .scene import View

# The picture is reduced by this factor from level to level, and smoothed by a Gaussian of so many of a level's pixels.
LEVEL_STEP, SMOOTHING = 2 ** (1 / 3), 1.5
# Pixels across the finest level, at most, and across the coarsest. A small picture is enlarged by up to this factor.
FINEST, COARSEST, ENLARGEMENT = 400, 16, 1.6
# A keypoint's patch has LANES × LANES slopes, so many of the level's pixels apart.
PITCH = 1.3
CELLS, DIRECTIONS = 3, 8
LENGTH = CELLS * CELLS * DIRECTIONS
# Directions that are tried for a keypoint's own angle. Each peak with this share of the highest makes a keypoint.
ANGLES, SECOND_ANGLE = 32, 0.8
# Keypoints are chosen by their contrast times this power of their size: small ones are many, and the first to be lost.
SIZE_POWER = 0.25
# Brightness is taken as a logarithm, so that a dark object has keypoints before a bright ground. This many times the
# picture's contrast is added first, and a blob that is then fainter than the second number is noise.
SHADOW, FAINTEST = 0.5, 0.003
# A stored jet has this length, at which its components stay below FULL.
NORM = 2 * FULL

KEYPOINT = np.dtype([("place", "<c8"), ("axis", "<c8"), ("jet", "i1", LENGTH)])
"""x + iy in the object's units; the step along its patch's rows, likewise; and its jet."""


def _bells(centres: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((np.arange(LANES) - (LANES - 1) / 2 - centres[:, None]) / width) ** 2).astype(np.float32)


_TAPS = np.exp(-0.5 * (np.arange(-4, 5) / SMOOTHING) ** 2).astype(np.float32)
_OFFSETS = np.arange(LANES + 2) - (LANES + 1) / 2
_PATCH = (_OFFSETS + 1j * _OFFSETS[:, None]).astype(np.complex64)
_MIDDLE = _bells(np.zeros(1), 2.5)
_CELLS = _bells((np.arange(CELLS) - (CELLS - 1) / 2) * 14 / CELLS, 7 / CELLS) * _bells(np.zeros(1), 9)


def keypoints_of(view: View, count: int) -> np.ndarray:
    """Up to `count` of the `KEYPOINT`s on an upright object, the most distinct first."""
    levels: list[tuple[Pyramid, float]] = []
    found, across = [], min(FINEST, ENLARGEMENT * view.size)
    while across >= COARSEST or not levels:
        columns, rows = (max(3, round(side * across)) for side in view.extent)
        to_object = similarity_matrix(np.array([columns - 1, rows - 1]) / 2, np.zeros(2), 1 / across)
        pixels = view.scene.sample(view.pose @ to_object, (rows, columns)) / np.float32(view.scene.contrast)
        pixels = np.log(blur(pixels[None] - pixels.min(), _TAPS / _TAPS.sum(), 1)[0] + np.float32(SHADOW))
        x, y, contrast = _blobs(pixels, FAINTEST).T
        points = transform_points(to_object, np.column_stack([x, y]))
        merit = contrast * across**-SIZE_POWER * (view.coverage(points, 1 / across) > 0.5)
        found.append(np.column_stack([merit, np.full(len(x), len(levels)), x, y, points]))
        levels.append((Pyramid(pixels), across))
        across /= LEVEL_STEP
    table = np.vstack(found)
    table = table[np.argsort(-table[:, 0], kind="stable")[: min(count, np.count_nonzero(table[:, 0]))]]
    keypoints, ranks = [], []
    for number, (level, across) in enumerate(levels):
        own = np.flatnonzero(table[:, 1] == number)
        places = table[own, 2:4] @ (1, 1j)
        which, axes = _angles(_patches(level, places, np.ones(len(own))))
        keypoints.append(some := np.empty(len(which), KEYPOINT))
        some["place"], some["axis"] = table[own[which], 4:] @ (1, 1j), axes * PITCH / across
        some["jet"] = _jets(_patches(level, places[which], axes))
        ranks.append(own[which])
    return np.concatenate(keypoints)[np.argsort(np.concatenate(ranks), kind="stable")[:count]]


def _patches(level: Pyramid, places: np.ndarray, axes: np.ndarray) -> np.ndarray:
    points = places.astype(np.complex64)[:, None, None] + (PITCH * axes).astype(np.complex64)[:, None, None] * _PATCH
    return level.sample_at(np.stack([points.real, points.imag]), 1.0)


def _angles(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each main direction of the slopes in a patch's middle: the patch's number, and the direction as x + iy."""
    sums = pooled_slopes(patches, ANGLES, 0.85, _MIDDLE)[..., 0, 0]
    before, after = np.roll(sums, 1, axis=1), np.roll(sums, -1, axis=1)
    peaks = (sums > before) & (sums >= after) & (sums > SECOND_ANGLE * sums.max(axis=1, keepdims=True))
    (which, steps), rise, fall = np.nonzero(peaks), (sums - before)[peaks], (sums - after)[peaks]
    return which, np.exp(2j * np.pi / ANGLES * (steps + (rise - fall) / (rise + fall) / 2))


def _jets(patches: np.ndarray) -> np.ndarray:
    """Square roots keep one strong edge from ruling a jet."""
    sums = pooled_slopes(patches, DIRECTIONS, 0.65, _CELLS).reshape(-1, LENGTH)
    return np.minimum(np.rint(NORM * np.sqrt(sums / (sums.sum(axis=1, keepdims=True) + 1e-20))), FULL)


def pooled_slopes(patches: np.ndarray, directions: int, least_cosine: float, cells: np.ndarray) -> np.ndarray:
    """(patches, directions, cells, cells): sums of what each slope has along a direction, beyond this share of itself.

    Patches are float32 (LANES + 2) squares, and each row of `cells` holds LANES weights along either axis.
    """
    if patches.shape[1:] != _PATCH.shape or cells.shape[1] != LANES:
        raise ValueError(f"Patches of shape {patches.shape} do not fit cells of shape {cells.shape}.")
    angles = np.arange(directions) * (2 * math.pi / directions)
    out = np.empty((len(patches), directions, len(cells), len(cells)), np.float32)
    units = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    _pooled_slopes(patches, units, least_cosine, cells, out)
    return out


@kernel
def _pooled_slopes(patches: np.ndarray, units: np.ndarray, least: float, cells: np.ndarray, out: np.ndarray) -> None:
    side, slopes, parts = LANES + 2, np.empty((LANES, 3, LANES), np.float32), np.empty((LANES, LANES), np.float32)
    for n in range(len(patches)):
        for i in range(LANES):
            at = (n * side + i + 1) * side + 1
            x, y = load(patches, at + 1) - load(patches, at - 1), load(patches, at + side) - load(patches, at - side)
            store(slopes, 3 * i * LANES, x)
            store(slopes, (3 * i + 1) * LANES, y)
            store(slopes, (3 * i + 2) * LANES, sqrt(x * x + y * y) * splat(least))
        for k in range(len(units)):
            for i in range(LANES):
                along = load(slopes, 3 * i * LANES) * broadcast(units, 2 * k)
                along += load(slopes, (3 * i + 1) * LANES) * broadcast(units, 2 * k + 1)
                store(parts, i * LANES, maximum(along - load(slopes, (3 * i + 2) * LANES), splat(0)))
            for row in range(len(cells)):
                pooled = splat(0)
                for i in range(LANES):
                    pooled += load(parts, i * LANES) * broadcast(cells, row * LANES + i)
                for column in range(len(cells)):
                    out[n, k, row, column] = total(pooled * load(cells, column * LANES))


@kernel
def _blobs(pixels: np.ndarray, faintest: float) -> np.ndarray:
    """Rows (x, y, contrast) at the peaks of the root of the Hessian's determinant, whichever its sign."""
    rows, columns = pixels.shape
    strength = np.zeros((rows, columns), np.float32)
    for i in range(1, rows - 1):
        above, here, below, out = pixels[i - 1], pixels[i], pixels[i + 1], strength[i, 1:]
        for j in range(columns - 2):
            xx, yy = here[j] + here[j + 2] - 2 * here[j + 1], above[j + 1] + below[j + 1] - 2 * here[j + 1]
            xy = (above[j] + below[j + 2] - above[j + 2] - below[j]) / 4
            out[j] = np.sqrt(abs(xx * yy - xy * xy))
    peaks, count = np.empty((((rows + 1) // 2) * ((columns + 1) // 2), 3)), 0
    for i in range(2, rows - 2):
        above, here, below = strength[i - 1], strength[i], strength[i + 1]
        for j in range(2, columns - 2):
            own = here[j]
            before = max(above[j - 1], above[j], above[j + 1], here[j - 1], faintest)
            if own > before and own >= max(here[j + 1], below[j - 1], below[j], below[j + 1]):
                peaks[count, 0] = j + (here[j + 1] - here[j - 1]) / (2 * ((own - here[j - 1]) + (own - here[j + 1])))
                peaks[count, 1] = i + (below[j] - above[j]) / (2 * ((own - above[j]) + (own - below[j])))
                peaks[count, 2], count = own, count + 1
    return peaks[:count]
