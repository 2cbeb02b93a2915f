import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve
from skimage import data

import jetgraph as jg
from jetgraph.gabor import BANK_1990, BANK_1997


def direct_transform(grey, bank, border="symmetric"):
    """The definition: full two-dimensional kernels, in float64."""
    out = np.empty((*grey.shape, bank.bands, bank.orientations), complex)
    for (band, orientation), _ in np.ndenumerate(out[0, 0]):
        k, sigma = bank.wave_numbers[band], bank.sigma
        angle = orientation * np.pi / bank.orientations
        radius = int(6 * sigma / k)
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
        wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle))) - np.exp(-(sigma**2) / 2)
        wavelet = k**2 / sigma**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2)) * wave
        out[:, :, band, orientation] = fftconvolve(np.pad(grey.astype(float), radius, border), wavelet, "valid")
    return out


def error_by_band(ours, truth):
    return np.sqrt((abs(ours - truth) ** 2).sum((0, 1, 3)) / (abs(truth) ** 2).sum((0, 1, 3)))


@pytest.mark.parametrize(
    "bank", [BANK_1997, jg.GaborBank(BANK_1990.wave_numbers[1:], sigma=np.pi), jg.GaborBank((2, 0.7), 11, 2.5)]
)
def test_equals_direct_convolution(bank):
    grey = data.camera()[80:177, 180:281]
    ours = jg.gabor_transform(grey, bank=bank)
    assert ours.dtype == np.complex64
    assert error_by_band(ours, direct_transform(grey, bank)).max() < 0.005


def test_wrapping_border():
    grey = data.camera()[80:144, 180:244]
    ours = jg.gabor_transform(grey, border="wrap")
    assert error_by_band(ours, direct_transform(grey, BANK_1997, "wrap")).max() < 0.005


@given(height=st.integers(1, 70), width=st.integers(1, 70), stride=st.integers(1, 9))
def test_a_stride_picks_from_the_full_transform(height, width, stride):
    grey = np.random.default_rng(height * width).normal(size=(height, width))
    full = jg.gabor_transform(grey)[::stride, ::stride]
    np.testing.assert_allclose(jg.gabor_transform(grey, stride), full, atol=0.01)
    jets = jg.gabor_jets(grey, stride)
    assert jets.dtype == np.float32
    np.testing.assert_allclose(jets, abs(full), atol=0.01)


@pytest.mark.parametrize(("band", "orientation"), [(0, 0), (2, 3), (4, 6)])
def test_a_wave_excites_its_own_filter(band, orientation):
    y, x = np.mgrid[:160, :160]
    kx, ky = BANK_1997.wave_vectors[band, orientation]
    jet = jg.gabor_jets(np.cos(kx * x + ky * y), stride=80)[1, 1]
    assert np.unravel_index(jet.argmax(), jet.shape) == (band, orientation)
    assert jet.max() == pytest.approx(np.pi, rel=0.01)


def test_threads_change_nothing(monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("JETGRAPH_THREADS", threads)
        results.append(jg.gabor_transform(data.coins(), 2))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jg.gabor_jets(np.ones((9, 9)), stride=0), "stride"),
        (lambda: jg.gabor_jets(np.ones((9, 9)), border="zero"), "border"),
        (lambda: jg.GaborBank((0.5, 1.0)), "largest first"),
        (lambda: jg.GaborBank(orientations=0), "orientations"),
        (lambda: jg.GaborBank(sigma=float("nan")), "Sigma"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises(jg.InputError, match=cause):
        call()
