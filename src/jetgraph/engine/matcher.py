"""Which poses are tried in a picture, which of them are fitted to the end, and what becomes of each place.

A *margin* is by how much a fit's log odds are above those at which it counts as found.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..warp import size_and_angle
from . import decision
from .fit import Fit
from .fitting import Fitter
from .places import Places
from .ranges import WIDE_ANGLE, Plan, SearchRange
from .scene import Scene
from .search import Peak, PoseSearch

# The log odds from which a fit counts as found. One of the kind is worth a look before it is likely to be right.
FOUND = {"alike": -1.1, "patches": -2.2, "same": 0.0}
# Clutter seldom gets this far, so the search need not go on. And from here on a fit is confident.
SETTLED, CONFIDENT = 1.0, 1.7
# Rough poses that one search yields.
PEAKS = 10
# If every instance is wanted, it keeps one in reserve for so many of the picture's pixels.
PIXELS_PER_PEAK = 400
# For each nat by which a pose is unusual in its folder: the share of its score that a peak loses, and a fit's handicap,
# which has a limit. It decides between fits, but not whether the winner is found.
PEAK_LOSS, HANDICAP, MOST_HANDICAP = 0.08, 0.6, 5.0
# The share of the best peak's score that another needs to be tried, by the leader's margin: (from, to) of each. The
# best peak elsewhere needs less, since it may be a second specimen.
PEAK_SHARES = (2.5, 5.0), (0.4, 0.85)
SECOND_SHARE = 0.5
# For the second stage and the last: how many fits go on to it, and how far behind the leader they may be.
SURVIVORS = (4, 2.5), (3, 0.85)
# Fits whose nodes lie this near on average, in the object's sizes, would end as one; this far, they are two answers.
SAME, DIFFERENT = 0.03, 0.15
# A fit makes up for a pose that is turned, scaled or stretched by this share.
WITHIN_REACH = 0.25
# Poses at other angles or mirrored that are tried against a match: how many, with what share of the best one's score,
# and within what factor of its size. A weak match may be a part of an object that is larger by the last factor.
RIVALS, RIVAL_SHARE, RIVAL_SIZES, PART_OF_WHOLE = 3, 0.7, 1.28, 2.5
# How far a rival's score may be behind for it to go on to the second stage, and to the last.
RIVAL_LAGS = 0.05, 0.02
# No turned or mirrored object reaches this margin unless the example is all but symmetric.
BEYOND_DOUBT = 5.5
# From this margin on, no other place shows a clearly better copy.
CLEAR_COPY = 4.0
# The search for further instances stops after this many places in a row that hold nothing, and at this many places.
PATIENCE, MAX_PLACES = 10, 4000
# The share of its look-alikes' highest peak that a clear copy's has, and a faint one's. Peaks between those get only so
# many tries at a known place.
COPY_SHARE, FAINT_COPY_SHARE, TRIES = 0.85, 0.6, 2


@dataclass(frozen=True, eq=False)
class Detection:
    """The best fit at one place."""

    fit: Fit
    measurements: decision.Measured
    found: bool
    is_look_alike: bool = False
    """Of the example's kind, but not the thing itself that was asked for."""
    rivals: Sequence[Fit] = ()
    """The other answers at its place."""


