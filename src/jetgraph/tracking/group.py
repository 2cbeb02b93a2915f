"""Several objects in one pass: each keeps its own place, and its number."""

from itertools import combinations

import numpy as np

from ..engine.ranges import WIDE_ANGLE
from ..engine.scene import Scene
from ..results import RELIABLE, Match
from .elastic_tracker import ElasticTracker
from .follower import SAME_PLACE
from .poses import distance

# Objects whose sizes differ by more than this factor, such as a person and their face, do not compete for a place.
LIKE_SIZES = 1.5
# In the objects' units: nearer ones may cover each other, and beyond the second they cannot be confused.
CROWDED, IN_REACH = 1.0, 6.0
# Newcomers are searched for once in so many frames, at these multiples of the sizes that are known.
NEWCOMERS_EVERY, NEWCOMER_SIZES = 25, (0.8, 1.25)


class Group:
    """Gives a frame a match for each of its `trackers`. With a `prototype`, each instance of that gets one."""

    def __init__(self, trackers: list[ElasticTracker], prototype: ElasticTracker | None = None) -> None:
        self.trackers, self._prototype, self._count = trackers, prototype, 0
        self._scales: list[float] = []

    def __call__(self, pixels: np.ndarray) -> list[Match]:
        scene = Scene.of(pixels)
        if self._prototype and not self._count % NEWCOMERS_EVERY:
            self._admit(self._prototype, pixels, scene)
        self._count += 1
        followers = {n: tracker.follower for n, tracker in enumerate(self.trackers) if tracker.follower}
        expected = {n: follower.expected for n, follower in followers.items()}
        rivals = [
            [
                m
                for m in expected
                if m != n and followers[m].holds_place and _are_within(expected[n], expected[m], IN_REACH)
            ]
            if n in expected
            else []
            for n in range(len(self.trackers))
        ]
        proposals = [
            one.propose(pixels, scene, [expected[m] for m in rivals[n]]) for n, one in enumerate(self.trackers)
        ]
        claims = {n: seen for n, (seen, found) in enumerate(proposals) if seen and found and n in expected}
        crowded = {n for n in expected for m in rivals[n] if _are_within(expected[n], expected[m], CROWDED)}
        hidden = {
            min(pair, key=lambda n: claims[n].score - distance(expected[n], claims[n].pose))
            for pair in combinations(claims, 2)
            if _are_within(claims[pair[0]].pose, claims[pair[1]].pose, SAME_PLACE / 2)
        }
        return [
            tracker.conclude(pixels, scene, seen, found and n not in hidden, n in crowded)
            for n, (tracker, (seen, found)) in enumerate(zip(self.trackers, proposals, strict=True))
        ]

    def _admit(self, prototype: ElasticTracker, pixels: np.ndarray, scene: Scene) -> None:
        scales = self._scales
        scale = (NEWCOMER_SIZES[0] * min(scales), NEWCOMER_SIZES[1] * max(scales)) if scales else None
        for match in prototype.model.find_all(pixels, scale=scale, angle=WIDE_ANGLE, alike=True):
            pose, known = prototype.pose_of(match), (one.follower.expected for one in self.trackers if one.follower)
            is_sure = match.measurements["presence"] >= RELIABLE
            if is_sure and all(distance(pose, other) > SAME_PLACE for other in known):
                self.trackers.append(prototype.started(scene, pose))
                scales.append(match.scale)


def _are_within(pose: np.ndarray, other: np.ndarray, reach: float) -> bool:
    near, far = sorted((distance(pose, other), distance(other, pose)))
    return near < reach and far <= LIKE_SIZES * near
