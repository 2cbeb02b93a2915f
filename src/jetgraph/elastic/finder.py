"""The elastic matcher as a model uses it: examples and ranges in, matches out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..example import Example
from ..results import RELIABLE, Match
from ..runtime.parallel import parallel_map
from ..warp import Warp
from .cutout import Cutout
from .graph import BunchGraph, fill_gaps
from .matcher import MAX_INSTANCES
from .ranges import Plan, Range
from .symmetry import mirror_twins
from .verdicts import SETTLED, Verdict, standing
from .view import Scene

# Below this reliability, a symmetric object is also looked for with the help of its mirror twin.
TWIN_BELOW = 0.7
# The margin that a match needs with the box widened to the outline, since that is a second try.
OUTLINED_MARGIN = 0.02


class ElasticFinder:
    def __init__(self, examples: Sequence[Example], known: Mapping[Example, Cutout]) -> None:
        self.cutouts = parallel_map(lambda example: known.get(example) or Cutout.of(example), examples)
        self._graph = BunchGraph(fill_gaps(self.cutouts))
        # Examples of left and right wings ask for both.
        self._both_hands = any(np.linalg.det(member.placement.pose) < 0 for member in self._graph.members)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_symmetric", "_outlined")}

    @cached_property
    def _symmetric(self) -> BunchGraph | None:
        """With their mirror twins, examples seen from the left also cover views from the front and the right."""
        cutouts = [member.cutout for member in self._graph.members]
        twins = mirror_twins(cutouts)
        return BunchGraph(cutouts, twins) if twins else None

    @cached_property
    def _outlined(self) -> BunchGraph | None:
        """For objects that share their outline and little else, as coins do."""
        cutouts = [cutout.outlined() for cutout in self.cutouts]
        return BunchGraph(list(filter(None, cutouts))) if all(cutouts) else None

    def _plan(self, graph: BunchGraph, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> Plan:
        sizes = [(m.in_example.size, m.in_example.size / m.cutout.picture_size) for m in graph.members]
        return Plan.of(sizes, scene.shape, scale, angle, mirror or self._both_hands)

    def match(self, grey: np.ndarray, scale: Range | None, angle: Range | None, mirror: bool) -> Match:
        scene = Scene(grey)
        plan = self._plan(self._graph, scene, scale, angle, mirror)
        attempts = self._graph.matcher.attempts(scene, plan)
        verdict = next(attempts)
        twin = self._by_twin(scene, plan, verdict)
        if twin is None or twin.fit.margin <= SETTLED:
            *_, verdict = verdict, *attempts
        if twin and self._symmetric and (not verdict.found or twin.fit.margin > standing(verdict.fit, plan)):
            return self._symmetric.describe(scene, twin)
        if verdict.fit.margin <= 0 and (graph := self._outlined):
            second = next(graph.matcher.attempts(scene, self._plan(graph, scene, scale, angle, mirror)))
            if _convinces(second):
                return graph.describe(scene, second)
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
        scene, matcher = Scene(grey), self._graph.matcher
        verdicts = matcher.find_all(scene, self._plan(self._graph, scene, scale, angle, mirror))
        matches = [self._graph.describe(scene, verdict) for verdict in verdicts]
        if graph := self._outlined:
            first = Plan(self._plan(graph, scene, scale, angle, mirror).searches[:1])
            for second in graph.matcher.find_all(scene, first):
                is_new = not any(matcher.fitter.overlap(second.fit.affine, known.fit.affine) for known in verdicts)
                if is_new and _convinces(second):
                    matches.append(graph.describe(scene, second))
        return sorted(matches, key=lambda match: -match.score)[:MAX_INSTANCES]

    def refine(self, grey: np.ndarray, start: Warp) -> Match:
        return self._graph.refine(Scene(grey), start)


def _convinces(outlined: Verdict) -> bool:
    return outlined.found and outlined.fit.margin > OUTLINED_MARGIN
