"""Colour helps where it tells something, and costs nothing where it cannot be trusted."""

import numpy as np
import pytest
from scipy import ndimage

import jetgraph as jg
from tests.gallery.drawn import painted, seen_again, thing
from tests.samples import FACE_BOX, FACE_POINTS, other, portrait

BRIGHTNESS = np.array([0.299, 0.587, 0.114])
RED, GREEN, BLUE, YELLOW = (60, 0), (-60, 0), (0, 90), (0, -90)
FACE, SHIFT = jg.Example(portrait(), FACE_POINTS, FACE_BOX), (31, 3)
LIGHTS = {"warm": (1, 0.7, 0.35), "cold": (0.45, 0.7, 1), "green": (0.5, 1, 0.5), "red": (1, 0.15, 0.1)}


def in_hues(layout, first=RED, second=GREEN):
    """RGB of one brightness, with the first hue where the layout is 0 and the second where it is 1."""
    red, blue = np.moveaxis(first + layout[..., None] * np.subtract(second, first), -1, 0)
    return 128 + np.dstack([red, -(BRIGHTNESS[0] * red + BRIGHTNESS[2] * blue) / BRIGHTNESS[1], blue])


def photographed(pixels, seed=0):
    return np.rint(pixels + np.random.default_rng(seed).normal(0, 1.5, pixels.shape)).clip(0, 255).astype(np.uint8)


def on_ground(*placed, seed=0):
    """Each (pixels, x, y) on a ground of their brightness, with faint hues of its own."""
    picture = in_hues(ndimage.gaussian_filter(np.random.default_rng(9).normal(0.5, 2, (150, 240)), 8), BLUE, YELLOW)
    for pixels, x, y in placed:
        picture[y : y + len(pixels), x : x + pixels.shape[1]] = pixels
    return photographed(picture, seed)


def layout(seed):
    return (thing(seed) - 30) / 180


def twins():
    """The same pattern of brightness in two pairs of hues."""
    return [in_hues(layout(2), *hues) + 0.3 * (thing(1)[..., None] - 120.0) for hues in ((RED, GREEN), (BLUE, YELLOW))]


def grey(pixels):
    return np.rint(pixels @ BRIGHTNESS).astype(np.uint8)


def lit(pixels, light):
    return photographed(pixels * np.array(LIGHTS[light]))


@pytest.fixture(scope="module")
def face_model():
    return jg.Model(FACE)


@pytest.fixture(scope="module")
def gallery():
    gallery = jg.Gallery()
    gallery.enroll("face", FACE)
    gallery.enroll_many((name, other(name)) for name in ("coffee", "chelsea", "rocket", "camera", "coins"))
    return gallery


def assert_on_the_face(match):
    assert match.found
    np.testing.assert_allclose(match.landmarks, FACE_POINTS + SHIFT, atol=1.5)


def test_an_object_that_differs_in_hue_alone_is_found():
    example, picture = on_ground((in_hues(layout(0)), 20, 30)), on_ground((in_hues(layout(0)), 141, 58), seed=1)
    assert np.ptp(ndimage.gaussian_filter(picture @ BRIGHTNESS, 2)) < 2
    model = jg.Model(jg.Example(example, box=(20, 30, 64, 72)))
    match = model.match(picture)
    assert match.found
    np.testing.assert_allclose(match.box, (141, 58, 64, 72), atol=2)
    assert not model.match(on_ground((in_hues(layout(5)), 141, 58), seed=1)).found


def test_an_object_that_differs_in_hue_alone_is_tracked():
    places = [(20 + 6 * n, 30 + 2 * n) for n in range(12)]
    frames = [on_ground((in_hues(layout(0)), x, y), seed=x) for x, y in places]
    matches = list(jg.Model(jg.Example(frames[0], box=(20, 30, 64, 72))).track(frames))
    assert all(match.found for match in matches)
    np.testing.assert_allclose([match.box[:2] for match in matches], places, atol=3)


@pytest.mark.parametrize("which", [0, 1])
def test_a_match_tells_apart_two_that_differ_in_hue_alone(which):
    first, second = twins()
    np.testing.assert_allclose(first @ BRIGHTNESS, second @ BRIGHTNESS)
    model = jg.Model(jg.Example(on_ground((twins()[which], 90, 20)), box=(90, 20, 64, 72)))
    match = model.match(on_ground((first, 25, 50), (second, 150, 41), seed=1))
    assert match.found
    np.testing.assert_allclose(match.box[:2], [(25, 50), (150, 41)][which], atol=2)


