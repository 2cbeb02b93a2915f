"""A whole gallery's graphs on a GPU."""

import threading

import numpy as np

from ..elastic.cuda import BLOCKS_AT_ONCE, DeviceGraphs, open_cuda
from ..runtime.lanes import LANES
from .cards import Catalogue
from .signature import STIFFNESS, Graphs, distances_from
from .store import Store


class Device:
    """The graphs are copied over when a catalogue is first used."""

    def __init__(self, store: Store) -> None:
        open_cuda()
        self._store, self._lock = store, threading.Lock()
        self._catalogue: Catalogue | None = None

    def __reduce__(self) -> tuple[type["Device"], tuple[Store]]:
        return Device, (self._store,)

    def distances(self, catalogue: Catalogue, lattice: np.ndarray) -> np.ndarray:
        """As `Graphs.compare` gives them, for every entry."""
        with self._lock:
            if catalogue is not self._catalogue:
                self._upload(catalogue)
            relaxed = self._graphs.energies(lattice, STIFFNESS)[: len(catalogue)]
            return distances_from(relaxed, self._energies, self._weights, lattice)

    def _upload(self, catalogue: Catalogue) -> None:
        energies, weights = [], []

        def piece(first: int) -> np.ndarray:
            graphs = Graphs.of(self._store.signatures(catalogue.ids[first : first + BLOCKS_AT_ONCE * LANES].tolist()))
            energies.append(graphs.energies)
            weights.append(graphs.weights)
            return graphs.blocks

        self._graphs = DeviceGraphs(map(piece, range(0, len(catalogue), BLOCKS_AT_ONCE * LANES)))
        self._catalogue, self._energies, self._weights = catalogue, np.concatenate(energies), np.concatenate(weights)
