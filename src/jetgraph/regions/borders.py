"""From cells to pixels: borders follow the picture at its full resolution."""

import math

import numpy as np

from ..runtime.kernels import kernel
from .window import Window

# A cell whose colour is this far from a pixel's (of 255, over all channels) has a quarter of its say.
COLOUR_TOLERANCE = 40.0


def pixel_parts(
    window: Window,
    crop: np.ndarray,
    colours: np.ndarray,
    shares: np.ndarray,
    numbers: np.ndarray,
    picture_shape: tuple[int, ...],
) -> np.ndarray:
    """H×W int32 part numbers from each cell's (parts, rows, columns) `shares`; 0 outside the window."""
    parts = np.zeros(picture_shape[:2], np.int32)
    winners = shares.argmax(axis=0)
    _enlarge(crop, colours, shares, winners, numbers.astype(np.int32), parts, window.top, window.left)
    return parts


@kernel
def _enlarge(
    crop: np.ndarray,
    colours: np.ndarray,
    shares: np.ndarray,
    winners: np.ndarray,
    numbers: np.ndarray,
    parts: np.ndarray,
    top: int,
    left: int,
) -> None:
    """Joint bilateral upsampling: between cells that disagree, the 4 × 4 around vote by nearness and like colour."""
    rows, columns = winners.shape
    step_y, step_x = rows / crop.shape[0], columns / crop.shape[1]
    starts = np.zeros(columns, np.int64)  # pixels starts[j] … starts[j + 1] − 1 lie between cells j and j + 1
    for j in range(1, columns):
        starts[j] = math.ceil((j + 0.5) / step_x - 0.5) if j < columns - 1 else crop.shape[1]
    for y in range(crop.shape[0]):
        v = (y + 0.5) * step_y - 0.5
        i, out = min(max(int(v), 0), rows - 2), parts[top + y, left:]
        for j in range(columns - 1):
            corners = winners[i, j], winners[i, j + 1], winners[i + 1, j], winners[i + 1, j + 1]
            if corners[0] == corners[1] == corners[2] == corners[3]:
                for x in range(starts[j], starts[j + 1]):
                    out[x] = numbers[corners[0]]
                continue
            for x in range(starts[j], starts[j + 1]):
                best = beaten = corners[0]
                u, red, green, blue = (x + 0.5) * step_x - 0.5, crop[y, x, 0], crop[y, x, 1], crop[y, x, 2]
                for rival in corners:
                    if rival in (best, beaten):
                        continue
                    lead = 0.0
                    for row in range(max(i - 1, 0), min(i + 3, rows)):
                        for column in range(max(j - 1, 0), min(j + 3, columns)):
                            unlike = (
                                COLOUR_TOLERANCE**2
                                + (float(red) - colours[row, column, 0]) ** 2
                                + (float(green) - colours[row, column, 1]) ** 2
                                + (float(blue) - colours[row, column, 2]) ** 2
                            )
                            near = max(2 - abs(row - v), 0.0) * max(2 - abs(column - u), 0.0) / unlike
                            lead += near * near * (shares[rival, row, column] - shares[best, row, column])
                    best, beaten = (rival, best) if lead > 0 else (best, rival)
                out[x] = numbers[best]
