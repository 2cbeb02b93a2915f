"""A few numbers that tell how a fit departs from its graph, so that like specimens can be told from unlike ones."""

from functools import lru_cache

import numpy as np

from ..shapes import fit_similarity
from ..warp import transform_points
from .fit import Fit
from .fitting import Fitter
from .scene import Scene

# Numbers in each half, and what makes differences in shape count as much as those in look.
SKETCH, SHAPE_WEIGHT = 32, 10.0


def appearance(fitter: Fitter, scene: Scene, fit: Fit) -> np.ndarray:
    """The nodes' departures from the mean shape and the mean vectors, each folded into a few numbers."""
    graph, level = fitter.graph, fitter.levels[0]
    upright = np.linalg.inv(fit_similarity(graph.points, fit.nodes, weights=graph.weights))
    shape = (transform_points(upright, fit.nodes) - graph.points) * np.sqrt(graph.weights)[:, None]
    look = level.nodes.departure(level.lattice(scene, fit.deformation))
    return np.concatenate([SHAPE_WEIGHT * _sketch(shape), _sketch(look)])


def _sketch(values: np.ndarray) -> np.ndarray:
    """Sums with fixed random signs, which keep distances between vectors about as they are."""
    bins, signs = _hashing(values.size)
    return np.bincount(bins, values.ravel() * signs, SKETCH)


@lru_cache(8)
def _hashing(count: int) -> tuple[np.ndarray, np.ndarray]:
    bins, signs = np.divmod(np.random.default_rng(0).integers(0, 2 * SKETCH, count), 2)
    return bins, 2 * signs - 1
