"""Annotations in and out, through `jetgraph review --export`."""

import shutil
import socket
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from jetgraph import Example, write_landmarks
from jetgraph.formats import FORMATS, read_annotations
from jetgraph.review.exporting import CHOICES
from tests.cli.running import run
from tests.review.studies import edit, opened, place, truth
from tests.samples import FACE_NAMES, portrait, save


def mark(path, picture="faces/0.png", points=None, names=FACE_NAMES, **more):
    write_landmarks(path, [Example(picture, truth(0) if points is None else points, landmark_names=names, **more)])


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_exported_with_the_points_that_a_person_set(faces, format):
    save(faces / "4.png", np.full((120, 144), 90, np.uint8))
    mine = truth(1)
    mine[1], mine[2] = (20, 30), np.nan
    with closing(opened(faces)) as study:
        edit(study, 0, truth(0), accepted=True)
        edit(study, 1, mine, manual=[1, 2])
    out = f"out{CHOICES[format][1]}"
    result = run("review", "faces", "--export", out, "--format", format)
    assert result.status == 0 and "1 accepted, 4 not yet" in result.err
    first, second, _, fourth, *absent = read_annotations(out, "faces")
    for annotation, points in (first, truth(0)), (second, mine), (fourth, truth(3)):
        assert annotation.landmarks == pytest.approx(points, abs=0.9, nan_ok=True)
    assert all(np.isnan(one.landmarks).all() for one in absent) and tuple(second.landmarks[1]) == (20, 30)
    assert first.origin.manual.all() and second.origin.manual[:4].tolist() == [False, True, True, False]
    assert (first.origin.accepted, second.origin.accepted) == (True, False)


@pytest.mark.parametrize("out", ["out.tps", "out.csv", "out.json", "out.xml"])
def test_guesses_in_a_file_are_not_taken_for_marks(faces, out):
    mark("first.tps")
    run("landmarks", "first.tps", "faces", "-o", out)
    result = run("review", "faces", "--annotations", out, "--export", "mine.csv", "--accepted-only")
    assert "Took 1 marked picture" in result.err and "3 others" in result.err
    assert [one.path.name for one in read_annotations("mine.csv")] == ["0.png"]


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_starts_the_same_review_elsewhere(faces, format):
    save(faces / "4.png", np.full((120, 144), 90, np.uint8))
    with closing(opened(faces)) as study:
        edit(study, 2, truth(2).round(), accepted=True)
        edit(study, 0, truth(0).round() + 1, manual=[], accepted=True)
        edit(study, 1, truth(1).round() + 3, manual=[2])
        place(study)
        edit(study, 4, truth(0), manual=[0])  # one point, where the object is not found
    out = f"out{CHOICES[format][1]}"
    run("review", faces, "--export", f"faces/{out}", "--format", format)
    copy = shutil.move(faces, faces.with_name("copy"))
    (copy / "jetgraph-review.db").unlink()
    assert run("review", "copy", "--annotations", f"copy/{out}", "--export", "again.csv").status == 0
    with closing(opened(copy)) as again:
        assert [one.is_accepted for one in again.specimens] == [True, False, True, False, False]
        np.testing.assert_equal(again.specimens[1].marks.points, study.specimens[1].marks.points)
        assert np.array_equal(again.specimens[3].guess.points, study.specimens[3].guess.points)


def test_an_object_that_is_marked_as_absent_has_no_curves(faces):
    mark("first.tps", curves=[truth(0)[3:]])
    run("review", "faces", "--annotations", "first.tps", "--export", "a.csv")
    with closing(opened(faces)) as study:
        edit(study, 1, np.full((6, 2), np.nan), accepted=True)
    run("review", "faces", "--export", "b.csv")
    assert [len(one.points) for one in read_annotations("b.csv")] == [9, 0, 9, 9]


def test_no_picture_is_replaced_by_an_export(faces):
    example, other = (save(Path(f"old/{name}.png"), portrait()) for name in ("example", "other"))
    Path("link.csv").symlink_to(example)
    mark("old/marks.tps", example)
    run("review", "faces", "--annotations", "old/marks.tps", "--export", "out.tps")
    before = example.read_bytes()
    for target in example, other, Path("link.csv"):
        result = run("review", "faces", "--export", target, "--format", "csv", "--force")
        assert (result.status, target.read_bytes()) == (2, before)


