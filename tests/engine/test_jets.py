import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from jetgraph.engine.phase_jets import WAVELETS, phase_jets, smooth
from jetgraph.engine.view import Scene
from scipy import ndimage

from jetgraph.engine import phase_jets as recipe
from jetgraph.engine.jets import JetRecipe

SIDES = st.integers(1, 14)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def window_mean(values, radius):
    def total(array):
        return ndimage.uniform_filter(array.astype(float), 2 * radius + 1, mode="constant")

    return total(values) / total(np.ones_like(values))


@given(SIDES, SIDES, st.integers(1, 2))
def test_phase_jets_follow_their_definition(rows, columns, stride):
    pixels, contrast = noise(*WAVELETS.input_shape(rows, columns, stride)), 0.3
    responses = WAVELETS.responses(pixels, stride)
    lengths = np.linalg.norm(responses, axis=-1)
    around = recipe.DAMPING * window_mean(lengths, recipe.SURROUND)
    unit = responses / np.sqrt(lengths**2 + around**2 + (recipe.FLOOR * contrast) ** 2)[..., None]
    magnitudes = recipe.MAGNITUDE_WEIGHT * (abs(unit) - recipe.ISOTROPY * abs(unit).mean(axis=-1, keepdims=True))
    expected = np.concatenate([magnitudes, unit[..., ::2].imag, unit[..., ::2].real], axis=-1)
    np.testing.assert_allclose(phase_jets(pixels, contrast, stride), expected, atol=1e-5)


@given(st.sampled_from([1e-20, 0.01, 255, 1e25]))
def test_phase_jets_ignore_brightness_and_contrast(gain):
    pixels = noise(20, 24)
    changed = (pixels + 2) * np.float32(gain)
    np.testing.assert_allclose(
        phase_jets(changed, Scene(changed).contrast), phase_jets(pixels, Scene(pixels).contrast), atol=1e-4
    )


def test_rounding_errors_of_a_flat_picture_stay_small():
    pixels = np.full((20, 20), 1234.5, np.float32)
    assert abs(phase_jets(pixels, Scene(pixels).contrast)).max() < 0.1


@given(SIDES, SIDES, st.sampled_from([16, 48]), st.integers(1, 3))
def test_smooth_is_a_binomial_filter(rows, columns, depth, step):
    expected = values = noise(rows, columns, depth)
    taps = np.zeros(2 * step + 1)
    taps[::step] = 0.25, 0.5, 0.25
    for axis in 0, 1:
        expected = ndimage.correlate1d(expected, taps, axis, mode="nearest")
    np.testing.assert_allclose(smooth(values, step), expected, atol=1e-6)


@given(SIDES, SIDES)
def test_magnitude_jets_follow_their_definition(rows, columns):
    plain = JetRecipe(wavelengths=(4.0,), stride=2)
    pixels, contrast = noise(*plain.filters[0].input_shape(rows, columns, 2)), 0.3
    magnitudes = abs(plain.filters[0].responses(pixels, 2))
    energy = magnitudes.sum(axis=-1)
    divisor = energy + plain.damping * window_mean(energy, plain.surround) + 8 * plain.floor * contrast
    expected = np.sqrt(magnitudes / divisor[..., None]) - plain.centring
    np.testing.assert_allclose(plain.jets_of_patch(pixels, contrast)[0], expected, atol=1e-5)
