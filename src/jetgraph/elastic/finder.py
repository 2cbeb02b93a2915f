"""The elastic matcher as a model uses it: examples and ranges in, matches out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..example import Example
from ..parallel import parallel_map
from ..results import RELIABLE, Match
from ..warp import Warp
from .bunch import Cutout
from .graph import BunchGraph
from .matcher import SETTLED
from .ranges import Plan, Range
from .symmetry import mirror_twins
from .view import Scene

# Below this reliability, a symmetric object is also looked for with the help of its mirror twin.
TWIN_BELOW = 0.7


class ElasticFinder:
    def __init__(self, examples: Sequence[Example], known: Mapping[Example, Cutout]) -> None:
        self.cutouts = parallel_map(lambda example: known.get(example) or Cutout.of(example), examples)
        self._graph = BunchGraph(self.cutouts)
        self._sizes = [(m.in_example.size, m.in_example.size / m.cutout.picture_size) for m in self._graph.members]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_symmetric"}

    @cached_property
    def _symmetric(self) -> BunchGraph | None:
        """With their mirror twins, examples seen from the left also cover views from the front and the right."""
        twins = mirror_twins(self.cutouts)
        return BunchGraph(self.cutouts, twins) if twins else None

    def match(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> Match:
        scene, plan = Scene(grey), Plan.of(self._sizes, grey.shape, scale, angle, mirror)
        attempts = self._graph.matcher.attempts(scene, plan)
        verdict = next(attempts)
        if verdict.reliability < TWIN_BELOW and not mirror and self._symmetric:
            twin = next(self._symmetric.matcher.attempts(scene, plan))
            if twin.found and twin.fit.margin > max(SETTLED, verdict.fit.margin):
                # The symmetry is a guess. Where the examples alone suggest a mirror image or nothing, stay unconfident.
                clarity = max(verdict.clarity if verdict.found else 0, 0.98 * RELIABLE)
                return self._symmetric.describe(scene, replace(twin, clarity=min(twin.clarity, clarity)))
        return self._graph.describe(scene, [verdict, *attempts][-1])

    def find_all(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> list[Match]:
        scene, plan = Scene(grey), Plan.of(self._sizes, grey.shape, scale, angle, mirror)
        return [self._graph.describe(scene, verdict) for verdict in self._graph.matcher.find_all(scene, plan)]

    def refine(self, grey: np.ndarray, start: Warp) -> Match:
        scene = Scene(grey)
        return self._graph.describe(scene, self._graph.matcher.refine(scene, self._graph.pose_of(start)))
