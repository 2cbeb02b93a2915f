"""One level of detail of a bunch graph, and one step of its elastic fit."""

import math
from dataclasses import dataclass

import numpy as np

from ..gabor.filters import BINOMIAL, blur
from ..runtime.kernels import kernel
from .deformation import Deformation, Grid
from .descriptor import Stack
from .field import Prior
from .nodes import STEP, Nodes
from .scene import Patch, Scene, on_picture, patch_side

# A shift's odds grow by a factor e for each 1 / SHARPNESS of similarity.
SHARPNESS = 8.0
# From this many teachers on, a place counts by this power of their agreement there, where that is below the mean.
MANY_TEACHERS, STABILITY = 4, 2


@dataclass(frozen=True)
class Detail:
    """Lengths are in pixels of the picture as it is bent into the frame."""

    resolution: int
    """Pixels across the object."""
    spacing: int
    """Between nodes."""
    reach: int
    """How far a node looks."""
    blurs: tuple[float, ...]
    """See `Prior.improve`."""
    rounds: int
    """How often the picture is bent anew."""
    chance: float = 0.0
    """The likeness that a search through unrelated pictures seldom passes."""
    weight: float = 1.5
    """Of the nodes against the prior."""


class Level:
    """A grid of nodes over the frame, at one resolution. It is given its examples by `learn`."""

    nodes: Nodes

    def __init__(self, detail: Detail, stack: Stack, prior: Prior, extent: tuple[float, float]) -> None:
        self.detail, self.stack, self._count = detail, stack, detail.spacing // STEP
        pixel = 1 / detail.resolution
        # Nodes on one line would leave the pose open.
        columns, rows = (max(2, math.ceil(side / pixel / detail.spacing - 0.2)) for side in extent)
        self.grid = Grid(prior, (rows, columns), detail.spacing * pixel)
        self.samples = Grid(prior, (rows * self._count, columns * self._count), STEP * pixel)
        """The places of the nodes' vectors."""
        self._patch, self._wide_patch = (
            Grid(
                prior,
                (patch_side(rows * self._count, STEP, margin), patch_side(columns * self._count, STEP, margin)),
                pixel,
            )
            for margin in (stack.radius, stack.radius + detail.reach)
        )

    def learn(self, lattices: list[np.ndarray], coverages: list[np.ndarray], teachers: int = 0) -> None:
        """Take each example's `lattice`, and what each of its `samples` counts for."""
        vectors, weights = np.array(lattices)[:, :-1], np.array(coverages)
        if teachers >= MANY_TEACHERS:
            weights = weights * _stability(vectors, weights.mean(axis=0))
        self.nodes = Nodes(vectors, weights, self._count, teachers=teachers)

    def lattice(self, scene: Scene, deformation: Deformation, wide: bool = False) -> np.ndarray:
        """At the `samples`, or `wide`: at every pixel that a node may move to."""
        grid, stride = (self._wide_patch, 1) if wide else (self._patch, STEP)
        patch = Patch(scene, grid.places(deformation), grid.spacing * deformation.size, stride, self.stack.radius)
        return self.stack.lattice(patch)

    def improve(
        self, scene: Scene, prior: Prior, deformation: Deformation, trust: np.ndarray | None = None
    ) -> Deformation:
        """With the same pose and a better field. `trust` is what each node counts for, up to 1."""
        detail = self.detail
        for _ in range(detail.rounds):
            lattice = self.lattice(scene, deformation, wide=True)
            volume = self.nodes.similarities(lattice, detail.spacing, detail.reach)
            volume[~on_picture(self.grid.places(deformation), scene.shape)] = 0  # there, only edge pixels continue
            if trust is not None:
                volume *= trust[..., None, None]
            odds = np.exp(_pooled(volume.reshape(*self.grid.shape, -1), SHARPNESS)).reshape(volume.shape)
            code = prior.rest() if deformation.code is None else deformation.code
            code = prior.improve(code, self.grid.terms, odds, 1 / detail.resolution, detail.weight, detail.blurs)
            deformation = Deformation(deformation.pose, prior.field(code), code)
        return deformation

    def agreement(self, scene: Scene, deformation: Deformation) -> np.ndarray:
        """See `Nodes.agreement`."""
        return self.nodes.agreement(self.lattice(scene, deformation), self.stack.groups)

    def likeness(self, sums: np.ndarray) -> float:
        """Of the whole graph, from its `agreement`."""
        return self.stack.likeness(sums.sum(axis=(2, 3)), float(self.nodes.weights.sum()))


def _stability(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(rows, columns), up to 1: low where the examples differ, as in a pattern or the background."""
    own = (vectors**2).sum(axis=(0, 1))
    shared, own = blur(np.array([(vectors.sum(axis=0) ** 2).sum(axis=0) - own, own]), BINOMIAL, 2)
    mean = (shared * weights).sum() / ((own * weights).sum() + 1e-9)
    return np.clip(shared / (own * mean + 1e-9), 0.2, 1) ** STABILITY


def local_likeness(sums: np.ndarray) -> np.ndarray:
    """(rows, columns): the cosine over each node and its neighbours, from a level's `agreement`."""
    return cosine(blur(sums.sum(axis=1), BINOMIAL, 1))


def cosine(sums: np.ndarray) -> np.ndarray:
    """From sums of mine · theirs, mine² and theirs² along the first axis."""
    return sums[0] / np.sqrt(sums[1] * sums[2] + 1e-12)


@kernel
def _pooled(volume: np.ndarray, gain: float) -> np.ndarray:
    """(rows, columns, shifts) times `gain`, with (1, 2, 1) smoothing over neighbouring nodes."""
    rows, columns, depth = volume.shape
    line, out = np.empty((columns + 2) * depth, np.float32), np.empty(volume.shape, np.float32)
    left, middle, right = line, line[depth:], line[2 * depth :]
    for i in range(rows):
        above, here = volume[max(i - 1, 0)].reshape(-1), volume[i].reshape(-1)
        below, row = volume[min(i + 1, rows - 1)].reshape(-1), out[i].reshape(-1)
        for n in range(len(here)):
            middle[n] = above[n] + np.float32(2) * here[n] + below[n]
        for n in range(depth):
            line[n], middle[len(here) + n] = middle[n], line[len(here) + n]
        for n in range(len(here)):
            row[n] = (left[n] + np.float32(2) * middle[n] + right[n]) * np.float32(gain / 16)
    return out
