"""Specimens whose shape departs from the others', and the landmark that is most to blame.

A match can be confident and still have two landmarks exchanged; only the other specimens show that.
"""

from dataclasses import dataclass

import numpy as np

from ..shapes import centroid_sizes, lay_on, mirror_images

# A landmark is out of place at this many times its usual distance from where it is expected.
OUTLYING = 7.0

# Fewer specimens do not tell what is usual.
LEAST_SPECIMENS = 5

# What is usual is taken from this many at most, evenly spread over the file.
MOST_SPECIMENS = 500

# A specimen may follow this many of the sample's main ways of varying, one for every so many specimens.
MOST_MODES, SPECIMENS_A_MODE = 12, 5

# From this many usual distances on, a landmark has no say in the modes, or a slip that recurs would become one.
SUSPECT = 5.0

# Of weighting the points anew.
ROUNDS = 2

# No landmark is expected more exactly than this share of the shape's radius.
FINEST = 0.002


@dataclass(frozen=True, eq=False)
class Outliers:
    scores: np.ndarray
    """For each specimen, its worst landmark's distance from its expected place, over the usual one. NaN if unknown."""
    landmarks: np.ndarray
    """That landmark's index."""
    expected: np.ndarray
    """(specimens, 2): where it was expected, in the specimen's coordinates."""
    mirrored: np.ndarray
    """Whether it is of the other hand than most."""


def find_outliers(shapes: np.ndarray) -> Outliers:
    """Judge (specimens, N, 2) landmarks, of which some may be missing. A score from `OUTLYING` on deserves a look."""
    count = len(shapes)
    result = Outliers(np.full(count, np.nan), np.zeros(count, int), np.full((count, 2), np.nan), np.zeros(count, bool))
    known = ~np.isnan(shapes[..., 0])
    extents = np.fmax.reduce(shapes, axis=1, initial=-np.inf) - np.fmin.reduce(shapes, axis=1, initial=np.inf)
    rows = np.flatnonzero((known.sum(axis=1) >= 3) & (extents > 0).any(axis=1))
    if not len(rows):
        return result
    sample = _spread(len(rows))
    reference = _most_typical(shapes[rows[sample]])
    rows = rows[(known[rows] & ~np.isnan(reference[:, 0])).sum(axis=1) >= 3]
    mirrored, sample = mirror_images(shapes[rows], reference), _spread(len(rows))
    if 2 * mirrored.sum() > len(rows):
        reference, mirrored = reference * (-1, 1), ~mirrored
    result.mirrored[rows] = mirrored
    if len(rows) < LEAST_SPECIMENS:
        return result
    flips = np.where(mirrored[:, None], (-1, 1), 1)
    own = shapes[rows] * flips[:, None]
    usual = _Usual(own[sample], reference)
    for block in np.array_split(np.arange(len(rows)), 1 + own.size // 200_000):
        expected, scores = usual.judge(own[block])
        worst, at = scores.argmax(axis=1), rows[block]
        result.scores[at], result.landmarks[at] = scores.max(axis=1), worst
        result.expected[at] = expected[np.arange(len(block)), worst] * flips[block]
    return result


def _spread(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, MOST_SPECIMENS)).astype(int)


def _most_typical(shapes: np.ndarray) -> np.ndarray:
    """Of the fullest shapes, one that is no outlier itself: its points' distances from its centre are the commonest."""
    missing = np.isnan(shapes[..., 0])
    fullest = shapes[(missing == missing[missing.sum(axis=1).argmin()]).all(axis=1)]
    points = fullest[:, ~np.isnan(fullest[0, :, 0])]
    radii = np.linalg.norm(points - points.mean(axis=1, keepdims=True), axis=2) / centroid_sizes(points)[:, None]
    return fullest[abs(radii - np.median(radii, axis=0)).sum(axis=1).argmin()]


class _Usual:
    """A sample's median shape, its main modes, and each landmark's usual distance from the best fit of those."""

    def __init__(self, shapes: np.ndarray, reference: np.ndarray) -> None:
        mean = _median(lay_on(shapes, reference))
        mean -= np.nanmean(mean, axis=0)
        self._mean = mean / np.sqrt(np.nanmean((mean**2).sum(axis=1)))
        self._modes, self._spreads = np.empty((0, mean.size)), np.ones(len(mean))
        self._learn_spreads(shapes)
        offsets = self._learn_spreads(shapes)
        is_sound = np.linalg.norm(offsets, axis=2) < SUSPECT * self._spreads
        sound = np.where(is_sound[..., None], offsets, 0).reshape(len(shapes), -1)
        _, sizes, modes = np.linalg.svd(sound, full_matrices=False)
        count = min(MOST_MODES, len(shapes) // SPECIMENS_A_MODE - 1, len(mean) // 3)
        self._modes = modes[:count] * sizes[:count, None] / len(shapes) ** 0.5
        self._learn_spreads(shapes)

    def judge(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each landmark is expected, and its distance from there over the usual one."""
        offsets, fitted, weights = self._fit(shapes)
        return lay_on(fitted, shapes, weights), np.nan_to_num(np.linalg.norm(offsets, axis=2) / self._spreads)

    def _learn_spreads(self, shapes: np.ndarray) -> np.ndarray:
        """Each is drawn toward all landmarks' median: one that the fit happens to favour would raise false alarms."""
        offsets = self._fit(shapes)[0]
        own = _median(np.linalg.norm(offsets, axis=2))
        self._spreads = np.fmax(np.sqrt((2 * own**2 + np.nanmedian(own) ** 2) / 3), FINEST)
        return offsets

    def _fit(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What the fit leaves, the fitted shapes, and the points' weights, which fall as a point lies farther off."""
        weights, moves = np.broadcast_to(self._spreads**-2, shapes.shape[:2]), np.zeros(2)
        for _ in range(ROUNDS):
            offsets = lay_on(shapes, self._mean + moves, weights) - self._mean
            weighted = (weights[..., None] * ~np.isnan(offsets)).reshape(len(shapes), 1, -1) * self._modes
            normal = weighted @ self._modes.T + np.eye(len(self._modes))
            amounts = np.linalg.solve(normal, weighted @ np.nan_to_num(offsets).reshape(len(shapes), -1, 1))
            moves = (amounts[..., 0] @ self._modes).reshape(offsets.shape)
            offsets -= moves
            weights = 1 / (self._spreads**2 + np.nan_to_num(np.vecdot(offsets, offsets)) / 4)
        return offsets, self._mean + moves, weights


def _median(values: np.ndarray) -> np.ndarray:
    return np.ma.median(np.ma.masked_invalid(values), axis=0).filled(np.nan)
