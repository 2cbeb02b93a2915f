import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from jetgraph.pyramid import Pyramid, affine_places, resample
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


SHAPES = st.tuples(st.sampled_from([1, 2, 5]), st.sampled_from([1, 2, 3, 8]), st.sampled_from([1, 2, 3, 17, 40]))


@given(SHAPES)
def test_halving_is_a_binomial_filter(shape):
    expected = planes = np.random.default_rng(0).random(shape)
    for axis in 1, 2:
        expected = ndimage.correlate1d(expected, np.array([1, 3, 3, 1]) / 8, axis, mode="nearest", origin=-1)
    np.testing.assert_allclose(Pyramid(planes).level(1), expected[:, ::2, ::2], atol=1e-6)


@given(SHAPES, st.sampled_from([0, 1, 15, 16, 33]))
def test_each_channel_of_a_tiny_picture_is_interpolated(shape, count):
    rng = np.random.default_rng(count)
    planes, places = rng.random(shape), rng.uniform(-0.5, 1.5, (2, count)) * [[shape[2]], [shape[1]]]
    truth = [ndimage.map_coordinates(plane, places[::-1], order=1, mode="nearest") for plane in planes]
    np.testing.assert_allclose(Pyramid(planes).sample_at(places, 1), truth, atol=1e-4)


def test_wild_places_stay_on_the_picture():
    places = np.array([(np.nan, np.inf, -np.inf, 1e30), (np.nan, np.inf, np.inf, -1e30)])
    assert Pyramid(np.arange(12).reshape(3, 4)).sample_at(places, 1).tolist() == [0, 11, 8, 3]


def test_a_picture_that_is_halved_already_keeps_its_positions():
    whole = Pyramid(np.random.default_rng(0).random((2, 21, 30)))
    matrix = similarity_matrix(np.zeros(2), np.array([3.3, 4.1]), 2.5, 10)
    np.testing.assert_array_equal(
        Pyramid(whole.level(1), halved=1).sample(matrix, (5, 7)), whole.sample(matrix, (5, 7))
    )


@given(SHAPES)
def test_affine_places_follow_the_matrix(shape):
    matrix = np.array([(1.5, -0.2, 7), (0.3, 0.9, -4), (0, 0, 1)])
    expected = transform_points(matrix, pixel_positions(*shape[1:]))
    np.testing.assert_allclose(np.moveaxis(affine_places(matrix, shape[1:]), 0, -1), expected, atol=1e-4)


@pytest.mark.parametrize(("kind", "channels"), [(np.uint8, ()), (np.uint16, (3,)), (np.float64, (4,))])
def test_resampling_keeps_the_type_and_the_channels(kind, channels):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40, *channels)).astype(kind)
    cut = resample(pixels, similarity_matrix(np.zeros(2), np.array([9, 12])), (7, 5))
    np.testing.assert_array_equal(cut, pixels[12:19, 9:14], strict=True)
