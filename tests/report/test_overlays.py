from dataclasses import replace

import numpy as np
import pytest

import jetgraph as jg
from jetgraph.report import lettering
from jetgraph.report.overlays import BAD, DOUBTFUL, GOOD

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


def has(image, colour):
    return bool((np.asarray(image) == colour).all(axis=2).any())


def test_a_guess_is_drawn_in_red_with_hollow_points():
    image = jg.show(replace(MATCH, found=False))
    assert colour_at(image, 60, 50) == (90, 90, 90) and not has(image, GOOD)
    assert np.ptp(np.asarray(image)[115:127, 140:152, 0]) > 100 and has(image.crop((0, 60, 480, 240)), BAD)


def test_a_doubtful_result_is_never_in_the_sure_colour():
    sure = jg.Match(True, 0.9, 0.9, MATCH.warp, MATCH.example_box, GREY)
    doubtful = replace(sure, reliability=0.49, example_box=(10, 40, 20, 20))
    for result in doubtful, [doubtful, doubtful], jg.Labeling(np.zeros(GREY.shape, int), doubtful):
        assert has(jg.show(result), DOUBTFUL) and not has(jg.show(result), GOOD)
    assert all(has(jg.show([sure, doubtful]), colour) for colour in (GOOD, DOUBTFUL))


def test_among_many_points_the_doubtful_ones_are_named():
    points = np.column_stack([np.linspace(20, 180, 40), np.full(40, 70)])
    many = replace(MATCH, landmarks=points, confidence=np.where(np.arange(40) == 7, 0.3, 0.9))

    def drawn(renamed):
        return np.asarray(jg.show(replace(many, landmark_names=tuple("xo"[n == renamed] for n in range(40)))))

    assert (drawn(7) != drawn(None)).any() and (drawn(8) == drawn(None)).all()


@pytest.mark.parametrize("has_fonts", [True, False])
def test_names_in_any_script_stay_apart(monkeypatch, has_fonts):
    if not has_fonts:
        monkeypatch.setattr(lettering, "SYSTEM_FONTS", ())
    monkeypatch.setattr(lettering, "_font_for", lettering._font_for.__wrapped__)
    names = "Zoe", "Zoë", "Аня", "Оля", "翅", "脚", "翅1", "翅2", "?", "\n", "\udcff", "Zoe\u0308"
    drawn = [jg.show(jg.Answer("recognized", name, [(name, 0.9)]), GREY).tobytes() for name in names]
    assert len(set(drawn)) == len(names) - 1 and drawn[1] == drawn[-1]


def test_letters_come_from_the_system_s_fonts():
    if not lettering._is_installed("DejaVuSans.ttf"):
        pytest.skip("install the DejaVu fonts")
    assert [piece for piece, _ in lettering.lettered("Аня ø", 14)] == ["Аня ø"]


def test_parts_are_tinted_on_a_picture_of_any_depth():
    parts = np.pad(np.ones((40, 40), int), ((50, 10), (100, 60)))
    image = jg.show(jg.Labeling(parts, MATCH, palette={1: (255, 0, 0)}), GREY.astype(np.uint16) * 257)
    red, green, _ = colour_at(image, 120, 70)
    assert red > 150 and green < 60
    assert colour_at(image, 20, 70) == (90, 90, 90)
    assert has(image.crop((0, 0, 40, 40)), (255, 0, 0))  # the key, though the part has no name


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
