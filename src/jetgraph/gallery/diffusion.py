"""A gallery searched as in the 1990 paper: every entry's graph diffuses over the picture."""

import math
from dataclasses import replace

import numpy as np

from ..engine.scene import Scene
from ..papers.diffusion import DiffusionSettings, ObjectGraph, Probe, build_graph, decide, match_graph
from ..pictures import load_grey
from ..results import Answer, Match
from ..runtime.parallel import parallel_map
from ..warp import Warp, transform_points
from .cache import Catalogue
from .entry import Entry
from .store import Store


class DiffusionIdentifier:
    def __init__(self, store: Store, settings: DiffusionSettings) -> None:
        self._store, self._settings = store, settings
        self._graphs: dict[int, tuple[Entry, ObjectGraph]] = {}

    def __reduce__(self) -> tuple[type[DiffusionIdentifier], tuple[Store, DiffusionSettings]]:
        return DiffusionIdentifier, (self._store, self._settings)

    def answer(self, scene: Scene, catalogue: Catalogue) -> Answer:
        matches = self._matches(scene, catalogue)
        order = sorted(range(len(matches)), key=lambda index: -matches[index].score)
        scores: dict[str, float] = {}
        for index in order:
            scores.setdefault(catalogue.names[index], float(matches[index].score))
        status = decide(list(scores.values()), self._settings)
        match = _from_enrolled(matches[order[0]], self._graphs[int(catalogue.ids[order[0]])][0])
        return Answer(status, next(iter(scores)) if status == "recognized" else None, list(scores.items()), match)

    def scores(self, scene: Scene, catalogue: Catalogue) -> np.ndarray:
        return np.array([match.score for match in self._matches(scene, catalogue)])

    def _matches(self, scene: Scene, catalogue: Catalogue) -> list[Match]:
        grey = scene.level(0)
        probe = Probe(grey)

        def match(key: int) -> Match:
            if key not in self._graphs:
                [entry] = self._store.entries([key])
                pixels, mask = entry.pixels
                self._graphs[key] = entry, build_graph(load_grey(pixels), entry.stored_box, mask, self._settings)
            entry, graph = self._graphs[key]
            starts = entry.step, entry.step * math.sqrt(grey.size / math.prod(entry.shape))
            return match_graph(graph, probe, self._settings, starts=starts)

        return parallel_map(match, catalogue.ids.tolist())


def _from_enrolled(match: Match, entry: Entry) -> Match:
    """A match of the stored pixels as one of the picture that was enrolled."""
    stored = match.warp
    assert stored.displacements is not None
    x, y = transform_points(entry.to_picture, np.array(stored.origin))
    matrix = stored.matrix @ np.linalg.inv(entry.to_picture)
    warp = Warp(matrix, stored.displacements * entry.step, (x, y), stored.spacing * entry.step)
    return entry.carried(replace(match, warp=warp))
