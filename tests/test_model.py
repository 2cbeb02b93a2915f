"""Finding an object: poses, ranges, refusals and crops."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data, transform
from skimage import data as photographs

import jetgraph as jg
from jetgraph.results import RELIABLE
from jetgraph.warp import similarity_matrix
from tests.samples import FACE_BOX, FACE_POINTS, other, portrait

PHOTO = data.camera()[::2, ::2]
BOX = (90, 30, 80, 70)
CENTRE = np.array([129.5, 64.5])
PATCH = PHOTO[30:100, 90:170]
GROUND = transform.resize(data.coffee()[..., 1], (240, 320), preserve_range=True)


@cache
def model():
    return jg.Model(jg.Example(PHOTO, box=BOX))


def planted(centre=(150, 120), scale=1.0, angle=0.0, mirrored=False, ground=GROUND):
    move = similarity_matrix(np.array([39.5, 34.5]), np.array(centre), scale, angle, mirrored)
    layers = np.dstack([PATCH, np.ones(PATCH.shape)])
    patch, alpha = np.moveaxis(transform.warp(layers, np.linalg.inv(move), output_shape=ground.shape), 2, 0)
    return patch + (1 - alpha) * ground


def assert_pose(match, centre=(150, 120), scale=1.0, angle=0.0, mirrored=False):
    assert match.found and match.mirrored == mirrored
    assert np.linalg.norm(match.corners.mean(axis=0) - centre) < 1
    assert match.scale == pytest.approx(scale, rel=0.02)
    assert abs((match.angle - angle + 180) % 360 - 180) < 1


def is_confident(match):
    return match.found and match.reliability >= RELIABLE


def test_an_example_is_found_in_its_own_picture():
    match = model().match(PHOTO)
    assert match.score > 0.99 and match.reliability > 0.98 and match.picture is PHOTO
    np.testing.assert_allclose(match.box, BOX, atol=0.2)
    assert match.landmarks.shape == (0, 2) and match.confidence.shape == (0,)


@settings(max_examples=12)
@given(st.floats(120, 200), st.floats(0.5, 2), st.floats(-180, 180))
def test_a_planted_patch_is_found_exactly(x, scale, angle):
    match = model().match(planted((x, 120), scale, angle))
    assert_pose(match, (x, 120), scale, angle)
    assert is_confident(match)


@pytest.mark.parametrize("scale", [0.3, 3.2])
def test_sizes_widen_when_nothing_is_found(scale):
    match = model().match(planted(scale=scale))
    assert match.found and match.scale == pytest.approx(scale, rel=0.02)
    assert np.linalg.norm(match.corners.mean(axis=0) - (150, 120)) < 1


@pytest.mark.parametrize(
    ("pose", "inside", "outside"),
    [
        ({"angle": 100}, {"angle": (80, 120)}, {"angle": (-30, 30)}),
        ({"angle": 28}, {"angle": (380, 400)}, {"angle": (-10, 10)}),
        ({"scale": 1.7}, {"scale": (1.7, 1.7)}, {"scale": (0.8, 1.3)}),
        ({"mirrored": True}, {"mirror": True}, {}),
    ],
)
def test_a_given_range_is_searched_and_never_left(pose, inside, outside):
    assert_pose(model().match(planted(**pose), **inside), **pose)
    assert not model().match(planted(**pose), **outside).found


@pytest.mark.parametrize(
    "picture",
    [GROUND, other("coins"), np.zeros((60, 90)), np.full((8, 8), 7), np.random.default_rng(0).random((9, 300))],
)
def test_not_found_is_an_answer_with_a_best_guess(picture):
    match = model().match(picture)
    assert not match.found and 0 <= match.reliability < RELIABLE
    assert np.isfinite([*match.box, match.score, match.angle]).all()
    assert model().find_all(picture) == []


@pytest.mark.parametrize("second", [{}, {"angle": 180}, {"scale": 0.7}])
def test_neither_of_two_specimens_is_confident(second):
    match = model().match(planted((240, 150), **second, ground=planted((70, 80))))
    assert match.found and not is_confident(match)


def test_find_all_gives_each_instance_once_and_best_first():
    poses, picture = [((60, 60), 1.0, 0), ((230, 80), 1.4, 20), ((110, 180), 0.7, -15)], GROUND
    for pose in poses:
        picture = planted(*pose, ground=picture)
    matches = model().find_all(picture)
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)
    for match, pose in zip(sorted(matches, key=lambda match: match.box[1] + match.box[3]), poses, strict=True):
        assert_pose(match, *pose)


def test_find_all_has_room_for_many_touching_instances():
    matches = model().find_all(np.tile(PATCH, (7, 8)), scale=(0.9, 1.1))
    corners = sorted(tuple(np.rint(np.divide(match.box[:2], (80, 70)))) for match in matches)
    assert corners == [(x, y) for x in range(8) for y in range(7)]


@pytest.mark.parametrize("as_alpha", [False, True])
def test_only_the_masked_part_counts(as_alpha):
    y, x = np.indices(PATCH.shape)
    mask = (abs(x - 40) > 24) | (abs(y - 35) > 20)
    defaced = np.where(mask, PATCH, data.gravel()[:70, :80])
    example = (
        jg.Example(np.dstack([defaced] * 3 + [mask * np.uint8(255)])) if as_alpha else jg.Example(defaced, mask=mask)
    )
    match = jg.Model(example).match(planted(angle=15))
    assert_pose(match, angle=15)
    assert match.score > jg.Model(defaced).match(planted(angle=15), scale=(1, 1), angle=(15, 15)).score + 0.1
    assert np.isnan(match.grid[5, 6]).all() and not np.isnan(match.grid[0]).any()


def test_a_crop_is_aligned_with_the_example():
    grey = planted(scale=1.4, angle=50, mirrored=True)
    picture = np.dstack([grey * 200, grey, grey]).astype(np.uint16)
    crop = model().crop(picture, model().match(picture, mirror=True))
    assert crop.shape == (70, 80, 3) and crop.dtype == np.uint16
    assert abs(crop[..., 0] / 200 - PATCH)[1:-1, 1:-1].mean() < 4


def test_examples_without_landmarks_are_matched_into_one_bunch():
    turned = jg.Example(np.rot90(PHOTO), box=(28, 88, 74, 78))
    match = jg.Model([jg.Example(PHOTO, box=BOX), turned]).match(planted(scale=1.3), alike=False)
    assert_pose(match, scale=1.3)
    assert np.linalg.norm(match.warps[1](np.array([CENTRE[1], 255 - CENTRE[0]])) - (150, 120)) < 1


def test_calls_threads_and_pickling_change_nothing(monkeypatch):
    fresh = jg.Model(jg.Example(portrait(), FACE_POINTS))
    before, pictures = pickle.dumps(fresh), [portrait(9, 2), np.rot90(portrait()), other("coins")] * 2

    def outcomes(matcher, mapper=map):
        return [(match.score, match.landmarks.tolist()) for match in mapper(matcher.match, pictures)]

    monkeypatch.setenv("JETGRAPH_THREADS", "3")
    with ThreadPoolExecutor(3) as pool:
        threaded = outcomes(fresh, pool.map)
    assert pickle.dumps(fresh) == before
    monkeypatch.setenv("JETGRAPH_THREADS", "1")
    assert outcomes(pickle.loads(before)) == threaded


@pytest.mark.parametrize("shape", [(8, 8), (8, 200), (150, 9)])
def test_tiny_and_thin_examples_are_found(shape):
    gravel = data.gravel()[:200, :240]
    match = jg.Model(jg.Example(gravel, box=(20, 30, *shape[::-1]))).match(gravel, scale=(1, 1), angle=(0, 0))
    np.testing.assert_allclose(match.box[:2], (20, 30), atol=1)


def test_a_tight_box_still_finds_objects_that_share_only_their_outline():
    coins = photographs.coins()
    matches = jg.Model(jg.Example(coins, box=(189, 170, 48, 46))).find_all(coins, alike=True)
    centres = np.array([match.corners.mean(axis=0) for match in matches])
    assert 12 <= len(matches) <= 24
    assert (np.linalg.norm(centres[:, None] - centres, axis=-1) + 99 * np.eye(len(centres))).min() > 30
    np.testing.assert_allclose(matches[0].box, (189, 170, 48, 46), atol=1)


def test_the_diffusion_method_places_landmarks():
    examples = [jg.Example(other("coins")), jg.Example(portrait(), FACE_POINTS, FACE_BOX)]
    diffusing = jg.Model(examples[::-1], method="diffusion")
    match = diffusing.match(portrait(20, 3))
    assert match.found and len(match.warps) == 2
    assert np.linalg.norm(match.landmarks - FACE_POINTS - (20, 3), axis=1).mean() < 3
    with pytest.raises(jg.InputError, match="neither turns nor mirrors"):
        diffusing.match(portrait(), mirror=True)
    with pytest.raises(jg.InputError, match="no find_all"):
        diffusing.find_all(portrait())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jg.Model(np.full((50, 50), 9)), "is flat"),
        (lambda: jg.Model(jg.Example(np.pad(PHOTO, 40), box=(0, 0, 30, 30))), "is flat"),
        (lambda: jg.Model([]), "not 0"),
        (lambda: jg.Model(PHOTO, method="sift"), "elastic, diffusion"),
        (lambda: jg.Model(PHOTO, settings=jg.DiffusionSettings()), "belong to the diffusion"),
        (lambda: model().match(PHOTO[:3]), "too small"),
        (lambda: model().match(PHOTO, scale=(2, 1)), "scale range"),
        (lambda: model().match(PHOTO, angle=5), "angle range"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(jg.InputError, match=message):
        call()
