"""The paper's sequence of steps for one stored object, and its decision among all of them."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...results import Match, Status
from ...warp import Warp, similarity_matrix
from .graphs import ObjectGraph, Probe
from .kernels import BANDS, Pair, diffuse, estimate_size, place, total_cost
from .settings import DEFAULT_SETTINGS, DiffusionSettings

# The default range of sizes, as a factor on either side of the starting size.
SIZE_RANGE = 2.0
# Size estimation covers this factor from its start, so a second start nearer than this is dropped.
SIZE_REACH = 1.45
# Between the centres tried first, in shares of the object's side: the coarse bands change little over it.
PLACEMENT_STEP = 0.12
# A centre stays this share of the graph's extent from the border, so that most of the graph is in the picture.
PLACEMENT_MARGIN = 0.35


def match_graph(
    graph: ObjectGraph,
    probe: Probe,
    settings: DiffusionSettings = DEFAULT_SETTINGS,
    scale: tuple[float, float] | None = None,
    starts: Sequence[float] | None = None,
) -> Match:
    """Match one graph. The score is −C_total a vertex, at most 1, and the angle is always 0.

    Size estimation starts from each scale in `starts`: by default the example's size in pixels and its share of the
    frame. With a `scale` range it starts from sizes spread over that range, and stays inside it.
    """
    if scale is not None:
        count = max(math.ceil(math.log(scale[1] / scale[0], SIZE_REACH**2)), 1)
        matches = [_match(graph, probe, settings, start, scale) for start in np.geomspace(*scale, 2 * count + 1)[1::2]]
    else:
        distinct: list[float] = []
        for start in starts or (1.0, math.sqrt(math.prod(probe.shape)) / graph.picture_side):
            if all(max(start / other, other / start) > SIZE_REACH for other in distinct):
                distinct.append(start)
        matches = [_match(graph, probe, settings, at, (at / SIZE_RANGE, at * SIZE_RANGE)) for at in distinct]
    return max(matches, key=lambda match: match.score)


def decide(scores: Sequence[float], settings: DiffusionSettings = DEFAULT_SETTINGS) -> Status:
    """The verdict on one score for each name: the best must be good enough, and clearly better than the rest."""
    best, second = sorted([*scores, -math.inf, -math.inf], reverse=True)[:2]
    if best < settings.min_score:
        return "unknown"
    return "recognized" if best - second > settings.min_lead else "uncertain"


def _match(
    graph: ObjectGraph, probe: Probe, settings: DiffusionSettings, start: float, scale: tuple[float, float]
) -> Match:
    image = probe.at(graph.zoom / start)
    height, width = image.shape
    nodes = graph.nodes[graph.present]
    centre, to_alpha = nodes.mean(axis=0), image.zoom / graph.zoom
    pair = Pair(
        graph.jets[graph.present],
        (nodes - centre) * graph.zoom,
        _neighbours(graph.present),
        image.values,
        width,
        height,
        float(settings.stiffness),
    )
    positions, alpha = _descend(pair, float(start * to_alpha), (scale[0] * to_alpha, scale[1] * to_alpha), settings)
    score = -total_cost(pair, positions, alpha, BANDS) / len(nodes)

    found = (positions + 0.5) / image.zoom - 0.5
    target, size = found.mean(axis=0), alpha / to_alpha
    if len(nodes) > 1:  # diffusion takes up part of any change of size, so the graph's own size is truer than α
        size = min(max(float(np.vdot(found, nodes - centre) / ((nodes - centre) ** 2).sum()), scale[0]), scale[1])
    grid = np.full((*graph.present.shape, 2), np.nan)
    displacements = np.zeros_like(grid)
    grid[graph.present], displacements[graph.present] = found, (found - target) / size - (nodes - centre)
    warp = Warp(similarity_matrix(centre, target, size), displacements, tuple(graph.origin), graph.spacing)
    # ½ at the threshold, 1 for a perfect match.
    reliability = min(max(0.5 + 0.5 * (score - settings.min_score) / max(1 - settings.min_score, 1e-6), 0.0), 1.0)
    return Match(score >= settings.min_score, score, reliability, warp, graph.box, grid=grid, warps=(warp,))


def _descend(
    pair: Pair, alpha: float, limits: tuple[float, float], settings: DiffusionSettings
) -> tuple[np.ndarray, float]:
    """Position the rigid graph, then alternate diffusion and size estimation from the coarsest level to the finest."""
    shifts, moves = _random_steps(settings, len(pair.nodes))
    positions = place(pair, _centres(pair, alpha, settings), alpha, settings.placement_level)
    alpha = estimate_size(pair, positions, alpha, settings.placement_level, moves[0], limits)
    for level in range(1, BANDS + 1):
        diffuse(pair, positions, alpha, level, shifts[level - 1])
        alpha = estimate_size(pair, positions, alpha, level, moves[level], limits)
    return positions, alpha


def _centres(pair: Pair, alpha: float, settings: DiffusionSettings) -> np.ndarray:
    """A lattice about the picture's centre, where the paper starts."""
    middle = (np.array([pair.width, pair.height]) - 1) / 2
    step = max(PLACEMENT_STEP * settings.side * alpha, 1.0)
    across, down = np.maximum((middle - PLACEMENT_MARGIN * alpha * np.ptp(pair.nodes, axis=0)) // step, 0)
    return middle + step * np.ascontiguousarray(np.mgrid[-across : across + 1, -down : down + 1].reshape(2, -1).T)


@lru_cache(maxsize=64)
def _random_steps(settings: DiffusionSettings, nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """For each level, the vertices' shifts and the whole graph's (factor, dx, dy). All lengths of step occur."""
    rng = np.random.default_rng(settings.seed)
    shifts = rng.uniform(-1, 1, (BANDS, settings.sweeps, nodes, 2)) * rng.random((BANDS, settings.sweeps, nodes, 1))
    moves = rng.uniform(-1, 1, (BANDS + 1, settings.size_tries, 3)) * np.geomspace(1, 0.2, settings.size_tries)[:, None]
    moves *= (settings.size_step, settings.step, settings.step)
    moves[..., 0] = np.exp(moves[..., 0])
    return settings.step * shifts, moves


def _neighbours(present: np.ndarray) -> np.ndarray:
    index = np.full((present.shape[0] + 2, present.shape[1] + 2), -1)
    index[1:-1, 1:-1][present] = np.arange(present.sum())
    return np.stack([index[:-2, 1:-1], index[2:, 1:-1], index[1:-1, :-2], index[1:-1, 2:]], axis=-1)[present]
