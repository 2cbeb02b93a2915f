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
from .cutout import Cutout
from .graph import BunchGraph, fill_gaps
from .ranges import Plan, Range
from .symmetry import mirror_twins
from .verdicts import SETTLED, Verdict, standing
from .view import Scene

# Below this reliability, a symmetric object is also looked for with the help of its mirror twin.
TWIN_BELOW = 0.7


class ElasticFinder:
    def __init__(self, examples: Sequence[Example], known: Mapping[Example, Cutout]) -> None:
        self.cutouts = parallel_map(lambda example: known.get(example) or Cutout.of(example), examples)
        self._graph = BunchGraph(fill_gaps(self.cutouts))
        self._sizes = [(m.in_example.size, m.in_example.size / m.cutout.picture_size) for m in self._graph.members]
        # Examples of left and right wings ask for both.
        self._both_hands = any(np.linalg.det(member.placement.pose) < 0 for member in self._graph.members)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_symmetric"}

    @cached_property
    def _symmetric(self) -> BunchGraph | None:
        """With their mirror twins, examples seen from the left also cover views from the front and the right."""
        cutouts = [member.cutout for member in self._graph.members]
        twins = mirror_twins(cutouts)
        return BunchGraph(cutouts, twins) if twins else None

    def match(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> Match:
        scene, plan = Scene(grey), Plan.of(self._sizes, grey.shape, scale, angle, mirror or self._both_hands)
        attempts = self._graph.matcher.attempts(scene, plan)
        verdict = next(attempts)
        twin = self._by_twin(scene, plan, verdict)
        if twin is None or twin.fit.margin <= SETTLED:
            *_, verdict = verdict, *attempts
        if twin and self._symmetric and (not verdict.found or twin.fit.margin > standing(verdict.fit, plan)):
            return self._symmetric.describe(scene, twin)
        return self._graph.describe(scene, verdict)

    def _by_twin(self, scene: Scene, plan: Plan, plain: Verdict) -> Verdict | None:
        """What the symmetric graph finds in the first range, if it is needed."""
        if plain.reliability >= TWIN_BELOW or plan.searches[0].mirror or not self._symmetric:
            return None
        twin = next(self._symmetric.matcher.attempts(scene, plan))
        # The symmetry is a guess. Where the examples alone suggest a mirror image or nothing, stay unconfident.
        clarity = max(plain.clarity if plain.found else 0, 0.98 * RELIABLE)
        return replace(twin, clarity=min(twin.clarity, clarity)) if twin.found else None

    def find_all(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> list[Match]:
        scene, plan = Scene(grey), Plan.of(self._sizes, grey.shape, scale, angle, mirror or self._both_hands)
        return [self._graph.describe(scene, verdict) for verdict in self._graph.matcher.find_all(scene, plan)]

    def refine(self, grey: np.ndarray, start: Warp) -> Match:
        return self._graph.refine(Scene(grey), start)
