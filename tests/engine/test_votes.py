import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

from jetgraph.engine import keypoints, votes
from jetgraph.engine.keypoints import KEYPOINT, LENGTH, keypoints_of, pooled_slopes
from jetgraph.engine.scene import Scene, View
from jetgraph.runtime.lanes import LANES
from jetgraph.warp import size_and_angle
from tests.gallery.drawn import label, pasted


def random_keypoints(rng, count):
    some = np.empty(count, KEYPOINT)
    some["place"], some["axis"] = rng.normal(size=(2, count, 2)) @ (1, 1j) * [[0.2], [0.02]] + [[0], [0.03]]
    some["jet"] = rng.integers(0, 128, (count, LENGTH))
    return some


@given(st.integers(0, 3), st.integers(1, 9), st.integers(1, 4), st.floats(0, 0.9))
def test_slopes_are_pooled_by_direction_and_cell(count, directions, cells, least):
    rng = np.random.default_rng(directions)
    patches, weights = rng.random((count, LANES + 2, LANES + 2), np.float32), rng.random((cells, LANES), np.float32)
    slopes = (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2] + 1j * (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]))[
        :, None
    ]
    along = (slopes * np.exp(-2j * np.pi * np.arange(directions) / directions)[:, None, None]).real
    expected = weights @ np.maximum(along - least * abs(slopes), 0) @ weights.T
    np.testing.assert_allclose(pooled_slopes(patches, directions, least, weights), expected, rtol=1e-3, atol=1e-4)


@given(st.integers(3, 30), st.integers(3, 30))
def test_blobs_are_the_peaks_of_the_hessian(rows, columns):
    pixels = np.random.default_rng(rows).random((rows, columns), np.float32)
    xx, yy = np.diff(pixels, 2, axis=1)[1:-1], np.diff(pixels, 2, axis=0)[:, 1:-1]
    xy = np.gradient(np.gradient(pixels, axis=0), axis=1)[1:-1, 1:-1]
    strength = np.pad(np.sqrt(abs(xx * yy - xy**2)), 1)
    y, x = np.nonzero(((strength == ndimage.maximum_filter(strength, 3)) & (strength > 0.8))[2:-2, 2:-2])
    blobs = keypoints._blobs(pixels, 0.8)
    np.testing.assert_allclose(blobs[:, :2], np.column_stack([x, y]) + 2, atol=0.5)
    np.testing.assert_allclose(blobs[:, 2], strength[y + 2, x + 2], rtol=1e-4)


@pytest.mark.parametrize("picture", [np.zeros((40, 40)), np.ones((8, 900)), np.arange(64.0).reshape(8, 8)])
def test_a_picture_without_blobs_has_no_keypoints_and_no_votes(picture):
    none, some = keypoints_of(View.whole(Scene.of(picture)), 50), random_keypoints(np.random.default_rng(0), 20)
    assert len(none) == 0
    assert votes.Index([none, some]).poses(none, 5) == votes.Index([none]).poses(some, 5) == []


def test_the_index_finds_the_nearest_jets_of_those_not_hidden():
    rng = np.random.default_rng(0)
    objects, probe = [random_keypoints(rng, 400) for _ in range(3)], random_keypoints(rng, 30)
    jets = (some["jet"] / np.linalg.norm(some["jet"], axis=1, keepdims=True) for some in (probe, *objects[::2]))
    plain = np.linalg.norm(next(jets)[:, None] - np.vstack(list(jets)), axis=-1)
    distances, _ = votes.Index(objects).nearest(probe, hidden=[1])
    np.testing.assert_allclose(distances, np.sort(plain)[:, : votes.NEIGHBOURS + 1], atol=1e-4)


def test_votes_agree_on_turn_scale_and_place():
    rng = np.random.default_rng(0)
    source, target = random_keypoints(rng, 60), random_keypoints(rng, 60)
    target["place"][:30] = source["place"][:30]
    turns, slacks = target["axis"] / source["axis"], votes.SLACK * abs(target["axis"])
    mean, steps = (turns + turns[:, None]) / 2, target["place"] - target["place"][:, None]
    misses = abs(steps - mean * (source["place"] - source["place"][:, None]))
    near = misses < votes.PLACE_TOLERANCE * abs(steps) + np.maximum.outer(slacks, slacks)
    expected = near & (abs(turns - turns[:, None]) < votes.TURN_TOLERANCE * abs(mean))
    assert 60 < expected.sum() < 1000
    np.testing.assert_array_equal(votes.agreeing(source, target), expected)


@pytest.mark.parametrize("compared", [10**6, 100], ids=["all compared", "in cells"])
@pytest.mark.parametrize(("scale", "angle"), [(1, 0), (0.7, 100), (1.8, -140)])
def test_votes_give_the_object_and_its_pose(monkeypatch, compared, scale, angle):
    monkeypatch.setattr(votes, "COMPARED", compared)
    views = [View.whole(Scene.of(label(seed))) for seed in range(12)]
    probe = View.whole(Scene.of(pasted(label(5), data.camera()[::2, ::2], (120, 95), scale, angle)))
    _, owner, pose = votes.Index([keypoints_of(view, 150) for view in views]).poses(keypoints_of(probe, 800), 4)[0]
    size, turn, mirrored = size_and_angle(pose := probe.pose @ pose)
    assert (owner, mirrored) == (5, False)
    np.testing.assert_allclose([*pose[:2, 2], size, turn], [120, 95, scale * views[5].size, angle], atol=5)
