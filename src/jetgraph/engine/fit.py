"""What either solver makes of a graph in a picture."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..warp import affine_solver, size_and_angle, transform_points
from .deformation import Deformation, Grid


@dataclass(frozen=True, eq=False)
class Fit:
    deformation: Deformation
    nodes: np.ndarray
    """N×2: the graph's nodes in the picture, row by row."""
    shape: tuple[int, int]
    affine: np.ndarray
    """The 3×3 map from the frame that comes nearest to those."""
    score: float
    """1 for equal vectors, about 0 for unrelated ones."""
    likenesses: tuple[float, ...] = ()
    """The score is their mean over the levels of detail, if there are several."""
    sums: tuple[np.ndarray, ...] = ()
    """For each of those levels, see `Nodes.agreement`."""
    measurements: dict[str, float] = field(default_factory=dict)
    """For the decision."""

    @cached_property
    def pose(self) -> tuple[float, float, bool]:
        """Size, angle and mirroring."""
        return size_and_angle(self.affine)

    @cached_property
    def centre(self) -> list[float]:
        return self.affine[:2, 2].tolist()

    @property
    def stretch(self) -> float:
        """The log of the factor by which the object's proportions differ from the graph's."""
        (a, b), (c, d) = self.affine[:2, :2].tolist()
        turning, mirroring = math.hypot(a + d, b - c), math.hypot(a - d, b + c)
        return math.log((turning + mirroring + 1e-9) / (abs(turning - mirroring) + 1e-9))

    @property
    def is_folded(self) -> bool:
        """Whether a tenth of the grid's cells are turned over."""
        across, down = (np.diff(self.nodes.reshape(*self.shape, 2) @ (1, 1j), axis=axis) for axis in (1, 0))
        areas = (across[:-1].conj() * down[:, :-1]).imag * (-1 if self.pose[2] else 1)
        return bool(np.count_nonzero(areas < 0) > areas.size / 10)


class WeightedGrid:
    """A graph's nodes in its frame, and what each counts for in its pose."""

    def __init__(self, grid: Grid, weights: np.ndarray) -> None:
        self.grid, self.points, self.weights = grid, grid.points.reshape(-1, 2), weights.ravel() + 1e-6
        self.weights /= self.weights.sum()
        self._solver = affine_solver(self.points, self.weights)

    def bending(self, fit: Fit) -> float:
        """The nodes' mean distance from where the fit's affine map puts them, in the frame."""
        return float(np.hypot(*(transform_points(np.linalg.inv(fit.affine), fit.nodes) - self.points).T) @ self.weights)

    def fit(self, deformation: Deformation, score: float, **details: Any) -> Fit:
        nodes, affine = self.grid.nodes(deformation), np.eye(3)
        affine[:2] = (self._solver @ nodes).T
        return Fit(deformation, nodes, self.grid.shape, affine, score, **details)
