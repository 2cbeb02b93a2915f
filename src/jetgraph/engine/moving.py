"""Landmarks that move on their own, as a paw's do. No smooth field follows them, so they are searched for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Protocol

import numpy as np

from ..pyramid import affine_places
from ..results import Match
from ..shapes import align_shapes, comparable, fit_similarity, mean_of_known, spread_out
from ..warp import similarity_matrix, size_and_angle, transform_points
from .bunch import Bunch
from .crop import Crop
from .deformation import Deformation
from .ranges import SMALLEST_SIZE, Range
from .scene import Scene, View

# Lengths are in diagonals of an example's landmarks. A quarter of the examples put a moving landmark this far from its
# usual place, which one slip of the hand among five does not. Landmarks of the body stay within about the second.
MOVING, STILL = 0.2, 0.05
# It also moves so many times as far as the stillest quarter. If all do, the specimens just differ in shape.
CONTRAST = 10.0
# What it costs to take an example for a mirror image: more than two landmarks that are far off. And for how many
# landmarks a change of the body's size and angle counts.
MIRROR_COST, POSE_COST = 10.0, 3.0
# The body is sought among the pairs of so many landmarks.
CANDIDATES = 16
# Landmarks that always lie this near to one another are one part. Its box is at least as wide.
PART = 0.4
# A part is searched for this far around the places where the examples have it.
ROOM = 0.4
# Pixels to a diagonal, at most.
RESOLUTION = 256
# Beside the body, against each example.
SCALES, ANGLES = (0.85, 1.18), (-45.0, 45.0)
# Examples that give a view of the part.
MAX_VIEWS = 10
# A view's vote grows by a factor e for each 1 / SHARPNESS of its score.
SHARPNESS = 20.0


class Finder(Protocol):
    def match(self, scene: Scene, scale: Range | None, angle: Range | None, mirror: bool) -> Match: ...


def moving_parts(shapes: Sequence[np.ndarray]) -> list[np.ndarray]:
    """From the examples' N×2 landmarks: the indices of each part that moves against the rest."""
    usable = [one for one in shapes if one.shape == shapes[0].shape and comparable(shapes[0], one)]
    if len(usable) < 2:
        return []
    aligned = align_shapes(usable) @ (1, 1j)
    if _departures(aligned).max() < MOVING / 2 * np.median(_diagonals(aligned)):
        return []
    departures = _departures(points := _on_body(np.array(usable) @ (1, 1j)))
    left, parts = np.flatnonzero(departures > max(MOVING, CONTRAST * np.quantile(departures, 0.25))), []
    while len(left):
        is_near = np.fmax.reduce(abs(points[:, left] - points[:, left[:1]])) < PART
        parts.append(left[is_near])
        left = left[~is_near]
    return parts


def _diagonals(points: np.ndarray) -> np.ndarray:
    return np.hypot(*(np.nanmax(one, axis=1) - np.nanmin(one, axis=1) for one in (points.real, points.imag)))[:, None]


def _departures(points: np.ndarray) -> np.ndarray:
    """For each of the complex (examples, N) landmarks, how far the outer quarter of examples put it from the mean."""
    distances = abs(points - mean_of_known(points))
    return np.nanquantile(np.where(np.isnan(distances).all(axis=0), 0, distances), 0.75, axis=0)


def _on_body(points: np.ndarray) -> np.ndarray:
    """The shapes, laid on the two landmarks that hold most others still. Least squares would follow what moves."""
    shared, sizes = np.flatnonzero(~np.isnan(points).any(axis=0)), _diagonals(points)
    best, least = np.zeros_like(points), np.inf
    for first, second in combinations(shared[spread_out(points[0, shared], CANDIDATES)], 2):
        base = points[:, [second]] - points[:, [first]]
        if not base.all():
            continue
        laid, units = (points - points[:, [first]]) / base, abs(base) / sizes
        plain, mirrored = (_cost((one - laid[0]) * units) for one in (laid, laid.conj()))
        laid = np.where(mirrored + MIRROR_COST < plain, laid.conj(), laid)
        misses = (laid - mean_of_known(laid)) * np.maximum(units, np.median(units))
        # Among few landmarks, the body is also known by turning and growing least from picture to picture.
        if (cost := (_cost(misses) + POSE_COST * _cost(np.log(base / np.roll(base, 1)) / 2)).sum()) < least:
            best, least = laid * np.median(units), cost
    return best


