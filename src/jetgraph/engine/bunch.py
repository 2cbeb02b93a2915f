"""A model's examples, brought into one frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..example import box_corners
from ..pyramid import Pyramid
from ..shapes import align_shapes, comparable, fit_similarity, mean_of_known
from ..warp import Warp, similarity_matrix, transform_points
from .crop import CONTEXT, Crop
from .deformation import Deformation, Grid, Points
from .field import OVERHANG, Prior
from .scene import View, lattice_points, on_picture

# Lattice steps of a warp across the object.
WARP_STEPS = 32
UPRIGHT_SIZE = 56
# Lattice steps across the object for carrying a deformation from frame to frame.
ANCHOR_STEPS = 12


@dataclass(frozen=True, eq=False)
class Member:
    """An example, and where the frame lies in its crop."""

    crop: Crop
    deformation: Deformation
    guide: Member | None = None
    """For a *teacher*, which is an unmarked picture that was matched: the example whose mask it goes by."""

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
        return np.outer(down, across) * self.seen(grid)

    def seen(self, grid: Grid) -> np.ndarray:
        """Likewise, whatever the box."""
        masked = self.guide or self
        inside, mask = on_picture(grid.places(self.deformation), self.crop.view.scene.shape), masked.crop.view.mask
        return inside if mask is None else inside * grid.pixels(mask, masked.deformation)


@dataclass(frozen=True, eq=False)
class Bunch:
    """Examples that share a frame."""

    extent: tuple[float, float]
    """The object's width and height in the frame."""
    members: tuple[Member, ...]
    marks: np.ndarray
    """N×2: the landmarks in the frame; NaN for one that no example has."""

    @classmethod
    def of(cls, crops: Sequence[Crop]) -> Bunch:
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

    def with_teachers(self, teachers: Sequence[Member]) -> Bunch:
        """In a new frame, which has the mean shape of all. The teachers come last."""
        prior, points, members = Prior(self.extent), self.anchors, [*self.members, *teachers]
        shapes, known = [self.places(member.deformation) for member in members], ~np.isnan(self.marks[:, 0])
        mean = np.mean([transform_points(np.linalg.inv(fit_similarity(points, one)), one) for one in shapes], axis=0)
        moved = [
            replace(member, deformation=_through(prior, mean, one)) for member, one in zip(members, shapes, strict=True)
        ]
        marks, count = self.marks.copy(), len(self.members)
        marks[known] = mean[: known.sum()]
        return Bunch(self.extent, (*moved[:count], *(replace(one, guide=moved[0]) for one in moved[count:])), marks)

    def member_at(self, crop: Crop, places: np.ndarray) -> Member:
        """A teacher, in whose picture the `anchors` lie at these places."""
        in_crop = transform_points(np.linalg.inv(crop.to_example), places)
        return Member(crop, _through(Prior(self.extent), self.anchors, in_crop), self.members[0])

    def places(self, deformation: Deformation) -> np.ndarray:
        """Of the `anchors`."""
        return Points(Prior(self.extent), self.anchors).places(deformation)

    @cached_property
    def anchors(self) -> np.ndarray:
        """N×2 frame points that pin a deformation down: the marks, repeated to count as much, and then a lattice."""
        rows, columns = (math.ceil((side + OVERHANG) * ANCHOR_STEPS) for side in self.extent[::-1])
        lattice = lattice_points(rows, columns, 1 / ANCHOR_STEPS).reshape(-1, 2)
        marks = self.marks[~np.isnan(self.marks[:, 0])]
        return np.vstack([*[marks] * max(1, len(lattice) // max(len(marks), 1)), lattice])

    @property
    def marked(self) -> tuple[Member, ...]:
        """The members that are no teachers."""
        return tuple(member for member in self.members if member.guide is None)

    @property
    def teachers(self) -> int:
        return len(self.members) - len(self.marked)

    @property
    def size(self) -> float:
        """In the crops' pixels. Small teachers must not cost the examples their detail."""
        return float(np.median([member.deformation.size for member in self.marked or self.members]))

    def to_frame(self, member: Member, points: np.ndarray) -> np.ndarray:
        """Where an example's (..., 2) points lie in the frame."""
        rows, columns = (math.ceil((side + 4 * OVERHANG) * WARP_STEPS) for side in self.extent[::-1])
        grid = Grid(Prior(self.extent), (rows, columns), 1 / WARP_STEPS)
        shifts = np.moveaxis(grid.places(replace(member.deformation, pose=np.eye(3))), 0, -1) - grid.points
        return Warp(member.in_example.pose, shifts, (grid.xs[0], grid.ys[0]), grid.spacing).inverse(points)


def shares_marks(first: Crop, other: Crop, least: int = 3) -> bool:
    return len(first.points) == len(other.points) and comparable(first.points, other.points, least)


def _on_marks(prior: Prior, marks: np.ndarray, crop: Crop) -> Member:
    return Member(crop, _through(prior, marks, transform_points(np.linalg.inv(crop.to_example), crop.points)))


def _through(prior: Prior, marks: np.ndarray, points: np.ndarray) -> Deformation:
    """The likeliest one that takes N×2 frame points to these places, of which some may be missing."""
    pose = fit_similarity(marks, points)
    shifts = transform_points(np.linalg.inv(pose), points) - marks
    known = ~np.isnan(shifts[:, 0])
    return Deformation(pose, prior.through(marks[known], shifts[known]))
