"""Convolution with eight wavelets of one band at once.

A Gabor wavelet with a round envelope is a row filter times a column filter. Eight complex responses fill one vector,
and both passes are evaluated only where the output lattice needs them.
"""

from dataclasses import dataclass

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, evens, lane, load, odds, splat, sqrt, store, swap_pairs

ORIENTATIONS: int = LANES // 2
EIGHT_ANGLES = np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS

# Output columns a pass: enough independent sums to keep the multipliers busy.
STRIP = 4


@dataclass(frozen=True, eq=False)
class BandFilter:
    """The taps of eight wavelets that differ only in orientation."""

    radius: int
    row_taps: np.ndarray
    column_taps: np.ndarray
    offsets: np.ndarray
    upright: int

    @classmethod
    def design(cls, wave_number: float, sigma: float, reach: float, angles: np.ndarray = EIGHT_ANGLES) -> "BandFilter":
        """Cut the envelope at `reach` standard deviations.

        One of the eight angles must be π/2: its row filter is the bare envelope, which yields the local mean.
        """
        width = sigma / wave_number
        radius = int(np.ceil(reach * width))
        steps = np.arange(-radius, radius + 1)[:, None]
        envelope = np.exp(-0.5 * (steps / width) ** 2) / width
        # Tap t weighs the pixel t further on, so a true convolution takes the wavelet at −t.
        rows = envelope * np.exp(-1j * wave_number * np.cos(angles) * steps)
        columns = envelope * np.exp(-1j * wave_number * np.sin(angles) * steps)
        # The sampled form of exp(−σ²/2): a constant picture gives no response.
        offsets = (rows.sum(0) * columns.sum(0)).real / envelope.sum() ** 2
        column_taps = np.stack(
            [columns.real * (1 + 1j), columns.imag * (1 - 1j), np.tile(envelope * (1 + 1j), ORIENTATIONS)], axis=1
        )[radius:]
        column_taps[0] /= 2  # the kernel adds the pixels at ±t, which are the same at 0
        upright = 2 * int(np.flatnonzero(np.isclose(angles, np.pi / 2))[0])
        return cls(radius, _as_lanes(rows), _as_lanes(column_taps), _as_lanes(offsets), upright)

    def input_shape(self, rows: int, columns: int, stride: int) -> tuple[int, int]:
        """The pixels that a lattice of this size needs."""
        return (rows - 1) * stride + 2 * self.radius + 1, (columns - 1) * stride + 2 * self.radius + 1

    def responses(self, pixels: np.ndarray, stride: int = 1) -> np.ndarray:
        """Complex64 (rows, columns, 8) of float32 pixels; entry [i, j] is centred on `radius + stride · (j, i)`."""
        rows, columns = ((side - 2 * self.radius - 1) // stride + 1 for side in pixels.shape)
        out = np.empty((rows, columns, LANES), np.float32)
        _convolve(pixels, stride, self.row_taps, self.column_taps, self.offsets, self.upright, out)
        return out.view(np.complex64)

    def magnitudes(self, pixels: np.ndarray, stride: int = 1) -> np.ndarray:
        """The float32 magnitudes of `responses`."""
        responses = self.responses(pixels, stride)
        out = np.empty(responses.shape, np.float32)
        _magnitudes(responses.view(np.float32).reshape(-1), out.reshape(-1))
        return out


def _as_lanes(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.complex64).view(np.float32)


@kernel
def _convolve(
    pixels: np.ndarray,
    stride: int,
    row_taps: np.ndarray,
    column_taps: np.ndarray,
    offsets: np.ndarray,
    upright: int,
    out: np.ndarray,
) -> None:
    rows, columns = out.shape[:2]
    width, radius = pixels.shape[1], len(column_taps) - 1
    height = (rows - 1) * stride + 2 * radius + 1
    line = STRIP * LANES
    strip = np.empty(height * line, np.float32)
    for first in range(0, columns, STRIP):
        last = min(STRIP, columns - first) - 1  # a narrow last strip repeats its last column
        step1, step2, step3 = min(1, last) * stride, min(2, last) * stride, last * stride
        for y in range(height):
            a = b = c = d = splat(0)
            start = y * width + first * stride
            for t in range(2 * radius + 1):
                taps = load(row_taps, t * LANES)
                a += taps * broadcast(pixels, start + t)
                b += taps * broadcast(pixels, start + t + step1)
                c += taps * broadcast(pixels, start + t + step2)
                d += taps * broadcast(pixels, start + t + step3)
            store(strip, y * line, a)
            store(strip, y * line + LANES, b)
            store(strip, y * line + 2 * LANES, c)
            store(strip, y * line + 3 * LANES, d)
        for i in range(rows):
            for j in range(last + 1):
                centre = (i * stride + radius) * line + j * LANES
                even = odd = mean = splat(0)
                for t in range(radius + 1):
                    below, above = load(strip, centre + t * line), load(strip, centre - t * line)
                    even += (below + above) * load(column_taps, 3 * t * LANES)
                    odd += (below - above) * load(column_taps, (3 * t + 1) * LANES)
                    mean += (below + above) * load(column_taps, (3 * t + 2) * LANES)
                response = even + swap_pairs(odd) - splat(lane(mean, upright)) * load(offsets, 0)
                store(out, (i * columns + first + j) * LANES, response)


@kernel
def _magnitudes(parts: np.ndarray, out: np.ndarray) -> None:
    whole = len(out) - len(out) % LANES
    for n in range(0, whole, LANES):
        first, second = load(parts, 2 * n), load(parts, 2 * n + LANES)
        real, imaginary = evens(first, second), odds(first, second)
        store(out, n, sqrt(real * real + imaginary * imaginary))
    for n in range(whole, len(out)):
        out[n] = np.sqrt(parts[2 * n] * parts[2 * n] + parts[2 * n + 1] * parts[2 * n + 1])
