import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from jetgraph.gabor import BANK_1997, gabor_transform
from jetgraph.gabor.similarity import jet_similarity, phase_displacement, phase_similarity

WAVES = BANK_1997.wave_vectors


def random_jets(seed, *leading):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(*leading, 5, 8)) + 1j * rng.normal(size=(*leading, 5, 8))


def test_similarities_equal_their_formulas_and_broadcast():
    jets, others, shift = random_jets(0, 3, 1), random_jets(1, 4), np.array([0.7, -1.2])
    plain, phased = jet_similarity(jets, others), phase_similarity(jets, others, WAVES, shift)
    assert plain.shape == phased.shape == (3, 4)
    for i, j in np.ndindex(3, 4):
        a, b = abs(jets[i, 0]), abs(others[j])
        norms = np.sqrt((a**2).sum() * (b**2).sum())
        phases = np.angle(jets[i, 0]) - np.angle(others[j]) - WAVES @ shift
        assert plain[i, j] == pytest.approx((a * b).sum() / norms)
        assert phased[i, j] == pytest.approx((a * b * np.cos(phases)).sum() / norms)


@given(st.floats(-5, 5), st.floats(-5, 5), st.integers(0, 99))
def test_planted_phase_shifts_are_unwrapped(dx, dy, seed):
    others = random_jets(seed)
    jets = 3 * others * np.exp(1j * WAVES @ (dx, dy))
    assert phase_displacement(jets, others, WAVES) == pytest.approx((dx, dy), abs=1e-3)
    assert phase_similarity(jets, others, WAVES) == pytest.approx(1)


def test_displacement_is_the_difference_of_positions_in_a_picture():
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(96, 96)), 1)
    jets = gabor_transform(texture)
    found = phase_displacement(jets[28:58:5, 34:64:5], jets[30:60:5, 30:60:5], WAVES)
    assert np.median(np.linalg.norm(found - (4, -2), axis=-1)) < 0.3  # a falling spectrum shortens it by about 5%


def test_a_straight_edge_moves_only_across_itself():
    jets = gabor_transform(np.tile(np.arange(96) > 48, (96, 1)).astype(np.float32))
    assert phase_displacement(jets[40, 49], jets[50, 47], WAVES) == pytest.approx((2, 0), abs=0.15)


def test_empty_jets_resemble_nothing():
    empty, jets = np.zeros((5, 8), np.complex64), random_jets(0)
    assert jet_similarity(empty, jets) == phase_similarity(empty, jets, WAVES) == 0
    assert phase_displacement(empty, jets, WAVES).tolist() == [0, 0]
