"""Distances between entries. They show which entries resemble everybody, and how near a stranger can come."""

import numpy as np

from ..runtime.parallel import parallel_map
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
        rows = {member: self._members.get(member, (None, {}))[1] for member in cohort}
        if lacking := [member for member, row in rows.items() if not all(entry in row for entry in entries)]:
            graphs = Graphs.of(self._store.signatures(entries))

            def measure(member: int) -> None:
                lattice, rows[member] = self._members.get(member) or self._admit(member)
                rows[member].update(zip(entries, graphs.compare(lattice)[0].tolist(), strict=True))

            parallel_map(measure, lacking)
        return np.array([[row[entry] for entry in entries] for row in rows.values()])

    def _admit(self, member: int) -> tuple[np.ndarray, dict[int, float]]:
        if len(self._members) >= KEPT:
            self._members = {}
        fresh = self._members[member] = lattice_of(self._store.entries([member])[0].view()), {}
        return fresh


def hub_factors(between: np.ndarray, is_rival: np.ndarray, cohort: list[int]) -> np.ndarray:
    """What to multiply each entry's distance by. `is_rival` marks the (member, entry) pairs of different names."""
    means = (np.clip(between, *HUB_RANGE) * is_rival).sum(axis=0) / is_rival.sum(axis=0)
    return (means[cohort].mean() / means) ** HUB_POWER
