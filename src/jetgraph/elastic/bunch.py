"""A model's examples, brought into one frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..example import Box, Example, box_corners
from ..pictures import describe, load_grey, load_pixels
from ..pyramid import Pyramid
from ..warp import Warp, similarity_matrix, transform_points
from .field import OVERHANG, Prior
from .frame import Grid, Placement, on_picture
from .shapes import align_shapes, comparable, fit_similarity, mean_of_known
from .view import Scene, View, lattice_points

# An example is halved while the object stays at least this large, in pixels: more than the finest level uses.
KEPT_SIZE = 200
# Kept around the box, in the object's sizes, for the jets on its edge.
CONTEXT = 0.5
FOCUS_STEPS = 32
FOCUS_RADIUS = 0.08
FOCUS_SHARE = 0.25
UNMARKED = 0.15
# Lattice steps of a warp across the object.
WARP_STEPS = 32


@dataclass(frozen=True, eq=False)
class Cutout:
    """The part of an example's picture that matching needs. Fifty whole photographs would not fit into memory."""

    view: View
    to_example: np.ndarray
    """From the cutout's pixels to the example's."""
    box: Box
    """In the example's pixels."""
    picture_size: float
    """The square root of the example picture's area."""
    points: np.ndarray
    """The landmarks, in the example's pixels."""
    curves: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, example: Example) -> "Cutout":
        pixels = load_pixels(example.picture)
        box, mask = example.locate(pixels)
        grey, size = load_grey(pixels), math.sqrt(box[2] * box[3])
        check_not_flat(grey, box, mask, describe(example.picture))
        level = max(0, math.floor(math.log2(size / KEPT_SIZE)))
        low, high = np.maximum(box_corners(box) + np.array([[-CONTEXT], [CONTEXT]]) * size, 0).astype(int)
        window = np.s_[low[1] : high[1] + 1, low[0] : high[0] + 1]
        scene = Scene(Pyramid(grey[window]).level(level).copy())
        kept_mask = None if mask is None else Pyramid(mask[window]).level(level)
        to_example = similarity_matrix(np.full(2, -0.5), low - 0.5, 2**level)
        whole = View.of_box(scene, box)
        view = replace(whole, pose=np.linalg.inv(to_example) @ whole.pose)
        marked = _marked_points(example, size)
        if len(marked):
            focus = _focus(view, transform_points(np.linalg.inv(whole.pose), marked))
            kept_mask = focus if kept_mask is None else focus * kept_mask
        view = replace(view, mask=None if kept_mask is None else Pyramid(kept_mask))
        points = np.empty((0, 2)) if example.landmarks is None else example.landmarks
        return cls(view, to_example, box, math.sqrt(grey.size), points, example.curves)


def _marked_points(example: Example, size: float) -> np.ndarray:
    """The landmarks, the curves, and points that fill the parts."""
    points = [np.empty((0, 2)) if example.landmarks is None else example.landmarks, *example.curves]
    if example.parts is not None:
        step = max(1, int(size / FOCUS_STEPS))
        points.append(np.argwhere(example.parts[::step, ::step] > 0)[:, ::-1] * step)
    stacked = np.vstack(points)
    return stacked[~np.isnan(stacked[:, 0])]


def _focus(view: View, marked: np.ndarray) -> np.ndarray:
    """For each pixel of the view: 1 near the marked points, which are in the object's units, and little far off."""
    columns, rows = (math.ceil((side + 2 * OVERHANG) * FOCUS_STEPS) for side in view.extent)
    lattice, nearest = lattice_points(rows, columns, 1 / FOCUS_STEPS) @ (1, 1j), np.full((rows, columns), np.inf)
    for point in np.unique(np.round(marked @ (1, 1j) * FOCUS_STEPS)) / FOCUS_STEPS:
        np.minimum(nearest, abs(lattice - point), out=nearest)
    inside = (abs(lattice.real) <= view.extent[0] / 2 + 0.01) & (abs(lattice.imag) <= view.extent[1] / 2 + 0.01)
    radius = max(FOCUS_RADIUS, float(np.quantile(nearest[inside], FOCUS_SHARE)))
    weights = UNMARKED + (1 - UNMARKED) * np.exp(-0.5 * (nearest / radius) ** 2)
    to_lattice = similarity_matrix(np.zeros(2), np.array([columns - 1, rows - 1]) / 2, FOCUS_STEPS)
    return Pyramid(weights).sample(to_lattice @ np.linalg.inv(view.pose), view.scene.shape)


def check_not_flat(grey: np.ndarray, box: Box, mask: np.ndarray | None, name: str) -> None:
    x, y, width, height = (round(value) for value in box)
    inside = grey[y : y + height, x : x + width]
    if mask is not None and mask[y : y + height, x : x + width].all():
        mask = None
    elif mask is not None:
        inside = grey[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]  # an outline is detail too
    if np.ptp(inside) <= 1e-5 * abs(inside[0, 0]):
        raise InputError(f"The object in {name} is flat, so there is nothing to match; mark a part with detail.")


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
