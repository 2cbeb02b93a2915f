"""The default's graph: small regions joined to their neighbours, posed as a labelling problem."""

from collections.abc import Callable

import numpy as np

from ..solvers import LabelingProblem, Solution
from .watershed import grid_edges, region_means

Solve = Callable[[LabelingProblem], Solution]

# The cost of a border between two parts, for each cell's side along it: the first anywhere, plus the second where flat.
BORDER_COST, FLAT_BORDER_COST = 0.4, 6.0


def match_regions(regions: np.ndarray, costs: np.ndarray, heights: np.ndarray, solve: Solve) -> np.ndarray:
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
    labels[is_open] = solve(problem).labels
    return labels
