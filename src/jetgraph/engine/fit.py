"""What either solver makes of a graph in a picture."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..warp import affine_solver, size_and_angle
from .deformation import Deformation, Grid


@dataclass(frozen=True, eq=False)
class Fit:
    deformation: Deformation
    nodes: np.ndarray
    """N×2: the graph's nodes in the picture."""
    affine: np.ndarray
    """The 3×3 map from the frame that comes nearest to those."""
    score: float
    """1 for equal vectors, about 0 for unrelated ones."""
    likenesses: tuple[float, ...] = ()
    """The score is their mean over the levels of detail, if there are several."""
    sums: tuple[np.ndarray, ...] = ()
    """For each of those levels, see `Nodes.agreement`."""
    margin: float = 0.0
    """By how much the score is above what chance gives."""

    @cached_property
    def pose(self) -> tuple[float, float, bool]:
        """Size, angle and mirroring."""
        return size_and_angle(self.affine)

    @property
    def stretch(self) -> float:
        """The log of the factor by which the object's proportions differ from the graph's."""
        (a, b), (c, d) = self.affine[:2, :2].tolist()
        turning, mirroring = math.hypot(a + d, b - c), math.hypot(a - d, b + c)
        return math.log((turning + mirroring + 1e-9) / (abs(turning - mirroring) + 1e-9))


class WeightedGrid:
    """A graph's nodes in its frame, and what each counts for in its pose."""

    def __init__(self, grid: Grid, weights: np.ndarray) -> None:
        self.grid, self.points, self.weights = grid, grid.points.reshape(-1, 2), weights.ravel() + 1e-6
        self.weights /= self.weights.sum()
        self._solver = affine_solver(self.points, self.weights)

    def fit(self, deformation: Deformation, score: float, **details: Any) -> Fit:
        nodes, affine = self.grid.nodes(deformation), np.eye(3)
        affine[:2] = (self._solver @ nodes).T
        return Fit(deformation, nodes, affine, score, **details)
