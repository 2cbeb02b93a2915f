"""The solver for one graph: a smooth field from a rough pose, from coarse to fine."""

import math
from dataclasses import replace

import numpy as np

from ..shapes import fit_similarity
from .bunch import Bunch
from .copies import ALL_LACKING, CopyCheck
from .deformation import Deformation
from .descriptor import Stack
from .features import LOCATING
from .field import Prior
from .fit import Fit, WeightedGrid
from .levels import Detail, Level, local_likeness
from .places import OVERLAP, overlap
from .scene import Scene, on_picture

DETAILS = (
    Detail(resolution=32, spacing=4, reach=4, blurs=(4.0, 2.0, 1.0), rounds=2, chance=0.51),
    Detail(resolution=48, spacing=4, reach=3, blurs=(2.0, 1.0), rounds=2, chance=0.48),
    Detail(resolution=80, spacing=4, reach=3, blurs=(1.5, 0.7), rounds=1, chance=0.41, weight=0.6),
    Detail(resolution=128, spacing=6, reach=2, blurs=(1.0, 0.5), rounds=1, chance=0.36, weight=0.6),
)
# How many of those levels a fit has been through after each stage.
STAGES = 1, 2, 4
# A level is of no use beyond this many of its pixels to one of the example's or the picture's.
MAGNIFICATION = 1.7
# Chance gives more to an object with fewer pixels across than this, or with fewer nodes that have detail, down to half.
SMALL_SIZE, FEW_NODES = 90.0, 60.0
# In a level's pixels: a copy's vectors count only from this far inside its box, since they see what lies around it.
RIM = 3.0
# A copy that is stretched by more than this is seen from the side. Otherwise its proportions are expected to hold.
OBLIQUE = 0.15
# Aligning a copy's pixels may lower the score by this much. With fewer pixels across, its detail cannot be checked.
LED_ASTRAY, LEGIBLE = 0.03, 40.0
# Scores above chance. Below the first, no pixels are compared. The smaller a copy and the more of it is covered, the
# more it needs the second.
HOPELESS, CLEAR_SCORE, COVER_DOUBT = -0.05, 0.35, 3.0

# The level whose nodes tell where on the object a fit is good.
LOCAL_LEVEL = 2
# A fit is done again if its best nodes reach this likeness and its worst are this far behind. A node then counts by a
# power of its likeness.
AGREEING, DIVIDED, DISTRUST = 0.88, 0.35, 6
# If the agreeing nodes alone need this share of the first fit's bending, the shape does differ, and that fit stands.
NEEDED_BENDING = 0.75


