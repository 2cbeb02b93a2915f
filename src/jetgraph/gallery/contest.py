"""One picture against a gallery: entries are relaxed at candidate frames, and each keeps its best."""

import math
from collections.abc import Sequence

import numpy as np

from ..elastic.relax import Relaxed
from ..elastic.view import Scene, View
from ..example import Box
from ..runtime.parallel import imap, parallel_map
from .cards import Catalogue
from .device import Device
from .entry import figure_box
from .outline import Sizes, likely_places
from .placing import Placing
from .shortlist import highest, likeness
from .signature import JET, SPACING, Graphs, frame_of, lattice_at, mirrored, narrowed, scrambled, screen
from .store import Store

# Shortlisted entries run a heat with a shorter reach, at a third of the cost. The semifinalists get the full reach:
# so many of the heat's best, and as many of the shortlist's, since a heat cannot follow a large shift.
HEAT_REACH = 2
SHORTLIST, SEMIFINALISTS = 192, 12
# Both are this many times longer if the best distance lies in this range: near, but not clear.
LONGER, DOUBTFUL = 8, (0.44, 0.62)
# The best of those are tried at adjusted frames too, with at most `PER_NAME` entries of one name.
FINALISTS = 16
PER_NAME = 3
# Leading entries whose own fit adjusts the frame.
REFITS = 2
# Places that are tried in clutter: more for a larger gallery, where more windows resemble some entry by chance.
PLACES, PLACES_PER_ROOT = 6, 0.4
# After a quarter of them, an entry this near ends the search; nearer by this for each tenfold of entries.
FOUND, FOUND_PER_TENFOLD = 0.55, 0.055
# Where both are figures on a plain ground, this is added at a place that was searched for: it may be a mere part.
PART_COST = 0.12
# A head turned the other way is nearly a mirror image. The gain is capped, so that b is not taken for d.
MIRROR_GAIN = 0.14
# A frame's proportions may differ from an entry's by this factor for free; beyond it, the cost is per e-fold.
STRETCH, STRETCH_COST = 1.35, 1.0
# Entries in one piece of work for a thread; up to four times as many, where that still leaves several pieces.
BATCH = 96


