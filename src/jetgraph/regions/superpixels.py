"""Small compact regions that keep to the picture's borders: one round of SLIC (Achanta and others)."""

import numpy as np

from ..runtime.kernels import kernel

# A square's side counts as this many times the usual contrast between neighbouring cells.
COMPACTNESS = 3.0


def superpixels(colours: np.ndarray, side: int, contrast: float) -> np.ndarray:
    """Each cell of (3, rows, columns) colours joins the likest of the four nearest squares of `side` cells."""
    nearest = _nearest_squares(np.ascontiguousarray(colours), side, (COMPACTNESS * contrast / side) ** 2 + 1e-12)
    return (np.cumsum(np.bincount(nearest.ravel()) > 0, dtype=np.int32) - 1).take(nearest)


@kernel
def _nearest_squares(colours: np.ndarray, side: int, weight: float) -> np.ndarray:
    rows, columns = colours.shape[1:]
    out, least = np.zeros((rows, columns), np.intp), np.full((rows, columns), np.inf, np.float32)
    square = 0
    for y in range(min(side // 2, rows - 1), rows, side):
        for x in range(min(side // 2, columns - 1), columns, side):
            a, b, c = colours[0, y, x], colours[1, y, x], colours[2, y, x]
            for i in range(max(y - side, 0), min(y + side, rows)):
                for j in range(max(x - side, 0), min(x + side, columns)):
                    at = np.uintp(i), np.uintp(j)
                    distance = (colours[0][at] - a) ** 2 + (colours[1][at] - b) ** 2 + (colours[2][at] - c) ** 2
                    distance += np.float32(weight) * np.float32((i - y) ** 2 + (j - x) ** 2)
                    out[at], least[at] = square if distance < least[at] else out[at], min(distance, least[at])
            square += 1
    return out
