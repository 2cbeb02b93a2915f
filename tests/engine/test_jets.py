"""Each descriptor against its definition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.engine import chroma, colour
from jetgraph.engine.colour import ColourJets
from jetgraph.engine.descriptor import Stack
from jetgraph.engine.jets import MagnitudeJets, PhaseJets
from jetgraph.engine.scene import Patch, Scene, patch_side
from jetgraph.pyramid import Pyramid, affine_places
from tests.engine.plain import WIDTHS, plain_blur

ROWS, STRIDES = st.integers(1, 9), st.sampled_from([1, 2, 4])


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def sides(descriptor, rows, columns, stride):
    return tuple(patch_side(side, stride, descriptor.radius) for side in (rows, columns))


def vectors_of(descriptor, scene, stride=1):
    """Of a patch that is the whole scene."""
    patch = Patch(scene, affine_places(np.eye(3), scene.shape), 1.0, stride, descriptor.radius)
    return Stack(descriptor).lattice(patch)[:-1]


def window_mean(values, radius):
    return plain_blur(values, [1 / (2 * radius + 1)] * (2 * radius + 1))


@given(ROWS, WIDTHS, STRIDES, st.booleans())
def test_phase_jets_follow_their_definition(rows, columns, stride, even):
    jets = PhaseJets(surround=4, even=even)
    scene = Scene(pixels := noise(*sides(jets, rows, columns, stride)))
    real, imaginary = jets.WAVELETS.responses(pixels, stride, jets.radius)
    lengths = np.linalg.norm(real + 1j * imaginary, axis=0)
    around = jets.DAMPING * window_mean(lengths, 4 // stride)
    unit = (real + 1j * imaginary) / np.sqrt(lengths**2 + around**2 + (jets.FLOOR * scene.contrast) ** 2)
    magnitudes = jets.MAGNITUDE_WEIGHT * (abs(unit) - jets.ISOTROPY * abs(unit).mean(axis=0))
    expected = [magnitudes, jets.PHASE_WEIGHT * unit.imag, jets.PHASE_WEIGHT * unit.real][: 2 + even]
    np.testing.assert_allclose(vectors_of(jets, scene, stride), np.concatenate(expected), atol=1e-5)


@given(ROWS, WIDTHS, STRIDES)
def test_magnitude_jets_follow_their_definition(rows, columns, stride):
    jets = MagnitudeJets()
    pixels, expected = noise(*sides(jets, rows, columns, stride)), []
    logs = np.log1p((pixels - pixels.min()) / (jets.SHADOW * (pixels - pixels.min()).mean()))
    floor = jets.FLOOR * (logs[::4, ::4].std() + 1e-3)
    for wavelets in jets.BANDS:
        magnitudes = np.hypot(*wavelets.responses(logs, stride, jets.radius))
        energy = magnitudes.sum(axis=0)
        divisor = energy + jets.DAMPING * window_mean(energy, jets.SURROUND // stride) + len(magnitudes) * floor
        expected += [*np.sqrt((magnitudes + jets.LIFT * floor) / divisor) - jets.CENTRING]
    np.testing.assert_allclose(vectors_of(jets, Scene(pixels), stride), expected, atol=1e-4)


@pytest.mark.parametrize("jets", [PhaseJets(surround=4), MagnitudeJets()], ids=["phase", "magnitude"])
@pytest.mark.parametrize("gain", [1e-20, 0.01, 255, 1e25])
def test_jets_ignore_brightness_and_contrast(jets, gain):
    pixels = noise(40, 44)
    changed = Scene((pixels + 2) * np.float32(gain))
    np.testing.assert_allclose(vectors_of(jets, changed), vectors_of(jets, Scene(pixels)), atol=1e-4)


def test_rounding_errors_of_a_flat_picture_stay_small():
    assert abs(vectors_of(PhaseJets(surround=4), Scene(np.full((20, 20), 1234.5)))).max() < 0.1


@given(ROWS, WIDTHS, st.sampled_from([(1, 1), (2, 1), (2, 2), (4, 4)]))
def test_colour_jets_follow_their_definition(rows, columns, lengths):
    (radius, stride), ring = lengths, lengths[0] // lengths[1]
    jets = ColourJets(radius, weight=0.3)
    shape = sides(jets, rows, columns, stride)
    scene = Scene(noise(*shape), Pyramid(noise(2, *shape) - 0.5))
    values = scene.chroma.sample_at(affine_places(np.eye(3), shape)[:, ::stride, ::stride], radius)
    adapted = values - colour.ADAPTATION * plain_blur(values, [0.2] * 5, 4 * ring)
    slopes = (colour.EDGE_WEIGHT * (np.roll(values, -ring, axis) - np.roll(values, ring, axis)) for axis in (2, 1))
    raw = np.stack([adapted, *slopes], axis=1)[..., ring:-ring, ring:-ring].reshape(6, rows, columns)
    expected = raw * np.sqrt(0.3 / ((raw**2).sum(axis=0) + colour.FLOOR**2))
    np.testing.assert_allclose(vectors_of(jets, scene, stride), expected, atol=1e-5)


@given(st.integers(1, 13), WIDTHS, st.sampled_from([np.uint8, np.float64]), st.sampled_from([3, 4]))
def test_chroma_follows_its_definition(height, width, kind, channels):
    pixels = np.random.default_rng(width).integers(0, 256, (height, width, channels)).astype(kind)
    means = pixels[..., :3].mean(axis=(0, 1))
    means += 0.01 * means.max()
    even = np.pad(pixels[..., :3], ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
    red, green, blue = (even.reshape(len(even) // 2, 2, -1, 2, 3).mean(axis=(1, 3)) / means + chroma.BLACK).T
    expected = [2 * (one - green) / (one + green) + np.log(means[n] / means[1]) for one, n in ((red, 0), (blue, 2))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chroma, "BAND", 4)
        np.testing.assert_allclose(chroma.chroma_of(pixels).level(1), np.swapaxes(expected, 1, 2), atol=1e-5)


def test_only_a_picture_without_any_colour_is_grey():
    pixels = noise(200, 200, 1).repeat(3, axis=2)
    assert chroma.chroma_of(pixels) is chroma.chroma_of(pixels[..., 0]) is None
    pixels[101:103, 101:103, 0] = 2
    assert chroma.chroma_of(pixels) is not None
