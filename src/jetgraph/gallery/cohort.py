"""Distances between entries. They show which entries resemble everybody, and how near a stranger can come."""

import math
from collections.abc import Sequence

import numpy as np

from ..engine.features import IDENTIFYING
from ..engine.signature import Lattices, frame_of, lattices_at
from ..runtime.parallel import parallel_map
from .cache import EMPTY, Catalogue
from .matching import EntryMatcher

# Entries whose lattices (120 kB) and distances are remembered.
KEPT = 256
# A distance is divided by this power of the entry's mean distance from the cohort: an average face draws every probe.
HUB_POWER = 0.5
# That mean is taken within these bounds, so that neither a twin nor another kind of object decides it.
HUB_RANGE = (0.4, 0.8)
# The poses, by votes, at which other entries are tried on an entry.
TURNED = 3


class Cohorts:
    def __init__(self, matcher: EntryMatcher) -> None:
        self._matcher = matcher
        self._members: dict[int, tuple[Lattices, dict[int, float]]] = {}
        self._turned: tuple[Catalogue, dict[int, float]] = EMPTY, {}

    def __reduce__(self) -> tuple:
        return Cohorts, (self._matcher,)

    def distances(self, catalogue: Catalogue, cohort: np.ndarray, entries: np.ndarray) -> np.ndarray:
        """(cohort, entries): each entry's distance, with each member of the cohort as the probe."""
        ids = catalogue.ids[entries].tolist()
        rows = {member: self._members.get(member, (None, {}))[1] for member in catalogue.ids[cohort].tolist()}

        def measure(member: int) -> None:
            lattices, rows[member] = self._members.get(member) or self._admit(member)
            rows[member].update(zip(ids, self._matcher.distances(catalogue, entries, lattices).tolist(), strict=True))

        parallel_map(measure, [member for member, row in rows.items() if not all(key in row for key in ids)])
        return np.array([[row[key] for key in ids] for row in rows.values()])

    def nearest_at_any_angle(self, catalogue: Catalogue, entry: int, hidden: Sequence[int]) -> float:
        """The least distance of another name, with this entry as the probe. Infinite if none gets a vote."""
        turned = self._turned = self._turned if self._turned[0] is catalogue else (catalogue, {})
        known, store, key = {} if hidden else turned[1], self._matcher.store, int(catalogue.ids[entry])
        if entry not in known:
            same = [index for index, name in enumerate(catalogue.names) if name == catalogue.names[entry]]
            view, nearest = store.entries([key])[0].boxed, math.inf
            for _, other, pose in store.index(catalogue).poses(store.keypoints([key])[0], TURNED, [*same, *hidden]):
                box = store.entries([int(catalogue.ids[other])], with_pixels=False)[0].in_picture
                frame = view.pose @ pose @ np.linalg.solve(box.pose, catalogue.frame(other))
                lattices = lattices_at(IDENTIFYING, view.scene, frame)
                nearest = min(nearest, float(self._matcher.distances(catalogue, np.array([other]), lattices)[0]))
            known[entry] = nearest
        return known[entry]

    def _admit(self, member: int) -> tuple[Lattices, dict[int, float]]:
        if len(self._members) >= KEPT:
            self._members = {}
        view = self._matcher.store.entries([member])[0].view()
        fresh = self._members[member] = lattices_at(IDENTIFYING, view.scene, frame_of(view.pose, view.extent)), {}
        return fresh


def hub_factors(between: np.ndarray, is_rival: np.ndarray, cohort: list[int]) -> np.ndarray:
    """What to multiply each entry's distance by. `is_rival` marks the (member, entry) pairs of different names."""
    means = (np.clip(between, *HUB_RANGE) * is_rival).sum(axis=0) / is_rival.sum(axis=0)
    return (means[cohort].mean() / means) ** HUB_POWER
