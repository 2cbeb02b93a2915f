"""What the matcher keeps of an example."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from ..example import Box, Example, box_corners
from ..pictures import describe, load_pixels
from ..pyramid import Pyramid
from ..warp import similarity_matrix, transform_points
from .field import OVERHANG
from .scene import Scene, View, lattice_points

# An example is halved while the object stays at least this large, in pixels: about what the finest step uses.
KEPT_SIZE = 200
# Kept around the box, in the object's sizes, for the jets on its edge.
CONTEXT = 0.5
# What is marked is the object, and the rest of its box may be background. Pixels count fully within a radius of the
# marks, and UNMARKED beyond it. With few marks the radius grows until it holds a share of the box.
FOCUS_RADIUS, FOCUS_SHARE, UNMARKED = 0.08, 0.25, 0.1
# Lattice steps across the object for those weights.
FOCUS_STEPS = 32
# Around a box, in the object's sizes, for its outline; unless the box is this share of its picture's size.
OUTLINE_MARGIN, FILLING = 0.1, 0.9


@dataclass(frozen=True, eq=False)
class Crop:
    """The part of an example's picture that matching needs. Fifty whole photographs would not fit into memory."""

    view: View
    to_example: np.ndarray
    """From the crop's pixels to the example's."""
    box: Box
    """In the example's pixels."""
    picture_shape: tuple[int, int]
    points: np.ndarray
    """The landmarks, in the example's pixels."""
    curves: tuple[np.ndarray, ...]
    focus: Pyramid | None
    """What each pixel counts for in finding others of its kind, if the example has marks."""

    @classmethod
    def of(cls, example: Example) -> Crop:
        pixels = load_pixels(example.picture)
        box, mask = example.locate(pixels)
        check_not_flat(pixels, box, describe(example.picture), mask is not None)
        crop = cls.around(pixels, box, mask).focused(_marked_points(example, math.sqrt(box[2] * box[3])))
        points = crop.points if example.landmarks is None else example.landmarks
        return replace(crop, points=points, curves=example.curves)

    @classmethod
    def around(cls, pixels: np.ndarray, box: Box, mask: np.ndarray | None = None) -> Crop:
        """Of an object that has no marks."""
        size = math.sqrt(box[2] * box[3])
        level = max(0, math.floor(math.log2(size / KEPT_SIZE)))
        low, high = np.maximum(box_corners(box) + np.array([[-CONTEXT], [CONTEXT]]) * size, 0).astype(int)
        window = np.s_[low[1] : high[1] + 1, low[0] : high[0] + 1]
        scene = Scene.of(pixels[window]).reduced(level)
        kept_mask = None if mask is None else Pyramid(Pyramid(mask[window]).level(level))
        to_example = similarity_matrix(np.full(2, -0.5), low - 0.5, 2**level)
        whole = View.of_box(scene, box)
        view = replace(whole, pose=np.linalg.inv(to_example) @ whole.pose, mask=kept_mask)
        return cls(view, to_example, box, (len(pixels), pixels.shape[1]), np.empty((0, 2)), (), None)

    @property
    def picture_size(self) -> float:
        """The square root of the example picture's area."""
        return math.sqrt(math.prod(self.picture_shape))

    def focused(self, marked: np.ndarray) -> Crop:
        """With its `focus` on those of the example's N×2 points that are not missing, if there are any."""
        view, marked = self.view, marked[~np.isnan(marked[:, 0])]
        if not len(marked):
            return self
        focus = _focus(view, transform_points(np.linalg.inv(self.to_example @ view.pose), marked))
        return replace(self, focus=Pyramid(focus if view.mask is None else focus * view.mask.level(0)))

    def without(self, indices: np.ndarray) -> Crop:
        """As if those landmarks had not been marked."""
        points = np.where(np.isin(np.arange(len(self.points)), indices)[:, None], np.nan, self.points)
        return replace(self, points=points).focused(np.vstack([points, *self.curves]))

    def of_kind(self) -> Crop:
        """Its kind shares what is marked. Without marks it may share little but the outline, which gets a margin."""
        view = self.view
        if self.focus:
            return replace(self, view=replace(view, mask=self.focus))
        if view.mask is not None or math.sqrt(self.box[2] * self.box[3]) > FILLING * self.picture_size:
            return self
        width, height = (side + 2 * OUTLINE_MARGIN for side in view.extent)
        growth = math.sqrt(width * height)
        wider = replace(view, pose=view.pose * (growth, growth, 1), extent=(width / growth, height / growth))
        return replace(self, view=replace(wider, mask=Pyramid(np.ones(view.scene.shape))))


def _marked_points(example: Example, size: float) -> np.ndarray:
    """The landmarks, the curves, and points that fill the parts."""
    points = [np.empty((0, 2)) if example.landmarks is None else example.landmarks, *example.curves]
    if example.parts is not None:
        step = max(1, int(size / FOCUS_STEPS))
        points.append(np.argwhere(example.parts[::step, ::step] > 0)[:, ::-1] * step)
    return np.vstack(points)


def _focus(view: View, marked: np.ndarray) -> np.ndarray:
    """What each pixel of the view counts for, given the marked points in the object's units."""
    columns, rows = (math.ceil((side + 2 * OVERHANG) * FOCUS_STEPS) for side in view.extent)
    lattice, extent = lattice_points(rows, columns, 1 / FOCUS_STEPS), np.array(view.extent)
    nearest, inside = np.full((rows, columns), np.inf), (abs(lattice) < extent / 2 + 0.02).all(axis=-1)
    for point in np.unique(np.round(marked * FOCUS_STEPS), axis=0) / FOCUS_STEPS:
        np.minimum(nearest, abs((lattice - point) @ (1, 1j)), out=nearest)
    radius = max(FOCUS_RADIUS, float(np.quantile(nearest[inside], FOCUS_SHARE)))
    weights = UNMARKED + (1 - UNMARKED) * np.exp(-0.5 * (nearest / radius) ** 2)
    to_lattice = similarity_matrix(np.zeros(2), np.array([columns - 1, rows - 1]) / 2, FOCUS_STEPS)
    return Pyramid(weights).sample(to_lattice @ np.linalg.inv(view.pose), view.scene.shape)


def check_not_flat(pixels: np.ndarray, box: Box, name: str, masked: bool) -> None:
    x, y, width, height = (round(value) for value in box)
    rim = int(masked)  # the outline of a masked object is detail too
    inside = pixels[max(y - rim, 0) : y + height + rim, max(x - rim, 0) : x + width + rim]
    colours = np.moveaxis(np.atleast_3d(inside), 2, 0)[:3]
    if all(float(one.max()) - float(one.min()) <= 1e-5 * abs(float(one[0, 0])) for one in colours):
        raise InputError(f"The object in {name} is flat, so there is nothing to match; mark a part with detail.")
