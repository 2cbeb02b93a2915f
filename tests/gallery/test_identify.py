import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from skimage import data as photographs

import jetgraph as jg
from benchmarks.identity_sets import gallery_of, rounds
from tests.gallery.drawn import pasted, seen_again, thing

GROUND = photographs.camera()[::2, ::2].astype(float)


def things(count, **options):
    gallery = jg.Gallery(**options)
    gallery.enroll_many((f"thing {seed}", thing(seed)) for seed in range(count))
    return gallery


@pytest.fixture(scope="module")
def twenty():
    return things(20)


@pytest.fixture(scope="module")
def many():
    return things(410)


@pytest.mark.parametrize("size", [1, 3, 20])
def test_known_objects_are_named_and_strangers_are_not(size):
    gallery = things(size)
    for seed in range(min(size, 3)):
        assert gallery.identify(thing(seed)).ranking[0][1] > 0.98
        for picture in thing(seed), seen_again(thing(seed)):
            answer = gallery.identify(picture)
            assert (answer.status, answer.name, len(answer.ranking)) == ("recognized", f"thing {seed}", size)
    assert [gallery.identify(thing(seed)).name for seed in range(100, 115)] == [None] * 15


def test_the_ranking_is_sorted_and_holds_each_name_once():
    gallery = things(6)
    gallery.enroll("thing 2", seen_again(thing(2), 5))
    names, scores = zip(*gallery.identify(seen_again(thing(2))).ranking, strict=True)
    assert names[0] == "thing 2" and sorted(names) == gallery.names
    assert list(scores) == sorted(scores, reverse=True)
    assert gallery.counts["thing 2"] == 2


def test_noise_blanks_and_more_of_a_texture_are_unknown():
    rng = np.random.default_rng(0)
    gallery = things(2)
    gallery.enroll("gravel", photographs.gravel()[:200, :200])
    gallery.enroll("noise", rng.random((90, 90)))
    probes = rng.random((90, 90)), np.zeros((80, 80)), np.full((9, 300), 7.0), photographs.gravel()[300:500, 300:500]
    for probe in probes:
        answer = gallery.identify(probe)
        assert (answer.status, answer.name, answer.match.found) == ("unknown", None, False)
        assert np.isfinite([score for _, score in answer.ranking]).all()
    assert gallery.identify(photographs.gravel()[:200, :200]).name == "gravel"


def test_an_empty_gallery_knows_nothing():
    answer = jg.Gallery().identify(thing(0))
    assert (answer.status, answer.name, answer.ranking, answer.match) == ("unknown", None, [], None)


def test_one_picture_under_two_names_warns_and_is_uncertain():
    gallery = things(3)
    with pytest.warns(UserWarning, match="'twin' and also as 'thing 1'"):
        gallery.enroll("twin", thing(1))
    assert "twin" in gallery.names
    assert [gallery.identify(picture).status for picture in (thing(1), seen_again(thing(1)))] == ["uncertain"] * 2


@given(st.floats(0.6, 1.9), st.floats(-28, 28), st.integers(95, 160), st.integers(95, 160))
def test_an_object_in_clutter_gets_its_name_place_size_and_angle(twenty, scale, angle, x, y):
    answer = twenty.identify(pasted(thing(7), GROUND, (x, y), scale, angle))
    assert answer.name == "thing 7"
    assert np.hypot(*(answer.match.corners.mean(axis=0) - (x, y))) < 3 * scale
    assert answer.match.scale == pytest.approx(scale, rel=0.08)
    assert answer.match.angle == pytest.approx(angle, abs=4)


def test_entries_of_other_kinds_and_shapes_share_a_gallery():
    gallery = things(5)
    astronaut, marks = photographs.astronaut(), np.array([(204.0, 101.0), (246.0, 104.0), (np.nan, np.nan)])
    gallery.enroll("face", jg.Example(astronaut, marks, (160, 50, 130, 150), landmark_names=("a", "b", "c")))
    gallery.enroll("strip", thing(50, (40, 150)))
    disc = np.hypot(*(np.indices((80, 80)) - 39.5)) < 38
    gallery.enroll("disc", jg.Example(np.where(disc, thing(51, (80, 80)), 255), mask=disc))

    answer = gallery.identify(astronaut[20:400, 60:480][::2, ::2])
    assert answer.name == "face" and answer.match.landmark_names == ("a", "b", "c")
    np.testing.assert_allclose(answer.match.landmarks, (marks - (60, 20)) / 2, atol=2.5)
    assert gallery.identify(pasted(thing(50, (40, 150)), GROUND, (130, 100), 1.2, 10)).name == "strip"
    ground = GROUND.copy()
    ground[100:180, 60:140][disc] = thing(51, (80, 80))[disc]
    assert gallery.identify(ground).name == "disc"


