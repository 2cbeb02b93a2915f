"""Write, then read, in every format."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph import Example, InputError, Provenance, read_examples, write_landmarks
from jetgraph.formats import FORMATS, Annotation, read_annotations
from jetgraph.formats.writing import FLAG_DOUBT, HOLD_CURVES, HOLD_SCALE, PER_PICTURE
from tests.samples import FACE_NAMES, FACE_POINTS, STORED, portrait, save

OUTPUTS = dict.fromkeys(FORMATS, "a.csv") | {"tps": "a.tps", "coco": "a.json", "dlib": "a.xml"}
OUTPUTS |= dict.fromkeys(PER_PICTURE, "out")

AWKWARD_NAMES = ["=1+1", "a\nb", " lead", "trail ", "a,b;c", 'say "x"', "<b>&amp;", "翅é", "100%25", "'quoted", "-1"]

POINT = st.one_of(st.just((np.nan, np.nan)), st.tuples(st.floats(0, 143), st.floats(0.001, 119)))
# A table with a NUL is refused on reading, since that is how UTF-16 shows.
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=6)
NAME = st.one_of(st.sampled_from([*AWKWARD_NAMES, "x", "y", "1", "02", "NA"]), TEXT)


def round_trip(folder, annotations, format, **options):
    write_landmarks(folder / OUTPUTS[format], annotations, format, force=True, **options)
    return read_annotations(folder / OUTPUTS[format], **options)


def assert_close(actual, expected, format):
    np.testing.assert_allclose(actual, expected, atol=0.5 if format == "dlib" else 1e-4, rtol=0)


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("round trips")
    return [save(folder / name, portrait()) for name in ("a/1.png", "b/1.png", "b/2.png")]


@pytest.mark.parametrize("format", FORMATS)
@given(st.data())
def test_points_names_and_order_survive(pictures, format, data):
    names = ("nose", *data.draw(st.lists(NAME, max_size=5, unique=True)))
    shape = st.lists(POINT, min_size=len(names), max_size=len(names)).map(np.array)
    written = [Annotation(picture, data.draw(shape), names) for picture in pictures]
    folder = pictures[0].parents[1] / format
    write_landmarks(folder / OUTPUTS[format], written, format, force=True)
    read = read_annotations(folder / OUTPUTS[format], pictures[0].parents[1])
    for before, after in zip(written, read, strict=True):
        assert after.path.samefile(before.path)
        assert format == "pts" or after.names == names
        assert_close(after.landmarks, before.landmarks, format)


@pytest.mark.parametrize("format", FORMATS)
def test_awkward_file_names_come_back(tmp_path, monkeypatch, format):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path.relative_to(tmp_path)
    names = [*AWKWARD_NAMES, "a\\b", "a.jpg:b"]
    pictures = [save(folder / ("out" if format == "pts" else "") / f"{name}.png", portrait()) for name in names]
    read = round_trip(folder, [Example(picture, FACE_POINTS) for picture in pictures], format)
    assert sorted(one.path.resolve() for one in read) == sorted(picture.resolve() for picture in pictures)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("orientation", STORED)
def test_unrotated_coordinates_are_those_of_the_stored_pixels(tmp_path, format, orientation):
    marked = np.zeros((120, 144), np.uint8)
    marked[30, 100] = 255
    picture = save(tmp_path / "out/a.png", marked, orientation)
    [read] = round_trip(tmp_path, [Example(picture, [(100, 30)])], format, unrotated=True)
    assert_close(read.landmarks, [(100, 30)], format)
    stored = STORED[orientation](marked)
    save(picture, stored)
    assert_close(read_examples(tmp_path / OUTPUTS[format])[0].landmarks, np.argwhere(stored)[:, ::-1], format)


@pytest.mark.parametrize("format", FORMATS)
def test_curves_and_scale_survive_where_the_format_holds_them(tmp_path, format):
    curves = (FACE_POINTS[:3] + 1, FACE_POINTS[2:] - 1)
    example = Example(save(tmp_path / "out/a.png", portrait()), FACE_POINTS, curves=curves, units_per_pixel=1.25e-5)
    [read] = round_trip(tmp_path, [example], format)
    assert read.units_per_pixel == (1.25e-5 if format in HOLD_SCALE else None)
    for before, after in zip(curves if format in HOLD_CURVES else (), read.curves, strict=True):
        assert_close(after, before, format)


@pytest.mark.parametrize("format", ["tps", "csv", "coco", "labelme", "dlib"])
def test_two_specimens_in_a_picture(tmp_path, format):
    first = Annotation(save(tmp_path / "a.png", portrait()), FACE_POINTS, FACE_NAMES)
    read = round_trip(
        tmp_path, [first, replace(first, landmarks=FACE_POINTS + 20, provenance=Provenance(np.arange(6) == 2))], format
    )
    assert_close([one.landmarks for one in read], [FACE_POINTS, FACE_POINTS + 20], format)
    assert [(one.origin.accepted, one.origin.manual.sum()) for one in read] == [(True, 6), (False, 1)]


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "deeplabcut"])
@given(st.data())
def test_who_set_a_point_and_whether_it_was_accepted_survive(pictures, format, data):
    flags = st.lists(st.booleans(), min_size=4, max_size=4).map(np.array)
    origin = st.builds(
        Provenance, flags, st.booleans(), st.none(), st.sampled_from([None, 0.5, 0.75, 1]), st.booleans()
    )
    shape = st.lists(POINT, min_size=3, max_size=3).map(lambda points: np.array([(5, 5), *points]))
    curves = (FACE_POINTS,)
    written = [Annotation(path, data.draw(shape), curves=curves, provenance=data.draw(origin)) for path in pictures]
    folder = pictures[0].parents[1] / f"{format} provenance"
    write_landmarks(folder / OUTPUTS[format], written, format, force=True)
    for before, after in zip(written, read_annotations(folder / OUTPUTS[format], folder.parent), strict=True):
        before, after = before.provenance, after.to_example().provenance
        assert (after.manual.tolist(), after.accepted) == (before.manual.tolist(), before.accepted)
        assert after.reliability == before.reliability
        assert format not in HOLD_CURVES or after.manual_curves == before.manual_curves


@pytest.mark.parametrize("format", FORMATS)
def test_doubtful_and_absent_specimens_are_flagged_or_left_out(tmp_path, format, recwarn):
    paths = [save(tmp_path / f"out/{name}.png", portrait()) for name in ("a", "doubtful", "not found")]
    round_trip(tmp_path, [Example(path, FACE_POINTS) for path in paths], format)
    written = [
        Annotation(path, FACE_POINTS * kept, provenance=Provenance(np.zeros(6, bool), reliability=reliability))
        for path, kept, reliability in zip(paths, (1, 1, np.nan), (0.5, 0.49, 0), strict=True)
    ]
    read = round_trip(tmp_path, written, format)
    assert [one.is_unusable for one in read] == ([False, True, True] if format in FLAG_DOUBT else [False])
    assert any(f"{paths[1]}, {paths[2]}" in str(one.message) for one in recwarn) == (format not in FLAG_DOUBT)


def test_deeplabcut_has_likelihoods_only_beside_machine_labels(tmp_path):
    marked = Example(save(tmp_path / "labeled-data/v/1.png", portrait()), [(1, 2), (3, 4)], landmark_names="xy")
    path = tmp_path / "labeled-data/v/CollectedData_Kim.csv"
    write_landmarks(path, [marked], "deeplabcut")
    rows = ["scorer,Kim,Kim,Kim,Kim", "bodyparts,x,x,y,y", "coords,x,y,x,y", "labeled-data/v/1.png,1.0,2.0,3.0,4.0"]
    assert path.read_text().splitlines() == rows
    placed = replace(marked, provenance=Provenance(np.array([True, False]), False, np.ones(2), 0.9))
    write_landmarks(path, [marked, placed], "deeplabcut", force=True)
    first, second = read_examples(path)
    assert (first.accepted, second.accepted, second.provenance.manual.tolist()) == (True, False, [True, False])
    assert second.picture == marked.picture


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "pts"])
def test_an_output_in_a_linked_folder_finds_its_pictures(tmp_path, monkeypatch, format):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "far/away").mkdir(parents=True)
    Path("link").symlink_to("far/away")
    pictures = [save(Path(name), portrait()) for name in ("a/1.png", "b/1.png")]
    read = round_trip(Path("link"), [Example(picture, FACE_POINTS) for picture in pictures], format)
    assert all(one.path.samefile(picture) for one, picture in zip(read, pictures, strict=True))


def test_every_specimen_has_its_own_id_in_tps(pictures, tmp_path):
    write_landmarks(tmp_path / "a.tps", [Example(picture, FACE_POINTS) for picture in [*pictures, pictures[0]]])
    assert re.findall("ID=(.*)", (tmp_path / "a.tps").read_text()) == ["a/1", "b/1", "b/2", "a/1#2"]


def test_names_are_as_dlib_takes_them(tmp_path):
    names = tuple(str(n) for n in range(11))
    example = Example(save(tmp_path / "R&D.png", portrait()), [(n, 5) for n in range(11)], landmark_names=names)
    [read] = round_trip(tmp_path, [example], "dlib")
    text = (tmp_path / "a.xml").read_text()
    assert '/R&D.png"' in text and (read.path, read.names) == (example.picture, names)
    assert re.findall('name="(.*?)"', text) == [f"{n:02}" for n in range(11)]


def test_a_spreadsheet_finds_no_formula(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_landmarks("a.csv", [Example("=cmd.png", [(-0.5, 2)], landmark_names=["@sum"])])
    assert (tmp_path / "a.csv").read_text().splitlines() == ["image,landmark,x,y", "'=cmd.png,'@sum,-0.5,2.0"]


def test_what_is_not_written(tmp_path):
    example = Example(save(tmp_path / "a.png", portrait()), FACE_POINTS)
    write_landmarks(tmp_path / "a.tps", [example])
    for name, specimens, message in [
        ("a.tps", [example], "the file exists"),
        ("b.xlsx", [example], "names no format"),
        ("b.tps", [], "nothing to write"),
        ("b.tps", [example, Example(example.picture, FACE_POINTS[1:])], "different landmarks"),
        ("b.tps", [Example(portrait(), FACE_POINTS)], "as a path"),
    ]:
        with pytest.raises(InputError, match=message):
            write_landmarks(tmp_path / name, specimens)
    with pytest.raises(InputError, match="would replace the input"):
        write_landmarks(example.picture, [example], "tps", force=True)
