"""The 1990 procedure as a model uses it. It has no bunches: each example is matched, and the best one answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...example import Example, box_corners
from ...pictures import load_grey, load_pixels
from ...pyramid import Pyramid
from ...results import Match
from ...warp import Warp, similarity_matrix
from .graphs import Probe, build_graph
from .matching import match_graph
from .settings import DiffusionSettings

Range = tuple[float, float]


class DiffusionFinder:
    def __init__(self, examples: Sequence[Example], settings: DiffusionSettings) -> None:
        self._examples, self._settings, self._graphs = examples, settings, []
        for example in examples:
            pixels = load_pixels(example.picture)
            self._graphs.append(build_graph(load_grey(pixels), *example.locate(pixels), settings))
        self._sizes = [(graph.box[2] * graph.box[3]) ** 0.5 for graph in self._graphs]

    def match(self, picture: Pyramid, scale: Range | None, angle: Range | None, mirror: bool) -> Match:
        if mirror or (angle is not None and not angle[0] <= 0 <= angle[1]):
            raise InputError("The diffusion method neither turns nor mirrors its graph; use the elastic method.")
        probe, ratios = Probe(picture.level(0)), [self._sizes[0] / size for size in self._sizes]
        matches = [
            match_graph(graph, probe, self._settings, scale and (scale[0] * ratio, scale[1] * ratio))
            for graph, ratio in zip(self._graphs, ratios, strict=True)
        ]
        index = max(range(len(matches)), key=lambda n: (self._examples[n].landmarks is not None, matches[n].score))
        best, example = matches[index], self._examples[index]
        first_centre, centre = (box_corners(self._graphs[n].box).mean(axis=0) for n in (0, index))
        from_first = Warp(best.warp.matrix @ similarity_matrix(first_centre, centre, 1 / ratios[index]))
        landmarks = np.empty((0, 2)) if example.landmarks is None else best.warp(example.landmarks)
        return replace(
            best,
            warp=from_first if index else best.warp,
            example_box=self._graphs[0].box,
            landmarks=landmarks,
            confidence=np.where(np.isnan(landmarks[:, 0]), 0, best.reliability),
            curves=tuple(map(best.warp, example.curves)),
            warps=tuple(match.warp for match in matches),
        )
