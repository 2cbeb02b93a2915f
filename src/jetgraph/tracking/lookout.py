"""The coarse search for views of the object, in a whole frame or about a place."""

from collections.abc import Sequence

import numpy as np

from ..elastic.ranges import SearchRange
from ..elastic.search import Template, find_peaks
from ..elastic.view import Scene, View
from ..warp import similarity_matrix, size_and_angle

# Searched about the size and the angle at which the object was last seen.
SIZES, ANGLES = (0.72, 1.4), (-22.0, 22.0)
# It may also come back nearer, further or turned. One of these ranges is searched at a time.
UNEXPECTED = (((1.4, 2.8), ANGLES), ((0.45, 0.72), ANGLES), ((0.85, 1.18), (22.0, 338.0)))
# Places that a search returns for each view.
PLACES = 3
# A neighbourhood reaches this far beyond the object's box, in its units, and is resampled to this many pixels a unit.
SURROUNDINGS, UNIT = 1.2, 40.0
# Poses whose centres are closer than this, in the object's units, are the same object.
SAME_PLACE = 0.5
# Expected angles are rounded to this, which bounds the number of templates.
ANGLE_ROUNDING = 5


class Lookout:
    """One view's templates, made when first needed."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._templates: dict[tuple[float, bool], Template] = {}

    def templates(self, search: SearchRange) -> list[Template]:
        for turn in set(search.turns()) - set(self._templates):
            self._templates[turn] = Template.of([self.view], *turn)
        return [self._templates[turn] for turn in search.turns()]

    def nearby(self, scene: Scene, pose: np.ndarray) -> list[np.ndarray]:
        """The best poses about this one, at a cost that does not grow with the frame."""
        width, height = (round((side + 2 * SURROUNDINGS) * UNIT) for side in self.view.extent)
        within = similarity_matrix(np.zeros(2), np.array([width - 1, height - 1]) / 2, UNIT)
        to_scene = pose @ np.linalg.inv(within)
        around = Scene(scene.sample(to_scene, (height, width)))
        return [to_scene @ found for found in _poses([self], around, _range(within, SIZES, ANGLES), PLACES)]

    def unexpected(self, scene: Scene, last: np.ndarray, attempt: int) -> list[np.ndarray]:
        """The best poses in a frame at other sizes or angles than the last, which differ from attempt to attempt."""
        return _poses([self], scene, _range(last, *UNEXPECTED[attempt % len(UNEXPECTED)]), PLACES)

    def rivals(self) -> list[np.ndarray]:
        """What else in the view's own picture looks like it."""
        poses = _poses([self], self.view.scene, _range(self.view.pose, SIZES, ANGLES), 2 * PLACES)
        return [pose for pose in poses if not is_same_place(self.view.pose, pose)]


def anywhere(lookouts: Sequence[Lookout], scene: Scene, last: np.ndarray) -> list[np.ndarray]:
    """Each view's best poses in a frame, at about the last size and angle."""
    return _poses(lookouts, scene, _range(last, SIZES, ANGLES), PLACES)


def is_same_place(pose: np.ndarray, other: np.ndarray) -> bool:
    return bool(np.hypot(*np.linalg.solve(pose, other)[:2, 2]) < SAME_PLACE)


def _range(pose: np.ndarray, sizes: tuple[float, float], angles: tuple[float, float]) -> SearchRange:
    size, angle, _ = size_and_angle(pose)
    angle = ANGLE_ROUNDING * round(angle / ANGLE_ROUNDING)
    return SearchRange(((sizes[0] * size, sizes[1] * size),), (angle + angles[0], angle + angles[1]))


def _poses(lookouts: Sequence[Lookout], scene: Scene, search: SearchRange, count: int) -> list[np.ndarray]:
    templates = [lookout.templates(search) for lookout in lookouts]
    return [peak.pose for some in find_peaks(scene, templates, search.size_steps(scene.shape), count) for peak in some]
