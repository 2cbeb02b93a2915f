"""A model's examples, brought into one frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..example import box_corners
from ..pyramid import Pyramid
from ..shapes import align_shapes, comparable, fit_similarity, mean_of_known
from ..warp import Warp, similarity_matrix, transform_points
from .crop import CONTEXT, Crop
from .deformation import Deformation, Grid
from .field import OVERHANG, Prior
from .scene import View, on_picture

# Lattice steps of a warp across the object.
WARP_STEPS = 32
UPRIGHT_SIZE = 56


@dataclass(frozen=True, eq=False)
class Member:
    """An example, and where the frame lies in its crop."""

    crop: Crop
    deformation: Deformation

    @property
    def in_example(self) -> Deformation:
        return replace(self.deformation, pose=self.crop.to_example @ self.deformation.pose)

    def upright(self, prior: Prior, extent: tuple[float, float]) -> View:
        """The example bent into the frame, with a little more detail than a template has."""
        columns, rows = (math.ceil((side + 2 * CONTEXT) * UPRIGHT_SIZE) for side in extent)
        grid = Grid(prior, (rows, columns), 1 / UPRIGHT_SIZE)
        scene = self.crop.view.scene.resampled(grid.places(self.deformation), self.deformation.size / UPRIGHT_SIZE)
        pose = similarity_matrix(np.zeros(2), np.array([columns - 1, rows - 1]) / 2, UPRIGHT_SIZE)
        return View(scene, pose, extent, Pyramid(self.coverage(grid, extent)))

    def coverage(self, grid: Grid, extent: Sequence[float]) -> np.ndarray:
        """From 0 to 1: how far each point lies in the frame's box, on the example's picture and in its mask."""
        across, down = (
            np.clip((side / 2 - abs(values)) / grid.spacing + 0.5, 0, 1)
            for side, values in zip(extent, (grid.xs, grid.ys), strict=True)
        )
        view = self.crop.view
        inside = np.outer(down, across) * on_picture(grid.places(self.deformation), view.scene.shape)
        return inside if view.mask is None else inside * grid.pixels(view.mask, self.deformation)


@dataclass(frozen=True, eq=False)
class Bunch:
    """Examples that share a frame."""

    extent: tuple[float, float]
    """The object's width and height in the frame."""
    members: tuple[Member, ...]
    marks: np.ndarray
    """N×2: the landmarks in the frame; NaN for one that no example has."""

    @classmethod
    def of(cls, crops: Sequence[Crop]) -> "Bunch":
        """From one example, or several whose landmarks are `comparable` with the first's."""
        first = crops[0]
        pose = first.to_example @ first.view.pose
        if len(crops) == 1:
            member = Member(first, Deformation.rigid(first.view.pose))
            return cls(first.view.extent, (member,), transform_points(np.linalg.inv(pose), first.points))
        mean = mean_of_known(align_shapes([crop.points for crop in crops]))
        # The first example's box keeps its margins around the landmarks.
        known = np.array([np.nanmin(first.points, axis=0), np.nanmax(first.points, axis=0)])
        low, high = box_corners(first.box) - known + (np.nanmin(mean, axis=0), np.nanmax(mean, axis=0))
        width, height = np.maximum(high - low + 1, np.array(first.box[2:]) / 2)
        whole = View.of_box(first.view.scene, (low[0], low[1], float(width), float(height)))
        marks, prior = transform_points(np.linalg.inv(whole.pose), mean), Prior(whole.extent)
        return cls(whole.extent, tuple(_on_marks(prior, marks, crop) for crop in crops), marks)

    @property
    def size(self) -> float:
        """In the crops' pixels."""
        return float(np.median([member.deformation.size for member in self.members]))

    def to_frame(self, member: Member, points: np.ndarray) -> np.ndarray:
        """Where an example's (..., 2) points lie in the frame."""
        rows, columns = (math.ceil((side + 4 * OVERHANG) * WARP_STEPS) for side in self.extent[::-1])
        grid = Grid(Prior(self.extent), (rows, columns), 1 / WARP_STEPS)
        shifts = np.moveaxis(grid.places(replace(member.deformation, pose=np.eye(3))), 0, -1) - grid.points
        return Warp(member.in_example.pose, shifts, (grid.xs[0], grid.ys[0]), grid.spacing).inverse(points)


def shares_marks(first: Crop, other: Crop) -> bool:
    return len(first.points) == len(other.points) and comparable(first.points, other.points)


def _on_marks(prior: Prior, marks: np.ndarray, crop: Crop) -> Member:
    points = transform_points(np.linalg.inv(crop.to_example), crop.points)
    pose = fit_similarity(marks, points)
    shifts = transform_points(np.linalg.inv(pose), points) - marks
    known = ~np.isnan(shifts[:, 0])
    return Member(crop, Deformation(pose, prior.through(marks[known], shifts[known])))
