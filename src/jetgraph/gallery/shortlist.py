"""Which entries are worth relaxing: a rigid comparison of pooled signatures."""

import numpy as np

from ..engine.features import IDENTIFYING
from ..engine.relax import FULL, NODE_STEP
from ..engine.signature import NODES, REACH
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, lane, load, splat

CELLS, PROJECTION = NODES // 2, IDENTIFYING.descriptors[0].summary
SUMMARY_LENGTH = CELLS * CELLS * len(PROJECTION)
# A summary has this length, at which its components stay within ±1.
SUMMARY_NORM = 4.0
# Lattice steps by which the probe is moved along each axis: relaxation finds an entry that is framed this far off.
SHIFTS = np.array([-3, -1, 1, 3])

_ROWS = REACH + SHIFTS[:, None] + NODE_STEP * np.arange(NODES)


def summary_of_signature(layer: np.ndarray) -> np.ndarray:
    return np.round(_pooled((layer[..., :-1] * (layer[..., -1:] / FULL**2)) @ PROJECTION.T) * FULL)


def likeness(records: np.ndarray, lattice: np.ndarray) -> np.ndarray:
    """For records that start with an int8 summary: each one's highest product with the lattice's, over 16 shifts."""
    projected = np.einsum("ok,kyx->yxo", PROJECTION, lattice[:-1])
    shifted = _pooled(projected[_ROWS[:, None, :, None], _ROWS[None, :, None, :]]).reshape(LANES, -1)
    out = np.empty(len(records), np.float32)
    _best_products(records.view(np.int8).reshape(len(records), -1), np.ascontiguousarray(shifted.T, np.float32), out)
    return out


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices, in order, of the `count` highest values."""
    return np.sort(np.argpartition(values, -count)[-count:]) if len(values) > count else np.arange(len(values))


def _pooled(nodes: np.ndarray) -> np.ndarray:
    """Of (..., NODES, NODES, numbers): the sums over 2 × 2 nodes, less what all objects share."""
    rows = nodes[..., ::2, :, :] + nodes[..., 1::2, :, :]
    cells = (rows[..., ::2, :] + rows[..., 1::2, :]).reshape(*nodes.shape[:-3], SUMMARY_LENGTH)
    cells -= cells.mean(axis=-1, keepdims=True)
    return np.clip(cells * (SUMMARY_NORM / (np.linalg.norm(cells, axis=-1, keepdims=True) + 1e-9)), -1, 1)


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
