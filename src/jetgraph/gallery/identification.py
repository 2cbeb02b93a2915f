"""The default way to name a picture: try it as it is framed, search it if that settles nothing, then judge."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..elastic.view import Scene, View
from ..results import Answer, Match
from .cards import Catalogue
from .cohort import Cohorts, hub_factors
from .contest import Contest
from .decision import Evidence
from .device import Device
from .outline import passes
from .placing import Placing
from .store import Store

# The leading names, against which the finalists are measured. More do no better.
COHORT = 4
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
        for number, sizes in enumerate(passes(scene.shape, catalogue.geometry)):
            if contest.distances().min() < HOPELESS:
                verdict = self._judged(contest)
                are_figures = contest.figure is not None and catalogue.geometry["is_figure"][verdict.entry]
                may_stop = number > 0 or are_figures or len(catalogue) >= LARGE
                if verdict.evidence.margin > 0 or (may_stop and verdict.evidence.looks_framed):
                    return verdict
            contest.search(sizes)
        return self._judged(contest)

    def scores(self, scene: Scene, catalogue: Catalogue) -> np.ndarray:
        return 1 - Contest(scene, self._store, catalogue, device=self._device).measure_all()

    def _judged(self, contest: Contest) -> Verdict:
        contest.refine()
        catalogue, distances, finalists = contest.catalogue, contest.distances(), contest.finalists()
        names = [catalogue.names[entry] for entry in finalists]
        cohort = [names.index(name) for name in dict.fromkeys(names)][:COHORT]
        neighbours = np.full(len(finalists), math.inf)
        if len(cohort) > 1:
            ids = catalogue.ids[finalists]
            between = self._cohorts.distances(ids[cohort].tolist(), ids.tolist())
            is_rival = np.array([[name != names[member] for name in names] for member in cohort])
            distances[finalists] *= hub_factors(between, is_rival, cohort)
            neighbours = between.min(axis=0, where=is_rival, initial=math.inf)
        first = int(distances[finalists].argmin())
        winner = int(finalists[first])
        entries = contest.ranked()
        entries = entries[np.argsort(distances[entries], kind="stable")]
        nearest = {names[first]: float(distances[winner])}
        # Only finalists have been through every step, so none of the others may pass the winner.
        for entry, distance in zip(
            entries.tolist(), np.maximum(distances[entries], distances[winner]).tolist(), strict=True
        ):
            nearest.setdefault(catalogue.names[entry], distance)
        best, *others = nearest.values()
        searched = len(catalogue) if contest.was_searched_for(winner) else 0
        evidence = Evidence(
            best, np.array(others), float(neighbours[first]), contest.scrambled_distance(winner), searched
        )
        ranking = [(name, 1 - distance) for name, distance in nearest.items()]
        return Verdict(ranking, evidence, winner, contest.placing(winner))
