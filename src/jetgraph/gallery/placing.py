"""An entry's elastic fit to a picture, and the warp that it stands for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..warp import Warp, transform_points
from .signature import NODE_POINTS, NODES

# Pull of the adjusted frame toward the one it starts from, as a share of the nodes' weight.
FRAME_PRIOR = 0.002
# The outer nodes see surroundings that differ from the entry's and shy away from them, which would shrink the frame.
RIM_WEIGHT = 0.05
# A frame that would move or stretch by less than this share is not worth adjusting again.
SETTLED = 0.03

_RIM_WEIGHTS = np.pad(np.ones((NODES - 2, NODES - 2)), 1, constant_values=RIM_WEIGHT)
_DESIGN = np.hstack([NODE_POINTS.reshape(-1, 2), np.ones((NODES * NODES, 1))])


@dataclass(frozen=True, eq=False)
class Placing:
    frame: np.ndarray
    shifts: np.ndarray
    """(NODES, NODES, 2) in the frame's units."""
    weights: np.ndarray

    @cached_property
    def adjusted(self) -> np.ndarray:
        """The frame that leaves the least shifts."""
        weights = (self.weights * _RIM_WEIGHTS).reshape(-1)
        weighted = _DESIGN.T * (weights / weights.sum())
        change = np.linalg.solve(weighted @ _DESIGN + FRAME_PRIOR * np.eye(3), weighted @ self.shifts.reshape(-1, 2))
        return self.frame + self.frame[:, :2] @ change.T

    @property
    def is_settled(self) -> bool:
        return bool(abs(np.linalg.solve(self.frame, self.adjusted) - np.eye(3)).max() < SETTLED)

    @cached_property
    def places(self) -> np.ndarray:
        """Of the nodes, in the picture."""
        return transform_points(self.frame, NODE_POINTS + self.shifts)

    @property
    def grid(self) -> np.ndarray:
        """The places, with NaN for nodes that are off the object."""
        return np.where(self.weights[..., None] < self.weights.max() / 2, np.nan, self.places)

    def warp_from(self, enrolled_frame: np.ndarray) -> Warp:
        matrix = self.adjusted @ np.linalg.inv(enrolled_frame)
        nodes = transform_points(enrolled_frame, NODE_POINTS)
        displacements = transform_points(np.linalg.inv(matrix), self.places) - nodes
        # A warp's cells are square, while the graph's have the proportions of the entry's box.
        cell = nodes[1, 1] - nodes[0, 0]
        across, down = (_interpolation(cell.min() / side) for side in cell)
        return Warp(matrix, across @ np.tensordot(down, displacements, 1), tuple(nodes[0, 0]), float(cell.min()))


def _interpolation(step: float) -> np.ndarray:
    """The matrix that takes values at the nodes to points `step` nodes apart."""
    points = np.minimum(np.arange(0, NODES - 1 + step - 1e-6, step), NODES - 1)
    return np.maximum(1 - abs(points[:, None] - np.arange(NODES)), 0)
