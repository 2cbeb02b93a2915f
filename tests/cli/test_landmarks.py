from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jetgraph import Example, Model, Provenance, read_examples, write_landmarks
from jetgraph.formats import read_annotations
from tests.cli.running import run
from tests.samples import FACE_NAMES, FACE_POINTS, other, portrait, save


@pytest.mark.parametrize(
    "output",
    [["o.tps"], ["deep/o.CSV"], ["o.json"], ["o.xml"], ["o", "--format", "labelme"], ["o.csv", "--format", "csv-wide"]],
    ids=" ".join,
)
def test_points_are_placed_or_missing_in_every_format(study, output):
    save(Path("moved/4.png"), other("grass"))
    result = run("landmarks", "face.tps", "moved", "--json", "-o", *output)
    read = read_annotations(output[0])
    found, absent = read[:3], read[3:]
    is_left_out = output[0] in ("o.tps", "o.xml")
    assert (result.status, len(absent), "(CSV can): moved/4.png" in result.err) == (0, 1 - is_left_out, is_left_out)
    for number, annotation in enumerate(found, 1):
        assert annotation.path.samefile(f"moved/{number}.png")
        assert annotation.names == FACE_NAMES
        assert annotation.landmarks == pytest.approx(np.add(FACE_POINTS, (10 * number, 2)), abs=0.8)
        assert annotation.units_per_pixel is None
    assert all(np.isnan(one.landmarks).all() for one in absent)
    assert result.records[-1]["landmarks"] == [[None, None]] * 6
    assert "not found in 1 picture" in result.err and "is in pixels" in result.err
    assert "moved/4.png" in result.err.partition("mark these next")[2]


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 50), st.integers(0, 4), st.integers(1, 8))
def test_moving_a_picture_moves_the_answer(study, right, down, orientation):
    save(Path("a.png"), portrait(right, down), orientation)
    assert run("landmarks", "face.tps", "a.png", "-o", "a.pts", "--force").status == 0
    assert read_examples("a.pts")[0].landmarks == pytest.approx(np.add(FACE_POINTS, (right, down)), abs=0.3)


def test_a_marked_picture_keeps_its_marks_and_curves_are_carried(study):
    points = np.vstack([FACE_POINTS[:5], (np.nan, np.nan)])
    write_landmarks("curve.tps", [Example("face.png", points, curves=[FACE_POINTS[3:]])])
    result = run("landmarks", "curve.tps", "face.png", "moved/1.png", "-o", "out.tps")
    own, placed = read_annotations("out.tps")
    np.testing.assert_equal(own.landmarks, points)
    assert (own.origin.manual.all(), placed.origin.manual.any()) == (True, False)
    assert placed.curves[0] == pytest.approx(np.add(FACE_POINTS[3:], (10, 2)), abs=0.5)
    assert "your own marks" in result.out
    assert "lacks the curves" in run("landmarks", "curve.tps", "moved/1.png", "-o", "out.xml").err


@pytest.mark.parametrize("first", ["round1.csv", "round1.tps"])
def test_guesses_stay_guesses_in_a_second_round(study, first):
    run("landmarks", "face.tps", "face.png", "moved", "-o", first)
    assert "Not used as examples: 3 specimens" in run("landmarks", first, "face.png", "moved", "-o", "round2.csv").err
    once, twice = read_examples(first), read_examples("round2.csv")
    assert [(one.accepted, one.provenance.manual.any()) for one in twice] == [(True, True)] + [(False, False)] * 3
    np.testing.assert_allclose([one.landmarks for one in twice], [one.landmarks for one in once], atol=1e-3)
    assert "two or more" in run("landmarks", first, "--check").err
    assert Model(once).examples == (once[0],)
    write_landmarks("guesses.json", once[1:])
    assert "no example is accepted" in run("landmarks", "guesses.json", "moved", "-o", "round3.csv").err


def test_the_points_that_a_person_set_in_an_open_picture_stay(study):
    [marked] = read_examples("face.tps")
    started = Example("moved/1.png", FACE_POINTS, landmark_names=FACE_NAMES, provenance=Provenance(np.arange(6) == 2))
    write_landmarks("open.csv", [marked, started])
    run("landmarks", "open.csv", "moved/1.png", "-o", "out.tps")
    [read] = read_examples("out.tps")
    assert (read.accepted, read.provenance.manual.tolist()) == (False, started.provenance.manual.tolist())
    assert read.landmarks[1:3] == pytest.approx(np.add(FACE_POINTS[1:3], [(10, 2), (0, 0)]), abs=0.5)


