"""The default tracker's pose: follow the object, say when it is lost, and find it again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..engine.deformation import Deformation
from ..engine.features import SEARCHING
from ..engine.fit import Fit
from ..engine.ranges import Range, SearchRange
from ..engine.scene import Scene, View
from ..engine.search import PoseSearch
from ..pyramid import affine_places
from ..warp import similarity_matrix, size_and_angle
from .correlation_filter import CorrelationFilter
from .views import Views

# Share of the last frame's motion that is expected again.
MOMENTUM = 0.5
# A rigid toy scores higher than a walker, so scores are judged against the object's usual one: its first value, the
# share that each learnt frame renews, and its limits.
FIRST_USUAL, USUAL_RATE, USUAL_LIMITS = 0.45, 0.1, (0.4, 0.75)
# Shares of the usual score that keep the object, let a frame be learnt, find the object again where it was lost, and
# make a frame the one that is searched for.
KEEP, LEARN, REGAIN, CLEAR = 0.42, 0.55, 0.58, 0.9
# For this many frames after a partial cover, which may go on to hide everything, learning needs a higher share.
WARY_FRAMES, LEARN_WARY = 20, 0.75
# Light and pose change slowly. A score below this share of the last frame's is a cover.
SUDDEN = 0.55
# Anywhere else, the object needs this score, and must beat whatever else looked like it by this factor or this much.
LEAST, LEAD, ENOUGH_LEAD = 0.32, 1.35, 0.14
# It needs that score in the old place too after this many frames, and a higher one at an unexpected size or angle.
BRIEF, LEAST_UNEXPECTED = 5, 0.45
# A frame with up to this many times the object's area is searched every time, and any at least every third time.
ROOM, LONGEST_PAUSE = 50, 3
# While the examples fit worse than this, they are searched for near the object once in so many frames.
ADRIFT, AUDIT_EVERY = 0.4, 8
# They overrule the learnt views if they fit this well, and this much better than at the followed pose.
AUDIT_FIT, AUDIT_GAIN = 0.35, 0.2
# To overrule them at another place, they must fit at least this well.
SURE_FIT = 0.75
# A lead with a lower score is a worse guess than the place where the object was last seen.
CHANCE = 0.2
# In pixels. Below it, nothing is left to follow.
SMALLEST_SIZE = 5.0
# The examples' share in the pose grows over these scores of theirs. It undoes drift.
ANCHOR = (0.25, 0.7), (0.0, 0.5)
# Searched about the size and the angle at which the object was last seen. It may also come back nearer, further or
# turned; one of those ranges is searched at a time.
SIZES, ANGLES = (0.72, 1.4), (-22.0, 22.0)
UNEXPECTED = (((1.4, 2.8), ANGLES), ((0.45, 0.72), ANGLES), ((0.85, 1.18), (22.0, 338.0)))
# Places that a search returns.
PLACES = 3
# A neighbourhood reaches this far beyond the object's box, in its units, and is resampled to this many pixels a unit.
SURROUNDINGS, UNIT = 1.2, 40.0
# Poses whose centres are closer than this, in the object's units, are the same object.
SAME_PLACE = 0.5


@dataclass(frozen=True, eq=False)
class Candidate:
    """A place in a frame, judged by the graph and by the filter."""

    fit: Fit
    spectra: np.ndarray
    example_score: float
    """The examples' own."""
    score: float
    """The geometric mean of their scores: each is fooled by other things."""


