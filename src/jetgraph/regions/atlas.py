"""An example's parts in the form that labelling reads: pieces, and how far each place is from each of them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..example import Example, box_corners
from ..pictures import load_pixels
from ..pyramid import Pyramid
from ..warp import Warp, size_and_angle, transform_points
from .window import Window

# Cells across the parts' extent. Thin parts get more, up to the second number, to be THINNEST cells thick.
SIDES = (108, 400)
THINNEST = 2.5
# Parts × cells. Beyond it cells grow, which keeps a hundred parts within a few hundred megabytes.
MOST_ENTRIES = 4e6

# Around the parts' extent, in shares of its size: another specimen's outline may lie this far outside the warped one.
MARGIN = 0.7

# However a warp has stretched the object, a window has at most this many times its example's cells.
MOST_GROWTH = 4

# A part's smaller islands count as one piece with its largest, which bounds the work.
MOST_PIECES, SMALLEST_PIECE = 4, 0.01

# Points each way at which an example is quickly compared with a picture.
PROBES = 16


class Atlas:
    """A *piece* is a connected area of one part, such as the left eye. The background has pieces too."""

    def __init__(self, example: Example, numbers: Mapping[int, int]) -> None:
        assert example.parts is not None
        pixels = load_pixels(example.picture)
        self.example = example
        self.box, self.mask = example.locate(pixels)
        marked = example.parts > 0
        extent = np.stack([np.flatnonzero(marked.any(axis=axis))[[0, -1]] for axis in (0, 1)], axis=1)
        self.extent = (*extent[0].tolist(), *(extent[1] - extent[0] + 1).tolist())
        """The box around the parts."""
        self.size = math.sqrt(self.extent[2] * self.extent[3])
        """Of the parts' extent, in the example's pixels."""
        self._reach = extent + np.array([[-1], [1]]) * MARGIN * self.size
        step = np.clip(_thinnest(example.parts) / THINNEST, self.size / SIDES[1], self.size / SIDES[0])
        step = max(step, math.sqrt(np.ptp(self._reach, axis=0).prod() * len(numbers) / MOST_ENTRIES))
        self.window = Window.around(self._reach, step, pixels.shape)
        self.colours = self.window.reduce(self.window.crop(pixels))
        self.pieces, own_parts = _pieces(self._cell_parts(example.parts, numbers))
        """Each cell's piece; −1 where the example is unlabelled."""
        self.parts = np.array([numbers[part] for part in own_parts])
        """Each piece's part."""
        unit = np.float32(self.window.step / self.size)
        self.distances = np.array([_signed_distance(self.pieces == piece) for piece in range(len(self.parts))]) * unit
        """(pieces, rows, columns) in shares of `size`; below 0 inside the piece."""
        self.object_distances = _signed_distance(self.parts[self.distances.argmin(axis=0)] > 0) * unit
        """Likewise for all parts together."""
        self._probes = np.stack(np.meshgrid(*np.linspace(extent[0], extent[1], PROBES).T), axis=-1)
        self._brightness = _standard_brightness(pixels, self._probes)

    @property
    def diameter(self) -> float:
        """The paper's d_max, in the example's pixels: the whole object's, also when only some of it has parts."""
        return float(np.linalg.norm(np.diff(box_corners(self.box), axis=0)))

    def likeness(self, pixels: np.ndarray, warp: Warp) -> float:
        """A quick correlation of the example with the picture."""
        return float(self._brightness @ _standard_brightness(pixels, warp(self._probes)))

    def outline(self, warp: Warp) -> np.ndarray:
        """Points around all that may be a part in the picture."""
        x, y = np.meshgrid(*np.linspace(self._reach[0], self._reach[1], 5).T)
        return warp(np.column_stack([x.ravel(), y.ravel()]))

    def places(self, window: Window, warp: Warp) -> np.ndarray:
        """(rows, columns, 2): where each cell of a picture's window lies among this atlas's cells."""
        to_cells = np.linalg.inv(self.window.matrix)
        return window.sources(lambda points: transform_points(to_cells, warp.inverse(points)))

    def _cell_parts(self, parts: np.ndarray, numbers: Mapping[int, int]) -> np.ndarray:
        cells = self.window.pick(parts)
        for part in set(numbers) - {0, *np.unique(cells).tolist()}:  # it fell between the cells' centres
            points = transform_points(np.linalg.inv(self.window.matrix), np.argwhere(parts == part)[:, ::-1])
            cells[*np.rint(points[:, ::-1]).astype(int).clip(0, np.array(cells.shape) - 1).T] = part
        return cells


def window_for(atlases: Sequence[Atlas], warps: Sequence[Warp], picture_shape: tuple[int, ...]) -> Window:
    """Where the parts may lie in a picture, in cells that are to the object what the first atlas's are."""
    outline = np.vstack([atlas.outline(warp) for atlas, warp in zip(atlases, warps, strict=True)])
    first = atlases[0].window
    window = Window.around(outline, first.step * size_and_angle(warps[0].matrix)[0], picture_shape)
    excess = math.prod(window.shape) / (MOST_GROWTH * math.prod(first.shape))
    return window if excess <= 1 else Window.around(outline, window.step * math.sqrt(excess), picture_shape)


def sample_maps(maps: np.ndarray, places: np.ndarray) -> np.ndarray:
    """An atlas's (maps, rows, columns) at (..., 2) places. What touches its edge goes on beyond it."""
    return Pyramid(maps).sample_at(np.moveaxis(places, -1, 0), 1)


def _standard_brightness(pixels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """At the pixels nearest to the points, with a mean of 0 and a length of 1."""
    x, y = np.rint(points.reshape(-1, 2)).astype(int).T
    values = np.atleast_3d(pixels)[y.clip(0, len(pixels) - 1), x.clip(0, pixels.shape[1] - 1), :3].sum(1, float)
    values -= values.mean()
    return values / (math.sqrt(values @ values) + 1e-30)


def _thinnest(parts: np.ndarray) -> float:
    """The least of the parts' mean thicknesses: twice the area over the outline."""
    sides = []
    for first, second in (parts[1:], parts[:-1]), (parts[:, 1:], parts[:, :-1]):
        differ = first != second
        sides += [first[differ], second[differ]]
    numbers, outlines = np.unique(np.concatenate(sides), return_counts=True)
    thicknesses = (
        2 * np.count_nonzero(parts == part) / outline
        for part, outline in zip(numbers, outlines, strict=True)
        if part > 0
    )
    return min(thicknesses, default=math.inf)


def _pieces(cells: np.ndarray) -> tuple[np.ndarray, list[int]]:
    from scipy.ndimage import label

    pieces, parts = np.full(cells.shape, -1, np.int32), list[int]()
    for part in np.unique(cells[cells >= 0]).tolist():
        islands = label(cells == part, np.ones((3, 3)))[0]
        areas = np.bincount(islands.ravel())[1:]
        kept = np.argsort(-areas, kind="stable")[: MOST_PIECES if part else 1]
        kept = kept[areas[kept] >= SMALLEST_PIECE * areas.max()]
        pieces[islands > 0] = len(parts)
        for island in kept:
            pieces[islands == island + 1] = len(parts)
            parts.append(part)
    return pieces, parts


def _signed_distance(inside: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    if inside.all():
        return np.full(inside.shape, -max(inside.shape), np.float32)
    return np.where(inside, 0.5 - distance_transform_edt(inside), distance_transform_edt(~inside) - 0.5).astype(
        np.float32
    )
