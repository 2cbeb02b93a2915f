"""The fine fit: an entry's stored pixels bend to a picture, and count where they agree."""

import math
from functools import cached_property

import numpy as np

from ..engine.deformation import Deformation
from ..engine.features import LOCATING
from ..engine.field import Prior
from ..engine.fit import Fit, WeightedGrid
from ..engine.fitting import MAGNIFICATION
from ..engine.levels import Detail, Level, cosine, local_likeness
from ..engine.scene import Scene, on_picture
from ..gabor.filters import BINOMIAL, blur
from .entry import Entry

DETAILS = (
    Detail(resolution=32, spacing=4, reach=4, blurs=(4.0, 2.0, 1.0), rounds=2),
    Detail(resolution=56, spacing=4, reach=3, blurs=(2.0, 1.0), rounds=2),
    Detail(resolution=96, spacing=4, reach=3, blurs=(1.5, 0.7), rounds=1, weight=0.6),
    Detail(resolution=160, spacing=6, reach=3, blurs=(1.5, 0.6), rounds=1, weight=0.6),
    Detail(resolution=280, spacing=6, reach=3, blurs=(1.5, 0.6), rounds=1, weight=0.6),
)
# Local likenesses are averaged in this power: half of an object that agrees well says more than a vague whole.
POWER, DETAIL_POWER = 5, 3
# Less shared detail than this, in nodes, is as good as none; more than the second number proves no more.
AMOUNTS = 0.1, 12.0
# Another light and camera leave the later descriptors this much of a disagreement. More lowers the score.
OTHER_LIGHT, INK_COST = 0.04, 0.2


class Pattern:
    """One entry at each level of detail. Levels are made when first needed."""

    def __init__(self, entry: Entry) -> None:
        self.view = entry.boxed
        self.to_picture = entry.in_picture.pose
        """From the object's units to the enrolled picture."""
        self.prior = Prior(self.view.extent)
        self._levels: dict[int, Level] = {}

    def start(self, scene: Scene, pose: np.ndarray) -> Fit:
        return self._fitted(scene, Deformation.rigid(pose), ())

    def advance(self, scene: Scene, fit: Fit) -> Fit:
        """Through the next level, if both pictures have the detail for it."""
        following = DETAILS[len(fit.likenesses) :]
        if not following or following[0].resolution > MAGNIFICATION * min(fit.deformation.size, self.view.size):
            return fit
        return self._fitted(scene, fit.deformation, fit.likenesses)

    @property
    def weights(self) -> np.ndarray:
        """Of the nodes of a fit."""
        return self._level(0).nodes.weights

    def _fitted(self, scene: Scene, start: Deformation, likenesses: tuple[float, ...]) -> Fit:
        level = self._level(len(likenesses))
        deformation = level.improve(scene, self.prior, start)
        own = level.agreement(scene, deformation)
        weights, seen = own[1].sum(axis=0), on_picture(level.grid.places(deformation), scene.shape)
        likeness = np.average(seen * np.maximum(local_likeness(own), 0) ** POWER, weights=weights + 1e-9) ** (1 / POWER)
        likenesses += (float(likeness),)
        detail, amount = _shared_detail(own, seen)
        amount, recoloured = math.log(min(amount + AMOUNTS[0], AMOUNTS[1])), _recoloured(own * seen)
        score = (float(np.mean(likenesses[1:] or likenesses)) + detail) / 2 - INK_COST * recoloured
        measurements = {"score": detail, "amount": amount, "recoloured": recoloured}
        return self._graph.fit(deformation, score, likenesses=likenesses, measurements=measurements)

    @cached_property
    def _graph(self) -> WeightedGrid:
        return WeightedGrid(self._level(0).grid, self._level(0).nodes.weights)

    def _level(self, index: int) -> Level:
        if index not in self._levels:
            view = self.view
            level = Level(DETAILS[index], LOCATING.on(view.scene), self.prior, view.extent)
            coverage = view.coverage(level.samples.points, level.samples.spacing)
            level.learn([level.lattice(view.scene, Deformation.rigid(view.pose))], [coverage])
            self._levels[index] = level
        return self._levels[index]


def _recoloured(sums: np.ndarray) -> float:
    """How much the later descriptors disagree where the first agrees, as on the same print in another ink."""
    first, others = (blur(own.sum(axis=1), BINOMIAL, 1) for own in np.split(sums, LOCATING.ends[:1], axis=1))
    weights = np.maximum(cosine(first), 0) ** (POWER - 1) * first[1]
    both, mine, theirs = (others * weights).sum(axis=(1, 2)) / (weights.sum() + 1e-12)
    return 10 * max(math.sqrt(mine * theirs) - float(both) - OTHER_LIGHT, 0)


def _shared_detail(sums: np.ndarray, seen: np.ndarray) -> tuple[float, float]:
    """From a level's `agreement`: how well places with detail in every group agree in all, and how many do.

    Bending lines up the edges of any two of a kind. Print, spots and grain run every way, and agree only if they are
    one. The descriptor that sees most in the entry is judged.
    """
    richest = max(np.split(sums, LOCATING.ends, axis=1), key=lambda own: own[1].sum())
    local = np.array([blur(np.ascontiguousarray(one), BINOMIAL, 1) for one in richest])
    weights = local[1].min(axis=0)
    amount = float((weights * seen * np.maximum(cosine(local).min(axis=0), 0) ** DETAIL_POWER).sum())
    return (amount / (float(weights.sum()) + 1e-9)) ** (1 / DETAIL_POWER), amount