def test_a_small_object_is_found_on_the_seam_of_a_large_pictures_tiles():
    ground = np.kron(GROUND, np.ones((7, 9)))
    ground[860:932, 1120:1184] = thing(1)
    answer = things(2).identify(ground)
    assert answer.name == "thing 1"
    np.testing.assert_allclose(answer.match.box, (1120, 860, 64, 72), atol=6)


def letter(corner, size, is_flipped=False):
    sheet = Image.new("L", (120, 120), 255)
    strokes = np.array([(0, 1), (0, 0), (0.7, 0), (0, 0), (0, 0.45), (0.5, 0.45)])
    strokes[:, 0] = 0.7 - strokes[:, 0] if is_flipped else strokes[:, 0]
    ImageDraw.Draw(sheet).line([tuple(point) for point in corner + size * strokes], 0, 3)
    return sheet


def test_a_drawing_is_known_at_any_place_and_is_not_its_mirror_image():
    gallery = jg.Gallery()
    gallery.enroll("F", letter((30, 20), 80))
    assert gallery.identify(letter((60, 55), 50)).name == "F"
    assert gallery.identify(letter((30, 20), 80, is_flipped=True)).name is None


def test_the_shortlist_agrees_with_exhaustive_search(many):
    for seed in (3, 200, 400):
        short, full = (many.identify(seen_again(thing(seed)), exhaustive=flag) for flag in (False, True))
        assert short.name == full.name == f"thing {seed}"
        assert len(short.ranking) < len(full.ranking) == len(many.names)
    assert many.identify(pasted(thing(399), GROUND, (90, 150), 1.3, -20)).name == "thing 399"


def test_threads_and_copies_give_the_same_answer(many, monkeypatch):
    probe, rankings = seen_again(thing(9)), []
    for threads, gallery in ("1", many), ("3", many), ("2", pickle.loads(pickle.dumps(many))):
        monkeypatch.setenv("JETGRAPH_THREADS", threads)
        rankings.append(gallery.identify(probe, exhaustive=True).ranking)
    assert rankings[0] == rankings[1] == rankings[2]


def test_a_score_does_not_depend_on_the_other_entries(twenty, many):
    probe = seen_again(thing(4))
    np.testing.assert_allclose(many.scores(probe)[:20], twenty.scores(probe), atol=1e-5)
    assert twenty.scores(probe).argmax() == 4


def test_the_1990_procedure_reports_in_the_enrolled_pictures_pixels():
    large = np.kron(thing(8), np.ones((3, 3)))
    gallery = things(3, method="diffusion")
    gallery.enroll("large", jg.Example(large, landmarks=[(90, 120)], box=(0, 0, 192, 216)))
    answer = gallery.identify(thing(8))
    assert answer.name == "large"
    assert answer.match.scale == pytest.approx(1 / 3, rel=0.06)
    np.testing.assert_allclose(answer.match.landmarks, [(29.7, 39.7)], atol=3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda gallery: gallery.enroll("flat", np.full((50, 50), 3)), "flat"),
        (lambda gallery: gallery.enroll(" ", thing(0)), "not a name"),
        (lambda gallery: gallery.enroll(7, thing(0)), "not a name"),
        (lambda gallery: gallery.enroll("caf\udce9", thing(0)), "Unicode"),
        (lambda gallery: gallery.identify(np.zeros((3, 3))), "too small"),
        (lambda gallery: gallery.remove("thing 0", "nobody"), "'nobody'"),
        (lambda gallery: jg.Gallery(method="magic"), "'diffusion'"),
    ],
)
def test_bad_calls_change_nothing(call, message):
    gallery = things(1)
    with pytest.raises(jg.InputError, match=message):
        call(gallery)
    assert gallery.names == ["thing 0"]


def test_a_bad_example_among_many_keeps_those_before_it():
    gallery = jg.Gallery()
    with pytest.raises(jg.InputError):
        gallery.enroll_many([("a", thing(0)), ("b", np.zeros((30, 30))), ("c", thing(1))])
    assert gallery.names == ["a"]


@pytest.mark.data
@pytest.mark.parametrize(("name", "least"), [("orl", 0.93), ("yaleb", 0.97), ("caltech", 0.97), ("omniglot", 0.88)])
def test_first_rank_on_real_sets(data, name, least):
    right = []
    for one in rounds(data, name)[: 1 if name == "orl" else None]:
        gallery, probes = gallery_of(one.entries), one.probes[:: 1 + len(one.probes) // 150]
        right += [gallery.identify(picture).ranking[0][0] == truth for truth, picture in probes]
    assert np.mean(right) >= least


@pytest.mark.data
def test_a_guess_is_never_far_larger_than_the_picture(data):
    [one] = rounds(data, "nyala")  # its votes are mostly chance, at any size
    gallery = gallery_of(one.entries)
    for _, picture in one.probes[:4]:
        assert max(gallery.identify(picture).match.box[2:]) < 3 * max(picture.shape)
