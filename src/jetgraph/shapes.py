"""Sets of points compared by shape, whatever their place, size and angle (Procrustes analysis).

Inside, a point is the complex number x + iy, so that a turn and a change of size are one factor.
"""

from collections.abc import Sequence

import numpy as np

from .warp import transform_points

# Rounds of aligning all shapes to their mean. Each gains two digits or more.
ROUNDS = 4
# A shape counts as a mirror image if that leaves less than this share of the distance.
MIRROR_GAIN = 0.5


def _regress(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | float = 1) -> list[np.ndarray]:
    """The least-squares factor and shift along the last axis, the distance that they leave, and the targets' spread."""
    known = ~np.isnan(sources + targets)
    shares = known * weights / (known * weights).sum(axis=-1, keepdims=True)
    source, target = (np.where(known, points, 0) for points in (sources, targets))
    source_mean, target_mean = np.vecdot(shares, source), np.vecdot(shares, target)
    source, target = source - source_mean[..., None], target - target_mean[..., None]
    product, spread = np.vecdot(shares * source, target), np.vecdot(shares * target, target).real
    factor = product / np.vecdot(shares * source, source).real
    left = np.maximum(spread - abs(factor * product), 0)
    return [factor, target_mean - factor * source_mean, np.sqrt(left), np.sqrt(spread)]


def _mirror_images(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    *_, distance, spread = _regress(sources, targets, weights)
    slack = 0.01 * spread  # points on a line fit both ways
    return _regress(sources.conj(), targets, weights)[2] + slack < MIRROR_GAIN * distance


def _complex(points: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def _real(points: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(points)[..., None], np.nan, np.ascontiguousarray(points)[..., None].view(np.float64))


def fit_similarity(
    sources: np.ndarray, targets: np.ndarray, may_mirror: bool = True, weights: np.ndarray | None = None
) -> np.ndarray:
    """The least-squares 3×3 shift, turn and scale between N×2 points, mirrored if that fits far better."""
    source, target, shares = _complex(sources), _complex(targets), 1 if weights is None else weights
    flip = -1 if may_mirror and _mirror_images(source, target, shares) else 1
    factor, shift, *_ = _regress(source if flip > 0 else source.conj(), target, shares)
    return np.array(
        [[factor.real, -flip * factor.imag, shift.real], [factor.imag, flip * factor.real, shift.imag], [0, 0, 1]]
    )


def comparable(first: np.ndarray, second: np.ndarray, least: int = 3) -> bool:
    """Whether two shapes share so many points that do not all coincide: enough to align them."""
    known = ~np.isnan(first + second).any(axis=1)
    return known.sum() >= least and all(np.ptp(shape[known], axis=0).any() for shape in (first, second))


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """The mean along the first axis, of the values that are not NaN. NaN where all are."""
    counts = (~np.isnan(values)).sum(axis=0)
    return np.where(counts, np.nansum(values, axis=0) / np.maximum(counts, 1), np.nan)


def spread_out(points: np.ndarray, count: int) -> list[int]:
    """The indices of at most `count` complex points, each next one the furthest from those before it."""
    if len(points) <= count:
        return list(range(len(points)))
    chosen, nearest = [0], np.full(len(points), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, abs(points - points[chosen[-1]]))
        chosen.append(int(nearest.argmax()))
    return chosen


def centroid_sizes(shapes: np.ndarray) -> np.ndarray:
    """For (..., N, 2) points, the root of their summed squared distances from their mean."""
    return np.linalg.norm(shapes - shapes.mean(axis=-2, keepdims=True), axis=(-2, -1))


def mirror_images(shapes: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Which of (shapes, N, 2) are of the other hand than the N×2 reference."""
    return _mirror_images(_complex(reference), _complex(shapes))


def lay_on(shapes: np.ndarray, reference: np.ndarray, weights: np.ndarray | float = 1) -> np.ndarray:
    """(shapes, N, 2), each moved, turned and scaled by the inverse of the reference's best fit to it.

    They then lie in the plane that touches shape space at the reference. `weights` are for each shape's points.
    """
    points = _complex(shapes)
    factors, shifts, *_ = _regress(_complex(reference), points, weights)
    return _real((points - shifts[:, None]) / np.where(factors == 0, 1, factors)[:, None])


def align_shapes(shapes: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """(shapes, N, 2): each moved, turned, scaled and if need be mirrored onto their mean, which lies on the first."""
    stack = np.array(shapes, float)
    mean = stack[0]
    for _ in range(ROUNDS):
        aligned = lay_on(np.where(mirror_images(stack, mean)[:, None, None], stack * (-1, 1), stack), mean)
        mean = mean_of_known(aligned)
        mean = transform_points(fit_similarity(mean, stack[0], may_mirror=False), mean)
    return aligned


def superimpose(shapes: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole shapes of one hand, centred, of centroid size 1 and turned onto the mean of those `counted`; and that mean.

    The mean has size 1 too, and lies as the first counted shape does.
    """
    mean = shapes[counted.argmax()]
    for _ in range(ROUNDS + 1):
        aligned = lay_on(shapes, mean - mean.mean(axis=0))
        aligned /= centroid_sizes(aligned)[:, None, None]
        mean = aligned[counted].mean(axis=0)
    return aligned, mean / centroid_sizes(mean)


def component_correlations(predicted: np.ndarray, true: np.ndarray, count: int = 3) -> np.ndarray:
    """Between the scores of two (shapes, N, 2) sets on each of the true shapes' first principal components.

    Points that any shape lacks are left out. Empty with fewer than five shapes or three points.
    """
    known = ~np.isnan(predicted + true).any(axis=(0, 2))
    if len(true) < 5 or known.sum() < 3:
        return np.empty(0)
    aligned = align_shapes([*true[:, known], *predicted[:, known]]).reshape(2, len(true), -1)
    aligned -= aligned.mean(axis=1, keepdims=True)
    scores = aligned @ np.linalg.svd(aligned[0], full_matrices=False)[2][: min(count, 2 * known.sum() - 4)].T
    return scores.prod(axis=0).sum(axis=0) / (np.linalg.norm(scores, axis=1).prod(axis=0) + 1e-12)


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
