import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from jetgraph.pyramid import Pyramid
from jetgraph.warp import similarity_matrix, transform_points


def pixel_positions(height, width):
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(float)


@given(angle=st.floats(-180, 180), scale=st.floats(0.3, 1.4))
def test_equals_bilinear_interpolation(angle, scale):
    grey = np.random.default_rng(0).random((31, 40))
    matrix = similarity_matrix(np.array([20.0, 20.0]), np.array([18.0, 15.0]), scale, angle)
    points = transform_points(matrix, pixel_positions(45, 43))
    truth = ndimage.map_coordinates(grey, [points[..., 1], points[..., 0]], order=1, mode="nearest")
    np.testing.assert_allclose(Pyramid(grey).sample(matrix, (45, 43)), truth, atol=1e-4)
    np.testing.assert_allclose(Pyramid(grey).sample_at(np.moveaxis(points, -1, 0), scale), truth, atol=1e-4)


@pytest.mark.parametrize("step", [2, 3.7, 9])
def test_coarse_levels_keep_positions_and_drop_fine_stripes(step):
    x, y = np.moveaxis(pixel_positions(301, 303), -1, 0)
    matrix = similarity_matrix(np.zeros(2), np.array([60.3, 70.1]), step)
    points = transform_points(matrix, pixel_positions(12, 12))
    sampled = Pyramid(x + 2 * y + 50 * (-1) ** x).sample(matrix, (12, 12))
    np.testing.assert_allclose(sampled, points @ [1, 2], atol=0.01)
