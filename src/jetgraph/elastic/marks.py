"""The last step for landmarks: each one looks, in fine detail, for its own surroundings."""

import numpy as np

from .bunch import Bunch
from .field import TERMS, Prior
from .frame import Placement, Points, on_picture
from .nodes import JET_STEP, Nodes
from .phase_jets import WAVELETS, phase_jets
from .view import Scene

# Pixels across the object, and at most this many to a pixel of the examples.
RESOLUTION = 256
MAGNIFICATION = 1.2
# In those pixels: the standard deviation of a landmark's window, and how far it looks.
WINDOW = 4.5
REACH = 6
# Jets along a window's side.
COUNT = 7
# In the object's units: how far a landmark is expected from where the field puts it.
FREEDOM = 0.012
# A shift's odds grow by a factor e for each 1 / SHARPNESS of similarity.
SHARPNESS = 25.0
# In the object's units: how far a landmark's shift carries its surroundings along.
CARRY = 0.03
# Of more landmarks than this, evenly spread ones look and the others follow them.
MAX_LOOKING = 128


class Marks:
    """A window of fine jets about each landmark. Without landmarks it shifts nothing."""

    def __init__(self, prior: Prior, bunch: Bunch) -> None:
        self._prior, self._anchors = prior, _spread_out(bunch.marks[~np.isnan(bunch.marks[:, 0])], MAX_LOOKING)
        self._count = len(bunch.marks)
        # The small diagonal lets landmarks that nearly coincide disagree.
        self._unmix = np.linalg.inv(_closeness(self._anchors, self._anchors) + 0.05 * np.eye(len(self._anchors)))
        if not len(self._anchors):
            return
        self._nearest = abs((bunch.marks @ (1, 1j))[:, None] - self._anchors @ (1, 1j)).argmin(axis=1)
        size = float(np.median([member.placement.size for member in bunch.members]))
        self._pixel = 1 / min(RESOLUTION, MAGNIFICATION * size)
        inner = JET_STEP * (np.arange(COUNT) - COUNT // 2)
        half = inner[-1] + REACH + WAVELETS.radius
        offsets = np.arange(-half, half + 1) * self._pixel
        self._across, self._down = (
            prior.terms((self._anchors[:, axis, None] + offsets).ravel(), axis).reshape(-1, len(offsets), TERMS)
            for axis in (0, 1)
        )
        window = np.exp(-0.5 * (inner**2 + inner[:, None] ** 2) / WINDOW**2)
        weights = []
        for member in bunch.members:
            view, places = member.cutout.view, self._places(member.placement)[:, half + inner[:, None], half + inner]
            seen = on_picture(places, view.scene.shape) * (1 if view.mask is None else view.mask.sample_at(places, 1))
            weights.append((seen * window / window.mean()).reshape(-1, COUNT))
        jets = (self._jets(member.cutout.view.scene, member.placement) for member in bunch.members)
        self._nodes = Nodes(jets, weights, COUNT, len(offsets), REACH)
        self._points = Points.of(prior, self._anchors)

    def _places(self, placement: Placement) -> np.ndarray:
        """(landmarks, side, side, 2): each window's pixels in the picture."""
        count, side = self._across.shape[:2]
        by_row = (self._across[:, None] @ placement.weights).reshape(count, TERMS, -1)
        return (self._down @ by_row).reshape(count, side, side, 2)

    def _jets(self, scene: Scene, placement: Placement) -> np.ndarray:
        """Of all windows, one below the other."""
        pixels = scene.sample_at(self._places(placement), self._pixel * placement.size)
        return phase_jets(pixels.reshape(-1, pixels.shape[-1]), scene.contrast)

    def shifts(self, scene: Scene, placement: Placement) -> tuple[np.ndarray, np.ndarray]:
        """How far the landmarks that look lie from where the field puts them, in the picture. And for every landmark,
        the share of its variance that is left: near 0 on a corner, ½ on an edge, 1 where nothing is recognised.
        """
        if not len(self._anchors):
            return np.empty((0, 2)), np.ones(self._count)
        jets, steps = self._jets(scene, placement), np.arange(-REACH, REACH + 1) * self._pixel
        mine = self._nodes.chosen(jets, False)
        similarities = self._nodes.similarities(mine, jets)[:, 0, : len(steps) ** 2].reshape(-1, len(steps), len(steps))
        odds = np.exp(SHARPNESS * similarities.astype(float) - 0.5 * (steps**2 + steps[:, None] ** 2) / FREEDOM**2)
        odds /= odds.sum(axis=(1, 2), keepdims=True)
        moves = np.stack([odds.sum(axis=1) @ steps, odds.sum(axis=2) @ steps], axis=-1)
        shifts = Points.of(self._prior, self._anchors + moves).places(placement) - self._points.places(placement)
        variances = (odds * (steps**2 + steps[:, None] ** 2)).sum(axis=(1, 2)) - (moves**2).sum(axis=1)
        return shifts, variances[self._nearest] / (2 * FREEDOM**2)

    def carrier(self, points: np.ndarray) -> np.ndarray:
        """N × landmarks: times `shifts`, it gives the shifts of N frame points."""
        return _closeness(points, self._anchors) @ self._unmix


def _closeness(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * (abs((points @ (1, 1j))[:, None] - others @ (1, 1j)) / CARRY) ** 2)


def _spread_out(points: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the points, each next one the furthest from those before it."""
    if len(points) <= count:
        return points
    chosen, nearest = [0], np.full(len(points), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(int(nearest.argmax()))
    return points[chosen]
