"""Placing landmarks, checking a set of examples, and advice."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage
from skimage import data as samples

import jetgraph as jg
from benchmarks.landmark_sets import MarkedSet, error
from jetgraph.engine.moving import moving_parts
from jetgraph.engine.symmetry import mirror_partners
from jetgraph.pyramid import resample
from jetgraph.results import RELIABLE
from jetgraph.shapes import shape_variance
from jetgraph.warp import similarity_matrix, transform_points
from tests.samples import FACE_NAMES, save

PHOTO = samples.astronaut()[10:230, 110:330, 1].astype(float)
# Eyes, nose, mouth corners and chin.
POINTS = np.array([(93.0, 91.0), (136.0, 93.0), (114.0, 116.0), (95.0, 131.0), (133.0, 134.0), (113.0, 163.0)])


@cache
def specimen(seed, angle=0.0):
    """The photograph under a smooth random warp, and where any of its points go."""
    rng = np.random.default_rng(seed)
    phases, move = rng.uniform(0, 7, 2), similarity_matrix(POINTS[2], POINTS[2] + rng.normal(0, 3, 2), 1.0, angle)

    def back(points):
        return transform_points(np.linalg.inv(move), points) + 3 * np.sin(points[..., ::-1] / 25 + phases)

    def forward(points):
        found = points.copy()
        for _ in range(30):
            found += (points - back(found)) @ move[:2, :2].T
        return found

    x, y = np.moveaxis(back(np.moveaxis(np.indices(PHOTO.shape)[::-1], 0, 2).astype(float)), 2, 0)
    return ndimage.map_coordinates(PHOTO, [y, x], mode="nearest") * rng.uniform(0.6, 1), forward


def example(seed, angle=0.0, missing=()):
    picture, forward = specimen(seed, angle)
    points = forward(POINTS)
    points[list(missing)] = np.nan
    return jg.Example(picture, points)


def misses(points, seed, angle=0.0, original=POINTS):
    return np.linalg.norm(points - specimen(seed, angle)[1](original), axis=1)


@pytest.mark.parametrize(("seed", "angle"), [(1, 0), (2, 22), (3, -140)])
def test_landmarks_curves_and_the_warp_follow_a_deformation(seed, angle):
    curve = np.linspace(POINTS[0], POINTS[4], 7)
    match = jg.Model(jg.Example(PHOTO, POINTS, landmark_names=FACE_NAMES, curves=[curve])).match(
        specimen(seed, angle)[0]
    )
    assert match.found and match.landmark_names == FACE_NAMES and (match.confidence > RELIABLE).all()
    assert misses(match.landmarks, seed, angle).mean() < 0.4
    assert misses(match.curves[0], seed, angle, curve).mean() < 0.5
    np.testing.assert_allclose(match.warp(POINTS), match.landmarks, atol=0.2)


def test_a_point_is_missing_only_if_every_example_lacks_it():
    match = jg.Model([example(1, missing=[0, 5]), example(2, missing=[1, 5])]).match(specimen(3)[0])
    assert misses(match.landmarks, 3)[:5].max() < 1.5
    assert np.isnan(match.landmarks[5]).all() and match.confidence[5] == 0


@pytest.mark.parametrize("count", [1, 2])
def test_a_box_with_too_few_landmarks_to_align_still_makes_a_bunch(count):
    examples = [jg.Example(specimen(n)[0], specimen(n)[1](POINTS[:count]), box=(65, 60, 100, 115)) for n in (1, 2)]
    assert misses(jg.Model(examples).match(specimen(3)[0]).landmarks, 3, original=POINTS[:count]).max() < 1


def test_a_bunch_averages_away_its_examples_marking_errors():
    rng = np.random.default_rng(0)
    examples = [jg.Example(specimen(n)[0], example(n).landmarks + rng.normal(0, 1, (6, 2))) for n in range(10, 60)]
    models = jg.Model(examples[0]), jg.Model(examples)
    one, fifty = (np.mean([misses(model.match(specimen(n)[0]).landmarks, n) for n in (1, 2, 3)]) for model in models)
    assert fifty < min(0.6, 0.6 * one)


def test_a_bunch_has_a_warp_from_each_example_and_the_pose_of_the_first():
    examples = [example(1, 20), example(2, -100), example(3)]
    match = jg.Model(examples).match(specimen(4)[0])
    assert match.angle == pytest.approx(-20, abs=6)
    for warp, one in zip(match.warps, examples, strict=True):
        assert misses(warp(one.landmarks), 4).max() < 1.2


def test_examples_of_both_hands_find_both():
    flipped = jg.Example(specimen(2)[0][:, ::-1], (219, 0) + example(2).landmarks * (-1, 1))
    match = jg.Model([example(1), flipped]).match(specimen(3)[0][:, ::-1])
    assert match.mirrored and misses((219, 0) + match.landmarks * (-1, 1), 3).max() < 1.2


def test_thousands_of_landmarks_are_carried():
    points = np.random.default_rng(0).uniform((80, 75), (150, 160), (3000, 2))
    match = jg.Model(jg.Example(PHOTO, points)).match(specimen(1)[0])
    assert misses(match.landmarks, 1, original=points).mean() < 0.5 and match.confidence.shape == (3000,)


def test_a_hidden_landmark_has_the_least_confidence():
    model, hidden = jg.Model(jg.Example(PHOTO, POINTS)), PHOTO.copy()
    hidden[76:106, 120:152] = 150
    whole, match = model.match(PHOTO), model.match(hidden)
    assert match.found and match.reliability < whole.reliability
    assert match.confidence[1] < RELIABLE < np.delete(match.confidence, 1).min()


def with_paw(seed, place, angle=0.0):
    """The face with a loose patch of another photograph, and the points of both."""
    picture, forward = specimen(seed)
    canvas, (x, y) = np.full((360, 360), 120.0), place
    canvas[70:290, 70:290], canvas[y : y + 50, x : x + 50] = picture, samples.camera()[110:210:2, 200:300:2]
    move = similarity_matrix(np.full(2, 179.5), np.full(2, 179.5), 1.0, angle)
    points = np.vstack([forward(POINTS) + 70, np.add(place, [(15, 20), (35, 28)])])
    return resample(canvas, np.linalg.inv(move), canvas.shape), transform_points(move, points)


def test_a_part_that_moves_on_its_own_is_searched_for():
    places = (60, 110), (230, 120), (220, 240), (70, 230)
    model = jg.Model([jg.Example(*with_paw(seed, place)) for seed, place in enumerate(places)])
    for place, angle in ((150, 255), 0), ((235, 180), 70):
        picture, points = with_paw(7, place, angle)
        match = model.match(picture)
        assert match.reliability > RELIABLE and np.linalg.norm(match.landmarks - points, axis=1).max() < 3
    without = model.match(np.pad(specimen(7)[0], 70, constant_values=120))
    assert without.found and without.reliability < RELIABLE


def test_neither_bending_nor_mirroring_nor_one_slip_makes_a_moving_part():
    shapes = [example(seed, 40 * seed).landmarks for seed in range(5)]
    assert not moving_parts([*shapes, shapes[1] * (-1, 1), shapes[2] * (-1, 1)])
    assert not moving_parts([*shapes[:4], shapes[4][[5, 1, 2, 3, 4, 0]]])


def test_reliability_is_about_the_landmarks_and_not_the_rest_of_the_object():
    model, picture = jg.Model(example(0)), specimen(1)[0].copy()
    picture[114:175, 80:150] = samples.gravel()[:61, :70]
    match = model.match(picture)
    assert match.measurements["presence"] > RELIABLE > match.reliability
    assert model.match(specimen(1)[0]).reliability > 0.9


def test_a_pattern_that_differs_does_not_drag_the_landmarks_along():
    def wing(shift, seed):
        y, x = np.indices((200, 260)) - np.array([100, 130])[:, None, None]
        inside = np.hypot(x / 100, y / 65) < 1 + 0.08 * np.sin(5 * np.arctan2(y, x))
        spots = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=x.shape), 3) > -0.02
        return ndimage.gaussian_filter(np.where(inside, 30 + 150 * spots * (np.hypot(x - shift, y) < 32), 230.0), 1)

    points = np.array([(30.0, 100), (230, 100), (130, 32), (130, 168), (115, 90), (145, 110)])
    model = jg.Model(jg.Example(wing(0, 0), points))
    assert abs(model.match(wing(18, 1)).landmarks - points).max() < 4


def test_few_landmarks_pair_up_only_if_they_do_so_in_one_way():
    assert mirror_partners(POINTS).tolist() == [1, 0, 2, 4, 3, 5]
    assert mirror_partners(np.array([(0.0, 0), (5, 9), (-5, 10), (1, 60)])).tolist() == [0, 2, 1, 3]
    assert mirror_partners(np.array([(0.0, 0), (20, 0), (20, 50), (0, 50)])) is None


def test_a_symmetric_object_keeps_its_sides_unless_mirror_images_are_asked_for():
    model, flipped = jg.Model(example(0)), specimen(3)[0][:, ::-1]
    for mirror, order in (False, [1, 0, 2, 4, 3, 5]), (True, range(6)):
        match = model.match(flipped, mirror=mirror)
        assert match.mirrored == mirror and misses((219, 0) + match.landmarks[order] * (-1, 1), 3).max() < 2


def test_refine_starts_from_a_rough_warp():
    match = jg.Model(jg.Example(PHOTO, POINTS)).refine(specimen(1)[0], jg.Warp(np.eye(3)))
    assert match.found and misses(match.landmarks, 1).mean() < 0.4


def test_a_model_reuses_what_an_earlier_one_read(tmp_path):
    first = jg.Example(save(tmp_path / "first.png", PHOTO.astype(np.uint8)), POINTS)
    earlier = jg.Model(first)
    first.picture.unlink()
    assert misses(jg.Model([first, example(2)], reuse=earlier).match(specimen(1)[0]).landmarks, 1).mean() < 0.6


def test_examples_must_agree_on_their_landmarks():
    with pytest.raises(jg.InputError, match=r"Example 2 .* has 5 landmarks"):
        jg.Model([jg.Example(PHOTO, POINTS), jg.Example(PHOTO, POINTS[:5])])
    with pytest.raises(jg.InputError, match="names or orders"):
        jg.Model([jg.Example(PHOTO, POINTS, landmark_names=names) for names in (FACE_NAMES, FACE_NAMES[::-1])])


def test_a_check_points_at_a_slip_of_the_hand():
    examples = [example(n, missing=[0] * (n == 1)) for n in range(1, 7)]
    clean = jg.check_examples(examples)
    assert np.isnan(clean.errors).sum() == 1 and clean.relative_errors.max() < 0.01
    assert clean.variance_ratio == pytest.approx(1, abs=0.25)
    examples[3] = jg.Example(examples[3].picture, examples[3].landmarks + np.outer(np.arange(6) == 2, (8, 0)))
    errors = jg.check_examples(examples).errors
    assert np.unravel_index(np.nanargmax(errors), errors.shape) == (3, 2) and errors[3, 2] == pytest.approx(8, abs=1)


def test_a_check_needs_two_marked_examples():
    for examples in [example(1)], [example(1), jg.Example(PHOTO)]:
        with pytest.raises(jg.InputError, match="two or more"):
            jg.check_examples(examples)


def test_shape_variance_ignores_pose_and_follows_the_spread():
    rng = np.random.default_rng(0)
    noise, size = rng.normal(0, 0.5, (400, 6, 2)), ((POINTS - POINTS.mean(axis=0)) ** 2).sum()
    posed = [
        transform_points(similarity_matrix(POINTS[0], POINTS[1], 1 + n, n), s) for n, s in enumerate(POINTS + noise)
    ]
    assert shape_variance(posed) == pytest.approx(0.5**2 * (12 - 4) / size, rel=0.1)  # alignment takes four freedoms
    assert np.isnan(shape_variance(posed[:2]))


def test_advice_takes_one_picture_from_each_poorly_explained_group():
    groups = [((0, 0), 0.95)] * 20 + [((1, 0), 0.4)] * 5 + [((0, 1), 0.3)] * 8 + [((-1, 0), 0.1)]
    matches = [SimpleNamespace(appearance=look, reliability=reliability) for look, reliability in groups]
    assert [groups[n][0] for n in jg.advise(matches, 3)] == [(0, 1), (1, 0), (-1, 0)]
    assert sorted(jg.advise(matches, 99)) == list(range(34)) and jg.advise([]) == []


def test_advice_notices_a_different_look():
    model, bearded = jg.Model(jg.Example(PHOTO, POINTS)), specimen(5)[0].copy()
    bearded[125:175, 80:150] = samples.grass()[:50, :70] / 2
    assert jg.advise([model.match(picture) for picture in (PHOTO, PHOTO**0.8, bearded, specimen(1)[0])], 1) == [2]


@pytest.mark.data
@pytest.mark.parametrize(
    ("name", "count", "limit"), [("wings", 1, 0.5), ("wings", 5, 0.41), ("snails", 5, 1.6), ("imm", 1, 3.3)]
)
def test_accuracy_on_real_specimens(data, name, count, limit):
    marked = MarkedSet.read(data, name)
    examples = marked.rounds(count)[count == 1]  # of the faces, the one that is turned to a side
    model, tests = marked.model(examples), marked.others(examples)
    matches = [model.match(marked.pictures[n]) for n in tests]
    errors = [error(match.landmarks, marked.points[n], match.found) for match, n in zip(matches, tests, strict=True)]
    assert np.mean(errors) < limit