class Matching:
    """One graph in one picture."""

    def __init__(self, fitter: Fitter, poses: PoseSearch, question: str, scene: Scene, plan: Plan) -> None:
        self._fitter, self._poses, self._question, self._scene, self._plan = fitter, poses, question, scene, plan
        self._fits, self._tries, self._highest = Places(fitter.extent), Counter[Fit](), 0.0
        self._room = 0
        self._handicaps: dict[Fit, float] = {}
        self._searched: dict[SearchRange, tuple[int, list[Peak]]] = {}

    def detections(self, every: bool) -> list[Detection]:
        """One for each place, best first. The ranges are searched in turn, until something convinces."""
        if every:  # instances cannot all lie at the usual place
            self._plan = replace(self._plan, usual=None)
            self._room = min(math.prod(self._scene.shape) // PIXELS_PER_PEAK, 4 * MAX_PLACES)
        elif self._plan.glance and (detections := self._at_a_glance(self._plan.glance)):
            return detections
        for search in self._plan.searches:
            self._fits.extend(
                self._best_fits([one for one in self._peaks(search, PEAKS) if not self._is_tried(one.pose)])
            )
            if (best := self._judged()[0]).is_look_alike:  # the thing itself may be behind its look-alikes
                self._collect(search, until_found=True)
                best = self._judged()[0]
            if self._margin(best.fit) > 0 and self._has_rivals(best.fit, search, every):
                self._fits.extend(self._rivals(best.fit))
            detections = self._judged()
            if self._margin(detections[0].fit) > SETTLED and self._plan.allows(*detections[0].fit.pose):
                break
        if not (every and detections[0].found):
            return detections
        self._collect(next((one for one in self._plan.searches if one.holds(*detections[0].fit.pose)), search))
        return self._judged()

    def near(self, pose: np.ndarray) -> Detection:
        """The fit from one pose."""
        fit = self._fitter.complete(self._scene, self._fitter.start(self._scene, pose))
        return Detection(fit, fit.measurements, self._margin(fit) > 0)

    def _at_a_glance(self, search: SearchRange) -> list[Detection]:
        """Empty unless the best is clear."""
        self._fits.extend(self._best_fits(self._peaks(search, PEAKS)))
        best, *_ = detections = self._judged()
        if not best.found or self._margin(best.fit) <= CLEAR_COPY:
            return []
        if self._question == "same":
            return detections
        self._fits.extend(self._rivals(best.fit))
        return self._judged()

    def _peaks(self, search: SearchRange, count: int) -> list[Peak]:
        asked, peaks = self._searched.get(search, (0, []))
        if asked < count:  # more peaks cost next to nothing, and another search a lot
            peaks = self._poses.peaks(self._scene, search, asked := max(4 * count, self._room))
            if usual := self._plan.usual:
                shares = np.exp(-PEAK_LOSS * usual.surprise_at(self._scene, [peak.pose for peak in peaks])).tolist()
                peaks = [peak._replace(score=peak.score * share) for peak, share in zip(peaks, shares, strict=True)]
                peaks.sort(key=lambda peak: -peak.score)
                typical = usual.typical(self._scene.shape)  # an object that is unlike the template has no peak
                peaks[1:1] = [
                    peak._replace(pose=typical) for peak in peaks[:1] if not self._fitter.overlap(peak.pose, typical)
                ]
            self._highest = max([self._highest, *(peak.score for peak in peaks[:1])])
            self._searched[search] = asked, peaks
        return peaks[:count]

    def _start(self, peak: Peak) -> Fit:
        return self._placed(self._fitter.start(self._scene, peak.pose))

    def _advance(self, fits: Iterable[Fit], stage: int) -> list[Fit]:
        return [self._placed(self._fitter.advance(self._scene, fit, stage)) for fit in fits]

    def _placed(self, fit: Fit) -> Fit:
        fit.measurements["surprise"] = self._plan.surprise(*fit.pose)
        if usual := self._plan.usual:
            nats = usual.surprise_at(self._scene, [fit.affine])[0]
            self._handicaps[fit] = MOST_HANDICAP * math.tanh(HANDICAP * nats / MOST_HANDICAP)
        return fit

    def _margin(self, fit: Fit) -> float:
        return decision.log_odds(self._question, fit.measurements) - FOUND[self._question]

    def _promise(self, fit: Fit) -> float:
        """The margin as one of the kind. It does not depend on details, which a rough fit cannot yet be judged by."""
        return decision.log_odds("alike", fit.measurements) - FOUND["alike"] - self._handicaps.get(fit, 0)

    def _best_fits(self, peaks: Sequence[Peak]) -> list[Fit]:
        fits = list(map(self._start, peaks[:1]))
        for peak in peaks[1:]:
            leader = max(fits, key=self._promise)
            share = float(np.interp(self._promise(leader), *PEAK_SHARES))
            here, *known = (
                self._fitter.overlap(pose, leader.affine) for pose in (peak.pose, *(f.affine for f in fits))
            )
            if peak.score > (min(share, SECOND_SHARE) if not here and all(known) else share) * peaks[0].score:
                fits.append(self._start(peak))
        for stage, (count, lag) in enumerate(SURVIVORS, 1):
            fits = self._advance(self._leading(fits, count, lag), stage)
        return fits

    def _leading(self, fits: list[Fit], count: int, lag: float) -> list[Fit]:
        """The best distinct fits, and the best one elsewhere if it could be a second specimen."""
        kept = (fits := sorted(fits, key=self._promise, reverse=True))[:1]
        for fit in fits[1:]:
            contends = len(kept) < count and self._promise(fit) > self._promise(fits[0]) - lag
            if contends and all(self._fitter.distance(fit, other) > SAME for other in kept):
                kept.append(fit)
        elsewhere = [
            f for f in fits if self._promise(f) > SETTLED and not self._fitter.overlap(f.affine, fits[0].affine)
        ]
        return kept + [fit for fit in elsewhere[:1] if fit not in kept]

    def _has_rivals(self, leader: Fit, search: SearchRange, every: bool) -> bool:
        """Whether other angles could change the answer. A copy's pixels show that it is not mistaken."""
        if self._question == "same":
            is_open = any(one.angle != search.angle for one in self._plan.searches) and search.angle != WIDE_ANGLE
            return is_open and not (every and self._margin(leader) > CONFIDENT)
        has_room = leader.pose[0] ** 2 <= math.prod(self._scene.shape) / 2  # for a second one
        return has_room or self._margin(leader) <= BEYOND_DOUBT

    def _rivals(self, leader: Fit) -> list[Fit]:
        """Objects of the leader's size at any angle or mirrored: what it may be mistaken for, or a second specimen."""
        size, margin = leader.pose[0], self._margin(leader)
        sizes = size / RIVAL_SIZES, size * (RIVAL_SIZES if margin > CONFIDENT else PART_OF_WHOLE)
        mirror = self._question != "same" or self._plan.searches[0].mirror
        peaks = self._poses.peaks(self._scene, SearchRange((sizes,), WIDE_ANGLE, mirror, math.inf), 2 * RIVALS)
        novel = [one for one in peaks if one.score > RIVAL_SHARE * peaks[0].score and not self._is_tried(one.pose)]

        def threatens(fit: Fit, lag: float) -> bool:
            if self._fitter.overlap(fit.affine, leader.affine):
                return sum(fit.likenesses) - sum(leader.likenesses[: len(fit.likenesses)]) > -lag * len(fit.likenesses)
            return self._promise(fit) > 0

        fits = list(map(self._start, novel[:RIVALS]))
        for stage, lag in enumerate(RIVAL_LAGS, 1):
            fits = self._advance([fit for fit in fits if threatens(fit, lag)], stage)
        return fits

    def _collect(self, search: SearchRange, until_found: bool = False) -> None:
        """Go down a search's peaks for as long as they yield what is asked for, or look-alikes that might be it."""
        count, tried, misses = 4 * PEAKS, 0, 0
        while tried < count <= 4 * MAX_PLACES:
            peaks = self._peaks(search, count)
            for peak in peaks[tried:]:
                if until_found and peak.score < FAINT_COPY_SHARE * self._highest:
                    return
                known = [fit for fit in self._fits.at(peak.pose) if self._promise(fit) > SETTLED]
                is_high = peak.score > COPY_SHARE * self._highest
                is_spent = known and not is_high and self._tries[known[0]] >= TRIES
                if is_spent or any(self._margin(fit) > CONFIDENT for fit in known) or self._is_tried(peak.pose):
                    continue
                self._tries.update(known[:1])
                if self._promise(fit := self._start(peak)) > -SETTLED:
                    self._fits.append(fit := self._placed(self._fitter.complete(self._scene, fit)))
                is_alike = self._promise(fit) > SETTLED
                misses = 0 if is_alike and (is_high or self._margin(fit) > 0) else misses + (not known)
                if (
                    misses == PATIENCE
                    or len(self._fits) >= MAX_PLACES
                    or (until_found and self._margin(fit) > CLEAR_COPY)
                ):
                    return
            count, tried = 4 * count * (len(peaks) == count), count

    def _is_tried(self, pose: np.ndarray) -> bool:
        """Whether a fit from this pose would end at one that is known."""
        place, reach = pose[:2, 2].tolist(), size_and_angle(pose)[0] / 4
        near = (fit.affine for fit in self._fits.at(pose) if math.dist(place, fit.centre) < reach)
        return any(abs(np.linalg.solve(pose, affine)[:2, :2] - np.eye(2)).max() < WITHIN_REACH for affine in near)

    def _judged(self) -> list[Detection]:
        """For each place that has a fit within the plan; without any, for the best guess."""
        margins = {fit: self._margin(fit) - self._handicaps.get(fit, 0) for fit in self._fits}
        # A place shows what fits it best, even if that is a look-alike and a worse fit has nothing that stands out.
        ranked = sorted(margins, key=lambda fit: -margins[fit] if self._question != "same" else -fit.score)
        allowed = dict.fromkeys(fit for fit in ranked if self._plan.allows(*fit.pose) and not fit.is_folded)
        detections: list[Detection] = []
        taken: set[Fit] = set()
        for fit in allowed:
            if fit in taken:
                continue
            taken.update(near := self._fits.at(fit.affine))
            others = [other for other in near if self._fitter.distance(fit, other) > DIFFERENT]
            # An answer that the plan rules out, such as a mirror image, may be what the picture really shows.
            banned = max((other.score - fit.score for other in others if other not in allowed), default=0)
            measurements = {**fit.measurements, "ruled_out": max(banned, 0)}
            found = decision.log_odds(self._question, measurements) > FOUND[self._question]
            second = max((margins[other] for other in others if other in allowed), default=-np.inf)
            measurements["rival"] = min(max(1 - (margins[fit] - second) / CONFIDENT, 0), 1)
            is_look_alike = not found and margins[fit] <= 0 < self._promise(fit) - CONFIDENT
            detections.append(Detection(fit, measurements, found, is_look_alike, others))
        if not detections:
            return [Detection(ranked[0], {**ranked[0].measurements, "ruled_out": 1.0}, False)]
        return sorted(detections, key=lambda detection: not detection.found)
