"""A model's examples, brought into one frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..example import box_corners
from ..shapes import align_shapes, comparable, fit_similarity, mean_of_known
from ..warp import Warp, transform_points
from .cutout import Cutout
from .field import OVERHANG, Prior
from .frame import Grid, Placement, on_picture
from .view import View

# Lattice steps of a warp across the object.
WARP_STEPS = 32


@dataclass(frozen=True, eq=False)
class Member:
    """An example, and where the frame lies in its cutout."""

    cutout: Cutout
    placement: Placement

    @property
    def in_example(self) -> Placement:
        return replace(self.placement, pose=self.cutout.to_example @ self.placement.pose)

    def pixels(self, grid: Grid) -> np.ndarray:
        return grid.pixels(self.cutout.view.scene, self.placement)

    def coverage(self, grid: Grid, extent: tuple[float, float]) -> np.ndarray:
        """From 0 to 1: how far each point lies in the frame's box, on the example's picture and in its mask."""
        across, down = (
            np.clip((side / 2 - abs(values)) / grid.spacing + 0.5, 0, 1)
            for side, values in zip(extent, (grid.xs, grid.ys), strict=True)
        )
        view = self.cutout.view
        inside = np.outer(down, across) * on_picture(grid.places(self.placement), view.scene.shape)
        return inside if view.mask is None else inside * grid.pixels(view.mask, self.placement)


@dataclass(frozen=True, eq=False)
class Bunch:
    """Examples that share a frame."""

    extent: tuple[float, float]
    """The object's width and height in the frame."""
    members: tuple[Member, ...]
    marks: np.ndarray
    """N×2: the landmarks in the frame; NaN for one that no example has."""

    @classmethod
    def of(cls, cutouts: Sequence[Cutout]) -> "Bunch":
        """From one example, or several whose landmarks are `comparable` with the first's."""
        first = cutouts[0]
        pose = first.to_example @ first.view.pose
        if len(cutouts) == 1:
            member = Member(first, Placement.rigid(first.view.pose))
            return cls(first.view.extent, (member,), transform_points(np.linalg.inv(pose), first.points))
        mean = mean_of_known(align_shapes([cutout.points for cutout in cutouts]))
        # The first example's box keeps its margins around the landmarks.
        known = np.array([np.nanmin(first.points, axis=0), np.nanmax(first.points, axis=0)])
        low, high = box_corners(first.box) - known + (np.nanmin(mean, axis=0), np.nanmax(mean, axis=0))
        width, height = np.maximum(high - low + 1, np.array(first.box[2:]) / 2)
        whole = View.of_box(first.view.scene, (low[0], low[1], float(width), float(height)))
        marks, prior = transform_points(np.linalg.inv(whole.pose), mean), Prior(whole.extent)
        return cls(whole.extent, tuple(_on_marks(prior, marks, cutout) for cutout in cutouts), marks)

    @property
    def marked(self) -> bool:
        return any(member.cutout.marked for member in self.members)

    def to_frame(self, member: Member, points: np.ndarray) -> np.ndarray:
        """Where an example's (..., 2) points lie in the frame."""
        rows, columns = (math.ceil((side + 4 * OVERHANG) * WARP_STEPS) for side in self.extent[::-1])
        grid = Grid.of(Prior(self.extent), rows, columns, 1 / WARP_STEPS)
        shifts = grid.places(replace(member.placement, pose=np.eye(3))) - grid.points
        return Warp(member.in_example.pose, shifts, (grid.xs[0], grid.ys[0]), grid.spacing).inverse(points)


def shares_marks(first: Cutout, other: Cutout) -> bool:
    return len(first.points) == len(other.points) and comparable(first.points, other.points)


def _on_marks(prior: Prior, marks: np.ndarray, cutout: Cutout) -> Member:
    points = transform_points(np.linalg.inv(cutout.to_example), cutout.points)
    pose = fit_similarity(marks, points)
    shifts = transform_points(np.linalg.inv(pose), points) - marks
    known = ~np.isnan(shifts[:, 0])
    return Member(cutout, Placement(pose, prior.through(marks[known], shifts[known])))
