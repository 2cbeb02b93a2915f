"""Over-segmentation: watersheds as minimum spanning forests of the grid of cells."""

import numpy as np

from ..runtime.kernels import kernel

# Heights are sorted as 16-bit numbers, which takes linear time.
LEVELS = 2**16 - 1


def grid_edges(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the two cells of each edge: first those between columns, then those between rows."""
    cells = np.arange(shape[0] * shape[1], dtype=np.int32).reshape(shape)
    return np.append(cells[:, :-1], cells[:-1]), np.append(cells[:, 1:], cells[1:])


def contrasts(channels: np.ndarray) -> np.ndarray:
    """The distance across each of `grid_edges` in (channels, rows, columns) values."""
    across, down = (np.square(np.diff(channels, axis=axis)).sum(axis=0) for axis in (2, 1))
    return np.sqrt(np.append(across, down))


def slopes(grey: np.ndarray, smoothing: float) -> np.ndarray:
    """The gradient's magnitude at each of `grid_edges`. Unlike `contrasts`, it is high along a ridge too."""
    from scipy.ndimage import gaussian_gradient_magnitude

    magnitudes = gaussian_gradient_magnitude(grey, smoothing)
    first, second = grid_edges(grey.shape)
    return (magnitudes.take(first) + magnitudes.take(second)) / 2


def largest_basins(heights: np.ndarray, inside: np.ndarray, count: int) -> np.ndarray:
    """The watershed of the `count` basins that hold most water, over the cells that are `inside`; −1 elsewhere.

    `heights` belong to `grid_edges`. Separate areas of `inside` add a region each.
    """
    first, second = grid_edges(inside.shape)
    order = _rising(heights)
    order = order[(inside.flat[first] & inside.flat[second])[order]]
    first, second = first[order], second[order]
    _, smaller, floors = _flood(first, second, inside.size)
    joins = np.flatnonzero(smaller)
    depths = heights[order[joins]] - heights[order[floors[joins]]]
    volumes = smaller[joins] * (np.maximum(depths, 0) + 1e-9)  # on a plateau, area decides
    kept = joins[np.argsort(volumes, kind="stable")[: max(0, len(joins) - count + 1)]]
    basins = _flood(first[kept], second[kept], inside.size)[0].reshape(inside.shape)
    regions = np.full(inside.shape, -1, np.int32)
    regions[inside] = np.unique(basins[inside], return_inverse=True)[1]
    return regions


def region_means(regions: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(regions, channels): the means of (channels, ...) values. Cells of region −1 are left out."""
    shifted = regions.ravel() + np.intp(1)
    sums = np.array([np.bincount(shifted, channel.ravel())[1:] for channel in values])
    return (sums / np.maximum(np.bincount(shifted)[1:], 1)).T


def _rising(heights: np.ndarray) -> np.ndarray:
    return np.argsort((heights * (LEVELS / (heights.max() + 1e-9))).astype(np.uint16), kind="stable")


@kernel
def _flood(first: np.ndarray, second: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Join cells along the edges in turn.

    Returns each cell's basin, numbered in reading order. For each edge, returns the area of the smaller basin that it
    joined (0 if it joined none) and that basin's first edge.
    """
    parents, areas, basins = np.empty(cells, np.int32), np.empty(cells, np.int32), np.empty(cells, np.int32)
    oldest, smaller, floors = np.empty(cells, np.int32), np.empty(len(first), np.int32), np.empty(len(first), np.int32)
    for cell in range(cells):
        parents[cell], areas[cell], oldest[cell] = cell, 1, len(first)
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        while parents[a] != a:
            a = parents[a]
        while parents[b] != b:
            b = parents[b]
        smaller[edge] = 0
        if a != b:
            if areas[a] < areas[b]:
                a, b = b, a
            parents[b], smaller[edge], floors[edge] = a, areas[b], min(oldest[b], edge)
            oldest[a] = min(oldest[a], floors[edge])
            areas[a] += areas[b]
    count = 0
    for cell in range(cells):
        root = parents[cell]
        while parents[root] != root:
            root = parents[root]
        if areas[root]:
            areas[root], basins[root] = 0, count
            count += 1
        basins[cell] = basins[root]
    return basins, smaller, floors
