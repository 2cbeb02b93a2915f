"""Curves as lines between landmarks, whatever the number, order and direction of the points that were drawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..errors import InputError
from ..example import Example
from ..formats import Annotation
from ..pictures import describe
from ..results import Match
from ..shapes import comparable, fit_similarity
from ..warp import transform_points

# A curve ends at a landmark that lies within this share of the specimen's size.
AT_LANDMARK = 0.02

# A length is measured along this many chords: the steps of a curve traced pixel by pixel would add up to 8%.
CHORDS = 200

# Points at which two curves are compared.
COMPARED = 12


def evenly(curve: np.ndarray, count: int) -> np.ndarray:
    """`count` points at equal distances along K×2 points, from the first to the last. NaN if it has not two."""
    curve = curve[~np.isnan(curve[:, 0])]
    if len(curve) < 2:
        return np.full((count, 2), np.nan)
    for wanted in [CHORDS + 1] * (len(curve) > CHORDS) + [count]:
        curve = interpolated(np.linspace(0, 1, wanted), shares_along(curve), curve)
    return curve


def shares_along(curve: np.ndarray) -> np.ndarray:
    """How far along the curve each of its points lies, from 0 to 1."""
    lengths = np.append(0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum())
    return lengths / (lengths[-1] or 1)


def interpolated(wanted: np.ndarray, shares: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(wanted, shares, axis) for axis in points.T])


def diagonal(points: np.ndarray) -> float:
    return float(np.linalg.norm(np.nanmax(points, axis=0) - np.nanmin(points, axis=0)))


def have_curves(examples: Sequence[Example]) -> bool:
    return any(np.isfinite(curve[:, 0]).sum() > 1 for example in examples for curve in example.curves)


class CurveLayout:
    """Which curves there are and where they end, as the first of the specimens with the most marks has them."""

    def __init__(self, specimens: Sequence[Example | Annotation]) -> None:
        def marks(one: Annotation) -> tuple[int, int]:
            return sum(np.isfinite(curve[:, 0]).sum() > 1 for curve in one.curves), np.isfinite(one.landmarks).sum()

        self.reference = first = max(map(Annotation.of, specimens), key=marks)
        if not marks(first)[0]:
            raise InputError(f"{describe(first.picture)}: no specimen has a curve; draw one, or use the landmarks.")
        self._outlines = np.array([evenly(curve, COMPARED) for curve in first.curves])
        gaps = np.linalg.norm(self._outlines[:, [0, -1], None] - first.landmarks, axis=-1)
        reach = np.full((len(gaps), 2, 1), AT_LANDMARK * diagonal(first.points))
        self.ends = np.concatenate([reach, np.nan_to_num(gaps, nan=np.inf)], axis=-1).argmin(axis=-1) - 1
        """(curves, 2): the landmarks at which each starts and ends; −1 for a free end."""

    def arranged(self, specimen: Annotation) -> list[np.ndarray]:
        """Its curves in the reference's order and direction. One that it lacks has no points."""
        drawn = [curve[known] for curve in specimen.curves if (known := ~np.isnan(curve[:, 0])).sum() > 1]
        arranged = [np.empty((0, 2))] * len(self.ends)
        if not drawn or not comparable(self.reference.landmarks, specimen.landmarks):
            return drawn if len(drawn) == len(arranged) else arranged
        expected = transform_points(fit_similarity(self.reference.landmarks, specimen.landmarks), self._outlines)
        own = np.array([evenly(curve, COMPARED) for curve in drawn])
        gaps = np.linalg.norm(expected[:, None, None] - np.stack([own, own[:, ::-1]], axis=1), axis=-1).mean(axis=-1)
        gaps = np.nan_to_num(gaps, nan=1e12)
        for place, curve in zip(*linear_sum_assignment(gaps.min(axis=-1)), strict=True):
            arranged[place] = drawn[curve][:: -1 if gaps[place, curve].argmin() else 1]
        return arranged

    def conformed(self, example: Example) -> Example:
        """With curves that have the reference's order, direction and numbers of points. It is kept if they do."""
        own, first = self.arranged(Annotation.of(example)), self.arranged(self.reference)
        if not all(map(len, own + first)):
            return example
        pairs = zip(own, first, strict=True)
        curves = [a if len(a) == len(b) else interpolated(shares_along(b), shares_along(a), a) for a, b in pairs]
        is_same = len(curves) == len(example.curves) and all(map(np.array_equal, curves, example.curves, strict=True))
        return example if is_same else replace(example, curves=tuple(curves))


