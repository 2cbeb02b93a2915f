"""The two questions: this very thing, or any of its kind."""

import numpy as np
import pytest
from PIL import Image
from skimage import data, transform

import jetgraph as jg
from benchmarks import planting
from jetgraph.engine import search
from tests.samples import FACE_POINTS, button, portrait, screen


@pytest.mark.parametrize(("wanted", "other"), [("Cancel", "View now"), ("Sign in", "Sign up"), ("Save", "Save as")])
def test_another_word_is_a_look_alike(wanted, other):
    model = jg.Model(button(wanted))
    match = model.match(screen(other))
    assert (match.found, match.look_alikes) == (False, 1) and match.reliability < 0.5
    assert model.match(screen(other), alike=True).found


def test_the_copy_beats_a_crowd_of_look_alikes():
    labels = [f"Item {number}" for number in range(10, 46)]
    rows = np.vstack([screen(*labels[first : first + 6]) for first in range(0, 36, 6)])
    for number in 0, 17, 28:
        match = jg.Model(button(labels[number])).match(rows)
        assert match.found
        np.testing.assert_allclose(match.box[:2], (20 + 140 * (number % 6), 20 + 92 * (number // 6)), atol=0.5)


def test_find_all_lists_look_alikes_apart():
    matches = jg.Model(button("Open")).find_all(screen("Open", "Close", "Open"))
    assert sorted(round(match.box[0]) for match in matches) == [20, 300]
    assert [(abs(match.corners[:, 0].mean() - 230) < 20, match.found) for match in matches.look_alikes] == [
        (True, False)
    ]


def test_marked_or_several_examples_ask_for_their_kind():
    other = screen("Close")
    assert jg.Model([button("Open"), button("Save")]).match(other).found
    marked = jg.Model(jg.Example(button("Open"), [(6, 6), (133, 6), (133, 45), (6, 45)]))
    assert marked.match(other).found and not marked.match(other, alike=False).found


def test_copies_are_found_through_view_light_blur_and_compression():
    misses = []
    for case in map(planting.degraded, range(1, 11)):
        match, (x, y, width, height) = jg.Model(jg.Example(case.example, box=case.box)).match(case.picture), case.box
        centre = match.warp(np.array([x + (width - 1) / 2, y + (height - 1) / 2]))
        misses += [np.linalg.norm(centre - case.centre)] * match.found
    assert len(misses) >= 9 and max(misses) < 2


@pytest.mark.parametrize("squeeze", [0.9, 0.55])
def test_a_flat_object_seen_from_the_side_has_its_homography(squeeze):
    photo, truth = data.astronaut()[:300, 80:380], np.array([[squeeze, 0.05, 30], [0.08, 1, 10], [4e-4, 1e-4, 1]])
    picture = transform.warp(photo, np.linalg.inv(truth))
    match = jg.Model(jg.Example(photo, box=(70, 40, 150, 160))).match(picture)
    corners = np.array([(70, 40), (219, 40), (219, 199), (70, 199)])
    found, true = (transform.ProjectiveTransform(matrix)(corners) for matrix in (match.homography, truth))
    assert match.found and abs(found - true).max() < 0.7


def test_a_bent_object_has_no_homography():
    bent = transform.swirl(portrait(), (62, 58), strength=0.5, radius=90)
    match = jg.Model(jg.Example(portrait(), FACE_POINTS)).match(bent)
    assert match.found and match.homography is None


@pytest.mark.parametrize("shape", [(4, 90), (60, 4), (12, 12)])
def test_a_thin_or_tiny_example_is_found_rightly_or_not_at_all(shape):
    gravel = data.gravel()
    model = jg.Model(jg.Example(gravel, box=(60, 70, *shape[::-1])))
    match = model.match(gravel[30:200, 20:240])
    assert match.found
    np.testing.assert_allclose(match.box[:2], (40, 40), atol=0.5)
    assert not any(model.match(absent).found for absent in (gravel[300:470, 250:470], data.camera()[100:270, 150:370]))


@pytest.mark.parametrize("shade", [0, 230])
def test_a_copy_is_found_under_a_bar_but_not_with_a_patch_of_its_own(shade):
    photo = data.astronaut()[:300, 80:380]
    model, barred, patched = jg.Model(jg.Example(photo, box=(70, 40, 150, 160))), photo.copy(), photo.copy()
    barred[140:165], patched[115:165, 120:170] = shade, shade
    match = model.match(barred)
    assert match.found and 0.05 < match.measurements["covered"] < 0.4
    np.testing.assert_allclose(match.box[:2], (70, 40), atol=0.5)
    assert not model.match(patched).found


def test_a_missing_stroke_is_not_taken_for_a_cover():
    page = np.full((120, 200), 255, np.uint8)
    page[30:90, 40:50] = page[30:40, 40:80] = page[55:65, 40:80] = 0
    with_stroke = page.copy()
    with_stroke[80:90, 40:80] = 0
    for example, other in (page, with_stroke), (with_stroke, page):
        model = jg.Model(jg.Example(example, box=(38, 28, 44, 64)))
        assert model.match(example).found and not model.match(other).found


@pytest.mark.parametrize(("scale", "is_widened"), [(1, False), (0.6, True)])
def test_a_clear_copy_at_its_own_size_ends_the_search_of_a_vast_picture(monkeypatch, scale, is_widened):
    example = planting.photograph("astronaut")[90:130, 200:240]
    picture = Image.fromarray(planting.photograph("coffee")).resize((1200, 800))
    picture.paste(Image.fromarray(example).resize((round(40 * scale),) * 2), (700, 300))
    searched, find_peaks = [], search.find_peaks
    monkeypatch.setattr(search, "find_peaks", lambda *given: searched.extend(given[4]) or find_peaks(*given))
    match = jg.Model(example).match(np.array(picture))
    assert match.found and match.box == pytest.approx((700, 300, 40 * scale, 40 * scale), abs=1)
    assert (len(searched) > 1) == is_widened


@pytest.mark.parametrize("scale", [12, 1])
def test_a_kind_in_a_vast_picture_is_first_sought_at_its_share_of_the_frame(monkeypatch, scale):
    example = Image.fromarray(planting.photograph("astronaut")[:256, 100:356]).resize((96, 96))
    picture = Image.fromarray(planting.photograph("coffee")).resize((1400, 1400))
    picture.paste(example.resize((96 * scale,) * 2), (100, 100))
    searched, find_peaks = [], search.find_peaks
    monkeypatch.setattr(search, "find_peaks", lambda *given: searched.extend(given[4]) or find_peaks(*given))
    match = jg.Model(jg.Example(np.array(example), box=(28, 24, 40, 44))).match(np.array(picture), alike=True)
    assert match.found and match.scale == pytest.approx(scale, rel=0.05)
    assert (min(size for size, _ in searched) < 100) == (scale == 1)
