"""The last step for landmarks: each one looks, in fine detail, for its own surroundings."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..shapes import comparable, fit_similarity, spread_out
from ..warp import transform_points
from .bunch import Bunch
from .deformation import Deformation, Grid, Points
from .descriptor import Stack
from .field import Prior
from .nodes import STEP, Nodes
from .scene import Patch, Scene

# Pixels across the object, and at most this many to a pixel of the examples.
RESOLUTION = 256
MAGNIFICATION = 1.2
# In those pixels: the standard deviation of a landmark's window, and how far it looks.
WINDOW = 4.5
REACH = 6
# Vectors along a window's side.
COUNT = 7
# In the object's units: how far a landmark is expected from where the field puts it.
FREEDOM = 0.016
# A shift's odds grow by a factor e for each 1 / SHARPNESS of similarity.
SHARPNESS = 40.0
# In the object's units: how far a landmark's shift carries its surroundings along.
CARRY = 0.03
# Of more landmarks than this, evenly spread ones look and the others follow them.
MAX_LOOKING = 128
# Fewer landmarks than this are judged as so many.
FEWEST = 4


class Refinement(NamedTuple):
    shifts: np.ndarray
    """How far the landmarks that look lie from where the field puts them, in the picture."""
    similarities: np.ndarray
    """The best that each of those finds."""
    variances: np.ndarray
    """The share that is left, for every landmark: near 0 on a corner, ½ on an edge, 1 where nothing is recognised."""

    def sureness(self, likenesses: np.ndarray) -> np.ndarray:
        """About the chance that a landmark of a sound match lies within 3% of the shape's diagonal (a logistic fit)."""
        return 1 / (1 + (self.variances + 0.016) * np.exp(1.65 - 2.5 * likenesses))

    def measurements(self, marks: np.ndarray, placed: np.ndarray, likenesses: np.ndarray) -> dict[str, float]:
        """For the question `landmarks`, from their places in frame and picture, and the likeness around each."""
        known = ~np.isnan(marks[:, 0])
        marks, placed, bent = marks[known], placed[known], 0.0
        if comparable(marks, placed):
            upright = transform_points(np.linalg.inv(fit_similarity(marks, placed)), placed)
            bent = np.linalg.norm(upright - marks, axis=1).mean() / np.linalg.norm(np.ptp(marks, axis=0))
        return {
            "unlike": 1 - float(likenesses[known].mean()),
            "worst": 1 - float(np.sort(self.similarities)[: math.ceil(len(self.similarities) / 3)].mean()),
            "bent": float(bent),
            "few": max(len(marks), FEWEST) ** -0.5,  # the mean error of few points strays further
        }


class LandmarkRefiner:
    """A window of fine vectors about each landmark. Without landmarks it shifts nothing."""

    def __init__(self, stack: Stack, prior: Prior, bunch: Bunch) -> None:
        self._stack, self._prior, self._count = stack, prior, len(bunch.marks)
        known = bunch.marks[~np.isnan(bunch.marks[:, 0])]
        self._anchors = known[spread_out(known @ (1, 1j), MAX_LOOKING)]
        # The small diagonal lets landmarks that nearly coincide disagree.
        self._unmix = np.linalg.inv(_closeness(self._anchors, self._anchors) + 0.05 * np.eye(len(self._anchors)))
        if not len(self._anchors):
            return
        self._nearest = abs((bunch.marks @ (1, 1j))[:, None] - self._anchors @ (1, 1j)).argmin(axis=1)
        self._pixel = 1 / min(RESOLUTION, MAGNIFICATION * bunch.size)
        inner = STEP * (np.arange(COUNT) - COUNT // 2)
        half = inner[-1] + REACH + stack.radius
        self._side = 2 * half + 1
        self._windows = [Grid(prior, (self._side, self._side), self._pixel, anchor) for anchor in self._anchors]
        rows, columns = (
            (half + self._side * np.arange(len(self._anchors))[:, None] + inner).reshape(-1, 1),
            half + inner,
        )
        bell = np.tile(np.exp(-0.5 * (inner**2 + inner[:, None] ** 2) / WINDOW**2), (len(self._anchors), 1))
        vectors, weights = [], []
        for member in bunch.marked:  # a teacher's points would only add their own error
            patch = self._patch(member.crop.view.scene, member.deformation)
            seen = np.vstack([member.seen(window) for window in self._windows])[rows, columns]
            vectors.append(stack.lattice(patch)[:-1, rows - stack.radius, columns - stack.radius])
            weights.append(seen * bell / bell.mean())
        self._nodes = Nodes(np.array(vectors), np.array(weights), COUNT, lone=True)
        self._points = Points(prior, self._anchors)

    def _patch(self, scene: Scene, deformation: Deformation) -> Patch:
        """All windows, one below the other."""
        places = np.concatenate([window.places(deformation) for window in self._windows], axis=1)
        return Patch(scene, places, self._pixel * deformation.size, 1, self._stack.radius)

    def look(self, scene: Scene, deformation: Deformation) -> Refinement:
        if not len(self._anchors):
            return Refinement(np.empty((0, 2)), np.empty(0), np.ones(self._count))
        lattice, steps = (
            self._stack.lattice(self._patch(scene, deformation)),
            np.arange(-REACH, REACH + 1) * self._pixel,
        )
        similarities = self._nodes.similarities(lattice, self._side, REACH)[:, 0]
        odds = np.exp(SHARPNESS * similarities.astype(float) - 0.5 * (steps**2 + steps[:, None] ** 2) / FREEDOM**2)
        odds /= odds.sum(axis=(1, 2), keepdims=True)
        moves = np.stack([odds.sum(axis=1) @ steps, odds.sum(axis=2) @ steps], axis=-1)
        shifts = Points(self._prior, self._anchors + moves).places(deformation) - self._points.places(deformation)
        variances = (odds * (steps**2 + steps[:, None] ** 2)).sum(axis=(1, 2)) - (moves**2).sum(axis=1)
        return Refinement(shifts, similarities.max(axis=(1, 2)), variances[self._nearest] / (2 * FREEDOM**2))

    def carrier(self, points: np.ndarray) -> Callable[[Deformation, np.ndarray], np.ndarray]:
        """What places N×2 frame points: they follow a deformation, and the `shifts` near a landmark."""
        return partial(_carried, Points(self._prior, points), _closeness(points, self._anchors) @ self._unmix)


def _carried(points: Points, shares: np.ndarray, deformation: Deformation, shifts: np.ndarray) -> np.ndarray:
    return points.places(deformation) + np.einsum("na,ca->nc", shares, np.ascontiguousarray(shifts.T))


def _closeness(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (abs((points @ (1, 1j))[:, None] - others @ (1, 1j)) / CARRY) ** 2)
