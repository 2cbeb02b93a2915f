"""Distances between entries. They show which entries resemble everybody, and how near a stranger can come."""

import numpy as np

from .signature import Graphs, lattice_of
from .store import Store

# Entries whose lattice (96 kB) and distances are remembered.
KEPT = 256
# A distance is divided by this power of the entry's mean distance from the cohort: an average face draws every probe.
HUB_POWER = 0.5
# That mean is taken within these bounds, so that neither a twin nor another kind of object decides it.
HUB_RANGE = (0.4, 0.8)


class Cohorts:
    """Entries are named by their ids in the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._members: dict[int, tuple[np.ndarray, dict[int, float]]] = {}

    def __reduce__(self) -> tuple[type["Cohorts"], tuple[Store]]:
        return Cohorts, (self._store,)

    def distances(self, cohort: list[int], entries: list[int]) -> np.ndarray:
        """(cohort, entries): each entry's distance, with each member of the cohort as the probe."""
        rows, graphs = [], None
        for member in cohort:
            lattice, known = self._members.get(member) or self._admit(member)
            if not all(entry in known for entry in entries):
                graphs = graphs or Graphs.of(self._store.signatures(entries))
                known.update(zip(entries, graphs.compare(lattice)[0].tolist(), strict=True))
            rows.append([known[entry] for entry in entries])
        return np.array(rows)

    def _admit(self, member: int) -> tuple[np.ndarray, dict[int, float]]:
        if len(self._members) >= KEPT:
            self._members = {}
        fresh = self._members[member] = lattice_of(self._store.entries([member])[0].view()), {}
        return fresh


def hub_factors(between: np.ndarray, is_rival: np.ndarray, cohort: list[int]) -> np.ndarray:
    """What to multiply each entry's distance by. `is_rival` marks the (member, entry) pairs of different names."""
    means = (np.clip(between, *HUB_RANGE) * is_rival).sum(axis=0) / is_rival.sum(axis=0)
    return (means[cohort].mean() / means) ** HUB_POWER
