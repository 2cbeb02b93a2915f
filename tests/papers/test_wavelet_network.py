from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.errors import InputError
from jetgraph.papers.wavelet_network import fit_network, reposition
from jetgraph.papers.wavelet_network.network import odd_wavelet, wavelet_axes
from jetgraph.pyramid import Pyramid
from jetgraph.warp import transform_points
from tests.videos import photograph, pixel_grid, warped

BOX = (170, 60, 110, 130)


@cache
def face():
    return fit_network(photograph("astronaut"), BOX)


def test_the_first_wavelet_is_the_planted_one():
    y, x = np.indices((48, 48))
    picture = 90 * odd_wavelet(*wavelet_axes(np.array([20.3, 26.6, 0.6, 1 / 4, 1 / 7]), x, y))
    found = fit_network(picture.astype(np.float32), (0, 0, 48, 48), count=8).wavelets[0]
    assert found == pytest.approx([20.3, 26.6, 0.6, 1 / 4, 1 / 7], rel=0.03)


def test_more_wavelets_reconstruct_better():
    few = fit_network(photograph("astronaut"), BOX, count=12)
    left = [np.var(network.template - network.reconstruct()) / network.template.var() for network in (few, face())]
    assert left[1] < 0.06 < left[0]


def test_distances_on_the_basis_are_those_of_the_gram_matrix():
    network = face()
    view = network.view(Pyramid(photograph("cat")), np.eye(3))
    difference = network.weights(view) - network.weights()
    projected = network.basis @ (view - network.template).ravel()
    assert projected @ projected == pytest.approx(difference @ network.gram @ difference, rel=1e-4)


@given(st.integers(0, 10_000))
def test_planted_affine_motion_is_recovered_in_other_light(seed):
    rng, planted, centre = np.random.default_rng(seed), np.eye(3), np.array([225, 125])
    planted[:2, :2] += rng.uniform(-0.1, 0.1, (2, 2))
    planted[:2, 2] = centre - planted[:2, :2] @ centre + rng.uniform(-8, 8, 2)
    picture = warped(photograph("astronaut"), transform_points(np.linalg.inv(planted), pixel_grid((230, 330))))
    match = reposition(face(), Pyramid(0.6 * picture + 30), np.eye(3))
    corners = np.array([(170, 60), (279, 60), (279, 189), (170, 189)])
    assert match.found
    assert match.corners == pytest.approx(transform_points(planted, corners), abs=0.2)


def test_a_mask_hides_what_lies_outside_it():
    grey = photograph("astronaut")
    mask = np.linalg.norm(pixel_grid(grey.shape) - (225, 125), axis=-1) < 45
    elsewhere = np.where(np.linalg.norm(pixel_grid(grey.shape) - (225, 125), axis=-1) < 49, grey, 255 - grey)
    masked = reposition(fit_network(grey, BOX, mask), Pyramid(elsewhere), np.eye(3))
    assert masked.score > 0.99 > reposition(face(), Pyramid(elsewhere), np.eye(3)).score


@pytest.mark.parametrize("picture", [photograph("cat"), np.full((300, 300), 7, np.float32)], ids=["other", "flat"])
def test_other_pictures_are_not_found(picture):
    assert not reposition(face(), Pyramid(picture), np.eye(3)).found


def test_a_flat_example_is_refused():
    with pytest.raises(InputError, match="flat"):
        fit_network(np.full((60, 60), 9, np.float32), (5, 5, 40, 40))
