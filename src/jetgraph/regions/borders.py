"""From cells to pixels: borders follow the picture at its full resolution."""

import math
from typing import Any

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, load, maximum, splat, total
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
    ys, xs = _starts(rows, crop.shape[0]), _starts(columns, crop.shape[1])
    step_y, step_x = rows / crop.shape[0], columns / crop.shape[1]
    around = np.zeros(
        (9, LANES), np.float32
    )  # the 4 × 4 cells' rows, columns, colours, and shares of the corners' parts
    for i in range(rows - 1):
        for j in range(columns - 1):
            corners = winners[i, j], winners[i, j + 1], winners[i + 1, j], winners[i + 1, j + 1]
            if corners[0] == corners[1] == corners[2] == corners[3]:
                for y in range(top + ys[i], top + ys[i + 1]):
                    for x in range(left + xs[j], left + xs[j + 1]):
                        parts[np.uintp(y), np.uintp(x)] = numbers[corners[0]]
                continue
            for n in range(LANES):
                row, column = min(max(i - 1 + n // 4, 0), rows - 1), min(max(j - 1 + n % 4, 0), columns - 1)
                around[0, n], around[1, n] = i - 1 + n // 4, j - 1 + n % 4
                for k in range(3):
                    around[2 + k, n] = colours[row, column, k]
                for k in range(4):
                    around[5 + k, n] = shares[corners[k], row, column]
            for y in range(ys[i], ys[i + 1]):
                for x in range(xs[j], xs[j + 1]):
                    best, most = corners[0], np.float32(0)
                    near = _tent(load(around, 0) - splat((y + 0.5) * step_y - 0.5))
                    near *= _tent(load(around, LANES) - splat((x + 0.5) * step_x - 0.5))
                    unlike = splat(COLOUR_TOLERANCE**2)
                    for k in range(3):
                        difference = load(around, (2 + k) * LANES) - splat(crop[y, x, k])
                        unlike += difference * difference
                    near = near / unlike
                    for k in range(4):
                        votes = total(near * near * load(around, (5 + k) * LANES))
                        best, most = (corners[k], votes) if votes > most else (best, most)
                    parts[np.uintp(top + y), np.uintp(left + x)] = numbers[best]


@kernel
def _starts(cells: int, pixels: int) -> np.ndarray:
    """Pixels starts[j] … starts[j + 1] − 1 lie between cells j and j + 1, or beyond them at the ends."""
    starts = np.zeros(cells, np.intp)
    for j in range(1, cells):
        starts[j] = math.ceil((j + 0.5) * pixels / cells - 0.5) if j < cells - 1 else pixels
    return starts


@kernel
def _tent(offsets: Any) -> Any:
    return maximum(splat(2) - maximum(offsets, splat(0) - offsets), splat(0))
