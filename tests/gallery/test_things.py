"""Things and patterns: at any angle, from the side, half hidden, among siblings; and never a stranger."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data as photographs
from skimage import transform

import jetgraph as jg
from jetgraph.gallery import candidates
from tests.gallery.drawn import label, pasted, seen_again, thing

GROUND = photographs.camera()[::2, ::2].astype(float)


def specimen(seed):
    """Veins that all share, a little bent, and a faint grain of its own."""
    rng, shape = np.random.default_rng(seed), (170, 170)
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 16)
    bend = np.array([ndimage.gaussian_filter(rng.normal(size=shape), 25) for _ in range(2)])
    field = ndimage.map_coordinates(field, np.indices(shape) + 1.5 * bend / bend.std(), order=1, mode="nearest")
    veins = ndimage.gaussian_filter(np.hypot(*np.gradient(np.floor(field / field.std()))).clip(0, 0.5), 1)
    return 200 - 400 * veins + 40 * ndimage.gaussian_filter(rng.normal(size=shape), 1.2)


def turned(picture, angle):
    return ndimage.rotate(picture, angle, reshape=False, order=1, mode="reflect")


@pytest.fixture(scope="module")
def labels():
    gallery = jg.Gallery()
    gallery.enroll_many(
        (str(seed), jg.Example(label(seed), landmarks=[(30, 40), (60, 90)], box=(0, 0, 90, 130))) for seed in range(5)
    )
    return gallery


@pytest.mark.parametrize(("scale", "angle"), [(1, 90), (0.8, 180), (1.4, -125)])
def test_a_thing_is_named_at_any_angle(labels, scale, angle):
    answer = labels.identify(pasted(label(3), GROUND, (128, 120), scale, angle))
    assert (answer.name, len(answer.ranking), answer.message) == ("3", 5, "")
    assert answer.match.scale == pytest.approx(scale, rel=0.03)
    assert abs((answer.match.angle - angle + 180) % 360 - 180) < 2


def test_a_thing_is_named_in_perspective_and_half_hidden(labels):
    view = transform.ProjectiveTransform(np.array([[1.1, 0.9, 40], [-0.7, 1.3, 90], [0.002, 0.001, 1]]))
    shown = label(1)
    shown[:, 45:] = thing(77, (130, 45))
    picture = transform.warp(shown, view.inverse, output_shape=GROUND.shape, cval=np.nan)
    answer = labels.identify(np.where(np.isnan(picture), GROUND, picture))
    assert answer.name == "1"
    np.testing.assert_allclose(answer.match.landmarks[0], view([(30, 40)])[0], atol=1.5)


def test_siblings_that_differ_in_a_part_are_told_apart():
    siblings = [np.vstack([label(0)[:90], label(seed)[90:]]) for seed in (1, 2, 3)]
    gallery = jg.Gallery()
    gallery.enroll_many(zip("abc", siblings, strict=True))
    assert [gallery.identify(pasted(one, GROUND, (128, 120), 1.2, 70)).name for one in siblings] == list("abc")
    answer = gallery.identify(pasted(siblings[0][:85], GROUND, (128, 120), 1.2, 70))
    assert answer.status == "uncertain" and "where they differ" in answer.message


@pytest.mark.parametrize("angles", [[0], [0, 0, 0], [0, 24, 90, 150, -100]], ids=["alone", "three", "at many angles"])
def test_only_the_specimen_itself_gets_its_name(angles):
    gallery = jg.Gallery()
    gallery.enroll_many((str(seed), turned(specimen(seed), angle)) for seed, angle in enumerate(angles))
    gallery.enroll("other kind", thing(0))
    for seed in range(20, 24):
        answer = gallery.identify(specimen(seed))
        assert answer.status == "uncertain" and "enrol" in answer.message
    assert gallery.identify(0.7 * turned(specimen(0), 40)).name == "0"


@pytest.mark.parametrize("count", [1, 14])
def test_a_mirrored_pattern_is_another_flank(count):
    gallery = jg.Gallery()
    gallery.enroll_many((str(seed), thing(seed, (70, 110))) for seed in range(count))
    assert gallery.identify(seen_again(thing(0, (70, 110)))).name == "0"
    assert gallery.identify(thing(0, (70, 110))[:, ::-1]).name is None


def test_in_clutter_a_large_gallery_slides_only_some_templates(monkeypatch):
    monkeypatch.setattr(candidates, "SEARCHED", 4)
    gallery, slid, find_peaks = jg.Gallery(), [], candidates.find_peaks
    gallery.enroll_many((str(seed), thing(seed)) for seed in range(40))
    monkeypatch.setattr(candidates, "find_peaks", lambda *given: slid.append(len(given[2])) or find_peaks(*given))
    assert gallery.identify(pasted(thing(37), GROUND, (90, 150), 1.3, -20)).name == "37"
    assert 4 < max(slid) <= 8