def test_edits_outlast_the_annotations(faces):
    mark("first.tps")
    call = "review", "faces", "--export", "out.csv", "--force", "--annotations"
    run(*call, "first.tps")
    with closing(opened(faces)) as study:
        edit(study, 0, truth(0) + 1, accepted=True)
    reordered = [Example(f"faces/{n}.png", truth(n)[::-1], landmark_names=FACE_NAMES[::-1]) for n in (0, 1)]
    write_landmarks("more.csv", reordered)
    assert "Took" not in run(*call, "first.tps").err
    assert "For 1 picture, your edits" in run(*call, "more.csv").err
    np.testing.assert_equal([one.landmarks for one in read_annotations("out.csv")[:2]], [truth(0) + 1, truth(1)])
    mark("other.tps", names="abcdef")
    assert "are not the 6 that this review has" in run(*call, "other.tps").err


def test_examples_from_another_folder_guide_but_are_not_listed(faces):
    save(Path("old/1.png"), portrait())
    mark("old/marks.tps", "old/1.png", curves=[truth(0)[3:]])
    (faces / "link.png").symlink_to("../old/1.png")
    result = run("review", "faces", "--annotations", "old/marks.tps", "--export", "out.tps")
    assert "1 example outside the folder" in result.err and "Leaving out 1 picture" in result.err
    save(faces / "4.png", portrait(40))
    run("review", "faces", "--export", "later.tps")
    placed = read_annotations("later.tps")
    assert np.array([one.landmarks for one in placed]) == pytest.approx(np.array(list(map(truth, range(5)))), abs=0.5)
    assert placed[4].curves[0] == pytest.approx(truth(4)[3:], abs=0.5)


def test_annotations_kept_apart_mean_the_pictures_under_review(faces):
    Path("notes").mkdir()
    Path("notes/a.csv").write_text("image,landmark,x,y\n" + "".join(f"0.png,{x},{x},{y}\n" for x, y in truth(0)))
    assert "Took 1 marked" in run("review", "faces", "--annotations", "notes/a.csv", "--export", "o.tps").err


def test_a_scale_is_written_for_all_pictures_or_for_none(faces):
    mark("first.tps", units_per_pixel=0.5)
    assert "in pixels" in run("review", "faces", "--annotations", "first.tps", "--export", "a.tps").err
    run("review", "faces", "--export", "b.tps", "--units-per-pixel", "2")
    scales = [[one.units_per_pixel for one in read_annotations(name)] for name in ("a.tps", "b.tps")]
    assert scales == [[None] * 4, [0.5, 2, 2, 2]]


def test_a_bad_picture_is_reported_and_the_rest_written(faces):
    mark("first.tps")
    (faces / "2.png").write_text("no picture")
    result = run("review", "faces", "--annotations", "first.tps", "--export", "out.tps")
    assert (result.status, len(read_annotations("out.tps"))) == (1, 3) and "2.png: it is not a picture" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere", "no such folder"),
        ("faces --export out.tps", "no such review"),
        ("faces --format tps", "belong to --export"),
        ("faces --store faces/0.png/a.db", "cannot be written"),
        ("faces --annotations first.tps --export first.tps --force", "would replace the input"),
        ("faces --annotations first.tps --export twice.tps", "it exists"),
        ("faces --annotations twice.tps", "has 2 specimens"),
        ("faces --annotations far.csv", "lies outside"),
    ],
)
def test_bad_calls(faces, arguments, message):
    mark("first.tps")
    mark("far.csv", points=truth(0) * 3)
    Path("twice.tps").write_text(Path("first.tps").read_text() * 2)
    result = run("review", *arguments.split(), "--no-browser")
    assert result.status == 2 and message in result.err


def test_a_port_that_is_taken(faces):
    pytest.importorskip("waitress")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("review", "faces", "--no-browser", "--port", taken.getsockname()[1])
    assert result.status == 2 and "choose another with --port" in result.err
