"""A picture's colour apart from its brightness."""

import numpy as np

from ..pyramid import Pyramid
from ..runtime.kernels import kernel

# Added to each channel, as a share of its mean, so that noise in the dark does not pass for colour.
BLACK = 0.15
# Rows that are converted at a time, so that no float copy of a large picture is made.
BAND = 256


def chroma_of(pixels: np.ndarray) -> Pyramid | None:
    """About log(red / green) and log(blue / green), at half the resolution. None for a grey picture.

    Shading leaves both as they are, and a light of another colour adds a constant to each.
    """
    if pixels.ndim == 2:
        return None
    some = pixels[:: len(pixels) // 48 + 1, :: pixels.shape[1] // 48 + 1, :3].astype(np.float32)
    if (some == some[..., :1]).all() and all((pixels[::2, ::2, n] == pixels[::2, ::2, 1]).all() for n in (0, 2)):
        return None
    means = np.maximum(some, 0).mean(axis=(0, 1))
    means += 0.01 * means.max() or 1
    chroma = np.empty((2, (len(pixels) + 1) // 2, (pixels.shape[1] + 1) // 2), np.float32)
    for top in range(0, len(pixels), BAND):
        band = np.ascontiguousarray(
            pixels[top : top + BAND, :, :3], np.uint8 if pixels.dtype == np.uint8 else np.float32
        )
        band = band.reshape(len(band), -1)
        band.flags.writeable = False  # on this view alone, so that one compiled kernel serves every array
        _ratios(band, means, chroma[0, top // 2 :], chroma[1, top // 2 :])
    return Pyramid(chroma, halved=1)


@kernel
def _ratios(rows: np.ndarray, means: np.ndarray, reds: np.ndarray, blues: np.ndarray) -> None:
    """Of 2 × 2 pixels. About its mean, log(a / b) is near 2(a − b) / (a + b), which vectorises and is bounded."""
    line, zero, black = np.empty(6 * reds.shape[1], np.float32), np.float32(0), np.float32(4 * BLACK)
    to_red, to_green, to_blue = np.float32(1 / means[0]), np.float32(1 / means[1]), np.float32(1 / means[2])
    red_cast, blue_cast = np.float32(np.log(means[0] / means[1])), np.float32(np.log(means[2] / means[1]))
    for i in range((len(rows) + 1) // 2):
        upper, lower, red_row, blue_row = rows[2 * i], rows[min(2 * i + 1, len(rows) - 1)], reds[i], blues[i]
        for x in range(len(upper)):
            line[x] = max(np.float32(upper[x]) + np.float32(lower[x]), zero)
        for x in range(len(upper), len(line)):
            line[x] = line[x - 3]
        for j in range(len(red_row)):
            red = (line[6 * j] + line[6 * j + 3]) * to_red + black
            green = (line[6 * j + 1] + line[6 * j + 4]) * to_green + black
            blue = (line[6 * j + 2] + line[6 * j + 5]) * to_blue + black
            red_row[j] = np.float32(2) * (red - green) / (red + green) + red_cast
            blue_row[j] = np.float32(2) * (blue - green) / (blue + green) + blue_cast
