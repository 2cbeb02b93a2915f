from dataclasses import replace

import numpy as np
import pytest

import jetgraph as jg
from jetgraph.report.overlays import BAD, GOOD

GREY = np.full((100, 200), 90, np.uint8)

MATCH = jg.Match(
    True,
    0.9,
    0.9,
    jg.Warp(np.eye(3)),
    (40, 30, 120, 60),
    GREY,
    landmarks=np.array([(60.0, 50.0), (140.0, 70.0), (np.nan, np.nan)]),
    confidence=np.array([1, 0, np.nan]),
    landmark_names=("a\n翅", "b", "c"),
)


def colour_at(image, x, y):
    zoom = image.width / GREY.shape[1]
    return image.getpixel((int((x + 0.5) * zoom), int((y + 0.5) * zoom)))


@pytest.mark.parametrize("size", [None, 1000])
def test_landmarks_lie_where_they_are_in_the_colour_of_their_confidence(size):
    image = jg.show(MATCH, size=size)
    assert [colour_at(image, *point) for point in ((60, 50), (140, 70), (100, 60))] == [GOOD, BAD, (90, 90, 90)]


def test_a_guess_is_drawn_without_points():
    assert colour_at(jg.show(replace(MATCH, found=False)), 60, 50) == (90, 90, 90)


def test_parts_are_tinted_on_a_picture_of_any_depth():
    parts = np.pad(np.ones((40, 40), int), ((50, 10), (100, 60)))
    image = jg.show(jg.Labeling(parts, MATCH, palette={1: (255, 0, 0)}), GREY.astype(np.uint16) * 257)
    red, green, _ = colour_at(image, 120, 70)
    assert red > 150 and green < 60
    assert colour_at(image, 20, 70) == (90, 90, 90)


def test_every_kind_of_result_leaves_a_mark():
    problem = jg.LabelingProblem.from_positions(1 - np.eye(3), np.eye(3, 2), np.eye(3, 2))
    answers = [jg.Answer("recognized", "ann", [("ann", 0.9)], MATCH), jg.Answer("unknown", None, [])]
    for result in [[], [MATCH, MATCH], *answers, jg.Example(GREY, box=(9, 9, 50, 50)), jg.solve(problem)]:
        assert np.ptp(np.asarray(jg.show(result, GREY)), axis=2).max() > 100


def test_what_cannot_be_drawn():
    with pytest.raises(jg.InputError, match="does not hold its picture"):
        jg.show(replace(MATCH, picture=None))
    with pytest.raises(jg.InputError, match="cannot be drawn"):
        jg.show("text")
