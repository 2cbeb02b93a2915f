"""Which poses are tried, which fits survive their rivals, and how far the winner can be trusted."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..warp import size_and_angle
from .bunch import Bunch
from .fitting import Fit, Fitter
from .frame import Placement
from .ranges import WIDE_ANGLE, Plan, SearchRange
from .scout import Scout
from .search import SIZE_STEP, Peak
from .view import Scene, View

# Rough poses tried in one search, of those with at least this share of the best one's score.
PEAKS = 10
PEAK_SHARES = (0.15, 0.3), (0.4, 0.85)
SECOND_SHARE = 0.5
# How many fits go on to the second level and to the end, and how far behind the leader they may be.
ADVANCING, ADVANCING_LAG = 4, 0.15
FINISHING, FINISHING_LAG = 3, 0.05
# Poses at other angles or mirrored that are tried against a match, of those with this share of the best score.
RIVALS = 3
RIVAL_SHARE = 0.7

# The rest are margins over chance (see `Fit.margin`).
# What a fit outside the first range gives up: it is the best of many more tries, and less expected.
WIDENING_COST = 0.05
# Below this, the next wider range is searched.
SETTLED = 0.06
# A match is confident from this on.
CONFIDENT = 0.1
# Fits that had to bend far are more often wrong: the margin that a unit of `Fit.bend` costs, and the usual bend.
BEND_COST, USUAL_BEND = 2.0, 0.03
# A lead of this much over another way to fit the same object leaves no doubt.
CLEAR_LEAD = 0.05
# A fit that is not allowed, and this many times further above chance, is what the picture really shows.
OUTCLASSED = 3.0
# What is not found is never confident.
NOT_FOUND_SHARE = 0.4
# Of two specimens, neither is the answer; a much weaker second is more likely clutter. Its margin as a share of the
# first's, and what that leaves of the reliability.
SECOND_SPECIMEN = (0.3, 0.7), (1.0, 0.4)

# Share of the smaller of two objects beyond which they are one.
OVERLAP = 0.5
# Nodes this far apart on average, in the object's sizes, are another answer rather than a variant.
DIFFERENT = 0.15
# `find_all` stops after this many places in a row that hold nothing, and at this many instances.
PATIENCE = 10
MAX_INSTANCES = 1000


@dataclass(frozen=True, eq=False)
class Verdict:
    fit: Fit
    found: bool
    trust: float
    """From 0 to 1, by the fit alone."""
    clarity: float = 1.0
    """What rivals leave of that."""

    @property
    def reliability(self) -> float:
        return self.trust * self.clarity * (1 if self.found else NOT_FOUND_SHARE)


class Matcher:
    def __init__(self, bunch: Bunch) -> None:
        self.fitter, self._extent = Fitter(bunch), bunch.extent
        self._scout = Scout(self.fitter.prior, bunch)

    def attempts(self, scene: Scene, plan: Plan) -> Iterator[Verdict]:
        """The best match after each search of the plan, until one convinces."""
        for fits in self._search(scene, plan):
            best, *others = self._judge(fits, plan)
            second = max((other.fit.margin for other in others if other.found), default=0)
            rivalry = second / min(best.fit.margin, 2 * CONFIDENT) if second else 0
            yield replace(best, clarity=best.clarity * float(np.interp(rivalry, *SECOND_SPECIMEN)))

    def find_all(self, scene: Scene, plan: Plan) -> list[Verdict]:
        *_, fits = self._search(scene, plan)
        best = self._judge(fits, plan)[0]
        if not best.found:
            return []
        search = next((search for search in plan.searches if search.holds(*best.fit.pose)), plan.searches[-1])
        count, tried = 4 * PEAKS, 0
        while True:
            peaks = self._scout.peaks(scene, search, count)
            if self._collect(scene, peaks[tried:], fits) or len(peaks) < count or count > 8 * MAX_INSTANCES:
                break
            count, tried = 4 * count, count
        instances = [verdict for verdict in self._judge(fits, plan) if verdict.found]
        return sorted(instances, key=lambda verdict: -verdict.fit.score)

    def refine(self, scene: Scene, pose: np.ndarray) -> Verdict:
        fit = self._complete(scene, self.fitter.start(scene, pose))
        return Verdict(fit, fit.margin > 0, _trust(fit.margin, fit.bend))

    def place(self, view: View) -> Placement:
        """Where the frame lies on another example, which may be turned, but has about its box's place and size."""
        search = SearchRange(((view.size / SIZE_STEP, view.size * SIZE_STEP),), WIDE_ANGLE)
        peaks = [peak for peak in self._scout.peaks(view.scene, search, PEAKS) if self._overlap(peak.pose, view.pose)]
        upright = self._complete(view.scene, self.fitter.start(view.scene, view.pose))
        turned = max(self._contest(view.scene, peaks) if peaks else [upright], key=lambda fit: fit.margin)
        if turned.margin > max(upright.margin + WIDENING_COST, SETTLED):
            return turned.placement
        return upright.placement if upright.margin > -SETTLED else Placement.rigid(view.pose)

    def _search(self, scene: Scene, plan: Plan) -> Iterator[list[Fit]]:
        """Finished fits from the first range, their rivals, and wider ranges for as long as nothing convinces."""
        fits: list[Fit] = []
        for search in plan.searches:
            fits += self._contest(scene, self._scout.peaks(scene, search, PEAKS))
            leader = max(fits, key=lambda fit: _standing(fit, plan))
            if leader.margin > 0:
                fits += self._rivals(scene, leader, fits)
            yield fits
            if max(_standing(fit, plan) if plan.allows(*fit.pose) else -1 for fit in fits) > SETTLED:
                break

    def _contest(self, scene: Scene, peaks: Sequence[Peak]) -> list[Fit]:
        fitter = self.fitter
        fits = [fitter.start(scene, peaks[0].pose)]
        for peak in peaks[1:]:
            leader = max(fits, key=lambda fit: fit.margin)
            share = float(np.interp(leader.margin, *PEAK_SHARES))
            if not self._overlap(peak.pose, leader.affine) and all(
                self._overlap(f.affine, leader.affine) for f in fits
            ):
                share = min(share, SECOND_SHARE)
            if peak.score > share * peaks[0].score:
                fits.append(fitter.start(scene, peak.pose))
        started = self._leading(fits, ADVANCING, ADVANCING_LAG)
        advanced = self._leading([fitter.advance(scene, fit) for fit in started], FINISHING, FINISHING_LAG)
        return [fitter.finish(scene, fit) for fit in advanced]

    def _leading(self, fits: list[Fit], count: int, lag: float) -> list[Fit]:
        """The best distinct fits, and the best one elsewhere if it could be a second specimen."""
        fits = sorted(fits, key=lambda fit: -fit.margin)
        kept = fits[:1]
        for fit in fits[1:]:
            contends = len(kept) < count and fit.margin > fits[0].margin - lag
            if contends and all(self.fitter.distance(fit, other) > 0.03 for other in kept):
                kept.append(fit)
        elsewhere = [fit for fit in fits if fit.margin > SETTLED and not self._overlap(fit.affine, fits[0].affine)]
        return kept + [fit for fit in elsewhere[:1] if fit not in kept]

    def _rivals(self, scene: Scene, leader: Fit, known: Sequence[Fit]) -> list[Fit]:
        """Objects of the leader's size at any angle or mirrored: what it may be mistaken for, or a second specimen."""
        size = leader.pose[0]
        search = SearchRange(((size / SIZE_STEP**1.4, size * SIZE_STEP**1.4),), WIDE_ANGLE, mirror=True, quick=True)
        peaks = self._scout.peaks(scene, search, 2 * RIVALS)
        novel = [
            peak
            for peak in peaks
            if peak.score > RIVAL_SHARE * peaks[0].score and not any(self._alike(peak.pose, f.affine) for f in known)
        ]
        rivals = []
        for fit in (self.fitter.start(scene, peak.pose) for peak in novel[:RIVALS]):
            needed = leader.margin - FINISHING_LAG if self._overlap(fit.affine, leader.affine) else SETTLED
            if fit.margin > needed - FINISHING_LAG and (fit := self.fitter.advance(scene, fit)).margin > needed:
                rivals.append(self.fitter.finish(scene, fit))
        return rivals

    def _collect(self, scene: Scene, peaks: Sequence[Peak], fits: list[Fit]) -> bool:
        """Add the fits at these peaks that are above chance. True once the peaks have stopped yielding any."""
        misses = 0
        for peak in peaks:
            if any(fit.margin > CONFIDENT and self._overlap(peak.pose, fit.affine) for fit in fits):
                continue
            fit = self.fitter.start(scene, peak.pose)
            if fit.margin > -FINISHING_LAG and (fit := self._complete(scene, fit)).margin > 0:
                fits.append(fit)
            misses = 0 if fit.margin > SETTLED else misses + 1
            if misses == PATIENCE or len(fits) >= MAX_INSTANCES:
                return True
        return False

    def _complete(self, scene: Scene, started: Fit) -> Fit:
        return self.fitter.finish(scene, self.fitter.advance(scene, started))

    def _judge(self, fits: Sequence[Fit], plan: Plan) -> list[Verdict]:
        """One verdict for each place that has an allowed fit, those found first. At least one."""
        margins = {fit: _standing(fit, plan) for fit in fits}
        ranked = sorted(fits, key=lambda fit: -margins[fit])
        allowed = dict.fromkeys(fit for fit in ranked if plan.allows(*fit.pose))
        verdicts: list[Verdict] = []
        for fit in allowed:
            if any(self._overlap(fit.affine, verdict.fit.affine) for verdict in verdicts):
                continue
            near = [other for other in ranked if other is not fit and self._overlap(fit.affine, other.affine)]
            others = [other for other in near if self.fitter.distance(fit, other) > DIFFERENT]
            # An allowed rival makes the answer ambiguous. One that is ruled out matters only if it is the better one.
            lead = margins[fit] - max((margins[other] for other in others if other in allowed), default=-1)
            banned = max((other.margin for other in others if other not in allowed), default=-1)
            clarity = min(
                np.interp(lead, (0, CLEAR_LEAD), (0.6, 1)),
                np.interp(banned - fit.margin, (0, 2 * CLEAR_LEAD), (1, 0.3)),
            )
            found = margins[fit] > 0 and banned < max(OUTCLASSED * fit.margin, fit.margin + 4 * CLEAR_LEAD)
            verdicts.append(Verdict(fit, found, _trust(margins[fit], fit.bend), float(clarity)))
        return sorted(verdicts, key=lambda verdict: not verdict.found) or [Verdict(ranked[0], False, 0.0)]

    def _overlap(self, pose: np.ndarray, other: np.ndarray) -> bool:
        """Whether most of the smaller object's box lies in the larger one's. A turned box counts by its spread."""
        inner, outer = sorted((pose, other), key=_size)
        (a, b, x), (c, d, y) = outer[:2].tolist()
        (p, q, inner_x), (r, s, inner_y) = inner[:2].tolist()
        share, determinant, (width, height) = 1.0, a * d - b * c or 1e-12, self._extent
        for (u, v), side in zip(((d, -b), (-c, a)), self._extent, strict=True):
            span = math.hypot((u * p + v * r) * width, (u * q + v * s) * height) / abs(determinant) + 1e-12
            offset = abs((u * (inner_x - x) + v * (inner_y - y)) / determinant)
            share *= max(min(span, side, (span + side) / 2 - offset), 0) / min(span, side)
        return share > OVERLAP

    def _alike(self, pose: np.ndarray, other: np.ndarray) -> bool:
        """Whether a fit from one pose would end at the other."""
        (size, angle, mirrored), (_, other_angle, other_mirrored) = size_and_angle(pose), size_and_angle(other)
        return (
            mirrored == other_mirrored
            and abs((angle - other_angle + 180) % 360 - 180) < 30
            and math.dist(pose[:2, 2], other[:2, 2]) < 0.25 * size
        )


def _standing(fit: Fit, plan: Plan) -> float:
    return fit.margin - (0 if plan.searches[0].holds(*fit.pose) else WIDENING_COST)


def _size(pose: np.ndarray) -> float:
    return math.sqrt(abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]))


def _trust(margin: float, bend: float) -> float:
    """½ for a margin of `CONFIDENT` with the usual bend."""
    return 1 / (
        1 + math.exp(2 * (CONFIDENT - margin + BEND_COST * (max(bend, USUAL_BEND / 2) - USUAL_BEND)) / CONFIDENT)
    )
