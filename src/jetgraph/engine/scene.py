"""A picture as the engine reads it, a patch of it, and an object in it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..example import Box
from ..pictures import Picture, load_grey, load_pixels
from ..pyramid import Pyramid, affine_places
from ..warp import similarity_matrix, size_and_angle, transform_points
from .chroma import chroma_of

# A step of 1 in chroma counts as this share of the mean brightness in a picture's contrast.
CHROMA_CONTRAST = 0.5


class Scene(Pyramid):
    """A picture's brightness, and its `chroma` unless it is grey."""

    def __init__(self, grey: np.ndarray, chroma: Pyramid | None = None) -> None:
        super().__init__(grey)
        self.chroma = chroma

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "chroma": self.chroma}

    @classmethod
    def of(cls, picture: Picture) -> Scene:
        pixels = tame(load_pixels(picture))
        return cls(load_grey(pixels), chroma_of(pixels))

    def reduced(self, level: int) -> Scene:
        """A copy that is halved so many times."""
        return Scene(
            self.level(level).copy(), self.chroma and Pyramid(self.chroma.level(max(level, 1)), int(not level))
        )

    def resampled(self, places: np.ndarray, step: float) -> Scene:
        """See `sample_at`."""
        return Scene(self.sample_at(places, step), self.chroma and Pyramid(self.chroma.sample_at(places, step)))

    @cached_property
    def contrast(self) -> float:
        """The standard deviation of brightness, or its like in colour if that is more. Above rounding, and never 0."""
        some = _some(self.level(0)).astype(float)
        hues = self.chroma and _some(self.chroma.level(1)).std(axis=(1, 2)).max() * CHROMA_CONTRAST * some.mean()
        return float(max(some.std(), hues or 0, 1e-4 * abs(some[0, 0])) or 1e-3 * abs(self.level(0)).max() or 1)


def tame(pixels: np.ndarray) -> np.ndarray:
    """Scaled down if sums of them would overflow: float pictures mark gaps with the lowest float32."""
    return pixels * 1e-10 if pixels.dtype.kind == "f" and max(-pixels.min(), pixels.max()) > 1e30 else pixels


def _some(planes: np.ndarray) -> np.ndarray:
    return planes[..., :: planes.shape[-2] // 64 + 1, :: planes.shape[-1] // 64 + 1]


@dataclass(frozen=True, eq=False)
class Patch:
    """Where a lattice lies in a scene: its points are `stride` of the patch's pixels apart, inside a `margin`."""

    scene: Scene
    places: np.ndarray
    """(2, height, width): x and y of each of the patch's pixels in the scene."""
    pixel: float
    """About how far apart those are."""
    stride: int
    margin: int

    @classmethod
    def at(
        cls, scene: Scene, pose: np.ndarray, shape: tuple[int, int], spacing: float, stride: int, margin: int
    ) -> Patch:
        """For `lattice_points(*shape, spacing)`, which `pose` maps to the scene."""
        (height, width), pixel = (patch_side(side, stride, margin) for side in shape), spacing / stride
        matrix = pose @ [[pixel, 0, -pixel * (width - 1) / 2], [0, pixel, -pixel * (height - 1) / 2], [0, 0, 1]]
        return cls(scene, affine_places(matrix, (height, width)), size_and_angle(matrix)[0], stride, margin)

    @property
    def shape(self) -> tuple[int, int]:
        """The lattice's rows and columns."""
        height, width = self.places.shape[1:]
        return (height - 2 * self.margin - 1) // self.stride + 1, (width - 2 * self.margin - 1) // self.stride + 1


def patch_side(points: int, stride: int, margin: int) -> int:
    return (points - 1) * stride + 2 * margin + 1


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
    def of_box(cls, scene: Scene, box: Box, mask: np.ndarray | None = None) -> View:
        x, y, width, height = box
        size = math.sqrt(width * height)
        pose = similarity_matrix(np.zeros(2), np.array([x + (width - 1) / 2, y + (height - 1) / 2]), size)
        return cls(scene, pose, (width / size, height / size), None if mask is None else Pyramid(mask))

    @classmethod
    def whole(cls, scene: Scene) -> View:
        return cls.of_box(scene, (0, 0, *scene.shape[::-1]))

    @property
    def size(self) -> float:
        """In the scene's pixels."""
        return size_and_angle(self.pose)[0]

    def coverage(self, points: np.ndarray, spacing: float) -> np.ndarray:
        """From 0 to 1: how much of the cell around each of the (..., 2) object points belongs to the object."""
        inside = np.clip((np.array(self.extent) / 2 - abs(points)) / spacing + 0.5, 0, 1).prod(axis=-1)
        if self.mask is not None:
            inside *= self.mask.sample_at(np.moveaxis(transform_points(self.pose, points), -1, 0), spacing * self.size)
        return inside.astype(np.float32)


def lattice_points(rows: int, columns: int, spacing: float) -> np.ndarray:
    """(rows, columns, 2) points about the origin."""
    points = np.empty((rows, columns, 2))
    points[..., 0] = (np.arange(columns) - (columns - 1) / 2) * spacing
    points[..., 1] = (np.arange(rows)[:, None] - (rows - 1) / 2) * spacing
    return points


def on_picture(places: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Which of the (2, ...) places lie on a picture of this shape."""
    x, y = places
    return (x > -1) & (y > -1) & (x < shape[1]) & (y < shape[0])
