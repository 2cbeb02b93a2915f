"""The default: the examples' posteriors for each cell, regions matched by a solver, then borders to the pixel."""

import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ..gabor.filters import box_blur
from ..results import UNLABELLED
from ..warp import Warp, similarity_matrix, transform_points
from .appearance import features, softmax
from .atlas import Atlas, window_for
from .borders import pixel_parts
from .doubts import doubts
from .folder_colours import FolderColours, part_densities
from .posterior import CellClassifier, Posterior
from .region_graph import Solve, match_regions
from .superpixels import superpixels
from .surroundings import object_odds
from .watershed import contrasts, region_means
from .window import PointMap, Window

# Regions are about this many cells across: an eye holds several. With very many cells they grow, to stay this few.
REGION_SIDE, MOST_REGIONS = 4, 8000

# What a cell gains by agreeing with the regions around it, and with its part in the previous frame.
REGION_BONUS, PREVIOUS_BONUS = 1.0, 1.0

# Parts that cover this many times their warped area show that only a detail was matched, such as one lobe of a
# nucleus. The examples are then laid over what was found, up to so many times.
OVERGROWTH, RETRIES = 1.6, 2

# A piece can explain a region's look only if it has at least this share of the region's posterior.
PLAUSIBLE = 0.003

Revise = Callable[[Window, np.ndarray, np.ndarray], np.ndarray]
"""Other evidence: from a window, its crop and the (parts, rows, columns) costs to better costs."""
Warps = dict[int, Warp]
"""From the atlases that take part, by their index."""
Earlier = tuple[np.ndarray, PointMap] | None
"""The previous frame's parts, and the map from this frame to it."""
Lesson = tuple[bool, np.ndarray]
"""Whether a picture was compared in grey, and its `part_densities`."""


@dataclass(frozen=True, eq=False)
class _Cells:
    """One attempt at labelling a window."""

    window: Window
    crop: np.ndarray
    colours: np.ndarray
    is_grey: bool
    seen: np.ndarray
    regions: np.ndarray
    posteriors: list[Posterior]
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
        self._classifiers: dict[tuple[int, bool], CellClassifier] = {}
        self._folder: dict[bool, FolderColours] = {}

    def lesson(self, pixels: np.ndarray, warps: Warps, solve: Solve) -> Lesson:
        cells = self._settled(pixels, warps, None, solve, None)
        distances = np.mean([one.distances for one in cells.posteriors], axis=0)
        return cells.is_grey, part_densities(cells.seen[:3], cells.labels, distances, len(self._parts))

    def taught(self, lessons: Iterable[Lesson]) -> AdaptiveLabeller:
        """A copy that knows the parts' colours in these pictures."""
        other, sums = copy(self), dict[bool, np.ndarray]()
        for is_grey, densities in lessons:
            sums[is_grey] = sums.get(is_grey, 0) + densities.astype(float)
        other._folder = {is_grey: FolderColours(densities) for is_grey, densities in sums.items()}
        return other

    def label(
        self,
        pixels: np.ndarray,
        warps: Warps,
        earlier: Earlier,
        solve: Solve,
        unlabelled_cost: float,
        revise: Revise | None = None,
    ) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
        """H×W parts and regions, and measurements of them."""
        cells = self._settled(pixels, warps, earlier, solve, revise)
        chosen = cells.labels == np.arange(len(self._parts))[:, None, None]
        shares, numbers = (
            softmax(box_blur(np.asarray(np.float32(REGION_BONUS) * chosen - cells.costs, np.float32, order="C"), 1)),
            self._parts,
        )
        if unlabelled_cost < math.inf:  # the background may look like anything
            is_strange = (_misfits(cells) > unlabelled_cost)[cells.regions] & (cells.labels > 0)
            shares, numbers = np.concatenate([shares * ~is_strange, is_strange[None]]), np.append(numbers, UNLABELLED)
        parts = pixel_parts(cells.window, cells.crop, cells.colours, shares, numbers, pixels.shape)
        measurements = doubts(cells.labels, cells.costs, cells.seen[:3], cells.expected)
        return parts, cells.window.spread(cells.regions, pixels.shape, -1), measurements

    def _settled(
        self, pixels: np.ndarray, warps: Warps, earlier: Earlier, solve: Solve, revise: Revise | None
    ) -> _Cells:
        cells = self._attempt(pixels, warps, earlier, solve, revise)
        for _ in range(RETRIES):
            if not 0 < OVERGROWTH * np.count_nonzero(cells.expected) < np.count_nonzero(cells.labels):
                break
            enlargement = _enlargement(cells)
            warps = {index: replace(warp, matrix=enlargement @ warp.matrix) for index, warp in warps.items()}
            cells = self._attempt(pixels, warps, earlier, solve, revise)
        return cells

    def _attempt(
        self, pixels: np.ndarray, warps: Warps, earlier: Earlier, solve: Solve, revise: Revise | None
    ) -> _Cells:
        window = window_for([self._atlases[index] for index in warps], list(warps.values()), pixels.shape)
        crop = window.crop(pixels)
        colours = window.reduce(crop)
        is_grey = self._has_grey_example or _is_grey(colours)
        seen = features(colours, is_grey)

        posteriors, shares = [], np.full((len(self._parts), *window.shape), 1e-12, np.float32)
        for index, warp in warps.items():
            if not (classifier := self._classifiers.get((index, is_grey))):
                classifier = self._classifiers[index, is_grey] = CellClassifier(self._atlases[index], is_grey)
            posteriors.append(classifier.posterior(seen, classifier.atlas.places(window, warp)))
            for part, share in zip(
                np.searchsorted(self._parts, classifier.atlas.parts), posteriors[-1].shares, strict=True
            ):
                shares[part] += share
        costs, distances = -np.log(shares), np.array([one.distances for one in posteriors])
        odds = np.log(shares[1:].sum(axis=0)) + costs[0]
        visibility = np.mean([one.visibility for one in posteriors], axis=0)
        costs[0] += visibility * (object_odds(odds, seen[:3], distances.mean(axis=0)) - odds)
        if folder := self._folder.get(is_grey):
            costs += visibility * folder.costs(seen[:3])
        costs = revise(window, crop, costs) if revise else costs
        if earlier is not None:
            costs -= np.float32(PREVIOUS_BONUS) * (window.carry(*earlier) == self._parts[:, None, None])

        heights = contrasts(seen[:3])
        side = max(REGION_SIDE, math.ceil(math.sqrt(math.prod(window.shape) / MOST_REGIONS)))
        regions = superpixels(seen[:3], side, float(heights.mean()))
        labels = match_regions(regions, costs, heights, solve)[regions]
        _drop_strays(labels, costs, expected := distances.min(axis=0) < 0, distances.max(axis=0) >= 0)
        return _Cells(window, crop, colours, is_grey, seen, regions, posteriors, costs, labels, expected)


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
    distances = np.concatenate([one.appearance.misfits(looks) for one in cells.posteriors])
    shares = np.concatenate([region_means(cells.regions, one.shares).T for one in cells.posteriors])
    return distances.min(axis=0, where=shares > PLAUSIBLE, initial=np.inf)


def _is_grey(colours: np.ndarray) -> bool:
    return bool((colours[..., 0] == colours[..., 1]).all() and (colours[..., 2] == colours[..., 1]).all())