class Semilandmarks:
    """Turns curves into further landmarks, evenly spaced between the landmarks at their ends.

    Where a curve ends at no landmark, the end itself is the first or last of its points, and does not slide.

    Parameters
    ----------
    examples
        Specimens with curves. The first of the fullest says which curves there are, and where they end.
    counts
        How many points each curve gets: one number, or one for each curve.

    Attributes
    ----------
    names : tuple of str
        Of the new points: `curve1_1`, `curve1_2`, …
    sliders : ndarray
        K×3 (before, slide, after), counted from 1 over landmarks and new points: geomorph's `curves`.
    """

    def __init__(self, examples: Sequence[Example | Annotation], counts: int | Sequence[int]) -> None:
        self._layout = layout = CurveLayout(examples)
        wanted, curves = np.ravel(counts), len(layout.ends)
        if len(wanted) not in (1, curves):
            raise InputError(f"There are {curves} curves but {len(wanted)} numbers of points; give one, or one each.")
        least = np.maximum(1, (layout.ends < 0).sum(axis=1))
        if (wanted % 1).any() or (wanted < least).any() or wanted.max() > CHORDS:
            raise InputError(f"A curve takes a whole number of {least.max()} to {CHORDS} points, not {counts}.")
        self._counts = np.broadcast_to(wanted, curves).astype(int).tolist()
        self.names = tuple(f"curve{c}_{n + 1}" for c, count in enumerate(self._counts, 1) for n in range(count))
        new = np.split(len(layout.reference.landmarks) + np.arange(len(self.names)), np.cumsum(self._counts)[:-1])
        chains = [[n + 1 for n in (a, *own, b) if n >= 0] for own, (a, b) in zip(new, layout.ends, strict=True)]
        self.sliders = np.array([c[n : n + 3] for c in chains for n in range(len(c) - 2)], int).reshape(-1, 3)

    def add(self, specimen: Match | Example | Annotation, units_per_pixel: float | None = None) -> Annotation:
        """Put the points in place of a specimen's curves.

        Parameters
        ----------
        specimen
            A match, or an example with the same landmarks.
        units_per_pixel
            Its picture's scale, which a match does not know.

        Returns
        -------
        Annotation
            For `write_landmarks` and `measure`. Its `landmarks` end with the new points, which are missing where the
            curve or a landmark at its end is.
        """
        one = Annotation.of(specimen)
        one = replace(one, units_per_pixel=units_per_pixel or one.units_per_pixel)
        curves = zip(self._layout.arranged(one), self._layout.ends, self._counts, strict=True)
        points = np.vstack([_spaced(curve, one.landmarks, ends, count) for curve, ends, count in curves])
        if origin := one.provenance:
            trust = 1 if origin.manual_curves or origin.accepted else origin.reliability
            confidence = origin.confidence
            if confidence is not None:
                confidence = np.append(confidence, points[:, 0] * 0 + (np.nan if trust is None else trust))
            manual = np.append(origin.manual, [origin.manual_curves] * len(points))
            origin = replace(origin, manual=manual, confidence=confidence)
        landmarks, names = np.vstack([one.landmarks, points]), one.names + self.names
        return replace(one, landmarks=landmarks, landmark_names=names, curves=(), provenance=origin)


def _spaced(curve: np.ndarray, landmarks: np.ndarray, ends: np.ndarray, count: int) -> np.ndarray:
    if not len(curve) or np.isnan(landmarks[ends[ends >= 0]]).any():
        return np.full((count, 2), np.nan)
    line = evenly(curve, CHORDS + 1)
    for end in ends:  # a landmark that was moved shortens or lengthens its curve
        if end >= 0:
            nearest = np.linalg.norm(line[: len(line) // 2] - landmarks[end], axis=1).argmin()
            line = np.vstack([landmarks[end], line[nearest + 1 :]])
        line = line[::-1]
    first, last = (ends >= 0).tolist()
    return evenly(line, count + first + last)[first : first + count]
