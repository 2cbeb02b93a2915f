"""The elastic fit of a bunch graph from a rough pose, from coarse to fine, and how much the outcome means."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..shapes import fit_similarity
from ..warp import size_and_angle
from .bunch import Bunch
from .deformation import Deformation
from .features import LOCATING
from .field import Prior
from .fit import Fit, WeightedGrid
from .levels import Detail, Level, cosine, local_likeness
from .scene import Scene

DETAILS = (
    Detail(resolution=32, spacing=4, reach=4, blurs=(4.0, 2.0, 1.0), rounds=2, chance=0.51),
    Detail(resolution=48, spacing=4, reach=3, blurs=(2.0, 1.0), rounds=2, chance=0.48),
    Detail(resolution=80, spacing=4, reach=3, blurs=(1.5, 0.7), rounds=1, chance=0.41, weight=0.6),
    Detail(resolution=128, spacing=6, reach=2, blurs=(1.0, 0.5), rounds=1, chance=0.36, weight=0.6),
)
# A level is of no use beyond this many of its pixels to one of the example's or the picture's.
MAGNIFICATION = 1.7
# Chance rises by this much for each factor e by which an object has fewer pixels across, or fewer nodes with detail.
SMALL_SIZE, SMALL_COST = 90.0, 0.085
FEW_NODES, FEW_COST = 60.0, 0.06
# Share of the smaller of two objects beyond which they are one.
OVERLAP = 0.5
# A rigid fit must find this share of the example's detail unchanged. It is taken if that is this much of what the
# elastic fit found, or if it scores higher.
COPY_LEAST, COPY_SHARE = 0.15, 0.8


class Fitter:
    """A fit goes through `start`, `advance` and `finish`, so that poor ones can be dropped early."""

    def __init__(self, bunch: Bunch) -> None:
        self._extent = bunch.extent
        self._marked = bunch.marked
        self.prior = Prior(bunch.extent, [member.deformation.field for member in bunch.members])
        self._size = bunch.size
        self.stack = LOCATING.on(*(member.crop.view.scene for member in bunch.members))
        self.levels = [Level(detail, self.stack, self.prior, bunch.extent) for detail in DETAILS[: _usable(bunch.size)]]
        for level in self.levels:
            lattices = [level.lattice(member.crop.view.scene, member.deformation) for member in bunch.members]
            level.learn(lattices, [member.coverage(level.samples, bunch.extent) for member in bunch.members])
        self.graph = WeightedGrid(self.levels[0].grid, self.levels[0].nodes.weights)

    def start(self, scene: Scene, pose: np.ndarray) -> Fit:
        """The fit at the coarsest level."""
        return self._fit(scene, self.prior, Deformation.rigid(pose), self.levels[:1], self.levels[:1])

    def advance(self, scene: Scene, fit: Fit) -> Fit:
        """From `start` to the second level, where rivals can be told apart."""
        levels = self.levels[: _usable(fit.deformation.size)]
        return self._fit(scene, self.prior, fit.deformation, levels[1:2], levels[:2])

    def finish(self, scene: Scene, fit: Fit) -> Fit:
        """From `advance` to the finest level. With nothing marked the pose is the answer, and gets a closer look."""
        levels = self.levels[: _usable(fit.deformation.size)]
        fit = self._fit(scene, self.prior, fit.deformation, levels[2:], levels)
        return fit if self._marked else self._straighten(scene, fit)

    def _straighten(self, scene: Scene, fit: Fit) -> Fit:
        """A rigid fit instead, if the object is a mere copy. Clutter around it would bend the rim and bias the pose."""
        levels, rigid = self.levels[: len(fit.sums)], self.prior.rigid()
        exact, grid = _exactness(levels[-1].inner * fit.sums[-1]), levels[-1].grid
        places = grid.nodes(fit.deformation)
        from_fit = fit_similarity(grid.points.reshape(-1, 2), places, weights=exact.ravel() + 1e-9)
        starts = [
            self._fit(scene, rigid, Deformation.rigid(fit.deformation.pose), levels[:2], levels[:2]),
            self._fit(scene, rigid, Deformation.rigid(from_fit), levels[:2][-1:], levels[:2]),
        ]
        start = max(starts, key=lambda start: start.score)
        if start.margin < 0:
            return fit
        copy = self._fit(scene, rigid, start.deformation, [*levels[-2:], levels[-1]], levels)
        unchanged = _exactness(copy.sums[-1]).sum()
        if unchanged < COPY_LEAST or (unchanged < COPY_SHARE * exact.sum() and copy.score < fit.score):
            return fit
        return replace(copy, score=max(copy.score, fit.score), margin=max(copy.margin, fit.margin))

    def distance(self, fit: Fit, other: Fit) -> float:
        """Between two fits' nodes, on average and in the object's sizes."""
        return float(np.hypot(*(fit.nodes - other.nodes).T) @ self.graph.weights) / max(fit.deformation.size, 1)

    def overlap(self, pose: np.ndarray, other: np.ndarray) -> bool:
        """Whether most of the smaller object's box lies in the larger one's. A turned box counts by its spread."""
        inner, outer = sorted((pose, other), key=_size)
        (a, b, x), (c, d, y) = outer[:2].tolist()
        (p, q, inner_x), (r, s, inner_y) = inner[:2].tolist()
        share, determinant, (width, height) = 1.0, a * d - b * c or 1e-12, self._extent
        for (u, v), side in zip(((d, -b), (-c, a)), self._extent, strict=True):
            span = math.hypot((u * p + v * r) * width, (u * q + v * s) * height) / abs(determinant) + 1e-12
            offset = abs((u * (inner_x - x) + v * (inner_y - y)) / determinant)
            share *= max(min(span, side, (span + side) / 2 - offset), 0) / min(span, side)
        return share > OVERLAP

    def lead(self, fit: Fit, other: Fit) -> float:
        """By how much a fit scores above another, on the levels that both have been scored on."""
        return float(np.mean([mine - its for mine, its in zip(fit.likenesses, other.likenesses, strict=False)]))

    def likeness_at(self, fit: Fit, points: np.ndarray) -> np.ndarray:
        """Up to 1: how alike example and picture are around each of N×2 frame points."""
        level = min(len(fit.sums), 2) - 1
        local, grid = local_likeness(fit.sums[level]), self.levels[level].grid
        nearest = np.rint((np.nan_to_num(points) - (grid.xs[0], grid.ys[0])) / grid.spacing).astype(int)
        return local[nearest[:, 1].clip(0, len(grid.ys) - 1), nearest[:, 0].clip(0, len(grid.xs) - 1)]

    def _fit(
        self,
        scene: Scene,
        prior: Prior,
        deformation: Deformation,
        moving: Sequence[Level],
        scoring: Sequence[Level],
    ) -> Fit:
        for level in moving:
            deformation = level.improve(scene, prior, deformation)
        sums = tuple(level.agreement(scene, deformation) for level in scoring)
        if prior.is_rigid:
            sums = tuple(level.inner * one for level, one in zip(scoring, sums, strict=True))
        likenesses = tuple(map(Level.likeness, scoring, sums))
        score = sum(likenesses) / len(sums)
        chance = sum(level.detail.chance for level in scoring) / len(sums)
        energies = sums[0][1].sum(axis=0)
        chance += FEW_COST * math.log(max(FEW_NODES * float((energies**2).sum() / (energies.sum() ** 2 + 1e-12)), 1))
        chance += SMALL_COST * math.log(SMALL_SIZE / max(min(deformation.size, self._size, SMALL_SIZE), 1))
        return self.graph.fit(deformation, score, likenesses=likenesses, sums=sums, margin=score - chance)


def _size(pose: np.ndarray) -> float:
    return size_and_angle(pose)[0]


def _usable(size: float) -> int:
    """How many levels an object of this size in pixels has detail for."""
    return max(1, sum(detail.resolution <= MAGNIFICATION * size for detail in DETAILS))


def _exactness(agreement: np.ndarray) -> np.ndarray:
    """Each node's share of the example's detail, counted as far as the picture has the very same there."""
    sums = agreement.sum(axis=1)
    return np.maximum(cosine(sums), 0) ** 8 * sums[1] / (sums[1].sum() + 1e-12)