def test_the_order_of_the_examples_makes_no_difference(study):
    shapes = np.random.default_rng(0).normal(FACE_POINTS, 1.5, (3, 6, 2))
    examples = [Example(f"moved/{n}.png", np.add(shape, (10 * n, 2))) for n, shape in enumerate(shapes, 1)]
    records = []
    for ordered in examples, examples[::-1]:
        write_landmarks("three.csv", ordered, force=True)
        records.append(run("landmarks", "three.csv", "face.png", "--check", "-o", "o.csv", "--force", "--json").records)
    assert records[0][:3] == records[1][2::-1] and records[0][3:] == records[1][3:]


def test_every_picture_has_a_scale_or_none_has(study):
    def scales(*options):
        result = run("landmarks", "face.tps", "face.png", "moved", "-o", "out.tps", "--force", *options)
        return result.err if result.status else [example.units_per_pixel for example in read_examples("out.tps")]

    Path("scales.csv").write_text("image;units_per_pixel\n1.png;0,1\n2.png;0,2\n")
    assert scales() == [None] * 4
    assert "scales.csv: it has no scale for moved/3.png" in scales("--scales", "scales.csv")
    assert scales("--scales", "scales.csv", "--units-per-pixel", 3) == [0.5, 0.1, 0.2, 3]
    assert "positive" in scales("--units-per-pixel", 0)


def test_the_check_finds_a_planted_error(study):
    shapes = [np.add(FACE_POINTS, (10 * number, 2)) for number in (1, 2, 3)]
    shapes[2][5, 1] += 6
    write_landmarks("three.csv", [Example(f"moved/{n}.png", shape) for n, shape in enumerate(shapes, 1)])
    *each, summary = run("landmarks", "three.csv", "--check", "--json").records
    assert each[2]["error"] == pytest.approx(1, abs=0.15)
    assert each[2]["relative_error"] == pytest.approx(each[2]["error"] / np.hypot(21, 42))
    assert summary["error"] == pytest.approx(np.mean([record["error"] for record in each]))
    assert summary["variance_ratio"] > 0
    result = run("landmarks", "three.csv", "face.png", "--check", "-o", "out.csv")
    assert "The worst landmark is 6" in result.out and "variance" in result.out
    assert Path("out.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["face.tps", "moved"], "-o OUT"),
        (["face.tps", "--check"], "two or more"),
        (["face.tps", "moved", "-o", "out.xlsx"], "names no format"),
        (["face.png", "moved", "-o", "out.csv"], "format is unknown"),
        (["boxes.csv", "moved", "-o", "out.csv"], "no landmarks"),
        (["lost.csv", "moved", "-o", "out.csv"], "--pictures"),
    ],
)
def test_bad_calls(study, arguments, message):
    Path("boxes.csv").write_text("image,x,y,width,height\nface.png,30,20,60,60\n")
    Path("lost.csv").write_text("image,x,y\nlost.png,30,20\n")
    result = run("landmarks", *arguments)
    assert result.status == 2
    assert message in result.err


@pytest.mark.data
def test_wings_from_one_example(data, tmp_path):
    first, *others = read_examples(data / "wings/wings.tps")[:9]
    write_landmarks(tmp_path / "one.tps", [first])
    assert run("landmarks", tmp_path / "one.tps", *(e.picture for e in others), "-o", tmp_path / "all.tps").status == 0
    placed = read_examples(tmp_path / "all.tps")
    errors = [np.linalg.norm(a.landmarks - b.landmarks, axis=1) for a, b in zip(placed, others, strict=True)]
    assert np.mean(errors) < 4


def test_the_check_says_when_the_model_fails(study):
    for number, name in enumerate(("grass", "brick", "gravel"), 1):
        save(Path(f"moved/{number}.png"), other(name))
    write_landmarks("three.csv", [Example(f"moved/{n}.png", np.add(FACE_POINTS, n)) for n in (1, 2, 3)])
    result = run("landmarks", "three.csv", "--check")
    assert "The model fails" in result.out and "variance" not in result.out
