"""Which sizes, angles, places, colours and hands are usual in a folder."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..warp import similarity_matrix, size_and_angle, transform_points
from .scene import Scene, lattice_points

# Multiples of an aspect's least width, and shares of the objects that follow no rule. The pair that best predicts an
# object that is left out is used, so an aspect that varies freely costs nothing.
WIDTHS, STRAYS = (1, 1.5, 2.2, 3.3, 5), (1.0, 0.5, 0.2, 0.05)
# Objects that follow no rule are taken to have been seen this often, so that a few pictures make no rule.
UNSEEN = 2.0
# An aspect is no surprise while its density is within this many nats of a typical object's.
TOLERANCE = 0.5
# From this many objects on, the usual sizes are theirs, but for a share at either end.
MANY, ODD_SIZES = 10, 0.02


class Aspect(NamedTuple):
    width: float
    """The least standard deviation of a kernel."""
    span: float
    """Of the values that follow no rule, along each dimension."""
    dimensions: int


# Log size; the centre in shares of the frame; chroma.
SIZE, PLACE, COLOUR = Aspect(0.12, 2, 1), Aspect(0.05, 1, 2), Aspect(0.07, 1.5, 2)
MIDDLE = lattice_points(4, 4, 0.12)

SIGHTING = np.dtype([*((name, complex) for name in ("pixels", "share", "turn", "place", "colour")), ("mirrored", int)])


def sighting(pose: np.ndarray, shape: tuple[int, int], colour: complex) -> np.ndarray:
    """The aspects of an object at this pose, in a picture of this shape."""
    size, angle, mirrored = size_and_angle(pose)
    pixels, place = math.log(size + 1e-9), complex(pose[0, 2] / shape[1], pose[1, 2] / shape[0])
    turn = np.exp(1j * math.radians(angle))
    return np.array((pixels, pixels - math.log(math.prod(shape)) / 2, turn, place, colour, mirrored), SIGHTING)


def colour_at(scene: Scene, pose: np.ndarray) -> complex:
    """The mean chroma of an object's middle; NaN in a grey picture."""
    if scene.chroma is None:
        return complex("nan")
    places = np.moveaxis(transform_points(pose, MIDDLE), -1, 0)
    return complex(*scene.chroma.sample_at(places, size_and_angle(pose)[0] / 8).mean(axis=(1, 2)))


class _Density:
    """A kernel density over one aspect, on a floor."""

    def __init__(self, aspect: Aspect, values: np.ndarray, weights: np.ndarray) -> None:
        self._aspect, self._values = aspect, np.nan_to_num(values)
        self._weights = weights = weights * ~np.isnan(values)
        others = weights * (1 - np.eye(len(values)))
        choices = [(aspect.width * factor, strays) for strays in STRAYS for factor in WIDTHS]
        gains = [weights @ np.log(self._density(self._values, others, *choice)) for choice in choices]
        self._choice = choices[int(np.argmax(gains))]
        self.gain = float(max(gains) / (weights.sum() + 1e-9))
        """The mean log of the factor by which it predicts an object better than the floor alone."""

    def _density(self, at: np.ndarray, weights: np.ndarray, width: float, strays: float) -> np.ndarray:
        """Over that of the floor alone."""
        kernels = np.exp(-0.5 * (abs(at[:, None] - self._values) / width) ** 2)
        kernels *= (self._aspect.span / (math.sqrt(2 * math.pi) * width)) ** self._aspect.dimensions
        return strays + (1 - strays) * ((kernels * weights).sum(axis=1) + UNSEEN) / (weights.sum(axis=-1) + UNSEEN)

    def surprise(self, values: np.ndarray) -> np.ndarray:
        return np.fmax(self.gain - TOLERANCE - np.log(self._density(values, self._weights, *self._choice)), 0)


class PosePrior:
    """From an array of `sighting`s, each of which counts with a weight."""

    def __init__(self, seen: np.ndarray, weights: np.ndarray) -> None:
        sizes = {name: _Density(SIZE, seen[name], weights) for name in ("share", "pixels")}
        self._size = max(sizes, key=lambda name: sizes[name].gain)
        others = {"place": PLACE, "colour": COLOUR}  # an angle outside the first range has its own price
        self._densities = {name: _Density(aspect, seen[name], weights) for name, aspect in others.items()}
        self._densities[self._size] = sizes[self._size]
        hands = np.bincount(seen["mirrored"], weights, 2) + UNSEEN / 2
        self._hands = np.maximum(np.log(hands.max() / hands) - TOLERANCE, 0)
        self._seen, self._weights = seen, weights

    def surprise(self, seen: np.ndarray) -> np.ndarray:
        """In nats, for each `sighting`; 0 for a usual one."""
        return self._hands[seen["mirrored"]] + sum(one.surprise(seen[name]) for name, one in self._densities.items())

    def surprise_at(self, scene: Scene, poses: Sequence[np.ndarray]) -> np.ndarray:
        return self.surprise(np.array([sighting(pose, scene.shape, colour_at(scene, pose)) for pose in poses]))

    def typical(self, shape: tuple[int, int]) -> np.ndarray:
        """The pose of the object that is most like the others, in a picture of this shape."""
        apart = sum(abs(self._seen[name][:, None] - self._seen[name]) for name in (self._size, "turn", "place"))
        one = self._seen[(apart @ self._weights).argmin()]
        size = math.exp(one[self._size].real) * self._unit(shape)
        centre = np.array([one["place"].real * shape[1], one["place"].imag * shape[0]])
        return similarity_matrix(np.zeros(2), centre, size, np.angle(one["turn"], deg=True), one["mirrored"])

    def _unit(self, shape: tuple[int, int]) -> float:
        return math.sqrt(math.prod(shape)) if self._size == "share" else 1

    def sizes(self, shape: tuple[int, int]) -> tuple[float, float] | None:
        """The usual range in a picture of this shape, in pixels. None if too few objects have been seen."""
        logs = self._seen[self._size].real
        if len(set(logs[self._weights > 0])) < MANY:
            return None
        ranked = np.argsort(logs, kind="stable")
        ends = np.searchsorted(np.cumsum(self._weights[ranked]) / self._weights.sum(), (ODD_SIZES, 1 - ODD_SIZES))
        low, high = (self._unit(shape) * np.exp(logs[ranked[ends]] + (-SIZE.width, SIZE.width))).tolist()
        return low, high

    def share_beyond(self, angle: float) -> float:
        """Of the objects, those that are turned by more than so many degrees."""
        return float(self._weights @ (abs(np.angle(self._seen["turn"], deg=True)) > angle) / self._weights.sum())
