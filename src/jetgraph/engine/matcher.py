"""Which poses are tried, and which of them are fitted to the end."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..warp import size_and_angle
from .bunch import Bunch
from .decision import CONFIDENT, SETTLED, WIDENING_COST, Detection, judge, single, standing
from .deformation import Deformation
from .features import SEARCHING
from .fit import Fit
from .fitting import Fitter
from .ranges import ANGLE_STEP, SIZE_STEP, WIDE_ANGLE, Plan, SearchRange
from .scene import Scene, View
from .search import Peak, PoseSearch

# Rough poses that one search yields.
PEAKS = 10
# The mean of more examples than this is no better a template.
MAX_VIEWS = 12
# The share of the best peak's score that another needs to be tried, by the leader's margin: (from, to) of each. The
# best peak elsewhere needs less, since it may be a second specimen.
PEAK_SHARES = (0.15, 0.3), (0.4, 0.85)
SECOND_SHARE = 0.5
# How many fits go on to the second level and to the end, and how far behind the leader they may be.
ADVANCING, ADVANCING_LAG = 4, 0.15
FINISHING, FINISHING_LAG = 3, 0.05
# Fits whose nodes lie this near on average, in the object's sizes, would end as one.
SAME = 0.03
# Poses at other angles or mirrored that are tried against a match: how many, with what share of the best one's score,
# and within what factor of its size.
RIVALS, RIVAL_SHARE, RIVAL_SIZES = 3, 0.7, 1.28
# No turned or mirrored object reaches this margin unless the example is all but symmetric.
BEYOND_DOUBT = 0.33
# A weak match may be a part of an object this much larger.
PART_OF_WHOLE = 2.5
# How far a rival may be behind after the first level and after the second.
RIVAL_LAGS = 0.05, 0.02
# `find_all` stops after this many places in a row that hold nothing, and at this many instances.
PATIENCE = 10
MAX_INSTANCES = 1000


class Matcher:
    def __init__(self, bunch: Bunch) -> None:
        self.fitter = Fitter(bunch)
        members = bunch.members[:: math.ceil(len(bunch.members) / MAX_VIEWS)]
        self._poses = PoseSearch([member.upright(self.fitter.prior, bunch.extent) for member in members], SEARCHING)

    def attempts(self, scene: Scene, plan: Plan) -> Iterator[Detection]:
        """The best match after each search of the plan, until one convinces."""
        return (single(judge(self.fitter, fits, plan)) for fits in self._search(scene, plan))

    def find_all(self, scene: Scene, plan: Plan) -> list[Detection]:
        *_, fits = self._search(scene, plan)
        best = judge(self.fitter, fits, plan)[0]
        if not best.found:
            return []
        search = next((search for search in plan.searches if search.holds(*best.fit.pose)), plan.searches[-1])
        count, tried = 4 * PEAKS, 0
        while True:
            peaks = self._poses.peaks(scene, search, count)
            if self._collect(scene, peaks[tried:], fits) or len(peaks) < count or count > 8 * MAX_INSTANCES:
                break
            count, tried = 4 * count, count
        instances = [detection for detection in judge(self.fitter, fits, plan) if detection.found]
        return sorted(instances, key=lambda detection: -detection.fit.score)

    def refine(self, scene: Scene, pose: np.ndarray) -> Detection:
        fit = self._complete(scene, self.fitter.start(scene, pose))
        return Detection.of(fit, fit.margin)

    def place(self, view: View) -> Deformation:
        """Where the frame lies on another example, which may be turned, but has about its box's place and size."""
        search = SearchRange(((view.size / SIZE_STEP, view.size * SIZE_STEP),), WIDE_ANGLE)
        peaks = [
            peak for peak in self._poses.peaks(view.scene, search, PEAKS) if self.fitter.overlap(peak.pose, view.pose)
        ]
        upright = self._complete(view.scene, self.fitter.start(view.scene, view.pose))
        turned = max(self._contest(view.scene, peaks) if peaks else [upright], key=lambda fit: fit.margin)
        if turned.margin > max(upright.margin + WIDENING_COST, SETTLED):
            return turned.deformation
        return upright.deformation if upright.margin > -SETTLED else Deformation.rigid(view.pose)

    def _search(self, scene: Scene, plan: Plan) -> Iterator[list[Fit]]:
        """Finished fits from the first range, their rivals, and wider ranges for as long as nothing convinces."""
        fits: list[Fit] = []
        for search in plan.searches:
            fits += self._contest(scene, self._poses.peaks(scene, search, PEAKS))
            leader = max(fits, key=lambda fit: standing(fit, plan))
            if leader.margin > 0:
                fits += self._rivals(scene, leader, fits)
            yield fits
            if max(standing(fit, plan) if plan.allows(*fit.pose) else -1 for fit in fits) > SETTLED:
                break

    def _contest(self, scene: Scene, peaks: Sequence[Peak]) -> list[Fit]:
        fitter = self.fitter
        fits = [fitter.start(scene, peaks[0].pose)]
        for peak in peaks[1:]:
            leader = max(fits, key=lambda fit: fit.margin)
            share = float(np.interp(leader.margin, *PEAK_SHARES))
            poses = (peak.pose, *(fit.affine for fit in fits))
            here, *known = (fitter.overlap(pose, leader.affine) for pose in poses)
            if not here and all(known):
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
            if contends and all(self.fitter.distance(fit, other) > SAME for other in kept):
                kept.append(fit)
        elsewhere = [
            fit for fit in fits if fit.margin > SETTLED and not self.fitter.overlap(fit.affine, fits[0].affine)
        ]
        return kept + [fit for fit in elsewhere[:1] if fit not in kept]

    def _rivals(self, scene: Scene, leader: Fit, known: Sequence[Fit]) -> list[Fit]:
        """Objects of the leader's size at any angle or mirrored: what it may be mistaken for, or a second specimen."""
        size = leader.pose[0]
        if leader.margin > BEYOND_DOUBT and size**2 > math.prod(scene.shape) / 2:  # and no room for a second one
            return []
        largest = size * (RIVAL_SIZES if leader.margin > CONFIDENT else PART_OF_WHOLE)
        search = SearchRange(((size / RIVAL_SIZES, largest),), WIDE_ANGLE, mirror=True, quick_below=math.inf)
        peaks = self._poses.peaks(scene, search, 2 * RIVALS)
        novel = [
            peak
            for peak in peaks
            if peak.score > RIVAL_SHARE * peaks[0].score and not any(_alike(peak.pose, f.affine) for f in known)
        ]

        def threatens(fit: Fit, lag: float) -> bool:
            if self.fitter.overlap(fit.affine, leader.affine):
                return self.fitter.lead(fit, leader) > -lag
            return fit.margin > SETTLED - lag

        started = (self.fitter.start(scene, peak.pose) for peak in novel[:RIVALS])
        advanced = (self.fitter.advance(scene, fit) for fit in started if threatens(fit, RIVAL_LAGS[0]))
        return [self.fitter.finish(scene, fit) for fit in advanced if threatens(fit, RIVAL_LAGS[1])]

    def _collect(self, scene: Scene, peaks: Sequence[Peak], fits: list[Fit]) -> bool:
        """Add the fits at these peaks that are above chance. True once the peaks have stopped yielding any."""
        misses = 0
        for peak in peaks:
            if any(fit.margin > CONFIDENT and self.fitter.overlap(peak.pose, fit.affine) for fit in fits):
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


def _alike(pose: np.ndarray, other: np.ndarray) -> bool:
    """Whether a fit from one pose would end at the other."""
    (size, angle, mirrored), (_, other_angle, other_mirrored) = size_and_angle(pose), size_and_angle(other)
    return (
        mirrored == other_mirrored
        and abs((angle - other_angle + 180) % 360 - 180) < 2 * ANGLE_STEP
        and math.dist(pose[:2, 2], other[:2, 2]) < size / 4
    )
