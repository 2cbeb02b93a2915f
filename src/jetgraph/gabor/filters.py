"""Convolution with the wavelets of one band, and smoothing.

A Gabor wavelet with a round envelope is a column filter times a row filter, and shares both with its mirror image.
Both passes are evaluated only where the output lattice needs them, sixteen places at a time.
"""

from dataclasses import dataclass

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, load, load_first, splat, store, store_first


@dataclass(frozen=True, eq=False)
class BandFilter:
    """The taps of wavelets that differ only in orientation. Orientation μ has the angle μπ / orientations."""

    radius: int
    taps: np.ndarray
    """(orientations // 2 + 1, radius + 1, 4): the envelope times the cosine and sine along y, then along x."""
    offsets: np.ndarray
    """Each orientation's response to a constant, as a share of the envelope's."""

    @classmethod
    def design(cls, wave_number: float, sigma: float, reach: float, orientations: int) -> BandFilter:
        """Cut the envelope at `reach` standard deviations."""
        width = sigma / wave_number
        steps, angles = np.arange(np.ceil(reach * width) + 1), np.arange(orientations)[:, None] * np.pi / orientations
        envelope = np.exp(-0.5 * (steps / width) ** 2) / width
        envelope[0] /= 2  # the kernel adds the pixels at ±t, which are the same at 0
        down, across = wave_number * np.sin(angles) * steps, wave_number * np.cos(angles) * steps
        taps = np.stack([np.cos(down), np.sin(down), np.cos(across), np.sin(across)], axis=-1) * envelope[:, None]
        offsets = taps[..., 0].sum(axis=1) * taps[..., 2].sum(axis=1) / envelope.sum() ** 2  # exp(−σ²/2), as sampled
        return cls(len(steps) - 1, taps[: orientations // 2 + 1].astype(np.float32), offsets.astype(np.float32))

    def responses(self, pixels: np.ndarray, stride: int, margin: int) -> np.ndarray:
        """Float32 (2, orientations, rows, columns) of contiguous float32 pixels: the real, then the imaginary parts.

        Entry [i, j] is centred on the pixel `margin + stride · (j, i)`, and the margin is at least the radius.
        """
        if margin < self.radius:
            raise ValueError(f"A margin of {margin} pixels is too narrow for a radius of {self.radius}.")
        rows, columns = ((side - 2 * margin - 1) // stride + 1 for side in pixels.shape)
        out = np.empty((2, len(self.offsets), rows, columns), np.float32)
        _convolve(pixels, stride, margin - self.radius, self.taps, self.offsets, out)
        return out


@kernel
def _convolve(
    pixels: np.ndarray, stride: int, skip: int, taps: np.ndarray, offsets: np.ndarray, out: np.ndarray
) -> None:
    _, orientations, rows, columns = out.shape
    radius, plane = taps.shape[1] - 1, rows * columns
    # Each row is sorted by x modulo the stride, so that one tap's pixels for neighbouring outputs are neighbours.
    width, phases = (columns - 1) * stride + 2 * radius + 1, min(stride, 2 * radius + 1)
    length = columns + 2 * radius // stride
    pitch = -(-phases * length // LANES) * LANES
    ordered = np.zeros(((rows - 1) * stride + 2 * radius + 1, pitch), np.float32)
    for y in range(len(ordered)):
        for phase in range(phases):
            source, target = pixels[skip + y, skip + phase :], ordered[y, phase * length :]
            for j in range((width - phase + stride - 1) // stride):
                target[j] = source[np.uintp(j * stride)]
    starts = np.empty(2 * radius + 1, np.intp)
    for t in range(len(starts)):
        starts[t] = t % stride * length + t // stride
    lines, means = np.zeros((len(taps), 2, pitch + LANES), np.float32), np.empty(columns + LANES, np.float32)
    for i in range(rows):
        for pair in range(len(taps)):
            own, line = 4 * pair * (radius + 1), 2 * pair * (pitch + LANES)
            for x in range(0, pitch, LANES):
                centre, even, odd = (i * stride + radius) * pitch + x, splat(0), splat(0)
                for t in range(radius + 1):
                    below, above = load(ordered, centre + t * pitch), load(ordered, centre - t * pitch)
                    even += (below + above) * broadcast(taps, own + 4 * t)
                    odd += (below - above) * broadcast(taps, own + 4 * t + 1)
                store(lines, line + x, even)
                store(lines, line + pitch + LANES + x, odd)
        for pair in range(len(taps)):
            own, line = 4 * pair * (radius + 1), 2 * pair * (pitch + LANES)
            for j in range(0, columns, LANES):
                even_even = even_odd = odd_even = odd_odd = mean = splat(0)
                for t in range(radius + 1):
                    right, left = line + j + starts[radius + t], line + j + starts[radius - t]
                    cos, sin = broadcast(taps, own + 4 * t + 2), broadcast(taps, own + 4 * t + 3)
                    a, b = load(lines, right), load(lines, left)
                    even_even, even_odd = even_even + (a + b) * cos, even_odd + (a - b) * sin
                    if pair == 0:  # its column filter is the bare envelope, and has no odd part
                        mean += (a + b) * broadcast(taps, 4 * t)
                    else:
                        a, b = load(lines, right + pitch + LANES), load(lines, left + pitch + LANES)
                        odd_even, odd_odd = odd_even + (a + b) * cos, odd_odd + (a - b) * sin
                if pair == 0:
                    store(means, j, mean)
                even_even -= broadcast(offsets, pair) * load(means, j)
                at = pair * plane + i * columns + j
                store_first(out, at, even_even - odd_odd, columns - j)
                store_first(out, at + orientations * plane, splat(0) - even_odd - odd_even, columns - j)
                if 0 < pair < orientations - pair:
                    at += (orientations - 2 * pair) * plane
                    store_first(out, at, even_even + odd_odd, columns - j)
                    store_first(out, at + orientations * plane, even_odd - odd_even, columns - j)


@kernel
def blur(planes: np.ndarray, taps: np.ndarray, step: int) -> np.ndarray:
    """Float32 (planes, rows, columns) filtered both ways by an odd number of taps `step` apart. Edges continue."""
    count, rows, columns = planes.shape
    reach = len(taps) // 2 * step
    line, out = np.zeros(columns + 2 * reach + LANES, np.float32), np.empty(planes.shape, np.float32)
    for plane in range(count):
        for i in range(rows):
            for j in range(0, columns, LANES):
                total = splat(0)
                for t in range(len(taps)):
                    y = min(max(i + t * step - reach, 0), rows - 1)
                    total += broadcast(taps, t) * load_first(planes, (plane * rows + y) * columns + j, columns - j)
                store(line, reach + j, total)
            for x in range(reach):
                line[x], line[reach + columns + x] = line[reach], line[reach + columns - 1]
            for j in range(0, columns, LANES):
                total = splat(0)
                for t in range(len(taps)):
                    total += broadcast(taps, t) * load(line, j + t * step)
                store_first(out, (plane * rows + i) * columns + j, total, columns - j)
    return out


BINOMIAL = np.array([0.25, 0.5, 0.25], np.float32)


@kernel
def box_blur(planes: np.ndarray, radius: int) -> np.ndarray:
    """`blur` by the mean of a square."""
    taps = np.empty(2 * radius + 1, np.float32)
    for t in range(len(taps)):
        taps[t] = 1 / len(taps)
    return blur(planes, taps, 1)
