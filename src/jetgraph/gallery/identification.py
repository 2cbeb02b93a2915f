"""The default way to name a picture: try it as it is framed, search it if that settles nothing, then judge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..elastic.view import Scene, View
from ..results import Answer, Match
from .cards import Catalogue
from .cohort import Cohorts, hub_factors
from .contest import Contest
from .decision import AMPLE, Evidence
from .device import Device
from .outline import passes
from .placing import Placing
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
class Verdict:
    ranking: list[tuple[str, float]]
    evidence: Evidence
    entry: int
    placing: Placing


class Identifier:
    def __init__(self, store: Store, device: Device | None = None) -> None:
        self._store, self._device, self._cohorts = store, device, Cohorts(store)

    def answer(self, scene: Scene, catalogue: Catalogue, exhaustive: bool, threshold: float) -> Answer:
        verdict = self.verdict(scene, catalogue, exhaustive)
        (name, score), status = verdict.ranking[0], verdict.evidence.status(threshold)
        [entry] = self._store.entries([int(catalogue.ids[verdict.entry])])
        reliability = min(max(0.5 + 0.5 * (verdict.evidence.margin - threshold) / SURE, 0.0), 1.0)
        warp = verdict.placing.warp_from(catalogue.enrolled_frame(verdict.entry))
        match = Match(status != "unknown", score, reliability, warp, entry.box, grid=verdict.placing.grid)
        return Answer(status, name if status == "recognized" else None, verdict.ranking, entry.carried(match))

    def verdict(
        self, probe: Scene | View, catalogue: Catalogue, exhaustive: bool = False, hidden: Sequence[int] = ()
    ) -> Verdict:
        """A view is a probe whose place is known. Some entry must be left that is not `hidden`."""
        scene = probe.scene if isinstance(probe, View) else probe
        contest = Contest(scene, self._store, catalogue, exhaustive, hidden, self._device if exhaustive else None)
        if isinstance(probe, View):
            contest.try_view(probe)
            return self._judged(contest)
        contest.try_whole_picture()
        searches = passes(scene.shape, catalogue.geometry)
        for number in count():
            verdict = self._judged(contest) if contest.distances().min() < HOPELESS else None
            if verdict is not None:
                are_figures = contest.figure is not None and catalogue.geometry["is_figure"][verdict.entry]
                may_stop = number > 0 or are_figures or len(catalogue) >= LARGE
                if verdict.evidence.margin > 0 or (may_stop and verdict.evidence.looks_framed):
                    break
            if (sizes := next(searches, None)) is None:
                break
            contest.search(sizes)
        return verdict or self._judged(contest)

    def scores(self, scene: Scene, catalogue: Catalogue) -> np.ndarray:
        return 1 - Contest(scene, self._store, catalogue, device=self._device).measure_all()

    def _judged(self, contest: Contest) -> Verdict:
        contest.refine()
        catalogue, distances, finalists = contest.catalogue, contest.distances(), contest.finalists()
        names = [catalogue.names[entry] for entry in finalists]
        cohort = [names.index(name) for name in dict.fromkeys(names)][:COHORT]
        if len(catalogue) >= LARGE and len(cohort) > 2 and np.ptp(distances[finalists[cohort[:2]]]) > CLEAR_LEAD:
            cohort = cohort[:2]
        neighbours = np.full(len(finalists), math.inf)
        if len(cohort) > 1:
            ids = catalogue.ids[finalists]
            between = self._cohorts.distances(ids[cohort].tolist(), ids.tolist())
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
            contest.scrambled_distance(winner),
            len(catalogue) if contest.was_searched_for(winner) else 0,
        )
        return Verdict(ranking, evidence, winner, contest.placing(winner))
