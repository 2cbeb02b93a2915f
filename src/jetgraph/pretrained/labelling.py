"""Which part a patch shows: a ridge regression from the examples' patches, whose votes join the labeller's costs."""

import math
from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from ..engine.scene import Scene
from ..example import Example
from ..pictures import load_pixels
from ..pyramid import Pyramid
from ..regions.appearance import softmax
from ..regions.atlas import Atlas
from ..regions.window import Window
from ..runtime.parallel import parallel_map
from ..warp import Warp, similarity_matrix, size_and_angle
from .network import Network
from .patches import PatchMap, unit_vectors

# Patches in a window, which is turned upright in steps of so many degrees.
PATCHES, ANGLE_STEP = 900, 45
# Beside an example whose patches' weights add up to 1.
RIDGE = 2.5e-4
# Another specimen's votes are weaker than the example's own, and most so for small parts. So each part's are scaled
# until this share of its expected area has a full vote, but at most by the second number, since the part may be absent.
FULL_SHARE, MOST_GAIN = 0.25, 4.0
# What a full vote is worth in nats, by the jets' score: (from, to) of each. Where jets agree, so do warp and colours.
WORTH = (-0.1, 0.1), (20.0, 5.0)
# The most that warp and colours of the example can say against a part, in nats.
MOST_COST = 5.0
# Then the picture's own colours sharpen the borders: bins along each axis, rounds, their weight, and a floor.
BINS, ROUNDS, COLOUR_WEIGHT, ODD_COLOUR = 16, 2, 3.0, 0.03

# A review makes a new model after each acceptance, mostly from the same examples.
_products: WeakKeyDictionary[Example, dict[Network, np.ndarray]] = WeakKeyDictionary()


class PatchClassifier:
    def __init__(self, network: Network, atlases: Sequence[Atlas], parts: Sequence[int]) -> None:
        self._network, count = network, network.channels + 1
        gram, targets = RIDGE * np.eye(count), np.zeros((count, len(parts)))
        for atlas, products in zip(atlases, parallel_map(partial(_example_products, network), atlases), strict=True):
            gram += products[:, :count]
            targets += products[:, count:] @ (atlas.parts[:, None] == parts)
        self._weights = np.linalg.solve(gram, targets).astype(np.float32)

    def revised(self, warp: Warp, score: float, window: Window, crop: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """The (parts, rows, columns) costs of a window's cells, with the votes of its `crop`'s patches."""
        patches = _patches(self._network, window, crop, *size_and_angle(warp.matrix)[1:])
        votes = Pyramid(np.moveaxis(_inputs(patches) @ self._weights, -1, 0))
        revised, worth = np.minimum(costs - costs.min(axis=0), MOST_COST), float(np.interp(score, *WORTH))
        on_cells, areas = votes.sample(np.linalg.inv(patches.matrix), window.shape), softmax(-costs).mean(axis=(1, 2))
        for own, vote, area in zip(revised, on_cells, areas.tolist(), strict=True):
            own -= worth / max(float(np.quantile(vote, 1 - FULL_SHARE * area)), 1 / MOST_GAIN) * vote
        return -np.log(softmax(-_by_own_colours(revised, window.reduce(crop))))


def _patches(network: Network, window: Window, crop: np.ndarray, angle: float, mirrored: bool) -> PatchMap:
    """Its matrix leads to the window's cells."""
    size, angle = np.array(crop.shape[1::-1]), ANGLE_STEP * round(angle / ANGLE_STEP)
    sides = abs(similarity_matrix(np.zeros(2), np.zeros(2), 1.0, angle)[:2, :2]) @ size
    step = math.sqrt(sides.prod() / PATCHES)
    counts = np.clip(np.round(sides / step), 1, PATCHES)
    matrix = similarity_matrix((counts - 1) / 2, (size - 1) / 2, step, angle, mirrored)
    to_cells = np.linalg.solve(window.matrix, similarity_matrix(np.zeros(2), np.array([window.left, window.top])))
    return PatchMap(PatchMap.of(network, Scene.of(crop), matrix, counts).vectors, to_cells @ matrix)


def _inputs(patches: PatchMap) -> np.ndarray:
    """With a constant."""
    return np.pad(unit_vectors(patches.vectors), ((0, 0), (0, 0), (0, 1)), constant_values=1)


def _example_products(network: Network, atlas: Atlas) -> np.ndarray:
    """XᵀW [X Y], for the patches X of an example and its mirror image, and their shares Y in its pieces."""
    known = _products.setdefault(atlas.example, {})
    if network not in known:
        crop = atlas.window.crop(load_pixels(atlas.example.picture))
        pieces, rows = Pyramid(atlas.pieces == np.arange(len(atlas.parts))[:, None, None]), []
        for mirrored in False, True:
            inputs = _inputs(patches := _patches(network, atlas.window, crop, 0, mirrored))
            shares = np.moveaxis(pieces.sample(patches.matrix, inputs.shape[:2]), 0, -1)
            rows += list(np.concatenate([inputs, shares], axis=-1))
        inputs, shares = np.split(table := np.concatenate(rows), [network.channels + 1], axis=1)
        areas = shares.mean(axis=0) @ (atlas.parts[:, None] == atlas.parts)
        weights = shares @ (areas + 1e-3) ** -0.5  # halfway to parts that count alike
        known[network] = (inputs.T * (weights / weights.sum()).astype(np.float32)) @ table
    return known[network]


def _by_own_colours(costs: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Patches are several cells wide. Each part's colours in this very picture tell where in a patch it ends."""
    from scipy.ndimage import gaussian_filter

    bins, revised = (colours // (256 // BINS)).astype(int) @ (BINS**2, BINS, 1), costs
    for _ in range(ROUNDS):
        counts = np.array(
            [np.bincount(bins.ravel(), one.ravel(), BINS**3) / (one.sum() + 1) for one in softmax(-revised)]
        )
        counts = gaussian_filter(counts.reshape(-1, BINS, BINS, BINS), 0.6, axes=(1, 2, 3)).reshape(len(costs), -1)
        shares = counts / (counts.sum(axis=0) + 1e-9) + ODD_COLOUR
        revised = costs - (COLOUR_WEIGHT * np.log(shares)).astype(np.float32)[:, bins]
    return revised
