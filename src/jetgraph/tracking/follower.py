"""One object from frame to frame: follow it, say when it is lost, and find it again."""

import math
from collections import deque
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from ..engine.ranges import WIDE_ANGLE
from ..engine.scene import Scene, View
from ..warp import size_and_angle
from .appearance import Appearance, Candidate
from .poses import SIZE, TURN, distance, step_between, stepped
from .search import NEAR_ANGLES, Template
from .views import Views

# The share of the velocity and of the turning rate that is expected again.
MOMENTUM = 0.85
# The share of them that a frame renews, and the same while other objects are near.
MOTION_RATE, CROWDED_RATE = 0.5, 0.05
# Shares of the usual score: the object is kept from the first on, regained from the second, and beyond doubt from the
# third. Learning sets in between the first and the third.
KEEP, REGAIN, CLEAR = 0.33, 0.5, 0.7
# Examples that score this much vouch for a place, whatever has been learnt. Only they can, if the log of the size
# changes by more than this.
VOUCHED, RESIZING = 0.5, 0.3
# While the score keeps this share and the pose takes smaller steps than this, some frames get only a glance.
STEADY, STEADY_STEP = 0.9, np.array([0.2, 0.2, 0.02, 0.02, 0.04])
THOROUGH_EVERY = 4  # a divisor of CHECK_EVERY
# A jump must gain this much in merit, and beat look-alikes by this factor.
JUMP_GAIN, LEAD = 0.2, 1.25
# In the object's units: nearer centres are the same place; how far it is searched for nearby; and so in a check.
SAME_PLACE, REACH, TURNED_REACH = 0.5, 3.0, 1.0
# For this many lost frames, look-alikes that were beyond that reach cannot have come near. Later, the neighbourhood
# is searched only once in so many frames.
BRIEF, LATER_EVERY = 10, 3
# In pixels. Below it, nothing is left to follow.
SMALLEST_SIZE = 3.0
# Frames from one checkpoint to the next, and how many are kept.
CHECK_EVERY, CHECKPOINTS = 8, 3
# A frame with n times this many times the object's area is searched whole in every n-th lost frame: at these sizes,
# and in turn at one of the unexpected ranges.
ROOM, SIZES = 40, (0.8, 1.25)
UNEXPECTED = (((1.25, 2.8), NEAR_ANGLES), ((0.45, 0.8), NEAR_ANGLES), ((1.0, 1.0), WIDE_ANGLE))

Checkpoint = tuple[Template, Appearance]