@pytest.mark.parametrize("in_clutter", [False, True])
def test_a_gallery_tells_apart_two_that_differ_in_hue_alone(in_clutter):
    gallery = jg.Gallery()
    gallery.enroll_many(zip("ab", map(photographed, twins()), strict=True))
    gallery.enroll_many((str(seed), painted(thing(seed))) for seed in range(10, 14))
    probes = (on_ground((twin, 101, 43), seed=1) if in_clutter else photographed(twin, 1) for twin in twins())
    answers = list(map(gallery.identify, probes))
    assert [answer.ranking[0][0] for answer in answers] == ["a", "b"]
    assert [answer.name for answer in answers] == ["a", "b"]


@pytest.mark.parametrize("count", [5, 70], ids=["few", "shortlisted"])
def test_a_gallery_names_objects_that_have_hues_alone(count):
    gallery = jg.Gallery()
    gallery.enroll_many((str(seed), photographed(in_hues(layout(seed)), seed)) for seed in range(count))
    assert [gallery.identify(photographed(in_hues(layout(seed)), 99)).name for seed in range(5)] == list("01234")


@pytest.mark.parametrize("light", LIGHTS)
def test_another_light_loses_no_match(face_model, gallery, light):
    assert_on_the_face(face_model.match(lit(portrait(*SHIFT), light)))
    assert_on_the_face(jg.Model(jg.Example(lit(portrait(), light), FACE_POINTS, FACE_BOX)).match(portrait(*SHIFT)))
    assert gallery.identify(lit(portrait(*SHIFT), light)).name == "face"


def test_grey_and_colour_match_each_other(face_model):
    in_grey = jg.Example(grey(portrait()), FACE_POINTS, FACE_BOX)
    for model in face_model, jg.Model(in_grey), jg.Model([FACE, in_grey]), jg.Model([in_grey, FACE]):
        for picture in portrait(*SHIFT), grey(portrait(*SHIFT)):
            assert_on_the_face(model.match(picture))


@pytest.mark.parametrize("first", [0, 1])
def test_a_track_survives_changes_between_colour_and_grey(face_model, first):
    frames = [grey(portrait(3 * n)) if n // 2 % 2 == first else portrait(3 * n) for n in range(6)]
    matches = list(face_model.track(frames))
    assert all(match.found for match in matches)
    np.testing.assert_allclose([match.box[0] for match in matches], FACE_BOX[0] + 3 * np.arange(6), atol=2)


def test_grey_and_colour_entries_share_a_gallery(gallery):
    for name, picture in ("face", portrait(*SHIFT)), ("coffee", other("coffee")):
        assert gallery.identify(picture).name == gallery.identify(grey(picture)).name == name
    probe = seen_again(other("camera"))
    assert gallery.identify(probe).name == gallery.identify(painted(probe)).name == "camera"


@pytest.mark.parametrize(
    "convert",
    [
        lambda pixels: pixels.astype(np.uint16) * 257,
        lambda pixels: pixels.astype(np.uint16) * 16,
        lambda pixels: pixels / 255,
        lambda pixels: pixels.astype(np.float32),
        lambda pixels: np.dstack([pixels, np.full_like(pixels[..., 0], 255)]),
        lambda pixels: pixels[..., ::-1].copy()[..., ::-1],
        lambda pixels: pixels.repeat(2, axis=1)[:, ::2],
        np.asfortranarray,
    ],
    ids=["16 bits", "12 bits", "float64", "float32", "RGBA", "reversed channels", "strided", "Fortran"],
)
def test_the_kind_of_array_changes_nothing(convert):
    def results(convert):
        example, picture = jg.Example(convert(portrait()), FACE_POINTS, FACE_BOX), convert(portrait(*SHIFT))
        gallery = jg.Gallery()
        gallery.enroll("face", example)
        return jg.Model(example).match(picture), gallery.identify(picture).match

    for match, expected in zip(results(convert), results(np.asarray), strict=True):
        assert match.score == pytest.approx(expected.score, abs=0.005)
        np.testing.assert_allclose(match.landmarks, expected.landmarks, atol=0.1)
