"""The engine's pose search, for one view of a tracked object."""

import math

import numpy as np

from ..engine.features import SEARCHING
from ..engine.ranges import ANGLE_STEP, SMALLEST_SIZE, Range, SearchRange
from ..engine.scene import Scene, View
from ..engine.search import QUICK_STEPS, STRIDE, PoseSearch
from ..pyramid import affine_places
from ..warp import similarity_matrix, size_and_angle
from .poses import distance, step_between, stepped

# Degrees each way that one template covers.
NEAR_ANGLES = (-22.0, 22.0)
# Places that a search returns.
PLACES = 3


class Template:
    """Sizes and angles count from the given pose's. The poses that are found come best first."""

    def __init__(self, view: View) -> None:
        self.view, self._search = view, PoseSearch([view], SEARCHING)

    def anywhere(self, scene: Scene, pose: np.ndarray, sizes: Range, angles: Range = NEAR_ANGLES) -> list[np.ndarray]:
        size, angle, _ = size_and_angle(pose)
        angle = ANGLE_STEP * round(angle / ANGLE_STEP)  # which bounds the number of templates
        spans = ((sizes[0] * size, sizes[1] * size),), (angle + angles[0], angle + angles[1])
        search = SearchRange(*spans, quick_below=math.inf, smallest=min(size, SMALLEST_SIZE))
        return [peak.pose for peak in self._search.peaks(scene, search, PLACES)]

    def nearby(self, scene: Scene, pose: np.ndarray, reach: float, angles: Range = NEAR_ANGLES) -> list[np.ndarray]:
        """The best, if any, at the pose's size and up to `reach` of its units away. The frame's size costs nothing."""
        unit = QUICK_STEPS * STRIDE
        side = round((max(self.view.extent) + 2 * reach) * unit)
        within = similarity_matrix(np.zeros(2), np.full(2, (side - 1) / 2), unit)
        to_scene = pose @ np.linalg.inv(within)
        around = scene.resampled(affine_places(to_scene, (side, side)), size_and_angle(to_scene)[0])
        found = [one for one in self.anywhere(around, within, (1, 1), angles) if distance(within, one) <= reach]
        return [stepped(pose, step_between(within, one)) for one in found[:1]]
