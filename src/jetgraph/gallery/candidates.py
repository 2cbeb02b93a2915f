"""One picture against a gallery: entries are relaxed at candidate frames, and each keeps its best."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..engine.features import IDENTIFYING, SEARCHING
from ..engine.figure import figure_box
from ..engine.fit import Fit
from ..engine.keypoints import keypoints_of
from ..engine.ranges import DEFAULT_SCALE, LARGEST_SIZE, SIZE_STEP, SMALLEST_SIZE
from ..engine.scene import View
from ..engine.search import QUICK_STEPS, find_peaks
from ..engine.signature import Lattices, fit_of, frame_of, lattices_at, layers, mirrored, narrowed, scrambled
from ..engine.votes import Vote
from ..runtime.parallel import parallel_map
from .cache import Catalogue
from .matching import EntryMatcher, Relaxed, lags
from .shortlist import highest, likeness

# Shortlisted entries are first relaxed with a shorter reach, at a third of the cost. The full reach goes to so many
# of the best, and to as many of the shortlist's best, since the short reach cannot follow a large shift.
SHORT_REACH = 2
SHORTLIST, RELAXED_FULLY = 192, 12
# Both are this many times longer if the best distance lies in this range: near, but not clear.
LONGER, DOUBTFUL = 8, (0.44, 0.62)
# The best of those are tried at adjusted frames too, with at most `PER_NAME` entries of one name.
FINALISTS, PER_NAME = 16, 3
# Leading entries whose own fit adjusts the frame. It is adjusted again if it would still move by this share.
REFITS, SETTLED = 2, 0.03
# A probe's keypoints, at most.
KEYPOINTS = 1000
# Chance seldom gives one pose this many votes, and nor does a mere look-alike.
STRONG_VOTES = 8.0
# In a gallery of more than twice this many entries, only so many with the most votes are searched for in clutter, and
# as many again for their kinds' sake: one face finds another.
SEARCHED = 64
# Places that are tried in clutter: more for a larger gallery, where more windows resemble some entry by chance.
PLACES, PLACES_PER_ROOT = 6, 0.4
# After a quarter of them, an entry this near ends the search; nearer by this for each tenfold of entries.
FOUND, FOUND_PER_TENFOLD = 0.55, 0.055
# Window positions in the first pass, which cost less than judging it; and the growth from pass to pass.
FIRST_PASS, PASS_GROWTH = 6000, 4
# Objects below this share of the picture's size are not searched for, which bounds the work on a huge picture.
SMALLEST_SHARE = 1 / 160
# If some entry is this near to the picture as it is framed, a place that was searched for may be a mere part of the
# object, and costs this much more.
PLAUSIBLE, PART_COST = 0.68, 0.12
# A head turned the other way is nearly a mirror image. The gain is capped, so that b is not taken for d.
MIRROR_GAIN = 0.14
# A frame's proportions may differ from an entry's by this factor for free; beyond it, the cost is per e-fold.
STRETCH, STRETCH_COST = 1.35, 1.0

Sizes = list[tuple[float, np.ndarray | None]]
"""Object sizes in pixels, each with the templates that are tried at it."""


class _Frame(NamedTuple):
    matrix: np.ndarray
    is_searched: bool
    lattices: Lattices


class Candidates:
    """Entries are named by their index in the catalogue. The `hidden` ones take no part."""

    def __init__(
        self, probe: View, matcher: EntryMatcher, catalogue: Catalogue, exhaustive: bool, hidden: Sequence[int] = ()
    ) -> None:
        self.probe, self.scene, self.catalogue, self.hidden = probe, probe.scene, catalogue, hidden
        self._matcher, self._exhaustive = matcher, exhaustive
        self._entries = np.delete(np.arange(len(catalogue)), np.array(hidden, int))
        self._stack = IDENTIFYING if catalogue.summaries["details"][:, -1].any() else IDENTIFYING.singly[0]
        self._as_framed = math.inf
        self._frames: list[_Frame] = []
        self._plain, self._mirrored = np.full((2, len(catalogue)), np.inf, np.float32)
        self._best_frame = np.zeros(len(catalogue), np.int16)
        self._relaxed: dict[tuple[int, int], tuple[Relaxed, int]] = {}
        self._fits: dict[tuple[int, int], Fit] = {}

    def try_whole_picture(self, fully: bool = False) -> None:
        """As for a probe that is framed like the entries. On a plain ground, the figure is a frame too."""
        self.try_view(self.probe, fully)
        if figure := figure_box(self.scene):
            self.try_view(View.of_box(self.scene, figure), fully)
        self._as_framed = float(self._plain.min())

    def try_view(self, view: View, fully: bool = False) -> None:
        self._try(frame_of(view.pose, view.extent), fully=fully)

    @cached_property
    def votes(self) -> list[Vote]:
        """With poses from each entry's box to the picture."""
        count = SEARCHED if len(self._entries) > 2 * SEARCHED else FINALISTS
        keypoints = keypoints_of(self.probe, KEYPOINTS)
        votes = self._matcher.store.index(self.catalogue).poses(keypoints, count, self.hidden)
        return [vote._replace(pose=self.probe.pose @ vote.pose) for vote in votes]

    @property
    def is_voted(self) -> bool:
        """Whether the votes have found an entry's print or pattern, and so its place."""
        return any(vote.weight > STRONG_VOTES for vote in self.votes)

    @cached_property
    def _searched(self) -> np.ndarray:
        if self._exhaustive or len(self._entries) <= 2 * SEARCHED:
            return self._entries
        voted = np.array([vote.owner for vote in self.votes], int)
        return np.union1d(voted, self._entries[:: len(self._entries) // SEARCHED])

    @cached_property
    def _templates(self) -> np.ndarray:
        return self._matcher.store.table("templates", self.catalogue.ids[self._searched])

    def passes(self) -> Iterator[Sizes]:
        """The default range from large to small, in passes that each hold several times the windows of all before.

        An entry is searched at a size that is within range of its size in pixels or of its share of the picture.
        """
        frame, summaries = self.probe.size, self.catalogue.summaries[["size", "share"]][self._searched]
        low, high = DEFAULT_SCALE[0] / SIZE_STEP**0.5, DEFAULT_SCALE[1] * SIZE_STEP**0.5
        size = frame * SIZE_STEP ** math.floor(math.log(LARGEST_SIZE, SIZE_STEP))
        windows, budget = 0.0, 1.0 * FIRST_PASS
        sizes: Sizes = []
        while size >= max(SMALLEST_SIZE, SMALLEST_SHARE * frame):
            scales = size / np.array([summaries["size"], frame * summaries["share"]])
            if len(members := np.flatnonzero(((low < scales) & (scales < high)).any(axis=0))):
                windows += (QUICK_STEPS * frame / size) ** 2
                if sizes and windows > budget:
                    yield sizes
                    sizes = []
                budget = budget if sizes else max(budget, PASS_GROWTH * windows)
                sizes.append((size, members))
            size /= SIZE_STEP
        if sizes:
            yield sizes

    def search(self, sizes: Sizes) -> None:
        """Try the places, at these sizes and the default angles, that look most like some entry."""
        count = PLACES + round(PLACES_PER_ROOT * math.sqrt(len(self._searched)))
        stack = SEARCHING if self._stack is IDENTIFYING else SEARCHING.singly[0]
        peaks = find_peaks(self.scene, stack, self._templates, QUICK_STEPS, sizes, count)
        for number, peak in enumerate(peaks):
            if number >= count / 4 and self._plain.min() < FOUND - FOUND_PER_TENFOLD * math.log10(len(self.catalogue)):
                break
            entry = int(self._searched[peak.template])
            self._try(frame_of(peak.pose, self.catalogue.summaries["extent"][entry]), entry)

    def refine(self) -> None:
        """Give the finalists the frames that suit the leading entries, and the mirror image of the best frame."""
        finalists = self.finalists()
        self._adjust(finalists, finalists[:REFITS].tolist())
        fit = self.fit(leader := int(finalists[self._plain[finalists].argmin()]))
        if abs(np.linalg.solve(fit.deformation.pose, fit.affine) - np.eye(3)).max() > SETTLED:
            self._adjust(finalists, [leader])
        frame = self._frames[self._best_frame[leader]]
        frame = frame._replace(lattices=list(map(mirrored, frame.lattices, IDENTIFYING.descriptors, strict=False)))
        distances = self._matcher.distances(self.catalogue, finalists, frame.lattices) + self._costs(finalists, frame)
        self._mirrored[finalists] = np.minimum(self._mirrored[finalists], distances)

    def distances(self, entries: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Infinite for entries that were not relaxed."""
        plain = self._plain[entries]
        return np.minimum(plain, np.maximum(self._mirrored[entries], plain - MIRROR_GAIN))

    def finalists(self) -> np.ndarray:
        """The nearest entries, in order."""
        entries, counts, chosen = np.flatnonzero(self._plain < np.inf), Counter[str](), []
        entries = entries[highest(-self.distances(entries), LONGER * SHORTLIST)]
        for entry in entries[np.argsort(self.distances(entries), kind="stable")].tolist():
            counts[name := self.catalogue.names[entry]] += 1
            chosen += [entry] * (counts[name] <= PER_NAME)
            if len(chosen) == FINALISTS:
                break
        return np.array(chosen)

    def fit(self, entry: int) -> Fit:
        if (key := (entry, int(self._best_frame[entry]))) not in self._fits:
            (relaxed, row), matrix = self._at_best_frame(entry), self._frames[key[1]].matrix
            self._fits[key] = fit_of(matrix, relaxed.shifts[row], self.weights(entry), 1 - float(self._plain[entry]))
        return self._fits[key]

    def from_picture(self, entry: int) -> np.ndarray:
        """From the picture that was enrolled to the frame."""
        return np.linalg.inv(self.catalogue.frame(entry))

    def lags(self, entries: np.ndarray) -> np.ndarray:
        """See `matching.lags`."""
        rows = [relaxed.likenesses[row] for relaxed, row in map(self._at_best_frame, entries.tolist())]
        if (shared := min(map(len, rows))) == 1:
            return np.zeros(len(entries))
        return lags(np.array([row[:shared] for row in rows]), self.catalogue.summaries["details"][entries])

    def mirror_gain(self, entry: int) -> float:
        """What the entry's distance owes to the probe's mirror image."""
        return float(self._plain[entry] - self.distances(np.array([entry]))[0])

    def weights(self, entry: int) -> np.ndarray:
        """Of the entry's nodes."""
        return layers(self._matcher.store.signatures([int(self.catalogue.ids[entry])]))[0][0, ..., -1].astype(float)

    def searched_among(self, entry: int) -> int:
        """How many entries were searched for to find this one's best frame; 0 if it needed no search."""
        return len(self._searched) if self._frames[self._best_frame[entry]].is_searched else 0

    def scrambled_distance(self, entry: int) -> float:
        """How near an entry comes by texture alone."""
        lattices = list(map(scrambled, self._frames[self._best_frame[entry]].lattices))
        return float(self._matcher.distances(self.catalogue, np.array([entry]), lattices)[0])

    def _at_best_frame(self, entry: int) -> tuple[Relaxed, int]:
        index = int(self._best_frame[entry])
        known = self._relaxed.get((entry, index))
        return known or (self._matcher.relaxed(self.catalogue, np.array([entry]), self._frames[index].lattices), 0)

    def _adjust(self, entries: np.ndarray, leaders: list[int]) -> None:
        """Try the entries at the frame that each leader's fit comes nearest to."""

        def relaxed(leader: int) -> tuple[_Frame, Relaxed]:
            matrix = self.fit(leader).affine
            frame = _Frame(matrix, self.searched_among(leader) > 0, lattices_at(self._stack, self.scene, matrix))
            return frame, self._matcher.relaxed(self.catalogue, entries, frame.lattices)

        for frame, result in parallel_map(relaxed, leaders):
            self._frames.append(frame)
            self._record(entries, result)

    def _try(self, matrix: np.ndarray, suggested: int | None = None, fully: bool = False) -> None:
        lattices, entries = lattices_at(self._stack, self.scene, matrix), self._entries
        self._frames.append(_Frame(matrix, suggested is not None, lattices))
        if fully or len(entries) <= 4 * RELAXED_FULLY:
            self._relax(entries, lattices)
            return
        alike, rough = likeness(self.catalogue.summaries, lattices[0]), np.full(len(self.catalogue), np.inf, np.float32)
        if suggested is not None:
            alike[suggested] = np.inf
        alike = alike[entries]
        for length in 1, LONGER:
            listed = entries if self._exhaustive else entries[highest(alike, length * SHORTLIST)]
            if len(fresh := listed[rough[listed] == np.inf]):
                rough[fresh] = self._relax(fresh, [narrowed(lattice, SHORT_REACH) for lattice in lattices])
            count = length * RELAXED_FULLY
            best = np.union1d(listed[highest(-rough[listed], count)], entries[highest(alike, count)])
            if not DOUBTFUL[0] < self._relax(best, lattices).min() < DOUBTFUL[1] or suggested is not None:
                return

    def _relax(self, entries: np.ndarray, lattices: Lattices) -> np.ndarray:
        if len(entries) <= 4 * RELAXED_FULLY:
            return self._record(entries, self._matcher.relaxed(self.catalogue, entries, lattices))
        return self._record(entries, self._matcher.distances(self.catalogue, entries, lattices))

    def _record(self, entries: np.ndarray, result: Relaxed | np.ndarray) -> np.ndarray:
        """At the latest frame."""
        index = len(self._frames) - 1
        if isinstance(result, Relaxed):
            self._relaxed.update(((entry, index), (result, row)) for row, entry in enumerate(entries.tolist()))
            result = result.distances
        distances = result + self._costs(entries, self._frames[-1])
        better = distances < self._plain[entries]
        self._plain[entries[better]], self._best_frame[entries[better]] = distances[better], index
        return distances

    def _costs(self, entries: np.ndarray, frame: _Frame) -> np.ndarray:
        (width, height), extents = np.hypot(*frame.matrix[:2, :2]), self.catalogue.summaries["extent"][entries]
        stretch = abs(np.log(extents[:, 0] / extents[:, 1] * np.float32(height / width)))
        costs = STRETCH_COST * np.maximum(stretch - math.log(STRETCH), 0)
        if frame.is_searched and self._as_framed < PLAUSIBLE:
            costs += PART_COST
        return costs
