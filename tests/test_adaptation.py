"""Learning from unmarked pictures."""

import pickle
from functools import cache

import numpy as np
import pytest
from scipy import ndimage
from skimage import data as samples

import jetgraph as jg
from jetgraph.adaptation import sample_of
from jetgraph.adaptation.sample import SAMPLE
from jetgraph.engine.pose_prior import PosePrior, sighting
from jetgraph.results import RELIABLE
from jetgraph.warp import similarity_matrix
from tests.samples import save
from tests.test_landmarks import PHOTO, POINTS, example, misses, specimen


def texture(seed, side=128, blur=2.0):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), blur)
    return values / values.std()


CORNERS = np.array([(25, 30), (33, 26), (100, 22), (104, 31), (92, 70), (84, 74), (40, 104), (36, 95), (60, 55.0)])


def drifted(step, seed=0):
    """A pattern that turns into an unrelated one in 90 steps, moved by (7, 4)."""
    old, new = np.cos(np.radians(step)), np.sin(np.radians(step))
    pattern = old * texture(0) + new * texture(1) + 0.2 * texture(10 + seed)
    return np.pad(128 + 30 * pattern, ((4, 12), (7, 9)), constant_values=128)


@cache
def plain():
    return jg.Model(jg.Example(128 + 30 * texture(0), CORNERS))


@cache
def adapted():
    return plain().adapt([drifted(step, step) for step in range(20, 76, 5)])


def test_teachers_reach_what_the_example_cannot():
    far = drifted(84)
    before, after = plain().match(far), adapted().match(far)
    assert not before.found or np.abs(before.landmarks - CORNERS - (7, 4)).mean() > 3
    assert after.found and np.abs(after.landmarks - CORNERS - (7, 4)).mean() < 2
    assert len(after.warps) == 1 and after.warp(CORNERS) == pytest.approx(after.landmarks, abs=1)


def test_marks_outrank_teachers_and_the_model_survives_a_pickle():
    model = pickle.loads(pickle.dumps(adapted()))
    assert model.examples[0].landmarks == pytest.approx(CORNERS)
    assert model.match(model.examples[0].picture).landmarks == pytest.approx(CORNERS, abs=0.3)


def test_a_teacher_does_not_vouch_for_its_own_picture(monkeypatch):
    monkeypatch.setattr("jetgraph.adaptation.rounds.FEWEST", 1)
    picture = drifted(45)
    taught = plain().adapt([picture])
    assert taught._graph(True, "match").bunch.teachers == 1
    assert taught.match(picture).score == pytest.approx(plain().match(picture).score, abs=0.03)


def test_order_threads_copies_and_bad_files_change_nothing(tmp_path, monkeypatch):
    pictures = [drifted(step, step).clip(0, 255).astype(np.uint8) for step in (20, 28, 35, 42, 50)]
    for number, picture in enumerate(pictures):
        save(tmp_path / f"{number}.png", picture)
    (tmp_path / "broken.png").write_text("no picture")
    results = []
    for threads, given in ("1", pictures), ("3", pictures[::-1] * 2), ("2", tmp_path):
        monkeypatch.setenv("JETGRAPH_THREADS", threads)
        results.append(plain().adapt(given).match(drifted(60)).landmarks)
    assert (results[0] == results[1:]).all() and (results[0] != plain().match(drifted(60)).landmarks).any()


def test_a_large_folder_is_sampled_whatever_its_order():
    names = [f"site/{number}.png" for number in range(500)]
    assert len(sample_of(names)) == SAMPLE and sample_of(names) == sample_of(reversed(names))


def test_pictures_without_the_object_teach_nothing():
    model = plain().adapt([128 + 30 * texture(seed) for seed in range(50, 52)])
    assert (model.match(drifted(30)).landmarks == plain().match(drifted(30)).landmarks).all()
    stranger = 128 + 30 * texture(50)
    assert adapted().match(stranger).score < plain().match(stranger).score + 0.03


def test_two_pictures_are_too_few_to_teach():
    picture, few = drifted(40), plain().adapt([drifted(20, 1), drifted(30, 2)])
    assert (few.match(picture).landmarks == plain().match(picture).landmarks).all()


def test_an_unusual_pose_is_still_found_with_confidence():
    match = adapted().match(np.pad(np.rot90(drifted(30)), ((0, 0), (150, 0)), constant_values=128))
    assert match.reliability > 0.9 and match.angle == pytest.approx(90, abs=1)


def test_the_other_hand_is_learnt_unless_the_object_is_symmetric():
    left = [drifted(20, seed)[:, ::-1] for seed in range(3)]
    model = plain().adapt([drifted(20, 5), drifted(20, 6), *left[:2]])
    match = model.match(left[2])
    assert model.both_hands and not adapted().both_hands and not model.match(drifted(25)).mirrored
    assert match.mirrored and match.reliability > RELIABLE
    assert match.landmarks == pytest.approx(np.add(CORNERS * (-1, 1), (136, 4)), abs=1)
    assert not jg.Model(jg.Example(PHOTO, POINTS)).adapt([PHOTO[:, ::-1]]).both_hands


def test_the_usual_place_decides_between_equals():
    face, rng = samples.astronaut()[60:190:2, 160:290:2, 1].astype(float), np.random.default_rng(0)

    def picture(*lefts):
        canvas = rng.normal(128, 12, (80, 240))
        for left, noise in lefts:
            canvas[8:73, left : left + 65] = face + rng.normal(0, noise, face.shape)
        return canvas

    model = jg.Model(jg.Example(picture((10, 20)), np.array([(32, 28), (53, 29), (42, 40), (41, 60)])))
    both = picture((10, 30), (160, 15))
    assert model.match(both).box[0] > 120
    assert model.adapt([picture((10, 20)) for _ in range(6)]).match(both).box[0] < 120


def test_only_what_is_regular_becomes_a_rule():
    def seen(x, angle):
        return sighting(similarity_matrix(np.zeros(2), np.array([x, 50]), 30, angle), (100, 100), complex("nan"))

    prior = PosePrior(np.array([seen(50, angle) for angle in range(0, 360, 12)]), np.ones(30))
    turned, moved = prior.surprise(np.array([seen(50, 126), seen(10, 0)]))
    assert turned == pytest.approx(0, abs=0.01) and moved > 3


def test_examples_that_face_many_ways_mean_every_angle():
    match = jg.Model([example(1), example(2, 100)]).match(specimen(3, -140)[0])
    assert misses(match.landmarks, 3, -140).mean() < 0.6 and match.measurements["surprise"] == 0
