"""The 2002 paper's graphs: watershed regions as data nodes, the example's pieces as model nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..gabor import GaborBank, gabor_jets
from ..pictures import load_grey
from ..regions.atlas import Atlas, sample_maps, window_for
from ..regions.watershed import largest_basins, region_means, slopes
from ..regions.window import Window
from ..solvers import LabelingProblem
from ..warp import Warp, size_and_angle, transform_points

BETA = 0.7  # the paper's share of the grey level in a node's dissimilarity

# The paper has 75 data nodes for 8 model nodes. More than the second number would take its solvers minutes.
REGIONS_PER_NODE, MOST_REGIONS = 75 / 8, 600

# A model node's rough region reaches this share of d_max beyond where the match puts it.
ROUGH_REACH = 1 / 16

# In cells. Without smoothing, noise would decide where weak watershed lines run.
SMOOTHING = 1.5

# The texture index's wavelets: 8 and 16 cells long, and short enough to stay within a region.
TEXTURE_BANK = GaborBank((np.pi / 4, np.pi / 8), sigma=np.pi)


@dataclass(frozen=True, eq=False)
class RegionGraph:
    """Node attributes. The edges are all ordered pairs, and their attributes follow from the centroids."""

    grey: np.ndarray
    """g, from 0 to 1."""
    texture: np.ndarray
    """w: the mean jet magnitude, as a share of the largest in any of the regions."""
    centroids: np.ndarray
    """N×2 in the picture's pixels."""

    @classmethod
    def of_regions(cls, regions: np.ndarray, grey: np.ndarray, window: Window) -> RegionGraph:
        energy = gabor_jets(grey, 1, TEXTURE_BANK).mean(axis=(2, 3))
        energy /= energy[regions >= 0].max(initial=1e-3)  # rounding noise on a flat picture is no texture
        y, x = np.indices(grey.shape)
        means = region_means(regions, np.array([grey, energy, x, y]))
        return cls(means[:, 0], means[:, 1], transform_points(window.matrix, means[:, 2:]))


@dataclass(frozen=True, eq=False)
class RegionProblem:
    """A picture as the paper poses it."""

    problem: LabelingProblem
    regions: np.ndarray = field(repr=False)
    """H×W: each pixel's data node; −1 outside the area that the example's parts cover."""
    node_parts: np.ndarray
    """Each model node's part."""

    def parts(self, labels: np.ndarray) -> np.ndarray:
        """H×W part numbers for a solution's labels."""
        return np.append(np.append(self.node_parts, -1)[labels], 0).astype(np.int32)[self.regions]


def model_graph(atlas: Atlas) -> RegionGraph:
    """A node for each piece but the background's, which come first."""
    nodes = np.maximum(atlas.pieces - np.count_nonzero(atlas.parts == 0), -1)
    return RegionGraph.of_regions(nodes, load_grey(atlas.colours) / 255, atlas.window)


def node_dissimilarities(data: RegionGraph, model: RegionGraph) -> np.ndarray:
    """c_N, data × model, before the rough regions forbid any."""
    return BETA * abs(data.grey[:, None] - model.grey) + (1 - BETA) * abs(data.texture[:, None] - model.texture)


def region_problem(
    pixels: np.ndarray,
    atlases: Sequence[Atlas],
    models: Sequence[RegionGraph],
    warps: Sequence[Warp],
    unlabelled_cost: float,
) -> RegionProblem:
    """Over-segment the area where the warps put the parts, and compare its graph with the examples'."""
    window = window_for(atlases, warps, pixels.shape)
    # In shares of d_max, from each cell to each model node.
    distances, outside = [], np.zeros(window.shape)
    for atlas, warp in zip(atlases, warps, strict=True):
        own = sample_maps(atlas.distances, atlas.places(window, warp)) * (atlas.size / atlas.diameter)
        distances.append(own[atlas.parts > 0])
        outside -= own[atlas.parts == 0].min(axis=0, initial=1)
    inside = outside <= max(0, outside.min())  # at least one cell, wherever a failed match has put the object

    grey = load_grey(window.reduce(window.crop(pixels))) / 255
    count = min(round(REGIONS_PER_NODE * len(models[0].grey)), MOST_REGIONS)
    regions = largest_basins(slopes(grey, SMOOTHING), inside, count)
    data = RegionGraph.of_regions(regions, grey, window)

    costs = np.hstack([node_dissimilarities(data, model) for model in models])
    away = region_means(regions, np.concatenate(distances))
    costs[away > np.maximum(ROUGH_REACH, away.min(axis=1, keepdims=True))] = np.inf
    # The paper has one frame for both graphs; the poses give it that.
    placed = np.vstack(
        [transform_points(warp.matrix, model.centroids) for warp, model in zip(warps, models, strict=True)]
    )
    unit = 2 * atlases[0].diameter * size_and_angle(warps[0].matrix)[0]
    problem = LabelingProblem.from_positions(
        costs, data.centroids / unit, placed / unit, unlabelled_cost=unlabelled_cost
    )
    node_parts = np.concatenate([atlas.parts[atlas.parts > 0] for atlas in atlases])
    return RegionProblem(problem, window.spread(regions, pixels.shape, -1), node_parts)
