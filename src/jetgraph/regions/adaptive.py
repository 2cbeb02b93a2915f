"""The default: the examples' evidence for each cell, regions matched by a solver, then borders to the pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..results import UNLABELLED
from ..warp import Warp, similarity_matrix, transform_points
from .appearance import features, smoothed, softmax
from .atlas import Atlas, window_for
from .borders import pixel_parts
from .evidence import Evidence, Witness
from .region_graph import Solve, match_regions
from .watershed import compact_basins, contrasts, region_means
from .window import PointMap, Window

# Regions are about this many cells across: an eye holds several. With very many cells they grow, to stay this few.
REGION_SIDE, MOST_REGIONS = 4, 8000

# What a cell gains by agreeing with the regions around it, and with its part in the previous frame.
REGION_BONUS, PREVIOUS_BONUS = 1.0, 1.0

# Parts that cover this many times their warped area show that only a detail was matched, such as one lobe of a
# nucleus. The examples are then laid over what was found, up to so many times.
OVERGROWTH, RETRIES = 1.6, 2

# A piece can explain a region's look only if it has at least this share of the region's evidence.
PLAUSIBLE = 0.003


@dataclass(frozen=True, eq=False)
class _Cells:
    """One attempt at labelling a window."""

    window: Window
    crop: np.ndarray
    colours: np.ndarray
    seen: np.ndarray
    regions: np.ndarray
    evidence: list[Evidence]
    costs: np.ndarray
    """(parts, rows, columns)."""
    labels: np.ndarray
    """Each cell's index into the parts."""
    expected: np.ndarray
    """Where any example's warp puts a part."""


class AdaptiveLabeller:
    def __init__(self, atlases: Sequence[Atlas], parts: Sequence[int]) -> None:
        self._atlases, self._parts = atlases, np.array(parts)
        self._has_grey_example = any(_is_grey(atlas.colours) for atlas in atlases)
        self._witnesses: dict[bool, list[Witness]] = {}

    def label(
        self,
        pixels: np.ndarray,
        warps: Sequence[Warp],
        earlier: tuple[np.ndarray, PointMap] | None,
        solve: Solve,
        unlabelled_cost: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """H×W parts and regions. `earlier` holds the previous frame's parts, and the map from this frame to it."""
        cells = self._attempt(pixels, warps, earlier, solve)
        for _ in range(RETRIES):
            if not 0 < OVERGROWTH * np.count_nonzero(cells.expected) < np.count_nonzero(cells.labels):
                break
            warps = [replace(warp, matrix=_enlargement(cells) @ warp.matrix) for warp in warps]
            cells = self._attempt(pixels, warps, earlier, solve)

        chosen = cells.labels == np.arange(len(self._parts))[:, None, None]
        shares, numbers = softmax(smoothed(np.float32(REGION_BONUS) * chosen - cells.costs, 1)), self._parts
        if unlabelled_cost < math.inf:  # the background may look like anything
            is_strange = (_misfits(cells) > unlabelled_cost)[cells.regions] & (cells.labels > 0)
            shares, numbers = np.concatenate([shares * ~is_strange, is_strange[None]]), np.append(numbers, UNLABELLED)
        parts = pixel_parts(cells.window, cells.crop, cells.colours, shares, numbers, pixels.shape)
        return parts, cells.window.spread(cells.regions, pixels.shape, -1)

    def _attempt(
        self, pixels: np.ndarray, warps: Sequence[Warp], earlier: tuple[np.ndarray, PointMap] | None, solve: Solve
    ) -> _Cells:
        window = window_for(self._atlases, warps, pixels.shape)
        crop = window.crop(pixels)
        colours = window.reduce(crop)
        is_grey = self._has_grey_example or _is_grey(colours)
        if is_grey not in self._witnesses:
            self._witnesses[is_grey] = [Witness(atlas, is_grey) for atlas in self._atlases]
        seen = features(colours, is_grey)

        evidence, shares = [], np.full((len(self._parts), *window.shape), 1e-12, np.float32)
        for witness, warp in zip(self._witnesses[is_grey], warps, strict=True):
            evidence.append(witness.examine(seen, witness.atlas.places(window, warp)))
            for part, share in zip(np.searchsorted(self._parts, witness.atlas.parts), evidence[-1].shares, strict=True):
                shares[part] += share
        costs = -np.log(shares)
        if earlier is not None:
            costs -= np.float32(PREVIOUS_BONUS) * (window.carry(*earlier) == self._parts[:, None, None])

        heights = contrasts(seen[:3])
        side = max(REGION_SIDE, math.ceil(math.sqrt(math.prod(window.shape) / MOST_REGIONS)))
        regions = compact_basins(heights, window.shape, side, float(heights.mean()))
        labels = match_regions(regions, costs, heights, solve)[regions]
        votes = np.sum([one.inside for one in evidence], axis=0)
        _drop_strays(labels, costs, votes > 0, votes < len(evidence))
        return _Cells(window, crop, colours, seen, regions, evidence, costs, labels, votes > 0)


def _drop_strays(labels: np.ndarray, costs: np.ndarray, object_: np.ndarray, background: np.ndarray) -> None:
    """Remove islands that touch none of the warped object, and holes that touch none of the warped background."""
    islands = _unanchored(labels > 0, object_)
    labels[islands], costs[1:, islands] = 0, costs.max()
    background = np.pad(background[1:-1, 1:-1], 1, constant_values=True)
    holes = _unanchored(labels == 0, background)
    costs[0, holes] = costs.max()
    labels[holes] = costs[:, holes].argmin(axis=0)


def _unanchored(area: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    from scipy.ndimage import label

    components, count = label(area)
    is_loose = np.arange(count + 1) > 0
    is_loose[components[anchors]] = False
    return is_loose[components]


def _enlargement(cells: _Cells) -> np.ndarray:
    """The 3×3 map of the picture that gives the warped object the centre and area of the one found."""
    before, after = (np.argwhere(area)[:, ::-1] for area in (cells.expected, cells.labels))
    centres = (transform_points(cells.window.matrix, points.mean(axis=0)) for points in (before, after))
    return similarity_matrix(next(centres), next(centres), math.sqrt(len(after) / len(before)))


def _misfits(cells: _Cells) -> np.ndarray:
    """How far each region's look is from the nearest that a plausible piece has."""
    looks = region_means(cells.regions, cells.seen).T
    distances = np.concatenate([one.appearance.misfits(looks) for one in cells.evidence])
    shares = np.concatenate([region_means(cells.regions, one.shares).T for one in cells.evidence])
    return distances.min(axis=0, where=shares > PLAUSIBLE, initial=np.inf)


def _is_grey(colours: np.ndarray) -> bool:
    return bool((colours[..., 0] == colours[..., 1]).all() and (colours[..., 2] == colours[..., 1]).all())
