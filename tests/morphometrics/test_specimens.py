from pathlib import Path

import numpy as np
import pytest

from jetgraph import Example, Model, Provenance, find_specimens, write_landmarks
from jetgraph.formats import read_annotations
from jetgraph.formats.writing import HOLD_SEVERAL
from jetgraph.morphometrics.specimens import reading_order
from tests.cli.running import run
from tests.samples import other, portrait, save

# They do not pair up left and right, so a mirror image is of the other hand.
FACE_POINTS = np.array([(52.0, 46.0), (73.0, 47.5), (62.0, 58.5), (52.5, 66.0), (46.0, 33.0), (61.5, 82.0)])
FACE_NAMES = tuple("abcdef")
# In reading order: each specimen's corner, and whether it is mirrored. The first row slopes upward.
LAID = [((5, 14), False), ((160, 0), True), ((0, 150), True), ((165, 140), False)]
TRUTH = [np.add(np.multiply(FACE_POINTS, (1 - 2 * flip, 1)), (x + 143 * flip, y)) for (x, y), flip in LAID]


@pytest.fixture
def slide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_landmarks("face.tps", [Example(save(Path("face.png"), portrait()), FACE_POINTS, landmark_names=FACE_NAMES)])
    pixels = np.full((280, 320, 3), 128, np.uint8)
    for (x, y), flip in LAID:
        pixels[y : y + 120, x : x + 144] = portrait()[:, :: 1 - 2 * flip]
    save(Path("slide.png"), pixels)
    save(Path("empty.png"), other("grass"))


def test_rows_are_read_from_the_top_and_from_the_left():
    wing = np.array([(0, 0), (90, 30.0)])
    corners = [(200, 0), (0, 12), (100, 6), (210, 50), (5, 45)]
    assert reading_order([wing + corner for corner in corners]) == [1, 2, 0, 4, 3]


def test_a_symmetric_specimen_keeps_its_left_and_right():
    half = portrait()[:, :72]
    face, points = np.hstack([half, half[:, ::-1]]), np.array([(45, 40), (98, 40), (50, 80), (93, 80)])
    matches = find_specimens(Model(Example(face, points)), np.hstack([face] * 4))
    assert np.array([match.landmarks for match in matches]) == pytest.approx(
        np.array([points + np.array([144 * n, 0]) for n in range(4)]), abs=1
    )


@pytest.mark.parametrize("format", HOLD_SEVERAL)
def test_all_specimens_are_written_in_reading_order(slide, format):
    name = {"labelme": "out", "tps": "o.tps", "coco": "o.json", "dlib": "o.xml"}.get(format, "o.csv")
    result = run("landmarks", "face.tps", "slide.png", "--all", "-o", name, "--format", format, "--json")
    assert [(record["specimen"], record["mirrored"]) for record in result.records] == [
        (number, flip) for number, (_, flip) in enumerate(LAID, 1)
    ]
    assert np.array([one.landmarks for one in read_annotations(name)]) == pytest.approx(np.array(TRUTH), abs=1.2)


def test_a_format_of_one_specimen_is_refused_before_the_work(slide):
    result = run("landmarks", "face.tps", "slide.png", "--all", "-o", "o.pts")
    assert (result.status, result.out, "holds one specimen" in result.err) == (2, "", True)


def test_marked_specimens_stay_and_an_empty_picture_has_its_row(slide):
    mine = Example("slide.png", TRUTH[3] + 0.25, landmark_names=FACE_NAMES)
    write_landmarks("mine.tps", [mine])
    result = run("landmarks", "mine.tps", "slide.png", "empty.png", "--all", "-o", "o.csv", "--report", "r.html")
    read = read_annotations("o.csv")
    assert result.status == 0
    assert [(one.specimen, one.origin.accepted) for one in read] == [(1, 0), (2, 0), (3, 0), (4, 1), (1, 0)]
    assert read[3].landmarks == pytest.approx(mine.landmarks) and np.isnan(read[4].landmarks).all()


def test_leaving_out_a_doubtful_specimen_does_not_renumber_the_rest(slide):
    doubts = [Provenance(np.zeros(6, bool), reliability=trust) for trust in (0.9, 0.1, 0.9)]
    with pytest.warns(UserWarning, match="slide.png"):
        write_landmarks("o.tps", [Example("slide.png", FACE_POINTS, provenance=doubt) for doubt in doubts])
    assert [one.specimen for one in read_annotations("o.tps")] == [None, 3]


@pytest.mark.parametrize("name", ["o.csv", "o.tps", "o.json", "o.xml"])
def test_a_kept_guess_is_flagged_and_never_an_example(slide, name):
    result = run("landmarks", "face.tps", "face.png", "empty.png", "-o", name, "--keep-guesses")
    marked, guess = read_annotations(name)
    assert (marked.is_guess, guess.is_guess, guess.has_missing, guess.origin.accepted) == (False, True, False, False)
    assert result.out.endswith("best guess\n") and ("guess" in Path(name).read_text() or name == "o.json")


def test_without_all_a_second_specimen_is_named(slide):
    save(Path("two.png"), np.hstack([portrait(), portrait(3, 1)]))
    result = run("landmarks", "face.tps", "two.png", save(Path("one.png"), portrait(9)), "-o", "o.csv")
    assert ["a second specimen" in line for line in result.out.splitlines()[1:]] == [True, False]
    assert "--all marks every one" in result.err
