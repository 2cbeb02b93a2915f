"""Videos with known truth, made from photographs that ship with scikit-image."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import ndimage
from skimage import data

from jetgraph.pictures import load_grey
from jetgraph.warp import similarity_matrix, transform_points

SHAPE = (240, 320)
# Photograph, how much it is shrunk, and the object's centre in it.
OBJECTS = {
    "astronaut": (1.5, (225, 125)),
    "cat": (2.5, (245, 160)),
    "cup": (3.0, (290, 160)),
    "cameraman": (1.6, (255, 150)),
    "rocket": (1.2, (322, 340)),
}
PHOTOGRAPHS = {"cat": "chelsea", "cup": "coffee", "cameraman": "camera"}


@cache
def photograph(name):
    return load_grey(getattr(data, PHOTOGRAPHS.get(name, name))())


def warped(grey, sources):
    """The picture whose pixels come from these (height, width, 2) points."""
    return ndimage.map_coordinates(grey, sources.transpose(2, 0, 1)[::-1], order=1, mode="mirror")


def pixel_grid(shape=SHAPE):
    return np.moveaxis(np.indices(shape, float)[::-1], 0, -1)


@dataclass(frozen=True)
class Stage:
    """A cut-out of a photograph, a little larger than its box, in front of another photograph."""

    name: str = "astronaut"
    box: tuple = (120, 76, 80, 88)
    noise: float = 3.0

    @property
    def centre(self):
        return np.array(self.box[:2]) + (np.array(self.box[2:]) - 1) / 2

    def pose(self, shift=(0, 0), scale=1.0, angle=0.0):
        return similarity_matrix(self.centre, self.centre + shift, scale, angle)

    def frame(self, pose=None, bend=None, seed=0):
        """uint8 pixels with the object at a pose. `bend` maps the frame's points to the object's before the pose."""
        points = pixel_grid() if bend is None else bend(pixel_grid())
        own = transform_points(np.linalg.inv(self.pose() if pose is None else pose), points) - self.centre
        shrink, centre = OBJECTS[self.name]
        inside = (abs(own) < 0.6 * np.array(self.box[2:])).all(axis=-1)
        pixels = self.background().copy()
        pixels[inside] = warped(_smooth(self.name), (own[inside] * shrink + centre)[None])[0]
        return (pixels + np.random.default_rng(seed).normal(0, self.noise, SHAPE)).clip(0, 255).astype(np.uint8)

    def background(self):
        return photograph("coins")[30:270, 30:350] if self.name == "cup" else photograph("cup")[150:390, 260:580]

    def cover(self, frame, box, name="gravel"):
        """The frame with part of another photograph over a box."""
        left, top = max(round(box[0]), 0), max(round(box[1]), 0)
        frame = frame.copy()
        hidden = frame[top : max(round(box[1] + box[3]), 0), left : max(round(box[0] + box[2]), 0)]
        y, x = 60 + top - round(box[1]), 60 + left - round(box[0])
        hidden[:] = photograph(name)[y : y + hidden.shape[0], x : x + hidden.shape[1]]
        return frame


@cache
def _smooth(name):
    return ndimage.gaussian_filter(photograph(name), 0.35 * OBJECTS[name][0])


def wobble(time, size=4.0):
    """A smooth deformation that is zero at time 0, as the map from bent points to straight ones."""

    def bend(points):
        x, y = points[..., 0], points[..., 1]
        across = np.sin(time / 17) * np.sin(y / 23 + time / 31) + 0.5 * np.sin(time / 41) * np.cos(x / 29)
        down = np.sin(time / 23) * np.cos(x / 21 - time / 37) + 0.5 * np.sin(time / 29) * np.sin(y / 27)
        return points + size * np.stack([across, down], axis=-1)

    return bend


def bent(points, bend):
    """Where straight points appear in a frame that was drawn with `bend`."""
    found = points.copy()
    for _ in range(40):
        found += points - bend(found)
    return found


def overlap(box, other):
    """Intersection over union."""
    low, high = np.maximum(box[:2], other[:2]), np.minimum(np.add(box[:2], box[2:]), np.add(other[:2], other[2:]))
    shared = np.prod(np.maximum(high - low, 0))
    return float(shared / (box[2] * box[3] + other[2] * other[3] - shared))
