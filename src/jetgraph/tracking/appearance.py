"""What the tracker knows of an object's look, and the pose that this gives it near a guess."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from ..engine.fit import Fit
from ..engine.scene import Scene, View
from .correlation_filter import CorrelationFilter
from .foreground import Foreground
from .poses import SIZE, STRETCH, TURN, peak, step_between, stepped, vertex
from .views import Views

# The colours' share in the response, beside the filter's.
COLOUR_SHARE = 0.3
# Standard deviation of the object's place about the expected one, in its units.
SPREAD = 0.8
# The changes of pose that the filter tries each way, with the share of the best one that is taken.
TRIALS = (TURN, 0.15, 1.0), (SIZE, 0.06, 0.5)
# The share of the graph's step that is taken, for each of its entries. It grows over these scores.
GRAPH_GAINS, GRAPH_SCORES = np.array([0.2, 0.2, 0.6, 0.4, 0.6]), (0.3, 0.8)
# Likewise for the examples alone, which undo drift.
EXAMPLE_GAINS, EXAMPLE_SCORES = 0.5, (0.25, 0.7)
# Frames from one learnt view to the next.
VIEW_EVERY = 2
# A graph can explain a sudden turn by shrinking onto a part. So the box changes its sides slowly: by so much at most,
# and only as the response grows over these shares of the usual score.
LONGEST_STEP, RESPONSES = np.array([1, 1, 0.08, 0.04, 1]), (0.3, 0.7)
# Over these contrasts the colours begin to move the box.
CONTRASTS = 0.35, 0.6
# Examples that fit one part exactly, but score less than this, are being covered.
COVERED = 0.85
# A rigid toy scores higher than a walker, so each has its usual score: at first, and the share that a frame renews.
FIRST_USUAL, USUAL_RATE = 0.6, 0.1


@dataclass(frozen=True, eq=False)
class Candidate:
    """A pose in a frame, and the evidence for it. Each measure is up to 1, and different things fool each."""

    pose: np.ndarray
    fit: Fit
    """Of the examples and the learnt views."""
    example: float
    """The examples' own score."""
    response: float
    contrast: float
    bins: np.ndarray
    usual: float
    is_covered: bool
    """In part."""
    is_glance: bool = False
    """If so, only the pose, the fit and the response are this frame's."""

    @property
    def score(self) -> float:
        return max((self.fit.score + self.response + self.contrast) / 3, 0)

    @property
    def share(self) -> float:
        """The score as a share of the object's usual one."""
        return self.score / self.usual

    @property
    def merit(self) -> float:
        """Ranks places: with the examples' score, it does not rest on what was learnt alone."""
        return self.score + max(self.example, 0)


class Appearance:
    def __init__(self, start: View, examples: Sequence[View]) -> None:
        self._filter = CorrelationFilter(start)
        self.foreground = Foreground(start, self._filter.shifts)
        self.examples = Views(examples, self.foreground)
        self.views = copy(self.examples)
        if start not in examples:
            self.views.learn(start.scene, start.pose, self.foreground)
        self._filter.learn(start.scene, start.pose, self.foreground.weights(self._filter.points), 1)
        self._prior, self._since_view = np.exp(-(self._filter.shifts**2).sum(axis=-1) / (2 * SPREAD**2)), 0.0
        self.usual = FIRST_USUAL

    def snapshot(self) -> Appearance:
        """It learns apart from this one. Learning replaces arrays, and changes none."""
        other = copy(self)
        other._filter, other.foreground, other.views = copy(self._filter), copy(self.foreground), copy(self.views)
        return other

    def locate(self, scene: Scene, pose: np.ndarray, others: Sequence[np.ndarray] = ()) -> np.ndarray:
        """The pose, shifted to the likeliest place that is nearer to it than to any of the `others`."""
        colours = self.foreground.response(self.foreground.map(self.foreground.bins(scene, pose)))
        odds = ((1 - COLOUR_SHARE) * self._filter.response(scene, pose) + COLOUR_SHARE * colours) * self._prior
        shifts, offsets = self._filter.shifts, [np.linalg.solve(pose, other)[:2, 2] for other in others]
        allowed = np.all([shifts @ offset <= offset @ offset / 2 for offset in offsets], axis=0)
        return stepped(pose, (*(peak(odds, allowed) * shifts[1, 1]), 0, 0, 0))

    def examine(self, scene: Scene, pose: np.ndarray) -> Candidate:
        """Correct a pose by the filter, the colours and the graph in turn."""
        response, chances = (
            self._filter.strength(scene, pose),
            self.foreground.map(bins := self.foreground.bins(scene, pose)),
        )
        trust = np.interp(contrast := self.foreground.contrast(chances), CONTRASTS, (0, 1))
        gains, step = np.ones(5), trust * self.foreground.step(chances) if trust else np.zeros(5)
        gains[[SIZE, STRETCH]] *= np.interp(response / self.usual, RESPONSES, (0, 1))
        for entry, change, gain in TRIALS:
            if gains[entry]:
                less, more = (
                    self._filter.strength(scene, stepped(pose, np.eye(5)[entry] * x)) for x in (-change, change)
                )
                step[entry] += gains[entry] * gain * change * vertex(less, response, more)
        pose = stepped(pose, step)
        fit = self.views.fit(scene, pose)
        pose = _towards(pose, fit, gains * GRAPH_GAINS * np.interp(fit.score, GRAPH_SCORES, (0, 1)))
        own = self.examples.fit(scene, pose)
        pose = _towards(pose, own, gains * EXAMPLE_GAINS * np.interp(own.score, EXAMPLE_SCORES, (0, 1)))
        is_covered = own.score < COVERED and self.examples.is_familiar(own)
        return Candidate(pose, fit, own.score, min(response, 1), contrast, bins, self.usual, is_covered)

    def glance(self, scene: Scene, pose: np.ndarray, last: Candidate) -> Candidate:
        """Correct a pose by the graph alone, for an object that has hardly changed since the last frame."""
        fit = self.views.fit(scene, pose)
        gains = GRAPH_GAINS + (1 - GRAPH_GAINS) * np.interp(last.example, EXAMPLE_SCORES, (0, EXAMPLE_GAINS))
        pose = _towards(pose, fit, gains * np.interp(fit.score, GRAPH_SCORES, (0, 1)))
        response = min(self._filter.strength(scene, pose), 1)
        return replace(last, pose=pose, fit=fit, response=response, is_glance=True)

    def examine_best(self, scene: Scene, poses: Sequence[np.ndarray], least: float) -> Candidate | None:
        """Of rough poses, the one that the graph fits best, if it reaches that score."""
        fit = max((self.views.fit(scene, pose) for pose in poses), key=lambda fit: fit.score, default=None)
        if fit is None or fit.score < least:
            return None
        return self.examine(scene, _towards(fit.deformation.pose, fit, 1))

    def learn(self, scene: Scene, seen: Candidate, share: float) -> None:
        """`share` is how many frames this one counts for."""
        self.foreground.learn(seen.bins, share)
        self._filter.learn(scene, seen.pose, self.foreground.weights(self._filter.points), share)
        self.usual += share * USUAL_RATE * (seen.score - self.usual)
        self._since_view += share
        if self._since_view >= VIEW_EVERY:
            self._since_view = 0
            self.views.learn(scene, seen.pose, self.foreground)


def _towards(pose: np.ndarray, fit: Fit, gains: np.ndarray | float) -> np.ndarray:
    return stepped(pose, gains * step_between(pose, fit.affine).clip(-LONGEST_STEP, LONGEST_STEP))
