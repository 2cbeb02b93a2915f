"""Object against background by the picture's own colours, which no example can know."""

from collections.abc import Iterable

import numpy as np

from ..gabor.filters import BINOMIAL, blur

# Along each principal axis of the colours, over so many of their standard deviations; and the least such deviation.
BINS, SPAN, FINEST = 20, 6.0, 0.02
# In shares of the parts' size: cells count fully as background from this far outside the warped object.
FAR = 0.8
# Added to the object's density and to the background's, in multiples of an even one. The warp may cover only a part
# of the object, so a colour that is seen in neither is more likely the object's.
UNSEEN = 4.0, 0.6
# Log odds of the object: the examples' up to a limit and the colours', each with a weight, less a cost of distance.
LIMIT, EXAMPLE_WEIGHT, COLOUR_WEIGHT, DISTANCE_COST = 3.0, 0.7, 1.5, 4.5


def object_odds(odds: np.ndarray, colours: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The examples' log `odds` that each cell is the object's, revised by the cells' (3, rows, columns) colours.

    `distances` are from the warped object, and below 0 inside it.
    """
    bins = colour_bins(colours)
    own, far = densities = histograms(bins, (distances < 0, background_weights(distances)))
    if not densities.any(axis=1).all():
        return odds
    ratios = np.log((own + UNSEEN[0]) / (far + UNSEEN[1]))[bins].reshape(odds.shape)
    return EXAMPLE_WEIGHT * odds.clip(-LIMIT, LIMIT) + COLOUR_WEIGHT * ratios - DISTANCE_COST * distances.clip(0)


def background_weights(distances: np.ndarray) -> np.ndarray:
    return (distances / FAR).clip(0, 1) ** 2


def histograms(bins: np.ndarray, weights: Iterable[np.ndarray], side: int = BINS) -> np.ndarray:
    """(weights, side³): smoothed densities over a cube of bins, in multiples of an even one."""
    counts = np.array([np.bincount(bins.ravel(), one.ravel(), side**3) for one in weights], np.float32)
    across = sum(tap * np.eye(side, k=k, dtype=np.float32) for k, tap in enumerate(BINOMIAL, -1))
    counts = (across @ blur(counts.reshape(-1, side, side), BINOMIAL, 1).reshape(-1, side, side**2)).reshape(
        -1, side**3
    )
    return counts / (counts.mean(axis=1, keepdims=True) + 1e-12)


def colour_bins(colours: np.ndarray) -> np.ndarray:
    """Flat indices into a cube that is laid over these (3, ...) colours."""
    colours = colours.reshape(3, -1)
    variances, axes = np.linalg.eigh(np.cov(colours[:, :: 1 + colours.shape[1] // 2000], bias=True))
    matrix = (axes * (BINS / SPAN / np.sqrt(variances + FINEST**2))).T.astype(np.float32)
    places = matrix @ (colours - colours.mean(axis=1, keepdims=True)) + BINS / 2
    return np.ravel_multi_index(tuple(places.astype(np.intp)), (BINS,) * 3, "clip")
