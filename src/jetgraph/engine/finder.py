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
from .crop import Crop
from .decision import SETTLED, Detection, standing
from .graph import BunchGraph, fill_gaps
from .matcher import MAX_INSTANCES
from .ranges import Plan, Range
from .scene import Scene
from .symmetry import mirror_twins

# Below this reliability, a symmetric object is also looked for with the help of its mirror twin.
TWIN_BELOW = 0.7
# The margin that a match needs with the box widened to the outline, since that is a second try.
OUTLINED_MARGIN = 0.02


class ElasticFinder:
    def __init__(self, examples: Sequence[Example], known: Mapping[Example, Crop]) -> None:
        self.crops = parallel_map(lambda example: known.get(example) or Crop.of(example), examples)
        self._graph = BunchGraph(fill_gaps(self.crops))
        # Examples of left and right wings ask for both.
        self._both_hands = any(np.linalg.det(member.deformation.pose) < 0 for member in self._graph.members)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_symmetric", "_outlined")}

    @cached_property
    def _symmetric(self) -> BunchGraph | None:
        """With their mirror twins, examples seen from the left also cover views from the front and the right."""
        crops = [member.crop for member in self._graph.members]
        twins = mirror_twins(crops)
        return BunchGraph(crops, twins) if twins else None

    @cached_property
    def _outlined(self) -> BunchGraph | None:
        """For objects that share their outline and little else, as coins do."""
        crops = [crop.outlined() for crop in self.crops]
        return BunchGraph(list(filter(None, crops))) if all(crops) else None

    def _plan(self, graph: BunchGraph, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> Plan:
        sizes = [(m.in_example.size, m.in_example.size / m.crop.picture_size) for m in graph.members]
        return Plan.of(sizes, scene.shape, scale, angle, mirror or self._both_hands)

    def match(self, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> Match:
        plan = self._plan(self._graph, scene, scale, angle, mirror)
        attempts = self._graph.matcher.attempts(scene, plan)
        detection = next(attempts)
        twin = self._by_twin(scene, plan, detection)
        if twin is None or twin.fit.margin <= SETTLED:
            *_, detection = detection, *attempts
        if twin and self._symmetric and (not detection.found or twin.fit.margin > standing(detection.fit, plan)):
            return self._symmetric.describe(scene, twin)
        if detection.fit.margin <= 0 and (graph := self._outlined):
            second = next(graph.matcher.attempts(scene, self._plan(graph, scene, scale, angle, mirror)))
            if _convinces(second):
                return graph.describe(scene, second)
        return self._graph.describe(scene, detection)

    def _by_twin(self, scene: Scene, plan: Plan, plain: Detection) -> Detection | None:
        """What the symmetric graph finds in the first range, if it is needed."""
        if plain.reliability >= TWIN_BELOW or plan.searches[0].mirror or not self._symmetric:
            return None
        twin = next(self._symmetric.matcher.attempts(scene, plan))
        # The symmetry is a guess. Where the examples alone suggest a mirror image or nothing, stay unconfident.
        clarity = max(plain.clarity if plain.found else 0, 0.98 * RELIABLE)
        return replace(twin, clarity=min(twin.clarity, clarity)) if twin.found else None

    def find_all(self, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> list[Match]:
        matcher = self._graph.matcher
        detections = matcher.find_all(scene, self._plan(self._graph, scene, scale, angle, mirror))
        matches = [self._graph.describe(scene, detection) for detection in detections]
        if graph := self._outlined:
            first = Plan(self._plan(graph, scene, scale, angle, mirror).searches[:1])
            for second in graph.matcher.find_all(scene, first):
                is_new = not any(matcher.fitter.overlap(second.fit.affine, known.fit.affine) for known in detections)
                if is_new and _convinces(second):
                    matches.append(graph.describe(scene, second))
        return sorted(matches, key=lambda match: -match.score)[:MAX_INSTANCES]

    def refine(self, scene: Scene, start: Warp) -> Match:
        return self._graph.refine(scene, start)


def _convinces(outlined: Detection) -> bool:
    return outlined.found and outlined.fit.margin > OUTLINED_MARGIN
