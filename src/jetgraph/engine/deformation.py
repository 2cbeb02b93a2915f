"""Where a graph lies in a picture.

A graph's *frame* has its origin at the object's centre and the object's size as its unit. In it, a bunch's examples
have all been bent into their mean shape.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..example import Box
from ..pyramid import Pyramid
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, load, splat, store_first, total
from ..warp import Warp, affine_solver, transform_points
from .field import IDENTITY, OVERHANG, TERMS, Prior, product
from .scene import View


@dataclass(frozen=True, eq=False)
class Deformation:
    """The frame's point p lies at `pose · (p + field(p))` in a picture."""

    pose: np.ndarray
    field: np.ndarray
    code: np.ndarray | None = None
    """The field in the terms of the prior that is fitting it."""

    @classmethod
    def rigid(cls, pose: np.ndarray) -> Deformation:
        return cls(pose, np.zeros_like(IDENTITY))

    @cached_property
    def weights(self) -> np.ndarray:
        """Float32 (2, 16, 16): the whole map as a field."""
        weights = self.pose[:2, :2] @ (self.field + IDENTITY).reshape(2, -1)
        weights[:, 0] += self.pose[:2, 2]
        return weights.astype(np.float32).reshape(2, TERMS, TERMS)

    @cached_property
    def size(self) -> float:
        """About how many of the picture's pixels the frame's unit spans."""
        ((_, a), (b, _)), ((_, c), (d, _)) = self.weights[:, :2, :2].tolist()
        return math.sqrt(abs(a * d - b * c))


class Grid:
    """A lattice of frame points about a centre."""

    def __init__(
        self, prior: Prior, shape: tuple[int, int], spacing: float, centre: np.ndarray | tuple = (0, 0)
    ) -> None:
        self.shape, self.spacing = shape, spacing
        self.xs, self.ys = (
            at + (np.arange(n) - (n - 1) / 2) * spacing for at, n in zip(centre, shape[::-1], strict=True)
        )
        self.terms = prior.grid_terms(self.xs, self.ys)

    @property
    def points(self) -> np.ndarray:
        """(rows, columns, 2)"""
        return np.stack(np.meshgrid(self.xs, self.ys), axis=-1)

    def places(self, deformation: Deformation) -> np.ndarray:
        """Float32 (2, rows, columns): x and y in the picture."""
        out = np.empty((2, *self.shape), np.float32)
        _grid_places(deformation.weights, self.terms.down, self.terms.across_t, out)
        return out

    def nodes(self, deformation: Deformation) -> np.ndarray:
        """The places as N×2."""
        return self.places(deformation).reshape(2, -1).T.astype(float)

    def nearest(self, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Of (rows, columns) values, those nearest to (..., 2) frame points."""
        steps = np.rint((np.nan_to_num(points) - (self.xs[0], self.ys[0])) / self.spacing).astype(int)
        return values[steps[..., 1].clip(0, len(self.ys) - 1), steps[..., 0].clip(0, len(self.xs) - 1)]

    def pixels(self, picture: Pyramid, deformation: Deformation) -> np.ndarray:
        """The picture, bent into the frame."""
        return picture.sample_at(self.places(deformation), self.spacing * deformation.size)


class Points:
    """Scattered frame points. Missing ones stay NaN."""

    def __init__(self, prior: Prior, points: np.ndarray) -> None:
        self._across, self._down = (prior.terms(points[:, axis], axis).astype(np.float32) for axis in (0, 1))

    def places(self, deformation: Deformation) -> np.ndarray:
        """N×2 in the picture."""
        out = np.empty((len(self._down), 2))
        _point_places(deformation.weights, self._down, self._across, out)
        return out


class WarpLattice:
    """The lattice of a `Warp` from an example: it covers the example's box and a margin, in `steps` to its size."""

    def __init__(self, view: View, to_example: np.ndarray, box: Box, steps: int) -> None:
        """The view's coverage says what each point counts for in the warp's matrix."""
        x, y, width, height = box
        sides, size = np.array([width, height]), math.sqrt(width * height)
        self._spacing = size / steps
        counts = np.ceil((sides + 2 * OVERHANG * size) / self._spacing).astype(int) + 1
        self._origin, self._shape = (x, y) + (sides - 1 - (counts - 1) * self._spacing) / 2, (*counts[::-1], 2)
        self.points = self._origin + self._spacing * np.indices(counts[::-1]).reshape(2, -1).T[:, ::-1]
        in_object = transform_points(np.linalg.inv(to_example @ view.pose), self.points)
        self._solver = affine_solver(self.points, view.coverage(in_object, 1 / steps) + 1e-6)

    def warp(self, places: np.ndarray, matrix: np.ndarray | None = None) -> Warp:
        """The one that takes `points` to these N×2 places, by default with the matrix that leaves the least to bend."""
        if matrix is None:
            matrix = np.vstack([np.einsum("an,nc->ca", self._solver, places), (0, 0, 1)])
        displacements = (transform_points(np.linalg.inv(matrix), places) - self.points).reshape(self._shape)
        return Warp(matrix, displacements, tuple(self._origin.tolist()), self._spacing)


@kernel
def _grid_places(weights: np.ndarray, down: np.ndarray, across: np.ndarray, out: np.ndarray) -> None:
    rows, columns = out.shape[1:]
    half = np.empty((rows, TERMS), np.float32)
    for axis in range(2):
        product(down, weights[axis], half)
        for i in range(rows):
            for j in range(0, columns, LANES):
                place = splat(0)
                for k in range(TERMS - 1, -1, -1):  # the large terms last, which keeps the digits of the small ones
                    place += broadcast(half, i * TERMS + k) * load(across, k * across.shape[1] + j)
                store_first(out, (axis * rows + i) * columns + j, place, columns - j)


@kernel
def _point_places(weights: np.ndarray, down: np.ndarray, across: np.ndarray, out: np.ndarray) -> None:
    half = np.empty((len(down), TERMS), np.float32)
    for axis in range(2):
        product(down, weights[axis], half)
        for n in range(len(out)):
            out[n, axis] = total(load(half, n * TERMS) * load(across, n * TERMS))
