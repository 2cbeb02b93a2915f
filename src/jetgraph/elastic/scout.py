"""Rough poses of a bunch in a picture."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ..pyramid import Pyramid
from ..warp import similarity_matrix
from .bunch import Bunch
from .cutout import CONTEXT
from .field import Prior
from .frame import Grid
from .ranges import SearchRange
from .search import STEPS, Peak, Template, find_peaks
from .view import Scene, View

# Lattice steps across the object for a search that is eight times quicker, and finds only clear likenesses.
QUICK_STEPS = 12
# Pixels across the object in the pictures that templates are made from: a little more than they use.
RESOLUTION = 56
# The mean of more examples than this is no better a template.
MAX_VIEWS = 12
# Enough for every angle, mirrored or not, at both numbers of steps, and a few ranges of the user's.
KEPT_TEMPLATES = 256


class Scout:
    """Slides the examples' mean template over pictures. Templates are made when first needed."""

    def __init__(self, prior: Prior, bunch: Bunch) -> None:
        rows, columns = (math.ceil((side + 2 * CONTEXT) * RESOLUTION) for side in bunch.extent[::-1])
        grid, members = Grid.of(prior, rows, columns, 1 / RESOLUTION), bunch.members
        self._extent = bunch.extent
        self._pose = similarity_matrix(np.zeros(2), np.array([columns - 1, rows - 1]) / 2, RESOLUTION)
        self._pictures = [
            (member.pixels(grid), member.coverage(grid, bunch.extent))
            for member in members[:: math.ceil(len(members) / MAX_VIEWS)]
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_template"}

    @cached_property
    def _template(self) -> Callable[[float, bool, int], Template]:
        views = [View(Scene(grey), self._pose, self._extent, Pyramid(mask)) for grey, mask in self._pictures]
        return lru_cache(KEPT_TEMPLATES)(lambda angle, mirrored, steps: Template.of(views, angle, mirrored, steps))

    def peaks(self, scene: Scene, search: SearchRange, count: int) -> list[Peak]:
        """The best distinct poses, best first."""
        peaks, sizes = [], search.size_steps(scene.shape)
        for steps, quick in (STEPS, False), (QUICK_STEPS, True):
            if some := [size for size in sizes if (size < search.quick_below) == quick]:
                templates = [self._template(*turn, steps) for turn in search.turns()]
                peaks += find_peaks(scene, [templates], some, count)[0]
        return sorted(peaks, key=lambda peak: -peak.score)[:count]
