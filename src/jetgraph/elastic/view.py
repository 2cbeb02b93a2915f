"""An object as one picture shows it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..example import Box
from ..pyramid import Pyramid
from ..warp import similarity_matrix


class Scene(Pyramid):
    """A picture's pyramid, with what the matcher needs to know about its contrast."""

    @cached_property
    def contrast(self) -> float:
        """The standard deviation of brightness, from at most 64 × 64 pixels. Above rounding errors, and never 0."""
        height, width = self.shape
        some = self.level(0)[:: height // 64 + 1, :: width // 64 + 1].astype(float)
        return float(max(some.std(), 1e-4 * abs(some[0, 0])) or 1e-3 * abs(self.level(0)).max() or 1)


@dataclass(frozen=True, eq=False)
class View:
    """An object's own coordinates have the origin at its centre, and its size (√area of its box) as the unit.

    A *pose* is the 3×3 affine matrix from there to a picture's pixels.
    """

    scene: Scene
    pose: np.ndarray
    extent: tuple[float, float]
    """Width and height in the object's units."""
    mask: Pyramid | None = None
    """1 on the object, in the scene's pixels."""

    @classmethod
    def of_box(cls, scene: Scene, box: Box, mask: np.ndarray | None = None) -> "View":
        x, y, width, height = box
        size = float(np.sqrt(width * height))
        pose = similarity_matrix(np.zeros(2), np.array([x + (width - 1) / 2, y + (height - 1) / 2]), size)
        return cls(scene, pose, (width / size, height / size), None if mask is None else Pyramid(mask))

    @property
    def size(self) -> float:
        """In the scene's pixels."""
        return float(np.sqrt(abs(np.linalg.det(self.pose))))

    def coverage(self, points: np.ndarray, spacing: float) -> np.ndarray:
        """From 0 to 1: how much of the cell around each of the (..., 2) object points belongs to the object."""
        inside = np.clip((np.array(self.extent) / 2 - abs(points)) / spacing + 0.5, 0, 1).prod(axis=-1)
        if self.mask is not None:
            inside *= self.mask.sample_at(points @ self.pose[:2, :2].T + self.pose[:2, 2], spacing * self.size)
        return inside.astype(np.float32)


def lattice_points(rows: int, columns: int, spacing: float) -> np.ndarray:
    """(rows, columns, 2) points about the origin."""
    points = np.empty((rows, columns, 2))
    points[..., 0] = (np.arange(columns) - (columns - 1) / 2) * spacing
    points[..., 1] = (np.arange(rows)[:, None] - (rows - 1) / 2) * spacing
    return points
