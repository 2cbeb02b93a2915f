"""The default way to name a picture: try it as it is framed, search it if that settles nothing, then judge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..engine.deformation import Points, WarpLattice
from ..engine.scene import Scene, View
from ..engine.signature import NODES, PRIOR, frame_of
from ..results import Answer, Match
from ..warp import similarity_matrix, transform_points
from .cache import Catalogue
from .candidates import Candidates
from .cohort import Cohorts, hub_factors
from .decision import AMPLE, Evidence
from .matching import EntryMatcher
from .store import Store

# The leading names, against which the finalists are measured. More do no better.
COHORT = 4
# A cohort hardly overturns this lead, so a large gallery, whose cohorts are seldom remembered, measures only two names.
CLEAR_LEAD = 0.06
# Beyond this distance the frames so far are not worth adjusting.
HOPELESS = 0.75
# From this many entries on, searching costs more than all the rest. A picture that is near some entry as a whole is
# then taken to be framed like it.
LARGE = 1000
# The margin at which a match's reliability reaches 1.
SURE = 0.15


@dataclass(frozen=True, eq=False)
class Ranking:
    ranking: list[tuple[str, float]]
    entry: int
    evidence: Evidence
    candidates: Candidates

    @property
    def margin(self) -> float:
        return self.evidence.margin

    @property
    def distance(self) -> float:
        return self.evidence.distance


class Identifier:
    def __init__(self, store: Store, on_gpu: bool = False) -> None:
        self._matcher = EntryMatcher(store, on_gpu)
        self._cohorts = Cohorts(self._matcher)

    def answer(self, scene: Scene, catalogue: Catalogue, exhaustive: bool, threshold: float) -> Answer:
        ranked = self.ranked(scene, catalogue, exhaustive)
        (name, score), status = ranked.ranking[0], ranked.evidence.status(threshold)
        [entry] = self._matcher.store.entries([int(catalogue.ids[ranked.entry])], with_pixels=False)
        reliability = min(max(0.5 + 0.5 * (ranked.margin - threshold) / SURE, 0.0), 1.0)
        fit, weights = ranked.candidates.fit(ranked.entry), ranked.candidates.weights(ranked.entry)[..., None]
        summary = catalogue.summaries[ranked.entry]
        view = View(scene, similarity_matrix(np.zeros(2), summary["centre"], summary["size"]), summary["extent"])
        lattice = WarpLattice(view, np.eye(3), entry.box, NODES)
        in_frame = transform_points(np.linalg.inv(frame_of(view.pose, view.extent)), lattice.points)
        warp = lattice.warp(Points(PRIOR, in_frame).places(fit.deformation))
        grid = np.where(weights < weights.max() / 2, np.nan, fit.nodes.reshape(NODES, NODES, 2))
        match = Match(
            status != "unknown", score, reliability, warp, entry.box, grid=grid, measurements=vars(ranked.evidence)
        )
        return Answer(status, name if status == "recognized" else None, ranked.ranking, entry.carried(match))

    def ranked(
        self, probe: Scene | View, catalogue: Catalogue, exhaustive: bool = False, hidden: Sequence[int] = ()
    ) -> Ranking:
        """A view is a probe whose place is known. Some entry must be left that is not `hidden`."""
        scene = probe.scene if isinstance(probe, View) else probe
        candidates = Candidates(scene, self._matcher, catalogue, exhaustive, hidden)
        if isinstance(probe, View):
            candidates.try_view(probe)
            return self._judged(candidates)
        candidates.try_whole_picture()
        searches = candidates.passes()
        for number in count():
            ranked = self._judged(candidates) if candidates.distances().min() < HOPELESS else None
            if ranked is not None:
                are_figures = candidates.has_figure and catalogue.summaries["is_figure"][ranked.entry]
                may_stop = number > 0 or are_figures or len(catalogue) >= LARGE
                if ranked.margin > 0 or (may_stop and ranked.evidence.looks_framed):
                    break
            if (sizes := next(searches, None)) is None:
                break
            candidates.search(sizes)
        return ranked or self._judged(candidates)

    def scores(self, scene: Scene, catalogue: Catalogue) -> np.ndarray:
        candidates = Candidates(scene, self._matcher, catalogue, exhaustive=True)
        candidates.try_whole_picture(fully=True)
        return 1 - candidates.distances()

    def _judged(self, candidates: Candidates) -> Ranking:
        candidates.refine()
        catalogue, distances, finalists = candidates.catalogue, candidates.distances(), candidates.finalists()
        names = [catalogue.names[entry] for entry in finalists]
        cohort = [names.index(name) for name in dict.fromkeys(names)][:COHORT]
        if len(catalogue) >= LARGE and len(cohort) > 2 and np.ptp(distances[finalists[cohort[:2]]]) > CLEAR_LEAD:
            cohort = cohort[:2]
        neighbours = np.full(len(finalists), math.inf)
        if len(cohort) > 1:
            between = self._cohorts.distances(catalogue, finalists[cohort], finalists)
            is_rival = np.array([[name != names[member] for name in names] for member in cohort])
            distances[finalists] *= hub_factors(between, is_rival, cohort)
            neighbours = between.min(axis=0, where=is_rival, initial=math.inf)
        first = int(distances[finalists].argmin())
        winner = int(finalists[first])
        entries = np.flatnonzero(distances < np.inf)
        entries = entries[np.argsort(distances[entries], kind="stable")]
        # Only finalists have been through every step, so none of the others may pass the winner.
        scores = 1 - np.maximum(distances[entries], distances[winner])
        best = {names[first]: float(scores[0])}
        for entry, score in zip(entries.tolist(), scores.tolist(), strict=True):
            best.setdefault(catalogue.names[entry], score)
        ranking = list(best.items())
        evidence = Evidence(
            float(distances[winner]),
            np.array([1 - score for _, score in ranking[1 : AMPLE + 1]]),
            float(neighbours[first]),
            candidates.scrambled_distance(winner),
            len(catalogue) if candidates.was_searched_for(winner) else 0,
        )
        return Ranking(ranking, winner, evidence, candidates)
