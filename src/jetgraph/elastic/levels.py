"""One level of detail of a bunch graph, and one step of its elastic fit."""

import math
from dataclasses import dataclass

import numpy as np

from ..runtime.lanes import LANES
from .bunch import Bunch
from .field import Prior
from .frame import Grid, Placement
from .nodes import JET_STEP, Nodes
from .phase_jets import WAVELETS, phase_jets, smooth
from .view import Scene

# A shift's odds grow by a factor e for each 1 / SHARPNESS of similarity.
SHARPNESS = 8.0
# The chance that a node shows nothing of the object, so that it cannot pull without limit.
OUTLIERS = 0.15

# Nodes on this rim of the box see what lies around the object. A rigid fit does without them if this share is left.
RIM, MIN_INNER = 0.1, 0.3
# Which of a jet's values belong together: the phases of each of four orientations, and the magnitudes.
_GROUPS = np.eye(5)[[4] * 8 + [0, 1, 2, 3] * 2]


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
    chance: float
    """The likeness that a search through unrelated pictures seldom passes."""
    weight: float = 1.5
    """Of the nodes against the prior."""


class Level:
    """A grid of nodes over the frame, at one resolution."""

    def __init__(self, detail: Detail, prior: Prior, bunch: Bunch) -> None:
        self.detail = detail
        pixel, count = 1 / detail.resolution, detail.spacing // JET_STEP
        columns, rows = (max(1, math.ceil(side / pixel / detail.spacing - 0.2)) for side in bunch.extent)
        self.grid = Grid.of(prior, rows, columns, detail.spacing * pixel)
        self._terms = prior.node_terms(self.grid.xs, self.grid.ys)
        margin = 2 * (detail.reach + WAVELETS.radius) + 1 - JET_STEP
        self._patch = Grid.of(prior, rows * detail.spacing + margin, columns * detail.spacing + margin, pixel)
        samples = Grid.of(prior, rows * count, columns * count, JET_STEP * pixel)
        self.nodes = Nodes(
            (self._jets(member.cutout.view.scene, member.placement) for member in bunch.members),
            [member.coverage(samples, bunch.extent) for member in bunch.members],
            count,
            detail.spacing,
            detail.reach,
        )
        depths = (np.array(bunch.extent) / 2 - abs(self.grid.points)) / np.minimum(RIM, np.array(bunch.extent) / 4)
        inner = depths.min(axis=-1) > 1
        enough = self.nodes.weights[inner].sum() > MIN_INNER * self.nodes.weights.sum()
        self._inner = (inner | ~enough)[..., None].astype(np.float32)

    def _jets(self, scene: Scene, placement: Placement) -> np.ndarray:
        return phase_jets(self._patch.pixels(scene, placement), scene.contrast)

    def improve(self, scene: Scene, prior: Prior, pose: np.ndarray, code: np.ndarray) -> np.ndarray:
        """A better code for the field that follows `pose`."""
        detail, side = self.detail, 2 * self.detail.reach + 1
        for _ in range(detail.rounds):
            jets = self._jets(scene, Placement(pose, prior.field(code)))
            similarities = self.nodes.similarities(self.nodes.chosen(jets, True), jets)
            volume = smooth(similarities * self._inner if prior.is_rigid else similarities, 1)
            odds = np.exp(np.float32(SHARPNESS) * volume[..., : side * side])
            odds *= (1 - OUTLIERS) * side * side / odds.sum(axis=-1, keepdims=True)
            odds = (odds + OUTLIERS).reshape(*self.grid.shape, side, side)
            code = prior.improve(code, self._terms, odds, 1 / detail.resolution, detail.weight, detail.blurs)
        return code

    def agreement(self, scene: Scene, placement: Placement) -> np.ndarray:
        """See `Nodes.agreement`."""
        jets = self._jets(scene, placement)
        return self.nodes.agreement(self.nodes.chosen(jets, True), jets)

    def without_rim(self, sums: np.ndarray) -> np.ndarray:
        return sums * self._inner

    def departure(self, scene: Scene, placement: Placement) -> np.ndarray:
        """See `Nodes.departure`."""
        return self.nodes.departure(self._jets(scene, placement))


def cosine(sums: np.ndarray) -> np.ndarray:
    """From sums of mine · theirs, mine² and theirs² along the first axis."""
    return sums[0] / np.sqrt(sums[1] * sums[2] + 1e-12)


def likeness(sums: np.ndarray) -> float:
    """Of a whole graph: the mean cosine of the magnitudes and of each orientation's phase.

    Orientations count alike, however strong, since one long edge can be found in any picture.
    """
    return float(cosine(sums.reshape(3, -1, LANES).sum(axis=1) @ _GROUPS).mean())
