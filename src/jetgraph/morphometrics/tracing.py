"""Draws the curves that a warp has carried onto the edges that they follow in the examples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from ..example import Example, accepted_examples
from ..formats import Annotation
from ..pictures import Picture, load_colour, load_pixels
from ..pyramid import resample
from ..results import Match
from ..shapes import fit_similarity
from ..warp import similarity_matrix, size_and_angle
from .curves import CurveLayout, diagonal, evenly, interpolated, shares_along

# Lengths below are in samples, of which this many span the specimen's diagonal. One is at least this many pixels long.
SAMPLES, FINEST = 800, 0.3

# A curve is looked at this often, and a profile across it reaches this far to each side.
SPACING, PROFILE = 2, 10
WINDOW = np.hanning(2 * PROFILE + 3)[1:-1]

# How far a curve may move in each round. The second one looks along the curve that the first has found.
REACHES = (35, 5)

# The costs, beside a correlation of up to 1, of moving one sample more than the neighbour, and of moving at all.
STIFFNESS, TETHER = 0.3, 0.0003

# More examples add nothing to the mean profile.
MOST_EXAMPLES = 10


class CurveTracer:
    """Moves each curve sideways, smoothly, until the picture across it looks as it does in the examples.

    Parameters
    ----------
    examples
        At least one has curves.

    Attributes
    ----------
    examples : tuple of Example
        The accepted ones, whose curves now agree in order, direction and number of points. Make the model of these.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        examples = accepted_examples(examples)
        self._layout = layout = CurveLayout(examples)
        self.examples = tuple(map(layout.conformed, examples))
        fine = diagonal(layout.reference.points) / SAMPLES
        self._step = max(fine, FINEST)
        self._reaches = [max(2, round(reach * fine / self._step)) for reach in REACHES]
        lengths = [np.linalg.norm(np.diff(evenly(c, 100), axis=0), axis=1).sum() for c in layout.reference.curves]
        self._counts = [int(np.clip(np.nan_to_num(length) / self._step / SPACING, 4, 1000)) for length in lengths]
        self._points = self._all_points(layout.reference)[0]
        self._profiles = [np.zeros((count, 3, len(WINDOW))) for count in self._counts]
        for one in [Annotation.of(example) for example in examples if example.curves][:MOST_EXAMPLES]:
            (points, lines), pixels = self._all_points(one), load_pixels(one.picture)
            for total, line in zip(self._profiles, lines, strict=True):
                if not np.isnan(line).any():
                    slopes = _Surroundings(pixels, line, self._signed_step(points)).slopes(line, PROFILE)
                    total += _unit(ndimage.gaussian_filter1d(slopes, 3, axis=0) * WINDOW)

    def trace(self, picture: Picture, match: Match) -> Match:
        """Correct a match's curves.

        Parameters
        ----------
        picture
            The one that was matched.
        match
            Of a model of these examples.

        Returns
        -------
        Match
            With curves that lie on their edges. Each keeps its number of points, and its ends at landmarks.
        """
        placed = Annotation(picture, match.landmarks, curves=match.curves)
        (points, lines), pixels, curves = self._all_points(placed), load_pixels(picture), []
        for index, curve in enumerate(self._layout.arranged(placed)):
            if np.isnan(line := lines[index]).any():
                curves.append(line[:2])
                continue
            near = _Surroundings(pixels, line, self._signed_step(points))
            for reach in self._reaches:
                seen = sliding_window_view(near.slopes(line, reach + PROFILE), len(WINDOW), axis=-1)
                likeness = np.einsum("scop,scp->so", _unit(seen * WINDOW), _unit(self._profiles[index]))
                line = line + _best_path(likeness)[:, None] * near.normals(line)
            moves = interpolated(shares_along(curve), np.linspace(0, 1, len(line)), line - lines[index])
            moves[[0, -1]] *= self._layout.ends[index, :, None] < 0
            curves.append(curve + moves)
        return replace(match, curves=tuple(curves))

    def _all_points(self, specimen: Annotation) -> tuple[np.ndarray, list[np.ndarray]]:
        lines = list(map(evenly, self._layout.arranged(specimen), self._counts, strict=True))
        return np.vstack([specimen.landmarks, *lines]), lines

    def _signed_step(self, points: np.ndarray) -> float:
        """A sample's length in a specimen's pixels. It is negative in a mirror image, whose sides are exchanged."""
        size, _, is_mirrored = size_and_angle(fit_similarity(self._points, points))
        return self._step * size * (-1 if is_mirrored else 1)


class _Surroundings:
    """The colours around a line, a pixel to a sample."""

    def __init__(self, pixels: np.ndarray, line: np.ndarray, step: float) -> None:
        self._step, margin = step, sum(REACHES) + PROFILE + 2
        self._origin = line.min(axis=0) - margin * abs(step)
        width, height = (np.ptp(line, axis=0) / abs(step)).astype(int) + 2 * margin + 1
        to_picture = similarity_matrix(np.zeros(2), self._origin, abs(step))
        self._colours = np.moveaxis(load_colour(resample(pixels, to_picture, (height, width))), -1, 0)

    def normals(self, line: np.ndarray) -> np.ndarray:
        """One sample long."""
        tangents = ndimage.gaussian_filter1d(np.gradient(line, axis=0), 4, axis=0, mode="nearest")
        return tangents[:, ::-1] * (-self._step, self._step) / (np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-12)

    def slopes(self, line: np.ndarray, reach: int) -> np.ndarray:
        """(points, 3, 2·reach + 1): how each colour changes across the line."""
        places = line[:, None] + np.arange(-reach, reach + 1)[:, None] * self.normals(line)[:, None]
        rows_columns = ((places - self._origin) / abs(self._step)).transpose(2, 0, 1)[::-1]
        strip = np.stack([ndimage.map_coordinates(c, rows_columns, order=1, mode="nearest") for c in self._colours], 1)
        return ndimage.gaussian_filter(strip, (0.7, 0, 1), order=(0, 0, 1), mode="nearest")


def _unit(profiles: np.ndarray) -> np.ndarray:
    """(points, 3, …, samples) at a length near 1, but faint ones stay short."""
    lengths = np.sqrt((profiles**2).sum(axis=(1, -1), keepdims=True))
    return profiles / (lengths + 0.5 * lengths.mean() + 1e-12)


def _best_path(likeness: np.ndarray) -> np.ndarray:
    """Each point's move on the smooth path of most likeness through (points, moves), by Viterbi's algorithm."""
    moves = np.arange(likeness.shape[1]) - likeness.shape[1] // 2
    bends, costs = STIFFNESS * (moves[:, None] - moves) ** 2, TETHER * moves**2 - likeness
    for n in range(1, len(costs)):
        costs[n] += (costs[n - 1] + bends).min(axis=1)
    path = [costs[-1].argmin()]
    for row in costs[-2::-1]:
        path.append((row + bends[path[-1]]).argmin())
    return ndimage.gaussian_filter1d(moves[path[::-1]].astype(float), 1.5, mode="nearest")
