"""The 2002 system's tracker: a wavelet network, repositioned from the last frame's pose."""

from dataclasses import replace

import numpy as np

from ..papers.wavelet_network import fit_network, reposition
from ..pictures import load_grey, load_pixels
from ..pyramid import Pyramid
from ..results import Match
from .elastic_tracker import TrackedModel, search


class NetworkTracker:
    """It follows the first example and learns nothing. The method has no search, so the model supplies new starts."""

    def __init__(self, model: TrackedModel) -> None:
        self._model, self._example = model, model.examples[0]
        pixels = load_pixels(self._example.picture)
        self._network = fit_network(load_grey(pixels), *self._example.locate(pixels))
        self._pose, self._frames_lost = np.eye(3), 0
        count = max(0 if example.landmarks is None else len(example.landmarks) for example in model.examples)
        own = self._example.landmarks
        self._landmarks = own if own is not None and len(own) else np.full((count, 2), np.nan)

    def __call__(self, pixels: np.ndarray) -> Match:
        picture = Pyramid(load_grey(pixels))
        match = reposition(self._network, picture, self._pose)
        if not match.found and (start := search(self._model, picture.level(0), self._frames_lost)).found:
            match = max(match, reposition(self._network, picture, start.warp.matrix), key=lambda m: (m.found, m.score))
        self._frames_lost = 0 if match.found else self._frames_lost + 1
        if match.found:
            self._pose = match.warp.matrix
        landmarks = match.warp(self._landmarks)
        return replace(
            match,
            landmarks=landmarks,
            confidence=np.where(np.isnan(landmarks[:, 0]), 0, match.reliability * match.found),
            curves=tuple(map(match.warp, self._example.curves)),
        )
