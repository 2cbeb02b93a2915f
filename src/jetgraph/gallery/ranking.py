"""What either way of naming a picture arrives at, and the answer that is made of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..engine import decision
from ..engine.deformation import Points, WarpLattice
from ..engine.field import Prior
from ..engine.fit import Fit
from ..results import Answer, Match, Status
from ..warp import transform_points
from .entry import Entry
from .evidence import Evidence

# The probabilities from which an answer is recognized, and is uncertain rather than unknown.
SURE, POSSIBLE = 0.85, 0.5
# Names whose scores are this near are tied, whatever the threshold; and this near, they are the cause of a doubt.
TIE, RIVAL = 0.015, 0.05
# Lattice steps of a match's warp across the object.
WARP_STEPS = 12


class Placement(NamedTuple):
    """Where an entry lies in a picture."""

    prior: Prior
    to_frame: np.ndarray
    """From the picture that was enrolled."""
    fit: Fit
    weights: np.ndarray
    """(rows, columns): of the fit's nodes."""


@dataclass(frozen=True, eq=False)
class Ranking:
    ranking: list[tuple[str, float]]
    entry: int
    """The best one's index in the catalogue."""
    question: str
    measurements: decision.Measured
    evidence: Evidence
    """Of the signatures, whichever way ranked."""
    place: Callable[[], Placement]

    @property
    def reliability(self) -> float:
        return decision.probability(self.question, self.measurements)

    @property
    def margin(self) -> float:
        """Above 0 if the name is given by default. In units of the signatures' score, whichever way ranked."""
        unit = decision.COEFFICIENTS[self.question]["score"] / decision.COEFFICIENTS["identity"]["score"]
        return -np.inf if self._is_within(TIE) else unit * decision.margin(self.question, self.measurements, SURE)

    def lead_over(self, other: Ranking) -> float:
        """Of this ranking's first name over the other's first, in this one's scores."""
        return self.ranking[0][1] - dict(self.ranking).get(other.ranking[0][0], -np.inf)

    def answer(self, entry: Entry, threshold: float) -> Answer:
        (name, score), (prior, to_frame, fit, weights) = self.ranking[0], self.place()
        status: Status = "uncertain" if self.evidence.is_of_the_kind or self.reliability > POSSIBLE else "unknown"
        status = "recognized" if self.margin > threshold else status
        lattice = WarpLattice(entry.in_picture, np.eye(3), entry.box, WARP_STEPS)
        warp = lattice.warp(Points(prior, transform_points(to_frame, lattice.points)).places(fit.deformation))
        grid = np.where(weights[..., None] < weights.max() / 2, np.nan, fit.nodes.reshape(*fit.shape, 2))
        found = status != "unknown"
        match = Match(found, score, self.reliability, warp, entry.box, grid=grid, measurements=self.measurements)
        message = self._doubt() if status == "uncertain" else ""
        return Answer(status, name if status == "recognized" else None, self.ranking, entry.carried(match), message)

    def _is_within(self, lead: float) -> bool:
        return len(self.ranking) > 1 and self.ranking[0][1] - self.ranking[1][1] < lead

    def _doubt(self) -> str:
        name = self.ranking[0][0]
        if self._is_within(RIVAL):
            return (
                f"{name!r} and {self.ranking[1][0]!r} fit about as well; take a picture that shows where they differ, "
                "or enrol more pictures of each."
            )
        return (
            f"It is most like {name!r}, but a stranger of its kind could be as near; enrol others of that kind, which "
            f"show how near strangers come, or a picture of {name!r} from this side."
        )
