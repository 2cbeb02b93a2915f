"""Fitting wavelets to an example, one after another, each to what the earlier ones left."""

import math

import numpy as np

from ...errors import InputError
from ...example import Box
from ...pyramid import Pyramid
from .marquardt import minimise
from .network import WaveletNetwork, odd_wavelet, sample_view, wavelet_axes

# The template's geometric-mean side: the finest wavelets are then about two pixels wide.
SIDE = 48
# However thin the box, the template has this many pixels across.
MIN_SIDE = 8
# A wavelet starts with a width that falls from the first of these to the last, in the template's pixels.
START_WIDTHS = (6.0, 1.5)
# Narrower wavelets would alias, and wider ones are mere ramps.
WIDTH_LIMITS = (1.0, SIDE / 2)
MAX_WAVELETS = 512
# A wavelet is done once a step moves it less than this.
TOLERANCE = 0.02


def fit_network(grey: np.ndarray, box: Box, mask: np.ndarray | None = None, count: int = 52) -> WaveletNetwork:
    """Fit `count` wavelets to a box of a float32 H×W picture, or to the part of the box that a mask covers."""
    if count not in range(8, MAX_WAVELETS + 1):
        raise InputError(f"A network of {count} wavelets was asked for; give a whole number from 8 to {MAX_WAVELETS}.")
    left, top, width, height = box
    step = min(math.sqrt(width * height) / SIDE, min(width, height) / MIN_SIDE)
    shape = round(height / step), round(width / step)
    to_example = np.array([[step, 0, left + (step - 1) / 2], [0, step, top + (step - 1) / 2], [0, 0, 1]])
    template = sample_view(Pyramid(grey), to_example, shape)
    support = np.ones(shape, bool)
    if mask is not None:
        cover = Pyramid(mask.astype(np.float32)).sample(to_example, shape)
        support = cover >= cover.max() / 2
    values = template[support].astype(np.float64)
    if np.ptp(values) <= 1e-5 * np.abs(values).max():
        raise InputError("The example is flat, so there is nothing to match; give a box that holds the object.")

    residual = np.zeros(shape)
    residual[support] = (values - values.mean()) / values.std()
    y, x = np.nonzero(support)
    wavelets = []
    for start_width in np.geomspace(*START_WIDTHS, count):
        wavelet, drawn = _fit_wavelet(_strongest_edge(residual, support, start_width), x, y, residual[support])
        residual[support] -= drawn
        wavelets.append(wavelet)
    return WaveletNetwork(np.array(wavelets), template, support, to_example, box)


def _strongest_edge(residual: np.ndarray, support: np.ndarray, width: float) -> np.ndarray:
    """A starting wavelet. An odd wavelet is nearly a Gaussian's slope, so it fits best where that responds most."""
    from scipy.ndimage import gaussian_filter

    along_x, along_y = (gaussian_filter(residual, width, order, mode="constant") for order in ((0, 1), (1, 0)))
    y, x = np.unravel_index(np.argmax(np.hypot(along_x, along_y) * support), residual.shape)
    return np.array([x, y, np.arctan2(along_y[y, x], along_x[y, x]), 1 / width, 1 / width])


def _fit_wavelet(start: np.ndarray, x: np.ndarray, y: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The wavelet that best draws the target at these points, and what it draws. Its weight is a sixth unknown."""

    def linearise(unknowns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, _, angle, scale_u, scale_v, weight = unknowns
        u, v = wavelet_axes(unknowns[:5], x, y)
        envelope = np.exp(-(u * u + v * v) / 2)
        value = envelope * np.sin(u)
        by_u, by_v = weight * (envelope * np.cos(u) - u * value), -weight * v * value
        cos, sin = np.cos(angle), np.sin(angle)
        slopes = (
            by_v * (scale_v * sin) - by_u * (scale_u * cos),
            -by_u * (scale_u * sin) - by_v * (scale_v * cos),
            by_u * v * (scale_u / scale_v) - by_v * u * (scale_v / scale_u),
            by_u * u / scale_u,
            by_v * v / scale_v,
            value,
        )
        return weight * value - target, np.array(slopes)

    low = (x.min(), y.min(), -np.inf, 1 / WIDTH_LIMITS[1], 1 / WIDTH_LIMITS[1], -np.inf)
    high = (x.max(), y.max(), np.inf, 1 / WIDTH_LIMITS[0], 1 / WIDTH_LIMITS[0], np.inf)
    value = odd_wavelet(*wavelet_axes(start, x, y))
    unknowns = np.append(start, value @ target / (value @ value))
    unknowns, error = minimise(linearise, lambda at, step: np.clip(at + step, low, high), unknowns, TOLERANCE)
    return unknowns[:5], error + target