class Follower:
    """Follows an object from its `start` in a video. The examples share that view's object coordinates."""

    appearance: Appearance
    _frames: int
    _steady: Candidate | None
    _glances: int
    _last_score: float

    def __init__(self, start: View, examples: Sequence[View]) -> None:
        self._examples, self._first = examples, Template(examples[0])
        self._doubt, self._jumps = 0.0, 0
        self._restart(start)

    @property
    def expected(self) -> np.ndarray:
        pose = stepped(self.pose, (0, 0, 0, 0, MOMENTUM * self._turning))
        pose[:2, 2] += MOMENTUM * self._velocity
        return pose

    @property
    def holds_place(self) -> bool:
        """Whether it has been seen so lately that others should keep clear of where it is expected."""
        return self._frames_lost <= 2 * BRIEF

    def reversed(self) -> Follower:
        """One that goes back in time from here, with what this one knows."""
        other = copy(self)
        other.appearance, other._checkpoints = self.appearance.snapshot(), self._checkpoints.copy()
        other._velocity, other._turning = -self._velocity, -self._turning
        return other

    def propose(self, scene: Scene, others: Sequence[np.ndarray] = ()) -> tuple[Candidate, bool]:
        """The best place in the next frame, and whether the object is there. Others are expected at those poses."""
        pose, self._frames = self.appearance.locate(scene, self.expected, others), self._frames + 1
        if self._steady and self._frames % THOROUGH_EVERY:
            best = self.appearance.glance(scene, pose, self._steady)
            if best.score >= STEADY * self._steady.score and self._is_steady(best) and self._is_object(scene, best):
                return best, True
        found = self._is_object(scene, best := self.appearance.examine(scene, pose))
        is_due = found and not self._frames % CHECK_EVERY
        if is_due and best.example < VOUCHED and (sound := self._before_background(scene, best.pose)):
            self._recent, self.appearance, self._frames_lost = sound[0], sound[1].snapshot(), 1
            self._checkpoints = deque([sound], CHECKPOINTS)
            found = self._is_object(scene, best := self.appearance.examine(scene, best.pose))
        elif is_due:
            self._checkpoints.append((self._recent, self.appearance.snapshot()))
        is_sudden, self._last_score = best.score < CLEAR * self._last_score, best.score
        if found and not is_sudden and (best.example >= VOUCHED or (best.share >= REGAIN and not is_due)):
            return best, True
        poses = [
            pose
            for pose in self._search(scene, found, is_sudden or not found)
            if all(distance(pose, one) > SAME_PLACE for one in others)
        ]
        least = best.merit + JUMP_GAIN if found else 0
        other = self.appearance.examine_best(scene, poses, max(least / 2, KEEP * self.appearance.usual))
        if not (other and other.merit > least and self._is_object(scene, other, REGAIN)):
            return best, found
        self._jumps += self._differ(self.expected, other.pose)
        if other.example >= VOUCHED and other.score < max(best.score, REGAIN * self.appearance.usual):
            self._restart(self._view(scene, other.pose))  # what was learnt is wrong
            other = self.appearance.examine(scene, other.pose)
        self.pose, self._velocity, self._turning = other.pose, np.zeros(2), 0.0
        return other, True

    def measurements(self, seen: Candidate) -> dict[str, float]:
        """For the decision, before the `update`."""
        return {
            "score": seen.score,
            "contrast": seen.contrast,
            "example": seen.example,
            "doubt": max(self._doubt, 1 - seen.share),
            "jumps": math.log1p(self._jumps),
        }

    def update(self, scene: Scene, seen: Candidate | None, is_crowded: bool = False) -> None:
        """Go on from where the object was seen, if it was. Among others it keeps its course, and nothing is learnt."""
        # The worst frame since the examples last fitted: there, it may have slipped onto something else.
        self._doubt = max(self._doubt * min(1 + KEEP - seen.example, 1), 1 - seen.share) if seen else 1
        self._steady = seen if seen and not is_crowded and self._is_steady(seen) else None
        if seen is None:
            self.pose, self._frames_lost, self._turning = self.expected, self._frames_lost + 1, 0
            self._velocity = self._velocity * (1 if is_crowded else MOMENTUM)
            return
        if not self._frames_lost:
            rate = CROWDED_RATE if is_crowded else MOTION_RATE
            self._velocity = self._velocity + rate * ((seen.pose - self.pose)[:2, 2] - self._velocity)
            self._turning += rate * (step_between(self.pose, seen.pose)[TURN] - self._turning)
        self.pose, self._frames_lost = seen.pose, 0
        if seen.is_glance:
            self._glances += 1
            return
        frames, self._glances = 1 + self._glances, 0
        if seen.share > KEEP and not (is_crowded or seen.is_covered):
            self.appearance.learn(scene, seen, frames * min((seen.share - KEEP) / (CLEAR - KEEP), 1))
        if seen.share >= CLEAR:
            self._recent = Template(self._view(scene, seen.pose))

    def _restart(self, start: View) -> None:
        self.appearance, self._recent = Appearance(start, self._examples), Template(start)
        self.pose, self._velocity, self._turning = start.pose, np.zeros(2), 0.0
        self._frames, self._frames_lost, self._glances, self._steady, self._last_score = 0, 0, 0, None, 0.0
        self._origin = self._recent, self.appearance.snapshot()
        self._checkpoints = deque([self._origin], CHECKPOINTS)
        self._rival: tuple[Template, float] | None = None

    def _view(self, scene: Scene, pose: np.ndarray) -> View:
        return replace(self._first.view, scene=scene, pose=pose, mask=None)

    def _is_steady(self, seen: Candidate) -> bool:
        return seen.share >= STEADY and bool((abs(step_between(self.pose, seen.pose)) < STEADY_STEP).all())

    def _is_object(self, scene: Scene, seen: Candidate, least: float = KEEP) -> bool:
        (x, y), (height, width) = seen.pose[:2, 2] + 0.5, scene.shape
        if not (0 <= x <= width and 0 <= y <= height and np.hypot(*seen.pose[:2, :2]).min() >= SMALLEST_SIZE):
            return False
        is_resized = abs(step_between(self.pose, seen.pose)[SIZE]) > RESIZING
        if (is_resized or seen.share < (REGAIN if self._frames_lost else least)) and seen.example < VOUCHED:
            return False
        return not self._differ(self.expected, seen.pose) or seen.merit > LEAD * self._look_alike(seen.pose)

    def _look_alike(self, pose: np.ndarray) -> float:
        """The merit of whatever else, in the last clear frame, might now be at this pose."""
        look, before = self.appearance, self._recent.view
        poses = [
            pose,
            look.locate(before.scene, pose, [before.pose]),
            *self._first.nearby(before.scene, pose, TURNED_REACH, WIDE_ANGLE),
        ]
        if self._frames_lost <= BRIEF and distance(before.pose, pose) <= REACH:
            return self._best_other(poses)
        if not self._rival or self._rival[0] is not self._recent:
            self._rival = self._recent, self._best_other(self._recent.anywhere(before.scene, before.pose, SIZES))
        return max(self._rival[1], self._best_other(poses))

    def _best_other(self, poses: Sequence[np.ndarray]) -> float:
        before = self._recent.view
        others = (self.appearance.examine(before.scene, pose) for pose in poses if self._differ(before.pose, pose))
        return max((other.merit for other in others if self._differ(before.pose, other.pose)), default=0)

    def _differ(self, pose: np.ndarray, other: np.ndarray) -> bool:
        """Whether two poses are different places. Along a long object they may lie further apart."""
        return math.hypot(*np.linalg.solve(pose, other)[:2, 2] / np.maximum(self._first.view.extent, 1)) > SAME_PLACE

    def _before_background(self, scene: Scene, pose: np.ndarray) -> Checkpoint | None:
        """The first or a recent checkpoint, in turn, if what is followed now stood beside the object then."""
        checkpoint = self._origin if self._frames // CHECK_EVERY % 2 else self._checkpoints[0]
        now, before = self._view(scene, pose), checkpoint[0].view
        for then in Template(now).nearby(before.scene, pose, REACH):
            if self._differ(before.pose, then):
                fit = Views([now], self.appearance.foreground).fit
                there, own = (fit(before.scene, one).score for one in (then, before.pose))
                if there > max(VOUCHED, own + JUMP_GAIN):
                    return checkpoint
        return None

    def _search(self, scene: Scene, found: bool, is_failing: bool) -> list[np.ndarray]:
        """Where else the object may be. On average, the work does not grow with the frame."""
        poses = []
        if is_near_due := self._frames_lost <= BRIEF or not self._frames % LATER_EVERY:
            poses += self._first.nearby(scene, self.expected, REACH if is_failing else TURNED_REACH, WIDE_ANGLE)
        if found:
            return poses
        pause = math.ceil(math.prod(scene.shape) / size_and_angle(self.pose)[0] ** 2 / ROOM)
        turn, phase = divmod(self._frames_lost + 1, pause)
        if phase == pause // 2:
            poses += self._recent.anywhere(scene, self.pose, SIZES)
        elif is_near_due:
            poses += self._recent.nearby(scene, self.expected, REACH)
        if phase == 0:
            poses += self._first.anywhere(scene, self.pose, *UNEXPECTED[turn % len(UNEXPECTED)])
        return poses
