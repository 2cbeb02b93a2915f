"""A model's own coordinates, and where they lie in a picture.

The *frame* has its origin at the object's centre and the object's size as its unit. In it, a bunch's examples have
all been bent into their mean shape.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..pyramid import Pyramid
from ..runtime.kernels import kernel
from .field import IDENTITY, TERMS, Prior


@dataclass(frozen=True, eq=False)
class Placement:
    """The frame's point p lies at `pose · (p + field(p))` in a picture."""

    pose: np.ndarray
    field: np.ndarray

    @classmethod
    def rigid(cls, pose: np.ndarray) -> "Placement":
        return cls(pose, np.zeros_like(IDENTITY))

    @cached_property
    def weights(self) -> np.ndarray:
        """(16, 16, 2): the whole map in terms of the field's functions."""
        weights = (self.field + IDENTITY).transpose(1, 2, 0) @ self.pose[:2, :2].T
        weights[0, 0] += self.pose[:2, 2]
        return weights

    @property
    def size(self) -> float:
        """About how many of the picture's pixels the frame's unit spans."""
        (a, c), (b, d) = self.weights[0, 1], self.weights[1, 0]
        return float(abs(a * d - b * c) ** 0.5)


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice of frame points about the origin."""

    xs: np.ndarray
    ys: np.ndarray
    spacing: float
    across: np.ndarray
    down: np.ndarray

    @classmethod
    def of(cls, prior: Prior, rows: int, columns: int, spacing: float) -> "Grid":
        xs, ys = ((np.arange(count) - (count - 1) / 2) * spacing for count in (columns, rows))
        return cls(xs, ys, spacing, prior.terms(xs, 0), prior.terms(ys, 1))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys), len(self.xs)

    @property
    def points(self) -> np.ndarray:
        return np.stack(np.meshgrid(self.xs, self.ys), axis=-1)

    def places(self, placement: Placement) -> np.ndarray:
        """(rows, columns, 2) in the picture."""
        return product(self.down, (self.across @ placement.weights).reshape(TERMS, -1)).reshape(*self.shape, 2)

    def pixels(self, picture: Pyramid, placement: Placement) -> np.ndarray:
        """The picture, bent into the frame."""
        return picture.sample_at(self.places(placement), self.spacing * placement.size)


@dataclass(frozen=True, eq=False)
class Points:
    """Scattered frame points. Missing ones stay NaN."""

    across: np.ndarray
    down: np.ndarray

    @classmethod
    def of(cls, prior: Prior, points: np.ndarray) -> "Points":
        return cls(prior.terms(points[:, 0], 0), prior.terms(points[:, 1], 1))

    def places(self, placement: Placement) -> np.ndarray:
        """N×2 in the picture."""
        by_column = product(self.down, placement.weights.reshape(TERMS, -1)).reshape(-1, TERMS, 2)
        return np.einsum("nj,njc->nc", self.across, by_column)


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` on this thread. At these sizes BLAS wakes its own, which stall when the cores are busy."""
    out = np.zeros((len(left), right.shape[1]))
    _add_product(np.ascontiguousarray(left), np.ascontiguousarray(right), out)
    return out


@kernel
def _add_product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(left)):
        sums = out[i]
        for k in range(len(right)):
            factor, row = left[i, k], right[k]
            for j in range(len(row)):
                sums[j] += factor * row[j]


def on_picture(points: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    x, y = points[..., 0], points[..., 1]
    return (x > -1) & (y > -1) & (x < shape[1]) & (y < shape[0])
