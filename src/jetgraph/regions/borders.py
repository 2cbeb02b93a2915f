"""From cells to pixels: borders follow the picture at its full resolution."""

import numpy as np

from ..kernels import kernel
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
    for y in range(crop.shape[0]):
        v = (y + 0.5) * step_y - 0.5
        i = min(max(int(v), 0), rows - 2)
        for x in range(crop.shape[1]):
            u = (x + 0.5) * step_x - 0.5
            j = min(max(int(u), 0), columns - 2)
            best = winners[i, j]
            for corner in range(1, 4):
                rival = winners[i + corner // 2, j + corner % 2]
                if rival == best:
                    continue
                lead = 0.0
                for row in range(max(i - 1, 0), min(i + 3, rows)):
                    for column in range(max(j - 1, 0), min(j + 3, columns)):
                        unlike = 1.0
                        for channel in range(3):
                            gap = (float(crop[y, x, channel]) - float(colours[row, column, channel])) / COLOUR_TOLERANCE
                            unlike += gap * gap
                        near = max(2 - abs(row - v), 0.0) * max(2 - abs(column - u), 0.0) / unlike
                        lead += near * near * (shares[rival, row, column] - shares[best, row, column])
                if lead > 0:
                    best = rival
            parts[top + y, left + x] = numbers[best]
