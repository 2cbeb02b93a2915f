"""The default way to name a picture: signatures as it is framed, then searched for, then the fine fit if in doubt."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from ..engine.scene import Scene, View
from ..engine.signature import PRIOR
from ..results import Answer
from .cache import Catalogue
from .candidates import Candidates
from .cohort import Cohorts, hub_factors
from .evidence import AMPLE, Evidence
from .matching import EntryMatcher
from .ranking import POSSIBLE, Placement, Ranking
from .store import Store
from .verification import Verifier

# The leading names, against which the finalists are measured. More do no better.
COHORT = 4
# A cohort hardly overturns this lead, so a large gallery, whose cohorts are seldom remembered, measures only two names.
CLEAR_LEAD = 0.06
# Beyond this distance the frames so far are not worth adjusting.
HOPELESS = 0.75
# From this many entries on, votes and cohorts cost more than all the rest.
LARGE = 1000


class Identifier:
    def __init__(self, store: Store, on_gpu: bool = False) -> None:
        self._matcher = EntryMatcher(store, on_gpu)
        self._cohorts, self._verifier = Cohorts(self._matcher), Verifier(store)

    def answer(
        self, scene: Scene, catalogue: Catalogue, exhaustive: bool, threshold: float, hidden: Sequence[int] = ()
    ) -> Answer:
        ranked = self.ranked(scene, catalogue, exhaustive, hidden)
        [entry] = self._matcher.store.entries([int(catalogue.ids[ranked.entry])], with_pixels=False)
        return ranked.answer(entry, threshold)

    def ranked(
        self, probe: Scene | View, catalogue: Catalogue, exhaustive: bool = False, hidden: Sequence[int] = ()
    ) -> Ranking:
        """A view is a probe whose place is known. Some entry must be left that is not `hidden`."""
        rough, *fine = self.rankings(probe, catalogue, exhaustive, hidden)
        return fine[0] if fine and _overrules(fine[0], rough) else rough

    def rankings(
        self, probe: Scene | View, catalogue: Catalogue, exhaustive: bool = False, hidden: Sequence[int] = ()
    ) -> Iterator[Ranking]:
        """By signatures, and then by the fine fit if that may settle what they leave open."""
        view = probe if isinstance(probe, View) else View.whole(probe)
        candidates = Candidates(view, self._matcher, catalogue, exhaustive, hidden)
        if view is probe:
            candidates.try_view(view)
        rough = self._judged(candidates) if view is probe else self._searched(candidates)
        yield rough
        if rough.margin > 0:
            return
        if rough.evidence.is_among_its_kind and (rough.evidence.is_ahead or len(catalogue) >= LARGE):
            return
        yield self._verifier.ranked(candidates, rough)

    def scores(self, scene: Scene, catalogue: Catalogue) -> np.ndarray:
        candidates = Candidates(View.whole(scene), self._matcher, catalogue, exhaustive=True)
        candidates.try_whole_picture(fully=True)
        return 1 - candidates.distances()

    def _searched(self, candidates: Candidates) -> Ranking:
        candidates.try_whole_picture()
        passes = candidates.passes()  # lazily: a large gallery needs votes for them
        for number in count():
            ranked = self._judged(candidates) if candidates.distances().min() < HOPELESS else None
            if ranked and (ranked.margin > 0 or ranked.evidence.is_placed or ranked.evidence.is_framed):
                return ranked
            if (sizes := next(passes, None)) is None or (number and candidates.is_voted):
                break
            candidates.search(sizes)
        return ranked or self._judged(candidates)

    def _judged(self, candidates: Candidates) -> Ranking:
        candidates.refine()
        catalogue, distances, finalists = candidates.catalogue, candidates.distances(), candidates.finalists()
        distances[finalists] += candidates.lags(finalists)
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
        ranking = catalogue.ranking(distances, winner)  # only finalists have been through every step
        evidence = Evidence(
            float(distances[winner]) + candidates.mirror_gain(winner),
            np.array([1 - score for _, score in ranking[1 : AMPLE + 1]]),
            float(neighbours[first]),
            candidates.scrambled_distance(winner),
            candidates.searched_among(winner),
        )

        def place() -> Placement:
            return Placement(PRIOR, candidates.from_picture(winner), candidates.fit(winner), candidates.weights(winner))

        ranked = Ranking(ranking, winner, "identity", evidence.measurements, evidence, place)
        if ranked.margin > 0 and evidence.look_alikes < AMPLE / 2:  # more may lie at other angles
            turned = self._cohorts.nearest_at_any_angle(catalogue, winner, candidates.hidden)
            evidence = replace(evidence, neighbour=min(evidence.neighbour, turned))
        return replace(ranked, measurements=evidence.measurements, evidence=evidence)


def _overrules(fine: Ranking, rough: Ranking) -> bool:
    """Signatures see through changes of light and stroke better, so where they fit, their lead must be outweighed."""
    if not (rough.evidence.is_framed or rough.reliability > POSSIBLE):
        return True
    return fine.reliability >= max(rough.reliability, POSSIBLE) or fine.lead_over(rough) > rough.lead_over(fine)