class Follower:
    """Follows an object from its `start` in a video. The examples share that view's object coordinates."""

    def __init__(self, start: View, examples: Sequence[View]) -> None:
        self.views, self._originals = Views(examples), Views(examples)
        self._filter = CorrelationFilter(start)
        self._first = self._recent = _Sample(start)
        self._pose, self._velocity = start.pose, np.zeros(2)
        self._usual = self._last_score = FIRST_USUAL
        self._frames_lost = self._frames_adrift = self._wariness = 0
        self._rival = 0.0

    def follow(self, scene: Scene) -> tuple[Candidate, bool]:
        """The best place in the next frame, and whether the object is there."""
        lead = self.lead(scene)
        found = lead.score >= self._needed() and not self._is_bystander(lead)
        self._velocity = (lead.fit.affine - self._pose)[:2, 2] * (found and not self._frames_lost)
        if other := self._audit(scene, lead) if found else self._search(scene):
            lead, found, self._velocity = other, True, np.zeros(2)
        self._frames_lost = 0 if found else self._frames_lost + 1
        if found:
            self._pose, self._last_score = lead.fit.affine, lead.score
            self._wariness = WARY_FRAMES if self.views.is_partly_covered(lead.fit) else self._wariness - 1
            if (
                self._wariness < WARY_FRAMES
                and lead.score >= (LEARN_WARY if self._wariness > 0 else LEARN) * self._usual
            ):
                self._learn(scene, lead)
        elif lead.score < CHANCE:
            lead = replace(lead, fit=self.views.graph.fit(Deformation.rigid(self._pose), 0.0))
        return lead, found

    def lead(self, scene: Scene) -> Candidate:
        """The best place about the one that is expected. It changes nothing."""
        return self._judge(scene, [self._filter.locate(scene, self._expected())])

    def _expected(self) -> np.ndarray:
        pose = self._pose.copy()
        pose[:2, 2] += MOMENTUM * self._velocity
        return pose

    def _is_bystander(self, lead: Candidate) -> bool:
        """Whether the lead has jumped to something that was there already, beside the object, and looked as good."""
        if is_same_place(self._expected(), lead.fit.affine):
            return False
        before = self._judge(self._recent.view.scene, [lead.fit.affine])
        return not (is_same_place(self._recent.view.pose, before.fit.affine) or _beats(lead.score, before.score))

    def _needed(self) -> float:
        if self._frames_lost:
            return max(REGAIN * self._usual, LEAST * (self._frames_lost > BRIEF))
        return max(KEEP * self._usual, SUDDEN * min(self._last_score, self._usual))

    def _judge(self, scene: Scene, poses: Sequence[np.ndarray]) -> Candidate:
        fit = self.views.fit(scene, poses)
        own = self._originals.fit(scene, [fit.affine]) if self.views.has_learnt else fit
        share = np.interp(own.score, *ANCHOR)
        fit = replace(fit, affine=fit.affine + share * (own.affine - fit.affine))
        spectra = self._filter.spectra(scene, fit.affine)
        score = math.sqrt(max(fit.score, 0) * min(max(self._filter.strength(spectra), 0), 1))
        return Candidate(fit, spectra, own.score, score * _is_in_view(fit.affine, scene.shape))

    def _learn(self, scene: Scene, lead: Candidate) -> None:
        self.views.learn(scene, lead.fit)
        self._filter.learn(lead.spectra)
        if lead.score >= CLEAR * self._usual:
            self._recent = _Sample(replace(self._first.view, scene=scene, pose=self._pose, mask=None))
        usual = self._usual + USUAL_RATE * (lead.score - self._usual)
        self._usual = min(max(usual, USUAL_LIMITS[0]), USUAL_LIMITS[1])

    def _search(self, scene: Scene) -> Candidate | None:
        """Look for the lost object in the whole frame. The larger that is, the more frames are left out."""
        pause = math.ceil(math.prod(scene.shape) / abs(np.linalg.det(self._pose)) / ROOM)
        lead = None
        if self._frames_lost % min(pause, LONGEST_PAUSE) == 0:
            lead = self._search_as_last_seen(scene)
        if not lead and self._frames_lost % pause == pause - 1:
            poses = self._first.poses(scene, self._pose, *UNEXPECTED[self._frames_lost // pause % len(UNEXPECTED)])
            lead = self._regain(scene, poses, LEAST_UNEXPECTED)[0]
        return lead

    def _search_as_last_seen(self, scene: Scene) -> Candidate | None:
        poses = [pose for sample in (self._first, self._recent) for pose in sample.poses(scene, self._pose)]
        if self._frames_lost:
            return self._regain(scene, poses, LEAST)[0]
        rivals = self._recent.rivals()
        self._rival = self._judge(self._recent.view.scene, rivals).score if rivals else 0.0
        lead, score = self._regain(scene, poses, REGAIN * self._usual)
        self._rival = max(self._rival, min(score, LEAST))  # the cover is a rival that was not there before
        return lead

    def _regain(self, scene: Scene, poses: Sequence[np.ndarray], least: float) -> tuple[Candidate | None, float]:
        """The object, if it is at one of these poses, and their best score."""
        if not poses:
            return None, 0.0
        lead = self._judge(scene, poses)
        is_object = lead.score >= max(least, LEAST) and _beats(lead.score, self._rival)
        return lead if is_object else self._overrule(scene, poses, None), lead.score

    def _audit(self, scene: Scene, followed: Candidate) -> Candidate | None:
        """Undo drift that has gone beyond the reach of relaxation."""
        self._frames_adrift = self._frames_adrift + 1 if followed.example_score < ADRIFT else 0
        if not self._frames_adrift or self._frames_adrift % AUDIT_EVERY:
            return None
        poses = self._first.nearby(scene, followed.fit.affine)
        return self._overrule(scene, poses, followed) if poses else None

    def _overrule(self, scene: Scene, poses: Sequence[np.ndarray], followed: Candidate | None) -> Candidate | None:
        """If the examples alone fit one of these poses well enough, what was learnt is wrong: start afresh there."""
        fit = self._originals.fit(scene, poses)
        if followed and is_same_place(followed.fit.affine, fit.affine):
            is_better = fit.score >= max(AUDIT_FIT, followed.example_score + AUDIT_GAIN)
        else:
            is_better = fit.score >= SURE_FIT and fit.score >= (1 + self._first_rival) / 2
        if not (is_better and _is_in_view(fit.affine, scene.shape)):
            return None
        self.views.forget()
        self._filter.restart(self._filter.spectra(scene, fit.affine))
        return self._judge(scene, [fit.affine])

    @cached_property
    def _first_rival(self) -> float:
        rivals = self._first.rivals()
        return self._originals.fit(self._first.view.scene, rivals).score if rivals else 0.0


class _Sample:
    """One view of the object, and the search for it."""

    def __init__(self, view: View) -> None:
        self.view, self._search = view, PoseSearch([view], SEARCHING)

    def poses(
        self, scene: Scene, last: np.ndarray, sizes: Range = SIZES, angles: Range = ANGLES, count: int = PLACES
    ) -> list[np.ndarray]:
        size, angle, _ = size_and_angle(last)
        angle = 5 * round(angle / 5)  # which bounds the number of templates
        search = SearchRange(((sizes[0] * size, sizes[1] * size),), (angle + angles[0], angle + angles[1]))
        return [peak.pose for peak in self._search.peaks(scene, search, count)]

    def nearby(self, scene: Scene, pose: np.ndarray) -> list[np.ndarray]:
        """The best poses about this one, at a cost that does not grow with the frame."""
        width, height = (round((side + 2 * SURROUNDINGS) * UNIT) for side in self.view.extent)
        within = similarity_matrix(np.zeros(2), np.array([width - 1, height - 1]) / 2, UNIT)
        to_scene = pose @ np.linalg.inv(within)
        around = scene.resampled(affine_places(to_scene, (height, width)), size_and_angle(to_scene)[0])
        return [to_scene @ found for found in self.poses(around, within)]

    def rivals(self) -> list[np.ndarray]:
        """What else in the view's own picture looks like it."""
        poses = self.poses(self.view.scene, self.view.pose, count=2 * PLACES)
        return [pose for pose in poses if not is_same_place(self.view.pose, pose)]


def is_same_place(pose: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.hypot(*np.linalg.solve(pose, other)[:2, 2]) < SAME_PLACE)


def _beats(score: float, rival: float) -> bool:
    return score >= min(LEAD * rival, rival + ENOUGH_LEAD)


def _is_in_view(pose: np.ndarray, shape: tuple[int, int]) -> bool:
    (a, b, x), (c, d, y) = pose[:2].tolist()
    return -0.5 <= x <= shape[1] - 0.5 and -0.5 <= y <= shape[0] - 0.5 and abs(a * d - b * c) >= SMALLEST_SIZE**2
