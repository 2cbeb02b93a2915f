"""The tracker's memory: a bunch graph of the examples and of the views that it has learnt."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from ..engine.deformation import Deformation
from ..engine.features import LOCATING
from ..engine.field import Prior
from ..engine.fit import Fit, WeightedGrid
from ..engine.fitting import MAGNIFICATION
from ..engine.levels import Detail, Level, local_likeness
from ..engine.scene import Scene, View
from .foreground import Foreground

DETAIL = Detail(resolution=32, spacing=4, reach=3, blurs=(2.0, 1.0), rounds=1)
# Learnt views; the oldest makes room for a new one.
VIEWS = 3
# A node's weight falls by this exponent towards the box's sides, where background shows.
RIM = 0.5
# The likeness of unrelated windows, which a score counts from.
UNRELATED = 0.2
# The object is familiar if this share of it agrees this well.
FAMILIAR_SHARE, FAMILIAR = 0.2, 0.88


class Views:
    """The examples share their object coordinates, and are never forgotten."""

    def __init__(self, examples: Sequence[View], foreground: Foreground) -> None:
        first = examples[0]
        self._prior = Prior(first.extent)
        detail = replace(DETAIL, resolution=min(DETAIL.resolution, round(MAGNIFICATION * first.size)))
        self._level = level = Level(detail, LOCATING.on(*(view.scene for view in examples)), self._prior, first.extent)
        points = level.samples.points
        self._coverage = first.coverage(points, level.samples.spacing) + 1e-6
        self._coverage *= np.exp(-RIM * ((2 * points / first.extent) ** 2).sum(axis=-1))
        self._examples = [level.lattice(view.scene, Deformation.rigid(view.pose)) for view in examples]
        self._keep([], foreground)

    def fit(self, scene: Scene, pose: np.ndarray) -> Fit:
        deformation = self._level.improve(scene, self._prior, Deformation.rigid(pose))
        sums = self._level.agreement(scene, deformation)
        return self.graph.fit(deformation, (self._level.likeness(sums) - UNRELATED) / (1 - UNRELATED), sums=(sums,))

    def is_familiar(self, fit: Fit) -> bool:
        return bool(self.graph.weights @ (local_likeness(fit.sums[0]) > FAMILIAR).ravel() > FAMILIAR_SHARE)

    def learn(self, scene: Scene, pose: np.ndarray, foreground: Foreground) -> None:
        lattice = self._level.lattice(scene, Deformation.rigid(pose))
        if lattice.shape == self._examples[0].shape:
            self._keep([*self._learnt[1 - VIEWS :], lattice], foreground)

    def _keep(self, learnt: list[np.ndarray], foreground: Foreground) -> None:
        self._level, self._learnt = (level := copy(self._level)), learnt
        coverage = self._coverage * foreground.weights(level.samples.points)
        level.learn(lattices := self._examples + learnt, [coverage] * len(lattices))
        self.graph = WeightedGrid(level.grid, level.nodes.weights)
