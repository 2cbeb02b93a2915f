"""Entries against one frame of a picture, on the CPU or on a GPU."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..engine.cuda import DeviceGraphs, open_cuda
from ..engine.features import IDENTIFYING
from ..engine.relax import relax
from ..engine.signature import STIFFNESS, Lattices, layers
from ..runtime.parallel import parallel_map
from .cache import EMPTY, Catalogue
from .store import Store

# Entries in one piece of work for a thread; up to four times as many, where that still leaves several pieces.
BATCH = 96


class Relaxed(NamedTuple):
    """A row for each entry."""

    distances: np.ndarray
    likenesses: np.ndarray
    """For each descriptor that applies."""
    shifts: np.ndarray
    """Of the nodes, for the descriptor that sees most in the entry."""


class EntryMatcher:
    """Entries are named by their index in the catalogue. A distance is 1 less a score."""

    def __init__(self, store: Store, on_gpu: bool = False) -> None:
        self.store, self._on_gpu, self._lock = store, on_gpu and bool(open_cuda()), threading.Lock()
        self._uploaded: tuple[Catalogue, list[DeviceGraphs]] = EMPTY, []

    def __reduce__(self) -> tuple:
        return EntryMatcher, (self.store, self._on_gpu)

    def distances(self, catalogue: Catalogue, entries: np.ndarray, lattices: Lattices) -> np.ndarray:
        if self._on_gpu and len(entries) == len(catalogue) > BATCH:
            with self._lock:
                if self._uploaded[0] is not catalogue:
                    self._uploaded = (
                        catalogue,
                        list(map(DeviceGraphs, layers(self.store.table("signatures", catalogue.ids)))),
                    )
                each = [
                    graphs.distances(one, STIFFNESS) for graphs, one in zip(self._uploaded[1], lattices, strict=False)
                ]
            return _mixed(_likenesses(each), catalogue.summaries["details"])[entries]
        length = BATCH * min(1 + len(entries) // (8 * BATCH), 4)
        batches = (entries[first : first + length] for first in range(0, len(entries), length))
        return np.concatenate(parallel_map(lambda batch: self.relaxed(catalogue, batch, lattices)[0], batches))

    def relaxed(self, catalogue: Catalogue, entries: np.ndarray, lattices: Lattices) -> Relaxed:
        """For a few entries."""
        signatures = self.store.signatures(catalogue.ids[entries].tolist())
        details = catalogue.summaries["details"][entries]
        used = zip(layers(signatures), lattices, range(1 + details[:, 1:].any(axis=0).sum()), strict=False)
        each, shifts = zip(*(relax(graphs, lattice, STIFFNESS) for graphs, lattice, _ in used), strict=True)
        likenesses, leading = _likenesses(each), details[:, : len(each)].argmax(axis=1)
        return Relaxed(_mixed(likenesses, details), likenesses, np.array(shifts)[leading, np.arange(len(entries))])


def lags(likenesses: np.ndarray, details: np.ndarray) -> np.ndarray:
    """What to add to the distances of some entries, so that each descriptor counts as it does for the first of them.

    Mixing forgives a descriptor that fails, as colour does in another light. Here the leader shows if it has.
    """
    leader, step = likenesses[:1], 1e-3
    behind = np.minimum(likenesses - leader, 0)
    start, near, end = (_mixed(leader + share * behind, details) for share in np.array([0, step, 1]))
    return np.maximum(start + (near - start) / step - end, 0)


def _likenesses(distances: Sequence[np.ndarray]) -> np.ndarray:
    return np.transpose([1 - own / one.unrelated for own, one in zip(distances, IDENTIFYING.descriptors, strict=False)])


def _mixed(likenesses: np.ndarray, details: np.ndarray) -> np.ndarray:
    return 1 - IDENTIFYING.mixed(list(likenesses.T), list(details.T))
