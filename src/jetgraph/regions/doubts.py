"""Measurements of a labelling, from which the decision makes its reliability. Each is higher where it is worse."""

import numpy as np

from .appearance import FLAT, softmax
from .surroundings import colour_bins, histograms


def doubts(labels: np.ndarray, costs: np.ndarray, colours: np.ndarray, expected: np.ndarray) -> dict[str, float]:
    """From the cells' parts, their costs, their first three `features`, and where the warp puts the object."""
    count, some = len(costs), np.s_[..., ::2, ::2]
    chosen = labels[some] == np.arange(count)[:, None, None]
    areas, shares = chosen.sum(axis=(1, 2)) + 1e-9, softmax(-costs[some])
    by_colour = histograms(colour_bins(colours[some]), chosen)
    by_colour *= (areas / by_colour.shape[1])[:, None].astype(np.float32)
    right = (by_colour**2 / (by_colour.sum(axis=0) + 1e-9)).sum(axis=1)

    steps = np.diff(colours[:, :, 1:], axis=1) ** 2 + np.diff(colours[:, 1:], axis=2) ** 2
    slopes = np.sqrt(steps.sum(axis=0)).ravel() + FLAT / 5
    own, above, left = (one.ravel() for one in (labels[1:, 1:], labels[:-1, 1:], labels[1:, :-1]))
    borders = np.flatnonzero((own != above) | (own != left))
    other = np.where(own[borders] != above[borders], above[borders], left[borders])
    along = _means(np.append(own[borders], other), np.tile(slopes[borders], 2), count)
    return {
        "unsure": _miss((shares * chosen).sum(axis=(1, 2)), shares.sum(axis=(1, 2)) + areas),
        "mixed": _miss(right, 2 * areas),
        "moved": 1 - np.count_nonzero(expected & (labels > 0)) / (np.count_nonzero(expected | (labels > 0)) + 1),
        "faint": float(np.log(slopes.mean() / slopes[borders].mean())) if len(borders) else 0.0,
        "restless": float(np.log(_means(own, slopes, count) / along)[1:].mean()),
    }


def _miss(shared: np.ndarray, both: np.ndarray) -> float:
    """1 less the mean IoU of the parts, without the background."""
    return float(1 - (shared / (both - shared))[1:].mean())


def _means(labels: np.ndarray, slopes: np.ndarray, count: int) -> np.ndarray:
    return (np.bincount(labels, slopes, count) + FLAT) / (np.bincount(labels, None, count) + 1)
