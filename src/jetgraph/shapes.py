"""Sets of points compared by shape, whatever their place, size and angle (Procrustes analysis)."""

from collections.abc import Sequence

import numpy as np

from .warp import transform_points

# Rounds of aligning all shapes to their mean; it settles in two or three.
ROUNDS = 4
# A shape counts as a mirror image if that leaves less than this share of the distance.
MIRROR_GAIN = 0.5


def fit_similarity(
    sources: np.ndarray, targets: np.ndarray, may_mirror: bool = True, weights: np.ndarray | None = None
) -> np.ndarray:
    """The least-squares 3×3 shift, turn and scale between N×2 points, mirrored if that fits far better."""
    known = ~np.isnan(sources + targets).any(axis=1)
    source, target = sources[known] @ (1, 1j), targets[known] @ (1, 1j)
    shares = np.ones(len(source)) if weights is None else weights[known]
    shares, fits = shares / shares.sum(), []
    for flip, points in (1, source), (-1, source.conj()):
        centred = points - shares @ points
        factor = np.vdot(shares * centred, target) / np.vdot(shares * centred, centred)
        shift = shares @ (target - factor * points)
        matrix = [[factor.real, -flip * factor.imag, shift.real], [factor.imag, flip * factor.real, shift.imag]]
        fits.append(((shares @ abs(factor * points + shift - target) ** 2) ** 0.5, np.array([*matrix, [0, 0, 1]])))
    slack = 0.01 * target.std()  # points on a line fit both ways
    return fits[bool(may_mirror and fits[1][0] + slack < MIRROR_GAIN * fits[0][0])][1]


def comparable(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two shapes share three points that do not all coincide: enough to align them."""
    known = ~np.isnan(first + second).any(axis=1)
    return known.sum() >= 3 and all(np.ptp(shape[known], axis=0).any() for shape in (first, second))


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis, of the values that are not NaN. NaN where all are."""
    counts = (~np.isnan(values)).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)


def align_shapes(shapes: Sequence[np.ndarray]) -> np.ndarray:
    """(shapes, N, 2): each moved, turned and scaled onto their mean, which lies on the first."""
    mean = shapes[0]
    for _ in range(ROUNDS):
        aligned = np.array([transform_points(np.linalg.inv(fit_similarity(mean, shape)), shape) for shape in shapes])
        mean = mean_of_known(aligned)
        mean = transform_points(fit_similarity(mean, shapes[0], may_mirror=False), mean)
    return aligned


def shape_variance(shapes: Sequence[np.ndarray] | np.ndarray) -> float:
    """The Procrustes variance of N×2 shapes: their spread about their mean shape, which has the centroid size 1.

    Missing points are left out. NaN for fewer than three shapes that can be aligned with the most complete one.
    """
    ordered = sorted(shapes, key=lambda shape: np.isnan(shape).sum())
    usable = [shape for shape in ordered if comparable(ordered[0], shape)]
    if len(usable) < 3:
        return np.nan
    aligned = align_shapes(usable)
    aligned = aligned[:, (~np.isnan(aligned[..., 0])).sum(axis=0) > 1]
    mean = np.nanmean(aligned, axis=0)
    return float(np.nanvar(aligned, axis=0, ddof=1).sum() / ((mean - mean.mean(axis=0)) ** 2).sum())
