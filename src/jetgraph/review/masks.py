"""Parts on a picture's grid, which is the picture halved until a browser can paint on it.

They are kept and sent as runs: value, length, value, length, … row by row.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from skimage.segmentation import felzenszwalb

from .tiles import reduced_picture

GRID_SIDE = 1024

# In strokes: where a person has not painted.
UNPAINTED = -1

# Felzenszwalb's threshold for the regions that a click takes, and the smallest one's share of the picture.
REGION_SCALE, LEAST_REGION = 150, 0.001

Runs = tuple[int, ...]


def grid_level(size: tuple[int, int]) -> int:
    return ((max(size) - 1) // GRID_SIDE).bit_length()


def grid_shape(size: tuple[int, int]) -> tuple[int, int]:
    width, height = (-(-side >> grid_level(size)) for side in size)
    return height, width


def grid_picture(path: Path, size: tuple[int, int]) -> np.ndarray:
    return reduced_picture(path, grid_level(size))


def to_runs(grid: np.ndarray) -> Runs:
    cells = grid.ravel().astype(int)
    starts = np.append(0, np.flatnonzero(np.diff(cells)) + 1)
    return tuple(np.column_stack([cells[starts], np.diff(starts, append=len(cells))]).ravel().tolist())


def runs_from_json(value: Any) -> Runs:
    return tuple(map(int, value or ()))


def fits(runs: Runs, size: tuple[int, int], lowest: int, highest: int) -> bool:
    values, lengths, (rows, columns) = runs[::2], runs[1::2], grid_shape(size)
    is_whole = len(values) == len(lengths) and min(lengths, default=0) > 0 and sum(lengths) == rows * columns
    return not runs or (is_whole and lowest <= min(values) <= max(values) <= highest)


def to_grid(runs: Runs, size: tuple[int, int], blank: int = 0) -> np.ndarray:
    if not runs:
        return np.full(grid_shape(size), blank, np.int16)
    return np.repeat(np.array(runs[::2], np.int16), runs[1::2]).reshape(grid_shape(size))


def full_size(grid: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    columns, rows = (np.arange(side) >> grid_level(size) for side in size)
    return grid[np.ix_(rows, columns)]


def region_at(path: Path, size: tuple[int, int], cell: int) -> Runs:
    """1 on the region of like colour around a cell, and 0 elsewhere."""
    regions = _regions(path, size)
    return to_runs(regions == regions.flat[min(cell, regions.size - 1)])


@lru_cache(2)
def _regions(path: Path, size: tuple[int, int]) -> np.ndarray:
    pixels = np.atleast_3d(grid_picture(path, size))
    return felzenszwalb(pixels, REGION_SCALE, 0.5, max(9, int(LEAST_REGION * pixels[..., 0].size)))
