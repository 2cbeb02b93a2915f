"""Which entries are worth relaxing: a rigid comparison of pooled signatures."""

import numpy as np

from ..elastic.relax import NODE_STEP
from ..gabor.filters import ORIENTATIONS
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, lane, load, splat
from .signature import JET, NODES, REACH

CELLS = NODES // 2
SUMMARY_LENGTH = CELLS * CELLS * ORIENTATIONS
# A summary has this length, at which its components stay within ±1.
SUMMARY_NORM = 4.0
# Lattice steps by which the probe is moved along each axis: relaxation finds an entry that is framed this far off.
SHIFTS = np.array([-3, -1, 1, 3])

_ROWS = REACH + SHIFTS[:, None] + NODE_STEP * np.arange(NODES)


def summary_of(jets: np.ndarray) -> np.ndarray:
    """Of (..., NODES, NODES, bands · 8) jets: their sum over bands and 2 × 2 nodes, less what all objects share."""
    rows = jets[..., ::2, :, :] + jets[..., 1::2, :, :]
    cells = rows.reshape(*jets.shape[:-3], CELLS * CELLS, -1, ORIENTATIONS).sum(axis=-2)
    cells = (cells - 0.5 * cells.mean(axis=-1, keepdims=True)).reshape(*jets.shape[:-3], SUMMARY_LENGTH)
    cells -= cells.mean(axis=-1, keepdims=True)
    return np.clip(cells * (SUMMARY_NORM / (np.linalg.norm(cells, axis=-1, keepdims=True) + 1e-9)), -1, 1)


def likeness(summaries: np.ndarray, lattice: np.ndarray) -> np.ndarray:
    """Each int8 summary's highest product with the lattice's, over sixteen shifts."""
    jets = sum(lattice[..., band : band + ORIENTATIONS] for band in range(0, JET, ORIENTATIONS))
    shifted = summary_of(np.asarray(jets)[_ROWS[:, None, :, None], _ROWS[None, :, None, :]])
    out = np.empty(len(summaries), np.float32)
    _best_products(summaries, np.ascontiguousarray(shifted.reshape(LANES, -1).T, np.float32), out)
    return out


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices, in order, of the `count` highest values."""
    return np.sort(np.argpartition(values, -count)[-count:]) if len(values) > count else np.arange(len(values))


@kernel
def _best_products(summaries: np.ndarray, shifted: np.ndarray, out: np.ndarray) -> None:
    weights = np.empty(4 * SUMMARY_LENGTH, np.float32)
    last = len(out) - 1
    for first in range(0, len(out), 4):
        for n in range(4):
            summary = summaries[min(first + n, last)]
            for k in range(SUMMARY_LENGTH):
                weights[n * SUMMARY_LENGTH + k] = summary[k]
        a = b = c = d = splat(0)
        for k in range(SUMMARY_LENGTH):
            values = load(shifted, k * LANES)
            a += values * broadcast(weights, k)
            b += values * broadcast(weights, SUMMARY_LENGTH + k)
            c += values * broadcast(weights, 2 * SUMMARY_LENGTH + k)
            d += values * broadcast(weights, 3 * SUMMARY_LENGTH + k)
        for n, products in enumerate((a, b, c, d)):
            best = lane(products, 0)
            for shift in range(1, LANES):
                best = max(best, lane(products, shift))
            out[min(first + n, last)] = best