class Fitter:
    """Fits in `STAGES`, so that poor fits can be dropped early. A copy is `flat`: it is seen anew, but hardly bends."""

    def __init__(self, bunch: Bunch, flat: bool = False, stack: Stack = LOCATING) -> None:
        self.extent, self._size, self._flat = bunch.extent, bunch.size, flat
        self._is_taught = bool(bunch.teachers)
        self.prior = Prior(bunch.extent, [member.deformation.field for member in bunch.members], flat)
        self.stack = stack.on(*(member.crop.view.scene for member in bunch.members))
        details = DETAILS[: min(_usable(bunch.size), STAGES[1 if flat else 2])]
        self.levels = [Level(detail, self.stack, self.prior, bunch.extent) for detail in details]
        for level in self.levels:
            inner = tuple(side - min(2 * RIM * flat / level.detail.resolution, side / 3) for side in bunch.extent)
            lattices = [level.lattice(member.crop.view.scene, member.deformation) for member in bunch.members]
            level.learn(lattices, [member.coverage(level.samples, inner) for member in bunch.members], bunch.teachers)
        self.graph = WeightedGrid(self.levels[0].grid, self.levels[0].nodes.weights)
        self._copies = CopyCheck(self.prior, bunch, self.graph.points) if flat else None

    def start(self, scene: Scene, pose: np.ndarray) -> Fit:
        """The first stage."""
        return self._fit(scene, Deformation.rigid(pose), 0, STAGES[0])

    def advance(self, scene: Scene, fit: Fit, stage: int) -> Fit:
        """From the stage before."""
        usable = _usable(fit.deformation.size)
        if self._copies and stage == 2:
            return self._checked(scene, fit, self._copies)
        return self._fit(scene, fit.deformation, min(STAGES[stage - 1], usable), min(STAGES[stage], usable))

    def complete(self, scene: Scene, started: Fit) -> Fit:
        return self.advance(scene, self.advance(scene, started, 1), 2)

    def distance(self, fit: Fit, other: Fit) -> float:
        """Between two fits' nodes, on average and in the object's sizes."""
        return float(np.hypot(*(fit.nodes - other.nodes).T) @ self.graph.weights) / max(fit.deformation.size, 1)

    def overlap(self, pose: np.ndarray, other: np.ndarray) -> bool:
        """Whether most of the smaller object's box lies in the larger one's."""
        return overlap(pose, other, *self.extent) > OVERLAP

    def refit(self, scene: Scene, fit: Fit) -> Deformation:
        """Once more from the start, led by the nodes that agreed. A pattern that differs drags a first fit along."""
        (fine, sums), energies = self._local(fit), fit.sums[0][1].sum(axis=0)
        local, telling = local_likeness(sums), self.levels[0].grid.points[energies >= np.median(energies)]
        poor, good = np.quantile(fine.grid.nearest(local, telling), (0.2, 0.8))
        if good < AGREEING or good - poor < DIVIDED:
            return fit.deformation
        deformation = Deformation.rigid(fit_similarity(self.graph.points, fit.nodes, weights=self.graph.weights))
        for level in self.levels[: len(fit.sums)]:
            trust = (fine.grid.nearest(local, level.grid.points) / good).clip(0, 1) ** DISTRUST
            deformation = level.improve(scene, self.prior, deformation, trust)
        before, after = (self.graph.bending(one) for one in (fit, self.graph.fit(deformation, 0)))
        return deformation if after < NEEDED_BENDING * before else fit.deformation

    def likeness_at(self, scene: Scene, fit: Fit, points: np.ndarray) -> np.ndarray:
        """Up to 1: the likeness around N×2 frame points, to the marked examples alone: teachers may share a mistake."""
        level, sums = self._local(fit)
        if self._is_taught:
            sums = level.nodes.agreement(level.lattice(scene, fit.deformation), self.stack.groups, marked_share=1)
        return level.grid.nearest(local_likeness(sums), points)

    def _local(self, fit: Fit) -> tuple[Level, np.ndarray]:
        index = min(len(fit.sums) - 1, LOCAL_LEVEL)
        return self.levels[index], fit.sums[index]

    def _checked(self, scene: Scene, fit: Fit, copies: CopyCheck) -> Fit:
        """The last stage for a copy."""
        if fit.measurements["score"] < HOPELESS:
            return replace(fit, measurements={**fit.measurements, "lacking": ALL_LACKING})
        pose, usable = fit_similarity(self.graph.points, fit.nodes, weights=self.graph.weights), _usable(fit.pose[0])
        deformation, measured = copies.check(scene, fit.affine if fit.stretch > OBLIQUE else pose, fit.nodes)
        exact = self._fit(scene, deformation, usable, usable)
        fit = exact if exact.score > fit.score - LED_ASTRAY else fit  # as the pixels of a look-alike can
        doubt = fit.measurements["small"] + COVER_DOUBT * measured.get("covered", 0)
        weak = doubt * max(CLEAR_SCORE - fit.measurements["score"], 0)
        shrunk = math.log(max(min(self._size, LEGIBLE) / max(fit.deformation.size, 1), 1))
        fit.measurements.update(measured, weak=weak, shrunk=shrunk)
        return fit

    def _fit(self, scene: Scene, deformation: Deformation, first: int, end: int) -> Fit:
        levels = self.levels[:end]
        for level in levels[first:]:
            deformation = level.improve(scene, self.prior, deformation)
        sums = [level.agreement(scene, deformation) for level in levels]
        if self._flat:  # what the picture's edge cuts off speaks neither for a copy nor against it
            sums = [
                one * on_picture(level.grid.places(deformation), scene.shape)
                for one, level in zip(sums, levels, strict=True)
            ]
        likenesses = tuple(map(Level.likeness, levels, sums, strict=True))
        fit = self.graph.fit(deformation, sum(likenesses) / len(levels), likenesses=likenesses, sums=tuple(sums))
        energies = sums[0][1].sum(axis=0).ravel()
        fit.measurements.update(
            score=fit.score - sum(level.detail.chance for level in levels) / len(levels),
            small=math.log(SMALL_SIZE / max(min(deformation.size, self._size, SMALL_SIZE), 1)),
            plain=math.log(min(max(FEW_NODES * float(energies @ energies / (energies.sum() ** 2 + 1e-9)), 1), 2)),
            stretch=fit.stretch,
            hidden=1 - float(on_picture(fit.nodes.T, scene.shape) @ self.graph.weights),
        )
        return fit


def _usable(size: float) -> int:
    """How many levels an object of this size in pixels has detail for."""
    return max(1, sum(detail.resolution <= MAGNIFICATION * size for detail in DETAILS))
