"""Which entries are worth relaxing: a rigid comparison of pooled signatures."""

import numpy as np

from ..gabor.filters import ORIENTATIONS
from ..kernels import kernel
from .signature import NODES

CELLS = NODES // 2
SUMMARY_LENGTH = CELLS * CELLS * ORIENTATIONS
# A summary has this length, at which its components stay within ±1.
SUMMARY_NORM = 4.0


def summary_of(jets: np.ndarray) -> np.ndarray:
    """Of (NODES, NODES, bands · 8) jets: their sum over bands and over 2 × 2 nodes, less what all objects share."""
    cells = jets.reshape(CELLS, 2, CELLS, -1, ORIENTATIONS).sum(axis=(1, 3))
    cells -= 0.5 * cells.mean(axis=-1, keepdims=True)
    cells -= cells.mean()
    return np.clip(cells.reshape(-1) * (SUMMARY_NORM / (np.linalg.norm(cells) + 1e-9)), -1, 1).astype(np.float32)


def shortlist(summaries: np.ndarray, jets: np.ndarray, count: int) -> np.ndarray:
    """The indices, in order, of the `count` int8 summaries that are most like these jets."""
    if len(summaries) <= count:
        return np.arange(len(summaries))
    products = np.empty(len(summaries), np.float32)
    _products(summaries, summary_of(jets), products)
    return np.sort(np.argpartition(products, -count)[-count:])


@kernel
def _products(summaries: np.ndarray, probe: np.ndarray, out: np.ndarray) -> None:
    for n in range(len(out)):
        total = np.float32(0)
        for d in range(SUMMARY_LENGTH):
            total += np.float32(summaries[n, d]) * probe[d]
        out[n] = total
