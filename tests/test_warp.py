import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from jetgraph.warp import Warp, similarity_matrix, size_and_angle, transform_points


def test_positive_angles_turn_counter_clockwise_on_screen():
    quarter_turn = similarity_matrix(np.zeros(2), np.zeros(2), angle=90)
    np.testing.assert_allclose(transform_points(quarter_turn, np.array([1.0, 0.0])), (0, -1), atol=1e-12)


@given(scale=st.floats(0.1, 10), angle=st.floats(-179, 179), mirrored=st.booleans())
def test_a_pose_can_be_read_back(scale, angle, mirrored):
    matrix = similarity_matrix(np.array([3.0, 4.0]), np.array([9.0, -2.0]), scale, angle, mirrored)
    assert size_and_angle(matrix) == pytest.approx((scale, angle, mirrored), abs=1e-9)


@given(seed=st.integers(0, 1000))
def test_displacements_are_bilinear_and_invertible(seed):
    rng = np.random.default_rng(seed)
    field = rng.uniform(-1.5, 1.5, (5, 6, 2))
    warp = Warp(similarity_matrix(np.zeros(2), np.ones(2), 1.3, 20), field, origin=(5, 7), spacing=10)
    points = rng.uniform(-10, 70, (50, 2))
    lattice = ((points - (5, 7)) / 10).T[::-1]
    moved = points + np.stack(
        [ndimage.map_coordinates(field[..., n], lattice, order=1, mode="nearest") for n in (0, 1)], 1
    )
    np.testing.assert_allclose(warp(points), transform_points(warp.matrix, moved), atol=1e-9)
    np.testing.assert_allclose(warp.inverse(warp(points)), points, atol=0.01)


def test_missing_points_stay_missing():
    assert np.isnan(Warp(np.eye(3), np.ones((2, 2, 2)))(np.full((1, 2), np.nan))).all()
