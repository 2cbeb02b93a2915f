"""A model of an object, made from one example or several."""

import math
from collections.abc import Sequence

import numpy as np

from .elastic.graph import Graph
from .elastic.ranges import DEFAULT_ANGLE, Range, SearchRange, checked_range, sizes_around
from .elastic.search import Template, find_peaks
from .elastic.view import Scene, View
from .example import Example
from .pictures import Picture, load_grey, load_pixels
from .results import Match
from .warp import Warp, transform_points


class Model:
    """Finds its example in other pictures."""

    def __init__(self, examples: Example | Sequence[Example]) -> None:
        self.examples = (examples,) if isinstance(examples, Example) else tuple(examples)
        pixels = load_pixels(self.examples[0].picture)
        self._box, mask = self.examples[0].locate(pixels)
        self._view = View.of_box(Scene(load_grey(pixels)), self._box, mask)
        self._graph = Graph(self._view)
        self._templates: dict[tuple[float, bool], Template] = {}

    def match(
        self, picture: Picture, scale: Range | None = None, angle: Range | None = None, mirror: bool = False
    ) -> Match:
        scene, view = Scene(load_grey(picture)), self._view
        sizes = sizes_around(view.size, view.size / math.sqrt(math.prod(view.scene.shape)), scene.shape)
        if scale is not None:
            low, high = checked_range("scale", scale, above=0)
            sizes = ((low * view.size, high * view.size),)
        search = SearchRange(sizes, DEFAULT_ANGLE if angle is None else checked_range("angle", angle), mirror)
        for turn in search.turns():
            if turn not in self._templates:
                self._templates[turn] = Template.of([view], *turn)
        [peaks] = find_peaks(
            scene, [[self._templates[turn] for turn in search.turns()]], search.size_steps(scene.shape), 8
        )
        fits = sorted(self._graph.fit(scene, [peak.pose for peak in peaks]), key=lambda fit: -fit.score)
        best = max(self._graph.fit(scene, [fit.pose for fit in fits[:3]]), key=lambda fit: fit.score)
        to_object = np.linalg.inv(view.pose)
        field = (transform_points(np.linalg.inv(best.pose), best.places) - best.nodes) * view.size
        nodes = transform_points(view.pose, self._graph.nodes)
        warp = Warp(best.pose @ to_object, field, tuple(nodes[0, 0]), nodes[0, 1, 0] - nodes[0, 0, 0])
        marks = self.examples[0].landmarks
        landmarks = np.empty((0, 2)) if marks is None else warp(marks)
        trust = float(np.clip(best.score, 0, 1))
        return Match(
            best.score > 0.35,
            best.score,
            trust,
            warp,
            self._box,
            picture,
            warp(nodes),
            landmarks,
            np.full(len(landmarks), trust),
            warps=(warp,),
        )
