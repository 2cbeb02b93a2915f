"""The costly way to name a picture: fine fits from the poses that votes and signatures suggest."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..engine.fit import Fit
from ..runtime.parallel import parallel_map
from .candidates import FINALISTS, Candidates
from .patterns import Pattern
from .ranking import Placement, Ranking
from .store import Store

# Patterns that are remembered, at up to 6 MB each.
KEPT = 48
# What a fit gains for each e-fold of its votes: after the first level, which tells little, and after the others.
ROUGH_VOTE_GAIN, VOTE_GAIN = 0.08, 0.03
# Likewise of its size in the picture: few pixels agree by chance, and the foreground is what a picture shows.
SIZE_GAIN = 0.1
# For each further level of detail: how many fits go on to it, how far they may lag with which gain, and how far apart
# those of one entry must be, since nearer ones would end as one. The finest level is for the winner alone.
ROUNDS = (24, 0.25, ROUGH_VOTE_GAIN, 0.03), (16, 0.16, VOTE_GAIN, 0.03), (12, 0.12, VOTE_GAIN, math.inf)
# Where votes have found a pattern, a pose with less than this share of its votes is not fitted.
FEW_VOTES = 0.3
# A runner-up is of no concern from this far behind.
AHEAD = 0.1


class _Trial(NamedTuple):
    entry: int
    pattern: Pattern
    fit: Fit
    votes: float
    room: float
    """The picture's size. An object gains nothing by being larger."""

    def merit(self, gain: float = VOTE_GAIN) -> float:
        size = min(self.fit.deformation.size, self.room)
        return self.fit.score + gain * math.log1p(self.votes) + SIZE_GAIN * math.log1p(size)

    def distance(self, other: _Trial) -> float:
        """Between their nodes, on average and in the object's sizes."""
        if self.entry != other.entry:
            return math.inf
        return float(abs(self.fit.nodes - other.fit.nodes).mean()) / max(self.fit.pose[0], 1)


class Verifier:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._patterns: dict[int, Pattern] = {}

    def __reduce__(self) -> tuple:
        return Verifier, (self._store,)

    def ranked(self, candidates: Candidates, rough: Ranking) -> Ranking:
        """Names that were not fitted to the end follow in the order of the `rough` ranking."""
        trials, names = self._fitted(candidates), candidates.catalogue.names
        first, scores = trials[0], dict[str, float]()
        for trial in trials:
            scores.setdefault(names[trial.entry], first.fit.score + trial.merit() - first.merit())
        agrees, last = names[rough.entry] == names[first.entry], min(*scores.values(), first.fit.score - AHEAD)
        # Where both ways have one winner, a lead in either counts: signatures see more of colour.
        shift = first.fit.score - rough.ranking[0][1] if agrees and rough.evidence.is_of_the_kind else math.inf
        for name, score in rough.ranking:
            scores[name] = min(scores.get(name, min(score, last)), score + shift)
        ranking = sorted(scores.items(), key=lambda named: (named[0] != names[first.entry], -named[1]))
        fit = first.pattern.advance(candidates.scene, first.fit)
        lead = ranking[0][1] - ranking[1][1] if len(ranking) > 1 else math.inf
        measurements = {
            **fit.measurements,
            "rival": max(AHEAD - lead, candidates.mirror_gain(rough.entry) * agrees),  # or the other flank
            "signature": max(rough.measurements["score"], 0) * agrees,
        }
        place = Placement(first.pattern.prior, np.linalg.inv(first.pattern.to_picture), fit, first.pattern.weights)
        return Ranking(ranking, first.entry, "detail", measurements, rough.evidence, lambda: place)

    def _fitted(self, candidates: Candidates) -> list[_Trial]:
        """Best first."""
        scene = candidates.scene

        def started(start: tuple[int, Pattern, np.ndarray, float]) -> _Trial:
            entry, pattern, pose, votes = start
            return _Trial(entry, pattern, pattern.start(scene, pose), votes, candidates.probe.size)

        trials = parallel_map(started, list(self._starts(candidates)))
        for count, lag, gain, apart in ROUNDS:
            merits = {trial: trial.merit(gain) for trial in trials}
            near = sorted(
                (one for one in trials if merits[one] > max(merits.values()) - lag), key=lambda one: -merits[one]
            )
            distinct = [one for n, one in enumerate(near) if all(one.distance(other) >= apart for other in near[:n])]
            trials = parallel_map(lambda one: one._replace(fit=one.pattern.advance(scene, one.fit)), distinct[:count])
        return sorted(trials, key=lambda trial: -trial.merit())

    def _starts(self, candidates: Candidates) -> Iterator[tuple[int, Pattern, np.ndarray, float]]:
        ids = candidates.catalogue.ids
        least = FEW_VOTES * candidates.votes[0].weight if candidates.is_voted else 0
        for weight, entry, pose in candidates.votes[:FINALISTS]:
            if weight >= least:
                yield entry, self._pattern(int(ids[entry])), pose, weight
        for entry in candidates.finalists()[: 1 if candidates.is_voted else None].tolist():
            pattern = self._pattern(int(ids[entry]))
            yield entry, pattern, candidates.fit(entry).affine @ candidates.from_picture(entry) @ pattern.to_picture, 0

    def _pattern(self, key: int) -> Pattern:
        known = self._patterns.copy()  # other threads may be reading it
        pattern = known.pop(key, None) or Pattern(self._store.entries([key])[0])
        self._patterns = dict([*known.items(), (key, pattern)][-KEPT:])
        return pattern
