"""The tracker's memory: a bunch graph of the examples and of the views that it has learnt."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..engine.deformation import Deformation
from ..engine.features import LOCATING
from ..engine.field import Prior
from ..engine.fit import Fit, WeightedGrid
from ..engine.levels import Detail, Level, local_likeness
from ..engine.scene import Scene, View
from ..shapes import fit_similarity

DETAIL = Detail(resolution=32, spacing=4, reach=3, blurs=(2.0, 1.0), rounds=1)
# Learnt views; the oldest makes room for a new one.
VIEWS = 8
# A node's weight falls by this exponent towards the box's sides, where background shows.
RIM = 0.5
# The likeness of unrelated windows, which a score counts from.
UNRELATED = 0.2
# A part of the object that agrees less than this is taken to be covered, if it is this large.
COVERED, COVERED_SHARE = 0.35, 0.1
# A frame is not learnt while this share of it agrees this well.
FAMILIAR, FAMILIAR_SHARE = 0.88, 0.25
# The fit is repeated at the pose that it gave, until that moves less than this in the object's units.
SETTLED, MAX_ROUNDS = 0.02, 3


class Views:
    """The examples share their object coordinates, and are never forgotten. A fit's `affine` is a similarity."""

    def __init__(self, examples: Sequence[View]) -> None:
        first = examples[0]
        self.prior = Prior(first.extent)
        self._level = level = Level(DETAIL, LOCATING.on(*(view.scene for view in examples)), self.prior, first.extent)
        points = level.samples.points
        self._coverage = first.coverage(points, level.samples.spacing) + 1e-6
        self._coverage *= np.exp(-RIM * ((2 * points / first.extent) ** 2).sum(axis=-1))
        self._examples = [level.lattice(view.scene, Deformation.rigid(view.pose)) for view in examples]
        self.forget()
        self.graph = WeightedGrid(level.grid, level.nodes.weights)

    def fit(self, scene: Scene, poses: Sequence[np.ndarray]) -> Fit:
        """Start from the best of these poses, and fit again wherever that leads."""
        fit = max((self._fit(scene, pose) for pose in poses), key=lambda fit: fit.score)
        for _ in range(MAX_ROUNDS - 1):
            if abs(np.linalg.solve(fit.deformation.pose, fit.affine) - np.eye(3)).max() < SETTLED:
                break
            fit = self._fit(scene, fit.affine)
        return fit

    def is_partly_covered(self, fit: Fit) -> bool:
        """Light and pose change the whole object. A change to one side alone is something that moves in front."""
        return self._is_familiar(fit) and self._share(local_likeness(fit.sums[0]) < COVERED) > COVERED_SHARE

    def forget(self) -> None:
        """Keep the examples alone."""
        self._keep([])

    def learn(self, scene: Scene, fit: Fit) -> None:
        """Keep this frame if it is new. Covered nodes stay as in the last view."""
        lattice, last = self._level.lattice(scene, Deformation.rigid(fit.affine)), [*self._examples, *self._learnt][-1]
        if not self._is_familiar(fit) and lattice.shape == last.shape:
            visible = np.kron(local_likeness(fit.sums[0]) > COVERED, np.ones((self._level.nodes.count,) * 2, bool))
            self._keep([*self._learnt[1 - VIEWS :], np.where(visible, lattice, last)])

    def _keep(self, learnt: list[np.ndarray]) -> None:
        self._learnt, self.has_learnt = learnt, bool(learnt)
        self._level.learn(lattices := self._examples + learnt, [self._coverage] * len(lattices))

    def _fit(self, scene: Scene, pose: np.ndarray) -> Fit:
        deformation = self._level.improve(scene, self.prior, Deformation.rigid(pose))
        sums = self._level.agreement(scene, deformation)
        fit = self.graph.fit(deformation, (self._level.likeness(sums) - UNRELATED) / (1 - UNRELATED), sums=(sums,))
        return replace(fit, affine=fit_similarity(self.graph.points, fit.nodes, False, self.graph.weights))

    def _is_familiar(self, fit: Fit) -> bool:
        return self._share(local_likeness(fit.sums[0]) > FAMILIAR) > FAMILIAR_SHARE

    def _share(self, nodes: np.ndarray) -> float:
        return float(self.graph.weights @ nodes.ravel())