def _cost(misses: np.ndarray) -> np.ndarray:
    return np.nansum(np.log1p(abs(misses / STILL) ** 2), axis=1, keepdims=True)


class MovingPart:
    """Each example's view of the part is a graph of its own. Pictures are first turned and scaled as the body is."""

    def __init__(
        self, bunch: Bunch, shapes: Sequence[np.ndarray], indices: np.ndarray, graph_of: Callable[[list[Crop]], Finder]
    ) -> None:
        """The bunch is of the body; `shapes` are its members' landmarks, in their own pictures."""
        self.indices, self._bunch = indices, bunch
        marked = [
            (member, transform_points(np.linalg.inv(member.crop.to_example @ self._pose(member.deformation)), shape))
            for member, shape in zip(bunch.members, shapes, strict=False)
            if len(shape) and not np.isnan(shape[indices]).all()
        ]
        self.may_hide = len(marked) < sum(len(shape) > 0 for shape in shapes)
        """Some examples lack it, so a picture is no less reliable without it."""
        in_frame = np.array([shape for _, shape in marked])
        diagonal = float(np.median(_diagonals(in_frame @ (1, 1j))))
        low, high = (end(in_frame[:, indices], axis=(0, 1)) for end in (np.nanmin, np.nanmax))
        self._pixel = max(max(diagonal, *(high - low) / 2) / RESOLUTION, 1 / bunch.size)
        self._centre = (low + high) / 2
        self._shape = np.ceil((high - low + 2 * ROOM * diagonal)[::-1] / self._pixel).astype(int).tolist()
        self._side = max(PART * diagonal / self._pixel, SMALLEST_SIZE)
        self._graphs = []
        for member, shape in marked[:: math.ceil(len(marked) / MAX_VIEWS)]:
            scene, _ = self._upright(member.crop.view.scene, member.deformation)
            points = transform_points(np.linalg.inv(self._to_frame), shape[indices])
            self._graphs.append(graph_of([_crop_around(scene, points, self._side)]))

    @property
    def _to_frame(self) -> np.ndarray:
        return similarity_matrix((np.array(self._shape[::-1]) - 1) / 2, self._centre, self._pixel)

    def _pose(self, deformation: Deformation) -> np.ndarray:
        return fit_similarity(self._bunch.anchors, self._bunch.places(deformation))

    def _upright(self, scene: Scene, deformation: Deformation) -> tuple[Scene, np.ndarray]:
        """Where the part may be, and the map from there to the picture."""
        matrix = self._pose(deformation) @ self._to_frame
        places = affine_places(matrix, tuple(self._shape))
        return scene.resampled(places, size_and_angle(matrix)[0]), matrix

    def place(self, scene: Scene, body: Deformation) -> Match:
        """The best view's match, with the landmarks on which it and those near it agree."""
        upright, matrix = self._upright(scene, body)
        matches = [graph.match(upright, SCALES, ANGLES, False) for graph in self._graphs]
        best, points = max(matches, key=lambda match: match.score), np.array([match.landmarks for match in matches])
        agrees = np.nan_to_num(np.linalg.norm(points - best.landmarks, axis=2)).max(axis=1) < self._side / 2
        votes = agrees * np.exp(SHARPNESS * np.array([match.score for match in matches])) + 1e-9
        points = np.ma.filled(np.ma.average(np.ma.masked_invalid(points), axis=0, weights=votes), np.nan)
        return replace(best, landmarks=transform_points(matrix, points))


def _crop_around(scene: Scene, points: np.ndarray, side: float) -> Crop:
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    sides = np.maximum(high - low + side / 2, side)
    box = (*((low + high - sides + 1) / 2).tolist(), *sides.tolist())
    return Crop(View.of_box(scene, box), np.eye(3), box, scene.shape, points, (), None).focused(points)
