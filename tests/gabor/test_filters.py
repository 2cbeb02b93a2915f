import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import convolve2d

from jetgraph.gabor.filters import BandFilter, blur, box_blur
from tests.engine.plain import CHANNELS, WIDTHS, plain_blur


def plain_responses(pixels, wave_number, sigma, radius, orientations):
    """Full two-dimensional wavelets that ignore a constant, wherever they fit."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1] * wave_number
    envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2)) * (wave_number / sigma) ** 2
    for angle in np.arange(orientations) * np.pi / orientations:
        wave = np.exp(1j * (x * np.cos(angle) + y * np.sin(angle)))
        yield convolve2d(pixels, envelope * (wave - np.average(wave, weights=envelope)), "valid")


@given(st.integers(1, 9), WIDTHS, st.integers(1, 9), st.integers(0, 2), st.integers(1, 8), st.sampled_from([0.4, 2.3]))
def test_responses_equal_plain_convolution(height, width, stride, spare, orientations, reach):
    wavelets = BandFilter.design(1.2, 2.4, reach, orientations)
    margin = wavelets.radius + spare
    pixels = np.random.default_rng(width).random((height + 2 * margin, width + 2 * margin), np.float32)
    real, imaginary = wavelets.responses(pixels, stride, margin)
    expected = np.array(list(plain_responses(pixels, 1.2, 2.4, wavelets.radius, orientations)))
    expected = expected[:, spare : spare + height : stride, spare : spare + width : stride]
    np.testing.assert_allclose(real + 1j * imaginary, expected, atol=1e-4)


def test_a_narrow_margin_is_refused():
    wavelets = BandFilter.design(1.2, 2.4, 2.3, 4)
    with pytest.raises(ValueError, match="too narrow"):
        wavelets.responses(np.zeros((40, 40), np.float32), 1, wavelets.radius - 1)


@given(CHANNELS, st.integers(1, 6), WIDTHS, st.sampled_from([1, 3, 5]), st.integers(1, 9))
def test_blur_equals_a_plain_filter(channels, rows, columns, length, step):
    rng = np.random.default_rng(columns)
    planes, taps = rng.random((channels, rows, columns), np.float32), rng.random(length, np.float32)
    np.testing.assert_allclose(blur(planes, taps, step), plain_blur(planes, taps, step), atol=1e-5)


@given(st.integers(1, 6), WIDTHS, st.integers(0, 9))
def test_box_blur_is_the_mean_of_a_square(rows, columns, radius):
    planes, side = np.random.default_rng(0).random((2, rows, columns), np.float32), 2 * radius + 1
    np.testing.assert_allclose(box_blur(planes, radius), plain_blur(planes, [1 / side] * side), atol=1e-5)
