"""Which fits are found, and how far each can be trusted. Constants are margins over chance (see `Fit.margin`)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .fit import Fit
from .fitting import Fitter
from .ranges import Plan

# What a fit outside the first range gives up: it is the best of many more tries, and less expected.
WIDENING_COST = 0.05
# Clutter seldom gets this far, so the search need not go on.
SETTLED = 0.06
# A match with the usual stretch is confident from this on. Fits that had to stretch further are more often wrong.
CONFIDENT = 0.1
USUAL_STRETCH, STRETCH_COST = 0.09, 0.38
# What is not found keeps this share of its reliability, so it is never confident.
NOT_FOUND_SHARE = 0.4
# In annotation files, 1 is left for what a person has accepted.
HIGHEST = 0.99

# Nodes this far apart on average, in the object's sizes, are another answer rather than a variant.
DIFFERENT = 0.15
# Pairs of (from, to) and the share of the reliability that is left at each:
# by the lead over another answer for the same object;
CLOSE_SECOND = (0.0, 0.05), (0.6, 1.0)
# by the lead of an answer that is ruled out, such as a mirror image;
RULED_OUT = (0.0, 0.1), (1.0, 0.3)
# and by a second specimen's margin as a share of the first's or of `CONFIDENT`. A weak one is more likely clutter.
SECOND_SPECIMEN = (0.35, 0.8), (1.0, 0.4)
# An answer that is ruled out is what the picture really shows if it leads both by this factor and by this much.
OUTCLASSING_FACTOR, OUTCLASSING_LEAD = 3.0, 0.2


@dataclass(frozen=True, eq=False)
class Detection:
    fit: Fit
    found: bool
    trust: float
    """From 0 to 1, by the fit alone."""
    clarity: float = 1.0
    """What rivals leave of that."""

    @classmethod
    def of(cls, fit: Fit, margin: float) -> "Detection":
        stretch = max(fit.stretch, USUAL_STRETCH / 2) - USUAL_STRETCH
        return cls(fit, margin > 0, (1 + math.tanh((margin - STRETCH_COST * stretch) / CONFIDENT - 1)) / 2)

    @property
    def reliability(self) -> float:
        return self.trust * self.clarity * (HIGHEST if self.found else NOT_FOUND_SHARE)


def standing(fit: Fit, plan: Plan) -> float:
    """The margin that counts."""
    return fit.margin - (0 if plan.searches[0].holds(*fit.pose) else WIDENING_COST)


def judge(fitter: Fitter, fits: Sequence[Fit], plan: Plan) -> list[Detection]:
    """One detection for each place that has a fit within the plan, best first. Without any, one on the best guess."""
    margins = {fit: standing(fit, plan) for fit in fits}
    ranked = sorted(fits, key=lambda fit: -margins[fit])
    allowed = dict.fromkeys(fit for fit in ranked if plan.allows(*fit.pose))
    detections: list[Detection] = []
    for fit in allowed:
        if any(fitter.overlap(fit.affine, detection.fit.affine) for detection in detections):
            continue
        near = (other for other in ranked if fitter.overlap(fit.affine, other.affine))
        others = [other for other in near if fitter.distance(fit, other) > DIFFERENT]
        second = max((margins[other] for other in others if other in allowed), default=-1)
        banned = max((other.margin for other in others if other not in allowed), default=-1)
        clarity = min(np.interp(margins[fit] - second, *CLOSE_SECOND), np.interp(banned - fit.margin, *RULED_OUT))
        outclassed = banned > max(OUTCLASSING_FACTOR * fit.margin, fit.margin + OUTCLASSING_LEAD)
        detection = Detection.of(fit, margins[fit])
        detections.append(replace(detection, found=detection.found and not outclassed, clarity=float(clarity)))
    return sorted(detections, key=lambda detection: not detection.found) or [Detection(ranked[0], False, 0.0)]


def single(detections: Sequence[Detection]) -> Detection:
    """The best of `judge`'s detections as the one answer. Of two specimens, neither is a confident one."""
    best, *others = detections
    second = max((other.fit.margin for other in others if other.found), default=0)
    rivalry = second / min(best.fit.margin, CONFIDENT) if second else 0
    return replace(best, clarity=best.clarity * float(np.interp(rivalry, *SECOND_SPECIMEN)))
