"""The cost of eq. 5 to 8 and the moves that lower it, in working pixels.

Positions are (nodes, 2). `alpha` is the paper's size parameter and `level` its κ: the number of bands in use,
from the coarsest.
"""

import math
from typing import NamedTuple

import numpy as np

from ...runtime.kernels import kernel

BANDS, ORIENTATIONS = 6, 8
JET = BANDS * ORIENTATIONS
# Lets a jet be read whole at any band offset, which vectorises; what is not the jet's own gets the weight 0.
PADDING = JET + 2 * ORIENTATIONS
# A graph is stable after this many sweeps without a move.
STABLE_SWEEPS = 3


class Pair(NamedTuple):
    """An object graph and the picture that it is matched to."""

    jets: np.ndarray
    """(nodes, JET)."""
    nodes: np.ndarray
    """(nodes, 2), about their mean."""
    neighbours: np.ndarray
    """(nodes, 4) indices; −1 where there is no edge."""
    image: np.ndarray
    """`ImageDomain.values`."""
    width: int
    height: int
    stiffness: float


@kernel
def total_cost(pair: Pair, positions: np.ndarray, alpha: float, level: int) -> float:
    """Eq. 5: λ·C_top + C_jet."""
    weights, offset = _interpolation(alpha, level)
    topology = similarity = 0.0
    for n in range(len(positions)):
        x, y = positions[n, 0], positions[n, 1]
        topology += _topology(pair.nodes, pair.neighbours, positions, alpha, n, x, y) / 2  # each edge has two ends
        similarity += _similarity(pair.jets, n, pair.image, _address(pair.width, pair.height, x, y) + offset, weights)
    return pair.stiffness * topology - similarity


@kernel
def _topology(
    nodes: np.ndarray, neighbours: np.ndarray, positions: np.ndarray, alpha: float, n: int, x: float, y: float
) -> float:
    """Eq. 6 over the edges of vertex n, were it at (x, y)."""
    total = 0.0
    for edge in range(4):
        m = neighbours[n, edge]
        if m >= 0:
            total += ((positions[m, 0] - x) / alpha - (nodes[m, 0] - nodes[n, 0])) ** 2
            total += ((positions[m, 1] - y) / alpha - (nodes[m, 1] - nodes[n, 1])) ** 2
    return total


@kernel
def _similarity(jets: np.ndarray, n: int, image: np.ndarray, address: int, weights: np.ndarray) -> float:
    """S of eq. 7: the cosine between vertex n's jet and the interpolated jet that starts at `address`."""
    product = stored_energy = seen_energy = np.float32(0)
    for c in range(JET):
        finer, coarser = image[np.uint64(address + c)], image[np.uint64(address + c + ORIENTATIONS)]
        seen = weights[0, c] * finer + weights[1, c] * coarser
        stored = (weights[0, c] + weights[1, c]) * jets[n, c]
        product += stored * seen
        stored_energy += stored * stored
        seen_energy += seen * seen
    return float(product) / math.sqrt(stored_energy * seen_energy + np.float32(1e-30))


@kernel
def _interpolation(alpha: float, level: int) -> tuple[np.ndarray, int]:
    """Eq. 8: the object's band b lies at the picture's b + log₂ α. Both bands' weights, and the finer one's offset."""
    octaves = min(max(math.log2(alpha), -BANDS), BANDS)
    shift = math.floor(octaves)
    weights = np.zeros((2, JET), np.float32)
    for band in range(BANDS - level, BANDS):
        for side in range(2):
            if 0 <= band + shift + side < BANDS:
                for c in range(band * ORIENTATIONS, (band + 1) * ORIENTATIONS):
                    weights[side, c] = 1 - abs(octaves - shift - side)
    return weights, shift * ORIENTATIONS


@kernel
def _address(width: int, height: int, x: float, y: float) -> int:
    column, row = min(max(int(x + 0.5), 0), width - 1), min(max(int(y + 0.5), 0), height - 1)
    return PADDING + (row * width + column) * JET


@kernel
def place(pair: Pair, centres: np.ndarray, alpha: float, level: int) -> np.ndarray:
    """The undeformed graph about the cheapest of these centres."""
    positions, lowest = np.empty_like(pair.nodes), np.inf
    trial = np.empty_like(positions)
    for c in range(len(centres)):
        _move(pair.nodes, alpha, centres[c, 0], centres[c, 1], trial)
        cost = total_cost(pair, trial, alpha, level)
        if cost < lowest:
            positions, trial, lowest = trial, positions, cost
    return positions


@kernel
def diffuse(pair: Pair, positions: np.ndarray, alpha: float, level: int, shifts: np.ndarray) -> None:
    """Try the (sweeps, nodes, 2) shifts on one vertex after another, until the graph is stable."""
    jets, nodes, neighbours, image, width, height, stiffness = pair
    weights, offset = _interpolation(alpha, level)
    held = np.empty(len(positions))
    for n in range(len(positions)):
        held[n] = _similarity(
            jets, n, image, _address(width, height, positions[n, 0], positions[n, 1]) + offset, weights
        )
    last_change = 0
    for sweep in range(len(shifts)):
        for n in range(len(positions)):
            x, y = positions[n, 0] + alpha * shifts[sweep, n, 0], positions[n, 1] + alpha * shifts[sweep, n, 1]
            before = _topology(nodes, neighbours, positions, alpha, n, positions[n, 0], positions[n, 1])
            needed = held[n] + stiffness * (_topology(nodes, neighbours, positions, alpha, n, x, y) - before)
            if needed < 1:  # no cosine is higher
                similarity = _similarity(jets, n, image, _address(width, height, x, y) + offset, weights)
                if similarity > needed:
                    positions[n, 0], positions[n, 1], held[n], last_change = x, y, similarity, sweep
        if sweep - last_change >= STABLE_SWEEPS:
            return


@kernel
def estimate_size(
    pair: Pair, positions: np.ndarray, alpha: float, level: int, moves: np.ndarray, limits: tuple[float, float]
) -> float:
    """Scale the graph about its centre and shift it by each (factor, dx, dy) that lowers the cost. Returns α."""
    lowest, trial = total_cost(pair, positions, alpha, level), np.empty_like(positions)
    for m in range(len(moves)):
        size = min(max(alpha * moves[m, 0], limits[0]), limits[1])
        _move(positions, size / alpha, alpha * moves[m, 1], alpha * moves[m, 2], trial)
        cost = total_cost(pair, trial, size, level)
        if cost < lowest:
            _move(trial, 1.0, 0.0, 0.0, positions)
            alpha, lowest = size, cost
    return alpha


@kernel
def _move(positions: np.ndarray, factor: float, dx: float, dy: float, out: np.ndarray) -> None:
    x = y = 0.0
    for n in range(len(positions)):
        x, y = x + positions[n, 0] / len(positions), y + positions[n, 1] / len(positions)
    for n in range(len(positions)):
        out[n, 0], out[n, 1] = x + dx + factor * (positions[n, 0] - x), y + dy + factor * (positions[n, 1] - y)
