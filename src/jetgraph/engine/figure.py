"""Where a figure lies on a plain ground, as a drawing or a specimen on a slide does."""

import math

import numpy as np

from ..example import Box
from ..warp import similarity_matrix
from .scene import Scene

# Pixels across the picture as it is judged.
SIZE = 128
# A border is plain if this share of it lies within `TOLERANCE` of the brightness range from one value.
PLAIN_SHARE = 0.85
TOLERANCE = 0.06
# A figure's box is this many standard deviations of its edges wide, which takes in most strokes.
WIDTH = 4.2


def figure_box(scene: Scene) -> Box | None:
    """From the centre and spread of the picture's edges. None unless its border is plain."""
    step = max(1.0, math.sqrt(math.prod(scene.shape)) / SIZE)
    rows, columns = (max(2, round(side / step)) for side in scene.shape)
    centre = (np.array(scene.shape[::-1]) - 1) / 2
    grey = scene.sample(similarity_matrix(np.array([columns - 1, rows - 1]) / 2, centre, step), (rows, columns))
    border, tolerance = np.sort(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])), TOLERANCE * np.ptp(grey)
    if np.count_nonzero(abs(border - border[len(border) // 2]) < tolerance) < PLAIN_SHARE * len(border):
        return None
    edges = np.maximum(np.hypot(*np.gradient(grey)) - tolerance / 2, 0)
    if not edges.any():
        return None
    means, variances = np.empty((2, 2))
    for axis in 0, 1:
        shares = edges.sum(axis=axis) / edges.sum()
        places = step * (np.arange(len(shares)) - (len(shares) - 1) / 2)
        means[axis], variances[axis] = shares @ places, shares @ (places - shares @ places) ** 2 + step**2
    # Half way to a square: a drawing's proportions vary, but they also tell it from others.
    (x, y), (width, height) = centre + means, WIDTH * (variances * variances.mean()) ** 0.25
    return float(x - (width - 1) / 2), float(y - (height - 1) / 2), float(width), float(height)
