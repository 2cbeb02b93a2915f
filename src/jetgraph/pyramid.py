"""Resampling a picture at any size and angle without aliasing."""

import math

import numpy as np

from .runtime.kernels import kernel

# A level serves output steps of up to this many of its pixels; longer steps would alias thin lines.
LONGEST_STEP = 1.5


class Pyramid:
    """A float32 H×W picture and its halvings, made when first needed. Beyond the border, edge pixels continue."""

    def __init__(self, grey: np.ndarray) -> None:
        self.shape: tuple[int, int] = grey.shape
        self._levels = {0: np.require(grey, np.float32, ["C", "W"])}

    def level(self, index: int) -> np.ndarray:
        """The picture halved `index` times. Its pixel p is centred on (p + ½)·2^index − ½."""
        if index not in self._levels:
            finer = self.level(index - 1)
            halved = np.empty(((finer.shape[0] + 1) // 2, (finer.shape[1] + 1) // 2), np.float32)
            _halve(finer, halved)
            self._levels[index] = halved
        return self._levels[index]

    def sample(self, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The picture of this (height, width) whose pixel (x, y) is taken at `matrix · (x, y, 1)`."""
        (a, b, x), (c, d, y) = matrix[:2].tolist()
        source, shrink = self._level_for(math.sqrt(abs(a * d - b * c)))
        out = np.empty(shape, np.float32)
        row_x, row_y = (
            (a * shrink, b * shrink, (x + 0.5) * shrink - 0.5),
            (c * shrink, d * shrink, (y + 0.5) * shrink - 0.5),
        )
        _sample_affine(source, row_x, row_y, out)
        return out

    def sample_at(self, points: np.ndarray, step: float) -> np.ndarray:
        """The values at (..., 2) points that lie about `step` pixels apart."""
        source, shrink = self._level_for(step)
        out = np.empty(points.shape[:-1], np.float32)
        _sample_points(source, np.ascontiguousarray(points, np.float64).reshape(-1, 2), shrink, out.reshape(-1))
        return out

    def _level_for(self, step: float) -> tuple[np.ndarray, float]:
        index = max(0, math.ceil(math.log2(max(step, 1.0) / LONGEST_STEP)))
        return self.level(index), 0.5**index


def resample(pixels: np.ndarray, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """`Pyramid.sample` for a picture of any type and channels, which the result keeps."""
    corners = matrix[:2] @ np.array([(0, shape[1], 0, shape[1]), (0, 0, shape[0], shape[0]), (1, 1, 1, 1)])
    margin, last = 2 + 2 * abs(matrix[:2, :2]).max(), np.array(pixels.shape[1::-1]) - 1
    (left, top), (right, bottom) = np.clip([corners.min(1) - margin, corners.max(1) + margin], 0, last).astype(int)
    window = np.atleast_3d(pixels)[top : bottom + 1, left : right + 1]
    matrix = matrix - np.array([(0, 0, left), (0, 0, top), (0, 0, 0)])
    out = np.stack([Pyramid(channel).sample(matrix, shape) for channel in np.moveaxis(window, -1, 0)], axis=-1)
    return (out if pixels.dtype.kind == "f" else np.rint(out)).astype(pixels.dtype).reshape(shape + pixels.shape[2:])


@kernel
def _halve(source: np.ndarray, out: np.ndarray) -> None:
    """Binomial (1, 3, 3, 1) smoothing of both axes."""
    height, width = source.shape
    line = np.empty(width + 3, np.float32)
    inner = line[1:]
    for i in range(len(out)):
        a, b = source[max(2 * i - 1, 0)], source[2 * i]
        c, d = source[min(2 * i + 1, height - 1)], source[min(2 * i + 2, height - 1)]
        for x in range(width):
            inner[x] = a[x] + d[x] + np.float32(3) * (b[x] + c[x])
        line[0], line[width + 1], line[width + 2] = line[1], line[width], line[width]
        row = out[i]
        for j in range(len(row)):
            total = line[2 * j] + line[2 * j + 3] + np.float32(3) * (line[2 * j + 1] + line[2 * j + 2])
            row[j] = total * np.float32(1 / 64)


@kernel
def _bilinear(source: np.ndarray, x: np.float32, y: np.float32) -> np.float32:
    # Unsigned indices spare the checks for negative ones. The comparisons also send NaN to 0.
    last_x, last_y = np.float32(source.shape[1] - 1), np.float32(source.shape[0] - 1)
    x = (x if x < last_x else last_x) if x > 0 else np.float32(0)
    y = (y if y < last_y else last_y) if y > 0 else np.float32(0)
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(left + np.uint32(x < last_x)), np.uint32(top + np.uint32(y < last_y))
    u, v = x - np.float32(left), y - np.float32(top)
    upper = source[top, left] + u * (source[top, right] - source[top, left])
    lower = source[bottom, left] + u * (source[bottom, right] - source[bottom, left])
    return upper + v * (lower - upper)


@kernel
def _sample_affine(source: np.ndarray, to_x: tuple[float, ...], to_y: tuple[float, ...], out: np.ndarray) -> None:
    step_x, step_y = np.float32(to_x[0]), np.float32(to_y[0])
    for i in range(out.shape[0]):
        x, y = np.float32(to_x[1] * i + to_x[2]), np.float32(to_y[1] * i + to_y[2])
        for j in range(out.shape[1]):
            out[i, j] = _bilinear(source, x + step_x * np.float32(j), y + step_y * np.float32(j))


@kernel
def _sample_points(source: np.ndarray, points: np.ndarray, shrink: float, out: np.ndarray) -> None:
    for n in range(len(out)):
        x, y = (points[n, 0] + 0.5) * shrink - 0.5, (points[n, 1] + 0.5) * shrink - 0.5
        out[n] = _bilinear(source, np.float32(x), np.float32(y))
