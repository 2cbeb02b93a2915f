"""Resampling a picture at any size and angle without aliasing."""

import math

import numpy as np

from .runtime.kernels import kernel
from .runtime.lanes import LANES, floor, gather_pairs, load_first, maximum, minimum, splat, store_first

# A level serves output steps of up to this many of its pixels; longer steps would alias thin lines.
LONGEST_STEP = 1.5


class Pyramid:
    """A float32 picture and its halvings, made when first needed. Beyond the border, edge pixels continue.

    The picture is H×W, or (channels, H, W). It may have been `halved` some times already.
    """

    def __init__(self, pixels: np.ndarray, halved: int = 0) -> None:
        self.shape: tuple[int, int] = pixels.shape[-2:]
        self._levels, self._finest = {halved: np.require(pixels, np.float32, ["C", "W"])}, halved

    def __getstate__(self) -> dict[str, object]:
        return {"shape": self.shape, "_levels": {self._finest: self._levels[self._finest]}, "_finest": self._finest}

    def level(self, index: int) -> np.ndarray:
        """The picture halved `index` times. Its pixel p is centred on (p + ½)·2^index − ½."""
        if index not in self._levels:
            *channels, height, width = (finer := self.level(index - 1)).shape
            halved = np.empty((*channels, (height + 1) // 2, (width + 1) // 2), np.float32)
            _halve(_planes(finer), _planes(halved))
            self._levels[index] = halved
        return self._levels[index]

    def sample(self, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The picture of this (height, width) whose pixel (x, y) is taken at `matrix · (x, y, 1)`."""
        (a, b), (c, d) = matrix[:2, :2].tolist()
        return self.sample_at(affine_places(matrix, shape), math.sqrt(abs(a * d - b * c)))

    def sample_at(self, places: np.ndarray, step: float) -> np.ndarray:
        """The values at places that lie about `step` pixels apart, given as (2, ...): all x, then all y."""
        if len(places) != 2:
            raise ValueError(f"Places of shape {places.shape} are not all x, then all y.")
        index = max(self._finest, math.ceil(math.log2(max(step, 1.0) / LONGEST_STEP)))
        source = self.level(index)
        if source.shape[-1] == 1:
            source = source.repeat(2, axis=-1)  # the kernel reads pairs
        out = np.empty(source.shape[:-2] + places.shape[1:], np.float32)
        _sample(_planes(source), np.ascontiguousarray(places, np.float32).reshape(-1), 0.5**index, out.reshape(-1))
        return out


def affine_places(matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Float32 (2, height, width): `matrix · (x, y, 1)` for each pixel."""
    places = np.empty((2, *shape), np.float32)
    _affine_places(np.ascontiguousarray(matrix, np.float64), places)
    return places


def resample(pixels: np.ndarray, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """`Pyramid.sample` for a picture of any type and channels, which the result keeps."""
    corners = matrix[:2] @ np.array([(0, shape[1], 0, shape[1]), (0, 0, shape[0], shape[0]), (1, 1, 1, 1)])
    margin, last = 2 + 2 * abs(matrix[:2, :2]).max(), np.array(pixels.shape[1::-1]) - 1
    (left, top), (right, bottom) = np.clip([corners.min(1) - margin, corners.max(1) + margin], 0, last).astype(int)
    window = np.atleast_3d(pixels)[top : bottom + 1, left : right + 1]
    matrix = matrix - np.array([(0, 0, left), (0, 0, top), (0, 0, 0)])
    out = np.stack([Pyramid(channel).sample(matrix, shape) for channel in np.moveaxis(window, -1, 0)], axis=-1)
    return (out if pixels.dtype.kind == "f" else np.rint(out)).astype(pixels.dtype).reshape(shape + pixels.shape[2:])


def _planes(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.ndim == 3 else pixels[None]


@kernel
def _halve(planes: np.ndarray, out: np.ndarray) -> None:
    """Binomial (1, 3, 3, 1) smoothing of both axes."""
    height, width = planes.shape[1:]
    line = np.empty(width + 3, np.float32)
    inner = line[1:]
    for plane in range(len(planes)):
        source = planes[plane]
        for i in range(out.shape[1]):
            a, b = source[max(2 * i - 1, 0)], source[2 * i]
            c, d = source[min(2 * i + 1, height - 1)], source[min(2 * i + 2, height - 1)]
            for x in range(width):
                inner[x] = a[x] + d[x] + np.float32(3) * (b[x] + c[x])
            line[0], line[width + 1], line[width + 2] = line[1], line[width], line[width]
            row = out[plane, i]
            for j in range(len(row)):
                total = line[2 * j] + line[2 * j + 3] + np.float32(3) * (line[2 * j + 1] + line[2 * j + 2])
                row[j] = total * np.float32(1 / 64)


@kernel
def _affine_places(matrix: np.ndarray, out: np.ndarray) -> None:
    rows, columns = out.shape[1:]
    along = np.empty(columns, np.float32)
    for axis in range(2):
        for j in range(columns):
            along[j] = matrix[axis, 0] * j
        for i in range(rows):
            start = splat(matrix[axis, 1] * i + matrix[axis, 2])
            for j in range(0, columns, LANES):
                store_first(
                    out, (axis * rows + i) * columns + j, start + load_first(along, j, columns - j), columns - j
                )


@kernel
def _sample(source: np.ndarray, places: np.ndarray, shrink: float, out: np.ndarray) -> None:
    """Bilinear. NaN goes to 0."""
    channels, height, width = source.shape
    count, below, offset = len(places) // 2, width * (height > 1), splat(shrink / 2 - 0.5)
    for n in range(0, count, LANES):
        x = load_first(places, n, count - n) * splat(shrink) + offset
        y = load_first(places, count + n, count - n) * splat(shrink) + offset
        x, y = minimum(maximum(x, splat(0)), splat(width - 1)), minimum(maximum(y, splat(0)), splat(height - 1))
        left, top = minimum(floor(x), splat(width - 2)), minimum(floor(y), splat(max(height - 2, 0)))
        for channel in range(channels):
            a, b = gather_pairs(source, channel * height * width, width, top, left)
            c, d = gather_pairs(source, channel * height * width + below, width, top, left)
            upper, lower = a + (x - left) * (b - a), c + (x - left) * (d - c)
            store_first(out, channel * count + n, upper + (y - top) * (lower - upper), count - n)
