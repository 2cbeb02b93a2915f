"""The default: the examples' evidence for each cell, regions matched by a solver, then borders to the pixel."""

import math
from collections.abc import Sequence

import numpy as np

from ..results import UNLABELLED
from ..solvers import LabelingProblem, SolverSettings, solve
from ..warp import Warp
from .appearance import features, smoothed, softmax
from .atlas import Atlas
from .borders import pixel_parts
from .evidence import Witness
from .watershed import compact_basins, contrasts, grid_edges, region_means
from .window import Window

# Regions are about this many cells across: an eye holds several. With very many cells they grow, to stay this few.
REGION_SIDE, MOST_REGIONS = 4, 8000

# The cost of a border between two parts, for each cell's side along it: the first anywhere, plus the second where flat.
BORDER_COST, FLAT_BORDER_COST = 0.4, 2.0

# What a cell gains by agreeing with the regions around it, and with its part in the previous frame.
REGION_BONUS, PREVIOUS_BONUS = 2.0, 1.0

# A descent settles all but a few regions, so `auto` needs few of its rounds.
QUICK = SolverSettings(effort=0.2)

# A piece explains a region's look only if its prior and look together cost less than this more than the best.
PLAUSIBLE = 6.0


class AdaptiveLabeller:
    def __init__(self, atlases: Sequence[Atlas], parts: Sequence[int]) -> None:
        self._atlases, self._parts = atlases, np.array(parts)
        self._has_grey_example = any(_is_grey(atlas.colours) for atlas in atlases)
        self._witnesses: dict[bool, list[Witness]] = {}

    def label(
        self,
        pixels: np.ndarray,
        window: Window,
        warps: Sequence[Warp],
        earlier: np.ndarray | None,
        solver: str,
        unlabelled_cost: float,
        rng: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """H×W parts and regions. `earlier` holds each cell's part in the previous frame."""
        crop = window.crop(pixels)
        colours = window.reduce(crop)
        is_grey = self._has_grey_example or _is_grey(colours)
        if is_grey not in self._witnesses:
            self._witnesses[is_grey] = [Witness(atlas, is_grey) for atlas in self._atlases]
        seen = features(colours, is_grey)
        heights = contrasts(seen[:3])
        side = max(REGION_SIDE, math.ceil(math.sqrt(math.prod(window.shape) / MOST_REGIONS)))
        regions = compact_basins(heights, window.shape, side, float(heights.mean()))

        shares = np.full((len(self._parts), regions.size), 1e-12, np.float32)
        misfits = np.full(regions.max() + 1, np.inf)
        for witness, warp in zip(self._witnesses[is_grey], warps, strict=True):
            piece_costs, appearance = witness.costs(seen, witness.atlas.places(window, warp))
            for part, share in zip(
                np.searchsorted(self._parts, witness.atlas.parts), softmax(-piece_costs), strict=True
            ):
                shares[part] += share
            if unlabelled_cost < math.inf:
                means = region_means(regions, piece_costs).T
                plausible = means < means.min(axis=0) + PLAUSIBLE
                distances = appearance.misfits(region_means(regions, seen).T)
                misfits = np.minimum(misfits, distances.min(axis=0, where=plausible, initial=np.inf))
        costs = -np.log(shares).reshape(-1, *window.shape)
        if earlier is not None:
            costs -= np.float32(PREVIOUS_BONUS) * (earlier == self._parts[:, None, None])

        labels = _match_regions(regions, costs, heights, solver, rng)
        chosen = (labels[regions] == np.arange(len(costs))[:, None, None]).astype(np.float32)
        shares, numbers = softmax(smoothed(REGION_BONUS * chosen - costs, 1)), self._parts
        if unlabelled_cost < math.inf:  # the background may look like anything
            is_strange = ((misfits > unlabelled_cost) & (labels > 0))[regions]
            shares, numbers = np.concatenate([shares * ~is_strange, is_strange[None]]), np.append(numbers, UNLABELLED)
        return pixel_parts(window, crop, colours, shares, numbers, pixels.shape), window.spread(
            regions, pixels.shape, -1
        )


def _match_regions(regions: np.ndarray, costs: np.ndarray, heights: np.ndarray, solver: str, rng: int) -> np.ndarray:
    """Each region's part, for the least sum of the cells' costs and the borders' lengths."""
    areas = np.bincount(regions.ravel())
    node_costs = region_means(regions, costs) * areas[:, None]
    node_costs -= node_costs.min(axis=1, keepdims=True)
    labels = node_costs.argmin(axis=1)

    first, second = (regions.take(cells) for cells in grid_edges(regions.shape))
    across = np.flatnonzero(first != second)
    first, second = first[across], second[across]
    weights = BORDER_COST + FLAT_BORDER_COST / (1 + np.square(heights[across] / (2 * heights.mean() + 1e-9)))

    # A part that costs a region more than all its borders can save is never chosen. That settles most regions, and
    # their borders become costs of their neighbours.
    savings = np.bincount(first, weights, len(areas)) + np.bincount(second, weights, len(areas))
    node_costs[node_costs > savings[:, None]] = np.inf
    is_open = np.count_nonzero(node_costs < np.inf, axis=1) > 1
    if not is_open.any():
        return labels
    for own, other in (first, second), (second, first):
        settled = is_open[own] & ~is_open[other]
        np.subtract.at(node_costs, (own[settled], labels[other[settled]]), weights[settled])
    index, count = np.cumsum(is_open) - 1, np.count_nonzero(is_open)
    both = is_open[first] & is_open[second]
    a, b = index[first[both]], index[second[both]]
    pairs, pair_of = np.unique(np.minimum(a, b) * count + np.maximum(a, b), return_inverse=True)
    # f1 takes the means of both terms; these factors turn them back into sums.
    problem = LabelingProblem.from_edges(
        (node_costs[is_open] + savings[is_open, None]) * count,
        np.column_stack(np.divmod(pairs, count)),
        1 - np.eye(len(costs)),
        alpha=0.5,
        weights=np.bincount(pair_of, weights[both]) * len(pairs),
    )
    labels[is_open] = solve(problem, solver, rng, QUICK if solver == "auto" else None).labels
    return labels


def _is_grey(colours: np.ndarray) -> bool:
    return bool((colours[..., 0] == colours[..., 1]).all() and (colours[..., 2] == colours[..., 1]).all())
