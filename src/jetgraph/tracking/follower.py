"""The default tracker's pose: follow the object, say when it is lost, and find it again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..elastic.view import View
from .bunch import Bunch, Sighting
from .lookout import Lookout, anywhere, is_same_place
from .spotter import ColourScene, Spotter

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


@dataclass(frozen=True, eq=False)
class Lead:
    """A place in a frame, judged by the bunch and by the spotter."""

    sighting: Sighting
    look: np.ndarray
    score: float
    """The geometric mean of their scores: each is fooled by other things."""


class Follower:
    """Follows an object from its `start` in a video. The examples share that view's object coordinates."""

    def __init__(self, scene: ColourScene, start: View, examples: Sequence[View]) -> None:
        self.bunch, self._originals = Bunch(examples), Bunch(examples)
        self._spotter = Spotter(scene, start)
        self._first = self._recent = Lookout(start)
        self._recent_scene = scene
        self._pose, self._velocity = start.pose, np.zeros(2)
        self._usual = self._last_score = FIRST_USUAL
        self._frames_lost = self._frames_adrift = self._wariness = 0
        self._rival = 0.0

    def follow(self, scene: ColourScene) -> tuple[Lead, bool]:
        """The best place in the next frame, and whether the object is there."""
        lead = self.lead(scene)
        found = lead.score >= self._needed() and not self._is_bystander(lead)
        self._velocity = (lead.sighting.pose - self._pose)[:2, 2] * (found and not self._frames_lost)
        if other := self._audit(scene, lead.sighting) if found else self._search(scene):
            lead, found, self._velocity = other, True, np.zeros(2)
        self._frames_lost = 0 if found else self._frames_lost + 1
        if found:
            self._pose, self._last_score = lead.sighting.pose, lead.score
            self._wariness = WARY_FRAMES if self.bunch.is_partly_covered(lead.sighting) else self._wariness - 1
            if (
                self._wariness < WARY_FRAMES
                and lead.score >= (LEARN_WARY if self._wariness > 0 else LEARN) * self._usual
            ):
                self._learn(scene, lead)
        elif lead.score < CHANCE:
            lead = replace(lead, sighting=replace(lead.sighting, pose=self._pose))
        return lead, found

    def lead(self, scene: ColourScene) -> Lead:
        """The best place about the one that is expected. It changes nothing."""
        return self._judge(scene, [self._spotter.spot(scene, self._expected())])

    def _expected(self) -> np.ndarray:
        pose = self._pose.copy()
        pose[:2, 2] += MOMENTUM * self._velocity
        return pose

    def _is_bystander(self, lead: Lead) -> bool:
        """Whether the lead has jumped to something that was there already, beside the object, and looked as good."""
        if is_same_place(self._expected(), lead.sighting.pose):
            return False
        before = self._judge(self._recent_scene, [lead.sighting.pose])
        return not (is_same_place(self._recent.view.pose, before.sighting.pose) or _beats(lead.score, before.score))

    def _needed(self) -> float:
        if self._frames_lost:
            return max(REGAIN * self._usual, LEAST * (self._frames_lost > BRIEF))
        return max(KEEP * self._usual, SUDDEN * min(self._last_score, self._usual))

    def _judge(self, scene: ColourScene, poses: Sequence[np.ndarray]) -> Lead:
        sighting = self.bunch.settle(scene, poses)
        look = self._spotter.look(scene, sighting.pose)
        score = math.sqrt(max(sighting.score, 0) * min(max(self._spotter.strength(look), 0), 1))
        return Lead(sighting, look, score * _is_in_view(sighting.pose, scene.shape))

    def _learn(self, scene: ColourScene, lead: Lead) -> None:
        self.bunch.learn(scene, lead.sighting)
        self._spotter.learn(lead.look)
        if lead.score >= CLEAR * self._usual:
            self._recent = Lookout(replace(self._first.view, scene=scene, pose=self._pose, mask=None))
            self._recent_scene = scene
        usual = self._usual + USUAL_RATE * (lead.score - self._usual)
        self._usual = min(max(usual, USUAL_LIMITS[0]), USUAL_LIMITS[1])

    def _search(self, scene: ColourScene) -> Lead | None:
        """Look for the lost object in the whole frame. The larger that is, the more frames are left out."""
        pause = math.ceil(math.prod(scene.shape) / abs(np.linalg.det(self._pose)) / ROOM)
        lead = None
        if self._frames_lost % min(pause, LONGEST_PAUSE) == 0:
            lead = self._search_as_last_seen(scene)
        if not lead and self._frames_lost % pause == pause - 1:
            poses = self._first.unexpected(scene, self._pose, self._frames_lost // pause)
            lead = self._regain(scene, poses, LEAST_UNEXPECTED)[0]
        return lead

    def _search_as_last_seen(self, scene: ColourScene) -> Lead | None:
        poses = anywhere([self._first, self._recent], scene, self._pose)
        if self._frames_lost:
            return self._regain(scene, poses, LEAST)[0]
        rivals = self._recent.rivals()
        self._rival = self._judge(self._recent_scene, rivals).score if rivals else 0.0
        lead, score = self._regain(scene, poses, REGAIN * self._usual)
        self._rival = max(self._rival, min(score, LEAST))  # the cover is a rival that was not there before
        return lead

    def _regain(self, scene: ColourScene, poses: Sequence[np.ndarray], least: float) -> tuple[Lead | None, float]:
        """The object, if it is at one of these poses, and their best score."""
        if not poses:
            return None, 0.0
        lead = self._judge(scene, poses)
        is_object = lead.score >= max(least, LEAST) and _beats(lead.score, self._rival)
        return lead if is_object else self._overrule(scene, poses, None), lead.score

    def _audit(self, scene: ColourScene, followed: Sighting) -> Lead | None:
        """Undo drift that has gone beyond the reach of relaxation."""
        self._frames_adrift = self._frames_adrift + 1 if followed.example_score < ADRIFT else 0
        if not self._frames_adrift or self._frames_adrift % AUDIT_EVERY:
            return None
        poses = self._first.nearby(scene, followed.pose)
        return self._overrule(scene, poses, followed) if poses else None

    def _overrule(self, scene: ColourScene, poses: Sequence[np.ndarray], followed: Sighting | None) -> Lead | None:
        """If the examples alone fit one of these poses well enough, what was learnt is wrong: start afresh there."""
        sighting = self._originals.settle(scene, poses)
        if followed and is_same_place(followed.pose, sighting.pose):
            is_better = sighting.score >= max(AUDIT_FIT, followed.example_score + AUDIT_GAIN)
        else:
            is_better = sighting.score >= SURE_FIT and sighting.score >= (1 + self._first_rival) / 2
        if not (is_better and _is_in_view(sighting.pose, scene.shape)):
            return None
        self.bunch.forget()
        self._spotter.restart(self._spotter.look(scene, sighting.pose))
        return self._judge(scene, [sighting.pose])

    @cached_property
    def _first_rival(self) -> float:
        rivals = self._first.rivals()
        return self._originals.settle(self._first.view.scene, rivals).score if rivals else 0.0


def _beats(score: float, rival: float) -> bool:
    return score >= min(LEAD * rival, rival + ENOUGH_LEAD)


def _is_in_view(pose: np.ndarray, shape: tuple[int, int]) -> bool:
    (a, b, x), (c, d, y) = pose[:2].tolist()
    return -0.5 <= x <= shape[1] - 0.5 and -0.5 <= y <= shape[0] - 0.5 and abs(a * d - b * c) >= SMALLEST_SIZE**2
