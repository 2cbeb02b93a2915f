"""The smooth map from an example's pixels to a picture's."""

import math
from dataclasses import dataclass

import numpy as np

from .runtime.kernels import kernel

# Newton steps of the inverse; smooth fields settle to a hundredth of a pixel in three or four.
INVERSE_STEPS = 12


def similarity_matrix(
    source: np.ndarray, target: np.ndarray, scale: float = 1.0, angle: float = 0.0, mirrored: bool = False
) -> np.ndarray:
    """The 3×3 map that mirrors left-right, scales and turns about `source`, and moves it to `target`."""
    cos, sin = scale * math.cos(math.radians(angle)), scale * math.sin(math.radians(angle))
    flip = -1.0 if mirrored else 1.0
    matrix = np.array([[cos * flip, sin, 0.0], [-sin * flip, cos, 0.0], [0.0, 0.0, 1.0]])
    matrix[:2, 2] = target - matrix[:2, :2] @ source
    return matrix


def transform_points(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 3×3 affine matrix to (..., 2) points."""
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def size_and_angle(matrix: np.ndarray) -> tuple[float, float, bool]:
    """Scale, angle and mirroring of an affine matrix: the inverse of `similarity_matrix`."""
    (a, b), (c, d) = matrix[:2, :2].tolist()
    determinant = a * d - b * c
    if determinant < 0:
        a, c = -a, -c
    return math.sqrt(abs(determinant)), math.degrees(math.atan2(b - c, a + d)), determinant < 0


def affine_solver(sources: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """3×N: `(solver @ targets).T` is the weighted least-squares 2×3 map from the N×2 `sources` to their targets.

    The sources that have weight must not lie on one line.
    """
    design = np.column_stack([sources, np.ones(len(sources))])
    weighted = design.T * weights
    return np.linalg.inv(weighted @ design) @ weighted


def fit_homography(sources: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """The 3×3 projective map between N×2 points, by the normalised linear method, and the mean distance it leaves."""
    to_source, to_target = (
        similarity_matrix(one.mean(axis=0), np.zeros(2), 1 / one.std(axis=0).mean()) for one in (sources, targets)
    )
    ours, (x, y) = (
        np.column_stack([transform_points(to_source, sources), np.ones(len(sources))]),
        transform_points(to_target, targets).T,
    )
    rows = np.block([[ours, 0 * ours, -x[:, None] * ours], [0 * ours, ours, -y[:, None] * ours]])
    matrix = np.linalg.inv(to_target) @ np.linalg.svd(rows, full_matrices=False)[2][-1].reshape(3, 3) @ to_source
    mapped = np.column_stack([sources, np.ones(len(sources))]) @ matrix.T
    return matrix / mapped[:, 2].mean(), float(np.linalg.norm(mapped[:, :2] / mapped[:, 2:] - targets, axis=1).mean())


@dataclass(frozen=True, eq=False)
class Warp:
    """Maps an example's point p to `matrix · (p + displacement(p))` in a picture.

    The displacement is bilinear between lattice points and constant beyond the outer ones.
    """

    matrix: np.ndarray
    """3×3, affine."""
    displacements: np.ndarray | None = None
    """(rows, columns, 2) in the example's pixels; entry [i, j] belongs to `origin + spacing · (j, i)`."""
    origin: tuple[float, float] = (0.0, 0.0)
    """In the example's pixels."""
    spacing: float = 1.0
    """Between lattice points, in the example's pixels."""

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Where the example's points lie in the picture.

        Parameters
        ----------
        points
            (..., 2) as (x, y). NaN stays NaN.

        Returns
        -------
        ndarray
            Of the same shape.
        """
        return transform_points(self.matrix, self._displace(np.asarray(points, np.float64), inverse=False))

    def inverse(self, points: np.ndarray) -> np.ndarray:
        """Where the picture's points lie in the example.

        Parameters
        ----------
        points
            (..., 2) as (x, y).

        Returns
        -------
        ndarray
            Of the same shape.
        """
        return self._displace(transform_points(np.linalg.inv(self.matrix), np.asarray(points)), inverse=True)

    def _displace(self, points: np.ndarray, inverse: bool) -> np.ndarray:
        if self.displacements is None:
            return points
        lattice = np.ascontiguousarray((points.reshape(-1, 2) - self.origin) / self.spacing)
        _displace(np.ascontiguousarray(self.displacements / self.spacing, np.float64), lattice, inverse)
        return (lattice * self.spacing + self.origin).reshape(points.shape)


@kernel
def _field_at(field: np.ndarray, x: float, y: float, axis: int) -> tuple[float, float, float]:
    """One component of the bilinear field, and its slopes along x and y."""
    rows, columns = field.shape[:2]
    inside_x, inside_y = min(max(x, 0.0), columns - 1.0), min(max(y, 0.0), rows - 1.0)
    j, i = int(inside_x), int(inside_y)
    right, below = min(j + 1, columns - 1), min(i + 1, rows - 1)
    u, v = inside_x - j, inside_y - i
    top_slope = field[i, right, axis] - field[i, j, axis]
    bottom_slope = field[below, right, axis] - field[below, j, axis]
    top, bottom = field[i, j, axis] + u * top_slope, field[below, j, axis] + u * bottom_slope
    along_x = (top_slope + v * (bottom_slope - top_slope)) * (inside_x == x)
    return top + v * (bottom - top), along_x, (bottom - top) * (inside_y == y)


@kernel
def _displace(field: np.ndarray, points: np.ndarray, inverse: bool) -> None:
    for n in range(len(points)):
        x, y = goal_x, goal_y = points[n, 0], points[n, 1]
        if not (abs(x) < np.inf and abs(y) < np.inf):
            continue
        for _ in range(INVERSE_STEPS):
            dx, dx_x, dx_y = _field_at(field, x, y, 0)
            dy, dy_x, dy_y = _field_at(field, x, y, 1)
            if not inverse:
                x, y = x + dx, y + dy
                break
            miss_x, miss_y = x + dx - goal_x, y + dy - goal_y
            if abs(miss_x) + abs(miss_y) < 1e-4:
                break
            determinant = max((1 + dx_x) * (1 + dy_y) - dx_y * dy_x, 0.25)  # a fold must not throw the point away
            x -= ((1 + dy_y) * miss_x - dx_y * miss_y) / determinant
            y -= ((1 + dx_x) * miss_y - dy_x * miss_x) / determinant
        points[n, 0], points[n, 1] = x, y
