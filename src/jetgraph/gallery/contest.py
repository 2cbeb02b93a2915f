"""One picture against a gallery: entries are relaxed at candidate frames, and each keeps its best."""

import math
from collections.abc import Sequence

import numpy as np

from ..elastic.view import Scene, View
from ..parallel import imap
from .cards import Catalogue
from .entry import figure_box
from .outline import likely_places
from .placing import Placing
from .shortlist import shortlist
from .signature import JET, SPACING, Graphs, at_nodes, frame_of, lattice_at, mirrored, scrambled
from .store import Store

# Entries that are relaxed at a frame, unless all are asked for.
SHORTLIST = 256
# The best of those are tried at adjusted frames too, with at most `PER_NAME` entries of one name.
FINALISTS = 16
PER_NAME = 3
# Leading entries whose own fit adjusts the frame.
REFITS = 2
# Places that are tried in clutter: more for a larger gallery, where more windows resemble some entry by chance.
PLACES, PLACES_PER_TENFOLD = 2, 2
# A head turned the other way is nearly a mirror image. The gain is capped, so that b is not taken for d.
MIRROR_GAIN = 0.14
# A frame's proportions may differ from an entry's by this factor for free; beyond it, the cost is per e-fold.
STRETCH, STRETCH_COST = 1.35, 1.0
# Entries in one piece of work for a thread.
BATCH = 128


class Contest:
    """Entries are named by their index in the catalogue. The `hidden` ones take no part."""

    def __init__(
        self, scene: Scene, store: Store, catalogue: Catalogue, exhaustive: bool = False, hidden: Sequence[int] = ()
    ) -> None:
        self.scene, self.catalogue = scene, catalogue
        self._store, self._exhaustive, self._hidden = store, exhaustive, hidden
        self._frames: list[np.ndarray] = []
        self._lattices: list[np.ndarray] = []
        self._plain = np.full(len(catalogue), np.inf, np.float32)
        self._mirrored = self._plain.copy()
        self._best_frame = np.zeros(len(catalogue), np.int16)
        self._shifts: dict[tuple[int, int], np.ndarray] = {}

    def try_whole_picture(self) -> None:
        """As for a probe that is framed like the entries. On a plain ground, the figure is a frame too."""
        height, width = self.scene.shape
        for box in filter(None, [(0, 0, width, height), figure_box(self.scene)]):
            self.try_view(View.of_box(self.scene, box))

    def try_view(self, view: View) -> None:
        self._try(frame_of(view.pose, view.extent))

    def search(self) -> None:
        """Try the places, in the default range of sizes and angles, that look most like some entry."""
        count = PLACES + round(PLACES_PER_TENFOLD * math.log10(len(self.catalogue)))
        for pose, entry in likely_places(self.scene, self.catalogue.outlines, self.catalogue.geometry, count):
            self._try(frame_of(pose, self.catalogue.geometry["extent"][entry]), also=entry)

    def refine(self) -> None:
        """Give the finalists the frames that suit the leading entries, and the mirror image of the best frame."""
        finalists = self.finalists()
        graphs = self._graphs(finalists)
        for placing in [self.placing(entry) for entry in finalists[:REFITS]]:
            frame = self._add_frame(placing.adjusted)
            self._record(finalists, frame, *graphs.compare(self._lattices[frame]))
        frame = self._best_frame[finalists[self._plain[finalists].argmin()]]
        distances = graphs.compare(mirrored(self._lattices[frame]))[0] + self._stretch_costs(finalists, frame)
        self._mirrored[finalists] = np.minimum(self._mirrored[finalists], distances)

    def distances(self, entries: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Infinite for entries that were not relaxed."""
        plain = self._plain[entries]
        return np.minimum(plain, np.maximum(self._mirrored[entries], plain - MIRROR_GAIN))

    def ranked(self) -> np.ndarray:
        """The entries that were relaxed, nearest first."""
        entries = np.flatnonzero(self._plain < np.inf)
        return entries[np.argsort(self.distances(entries), kind="stable")]

    def finalists(self) -> np.ndarray:
        chosen: list[int] = []
        counts: dict[str, int] = {}
        for entry in map(int, self.ranked()):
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
            shifts = Graphs.of(signature).compare(self._lattices[frame])[1][0]
        return Placing(self._frames[frame], shifts * SPACING, signature[0, ..., JET].astype(float))

    def scrambled_distance(self, entry: int) -> float:
        """How near an entry comes by texture alone."""
        return float(self._graphs([entry]).compare(scrambled(self._lattices[self._best_frame[entry]]))[0][0])

    def _graphs(self, entries: list[int] | np.ndarray) -> Graphs:
        return Graphs.of(self._store.signatures(self.catalogue.ids[entries].tolist()))

    def _add_frame(self, frame: np.ndarray) -> int:
        self._frames.append(frame)
        self._lattices.append(lattice_at(self.scene, frame))
        return len(self._frames) - 1

    def _try(self, frame: np.ndarray, also: int | None = None) -> None:
        index = self._add_frame(frame)
        lattice = self._lattices[index]
        count = len(self.catalogue) if self._exhaustive else SHORTLIST + len(self._hidden)
        entries = shortlist(self.catalogue.summaries, at_nodes(lattice)[..., :JET], count)
        if also is not None and also not in entries:
            entries = np.append(entries, also)
        if self._hidden:
            entries = np.setdiff1d(entries, self._hidden)
        batches = [entries[first : first + BATCH] for first in range(0, len(entries), BATCH)]
        fits = (imap if len(batches) > 1 else map)(lambda batch: self._graphs(batch).compare(lattice), batches)
        for batch, fit in zip(batches, fits, strict=True):
            self._record(batch, index, *fit)

    def _record(self, entries: np.ndarray, frame: int, distances: np.ndarray, shifts: np.ndarray) -> None:
        distances = distances + self._stretch_costs(entries, frame)
        better = distances < self._plain[entries]
        self._plain[entries[better]], self._best_frame[entries[better]] = distances[better], frame
        for index in np.argsort(distances)[: 2 * REFITS]:  # the shifts that are likely to be asked for
            self._shifts[int(entries[index]), frame] = shifts[index].copy()

    def _stretch_costs(self, entries: np.ndarray, frame: int) -> np.ndarray:
        width, height = np.hypot(*self._frames[frame][:2, :2])
        extents = self.catalogue.geometry["extent"][entries]
        stretch = abs(np.log(extents[:, 0] / extents[:, 1] * np.float32(height / width)))
        return STRETCH_COST * np.maximum(stretch - math.log(STRETCH), 0)