class Contest:
    """Entries are named by their index in the catalogue. The `hidden` ones take no part."""

    def __init__(
        self,
        scene: Scene,
        store: Store,
        catalogue: Catalogue,
        exhaustive: bool = False,
        hidden: Sequence[int] = (),
        device: Device | None = None,
    ) -> None:
        self.scene, self.catalogue = scene, catalogue
        self._store, self._exhaustive, self._hidden = store, exhaustive, np.array(hidden, int)
        self._device, self._has_heats = device, True
        self.figure: Box | None = None
        self._frames: list[np.ndarray] = []
        self._is_searched: list[bool] = []
        self._lattices: list[np.ndarray] = []
        self._plain = np.full(len(catalogue), np.inf, np.float32)
        self._mirrored = self._plain.copy()
        self._best_frame = np.zeros(len(catalogue), np.int16)
        self._shifts: dict[tuple[int, int], np.ndarray] = {}

    def try_whole_picture(self) -> None:
        """As for a probe that is framed like the entries. On a plain ground, the figure is a frame too."""
        (height, width), self.figure = self.scene.shape, figure_box(self.scene)
        for box in filter(None, [(0, 0, width, height), self.figure]):
            self.try_view(View.of_box(self.scene, box))

    def measure_all(self) -> np.ndarray:
        """Every entry's distance from the whole picture, at the full reach."""
        self._has_heats = False
        self.try_whole_picture()
        return self.distances()

    def try_view(self, view: View) -> None:
        self._try(frame_of(view.pose, view.extent))

    def search(self, sizes: Sizes) -> None:
        """Try the places, at these sizes and the default angles, that look most like some entry."""
        count = PLACES + round(PLACES_PER_ROOT * math.sqrt(len(self.catalogue)))
        places = likely_places(self.scene, self.catalogue.outlines, self.catalogue.geometry, sizes, count)
        found = FOUND - FOUND_PER_TENFOLD * math.log10(len(self.catalogue))
        for number, (pose, entry) in enumerate(places):
            if number >= count / 4 and self._plain.min() < found:
                break
            self._try(frame_of(pose, self.catalogue.geometry["extent"][entry]), is_searched=True, also=entry)

    def refine(self) -> None:
        """Give the finalists the frames that suit the leading entries, and the mirror image of the best frame."""
        finalists = self.finalists()
        graphs = self._graphs(finalists)
        self._adjust(finalists, graphs, finalists[:REFITS].tolist())
        leader = int(finalists[self._plain[finalists].argmin()])
        if not self.placing(leader).is_settled:
            self._adjust(finalists, graphs, [leader])
        frame = int(self._best_frame[leader])
        distances = graphs.compare(mirrored(self._lattices[frame]))[0] + self._frame_costs(finalists, frame)
        self._mirrored[finalists] = np.minimum(self._mirrored[finalists], distances)

    def distances(self, entries: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Infinite for entries that were not relaxed."""
        plain = self._plain[entries]
        return np.minimum(plain, np.maximum(self._mirrored[entries], plain - MIRROR_GAIN))

    def _ranked(self) -> np.ndarray:
        """The nearest of the entries that were relaxed, in order."""
        entries = np.flatnonzero(self._plain < np.inf)
        entries = entries[highest(-self.distances(entries), LONGER * SHORTLIST)]
        return entries[np.argsort(self.distances(entries), kind="stable")]

    def finalists(self) -> np.ndarray:
        chosen: list[int] = []
        counts: dict[str, int] = {}
        for entry in map(int, self._ranked()):
            name = self.catalogue.names[entry]
            counts[name] = counts.get(name, 0) + 1
            if counts[name] <= PER_NAME:
                chosen.append(entry)
                if len(chosen) == FINALISTS:
                    break
        return np.array(chosen)

    def placing(self, entry: int) -> Placing:
        signature, frame = self._store.signatures([int(self.catalogue.ids[entry])]), int(self._best_frame[entry])
        shifts = self._shifts.get((entry, frame))
        if shifts is None:
            shifts = Graphs.of(signature).compare(self._lattices[frame])[1].shifts[0]
        return Placing(self._frames[frame], shifts * SPACING, signature[0, ..., JET].astype(float))

    def was_searched_for(self, entry: int) -> bool:
        """Whether the entry's best frame came from a search."""
        return self._is_searched[self._best_frame[entry]]

    def scrambled_distance(self, entry: int) -> float:
        """How near an entry comes by texture alone."""
        return float(self._graphs([entry]).compare(scrambled(self._lattices[self._best_frame[entry]]))[0][0])

    def _graphs(self, entries: list[int] | np.ndarray) -> Graphs:
        return Graphs.of(self._store.signatures(self.catalogue.ids[entries].tolist()))

    def _add_frame(self, frame: np.ndarray, is_searched: bool, lattice: np.ndarray) -> int:
        self._is_searched.append(is_searched)
        self._frames.append(frame)
        self._lattices.append(lattice)
        return len(self._frames) - 1

    def _adjust(self, entries: np.ndarray, graphs: Graphs, leaders: list[int]) -> None:
        """Try the entries at each leader's adjusted frame."""
        frames = [(self.placing(leader).adjusted, self.was_searched_for(leader)) for leader in leaders]

        def fit(frame: np.ndarray) -> tuple[np.ndarray, np.ndarray, Relaxed]:
            lattice = lattice_at(self.scene, frame)
            return lattice, *graphs.compare(lattice)

        fits = parallel_map(fit, [frame for frame, _ in frames])
        for (frame, is_searched), (lattice, distances, relaxed) in zip(frames, fits, strict=True):
            self._record(entries, self._add_frame(frame, is_searched, lattice), distances, relaxed)

    def _try(self, frame: np.ndarray, is_searched: bool = False, also: int | None = None) -> None:
        index = self._add_frame(frame, is_searched, lattice_at(self.scene, frame))
        lattice, entries = self._lattices[index], np.delete(np.arange(len(self.catalogue)), self._hidden)
        if len(entries) <= 4 * SEMIFINALISTS or not self._has_heats:
            self._relax(entries, index, lattice)
            return
        alike, heat = likeness(self.catalogue.summaries, lattice), np.full(len(self.catalogue), np.inf, np.float32)
        if also is not None:
            alike[also] = np.inf
        alike = alike[entries]
        for length in (1, LONGER):
            listed = entries if self._exhaustive else entries[highest(alike, length * SHORTLIST)]
            if len(fresh := listed[heat[listed] == np.inf]):
                heat[fresh] = self._relax(fresh, index, narrowed(lattice, HEAT_REACH))
            count = length * SEMIFINALISTS
            semifinalists = np.union1d(listed[highest(-heat[listed], count)], entries[highest(alike, count)])
            nearest = self._relax(semifinalists, index, lattice).min()
            if is_searched or not DOUBTFUL[0] < nearest < DOUBTFUL[1]:
                return

    def _relax(self, entries: np.ndarray, frame: int, lattice: np.ndarray) -> np.ndarray:
        if self._device and len(entries) == len(self.catalogue):
            return self._record(entries, frame, self._device.distances(self.catalogue, lattice))
        if len(entries) <= BATCH:
            return self._record(entries, frame, *self._graphs(entries).compare(lattice))
        ids, length = self.catalogue.ids[entries].tolist(), BATCH * min(1 + len(entries) // (8 * BATCH), 4)
        batches = [ids[first : first + length] for first in range(0, len(ids), length)]
        distances = imap(lambda batch: screen(self._store.signatures(batch), lattice), batches)
        return self._record(entries, frame, np.concatenate(list(distances)))

    def _record(self, entries: np.ndarray, frame: int, distances: np.ndarray, fit: Relaxed | None = None) -> np.ndarray:
        distances = distances + self._frame_costs(entries, frame)
        better = distances < self._plain[entries]
        self._plain[entries[better]], self._best_frame[entries[better]] = distances[better], frame
        if fit is not None:
            for index in np.argsort(distances)[: 2 * REFITS]:  # the shifts that are likely to be asked for
                self._shifts[int(entries[index]), frame] = fit.shifts[index].copy()
        return distances

    def _frame_costs(self, entries: np.ndarray, frame: int) -> np.ndarray:
        width, height = np.hypot(*self._frames[frame][:2, :2])
        extents = self.catalogue.geometry["extent"][entries]
        stretch = abs(np.log(extents[:, 0] / extents[:, 1] * np.float32(height / width)))
        costs = STRETCH_COST * np.maximum(stretch - math.log(STRETCH), 0)
        if self.figure and self._is_searched[frame]:
            costs += PART_COST * self.catalogue.geometry["is_figure"][entries]
        return costs
