from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.spatial import KDTree

from jetgraph import CurveTracer, Example, InputError, Match, Semilandmarks, Warp, write_landmarks
from jetgraph.formats import Annotation, read_annotations
from tests.cli.running import run
from tests.samples import FACE_POINTS, portrait, save

LANDMARKS = np.array([(40, 150), (360, 150), (150, 230.0)])


def arch(height, count=300):
    along = np.linspace(0, 1, count)
    return np.column_stack([40 + 320 * along, 150 - 80 * np.sin(np.pi * along) - height * np.sin(2 * np.pi * along)])


def shell(height):
    picture = Image.new("L", (1600, 1120), 200)
    ImageDraw.Draw(picture).polygon((4 * np.vstack([arch(height), LANDMARKS[2]]) + 1.5).ravel().tolist(), 60)
    return np.asarray(picture.reduce(4)) + np.random.default_rng(0).normal(0, 8, (280, 400))


def on_a_circle(degrees):
    return 300 + 200 * np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


def test_points_are_evenly_spaced_on_a_curve_traced_pixel_by_pixel():
    traced = on_a_circle(np.linspace(0, 120, 3000)).round()
    specimen = Annotation("a.png", on_a_circle([0, 120, 250]), curves=(traced,))
    spaced = Semilandmarks([specimen], 5)
    assert spaced.add(specimen).landmarks[3:] == pytest.approx(on_a_circle([20, 40, 60, 80, 100]), abs=1.5)
    assert spaced.sliders.tolist() == [[1, 4, 5], [4, 5, 6], [5, 6, 7], [6, 7, 8], [7, 8, 2]]


def test_the_order_and_direction_of_drawing_make_no_difference():
    closed, loose = on_a_circle(np.linspace(0, 360, 90)), np.linspace((250, 250), (310, 250), 7)
    first = Annotation("a.png", on_a_circle([0, 120, 250]), curves=(closed, loose))
    spaced = Semilandmarks([first], [3, 4])
    expected = np.vstack([first.landmarks, on_a_circle([90, 180, 270]), loose[::2]])
    mirrored = Annotation("b.png", first.landmarks * (-2, 2), curves=(loose[::-1] * (-2, 2), closed[::-1] * (-2, 2)))
    assert spaced.add(first).landmarks == pytest.approx(expected, abs=0.5)
    assert spaced.add(mirrored).landmarks == pytest.approx(expected * (-2, 2), abs=1)
    assert spaced.sliders.tolist() == [[1, 4, 5], [4, 5, 6], [5, 6, 1], [7, 8, 9], [8, 9, 10]]
    lacking = spaced.add(Annotation("c.png", first.landmarks, curves=(loose,))).landmarks
    assert np.isnan(lacking[:, 0]).tolist() == [False] * 3 + [True] * 3 + [False] * 4


def test_a_moved_landmark_takes_its_curve_along():
    curves = (on_a_circle(np.linspace(0, 120, 50)),)
    spaced = Semilandmarks([Annotation("a.png", on_a_circle([0, 120, 250]), curves=curves)], 2)
    moved = spaced.add(Annotation("b.png", on_a_circle([30, 120, 250]), curves=curves))
    assert moved.landmarks[3:] == pytest.approx(on_a_circle([60, 90]), abs=0.5)


@pytest.mark.parametrize("counts", [0, [3, 3], 2.5, 1000])
def test_impossible_numbers_are_refused(counts):
    with pytest.raises(InputError, match="points"):
        Semilandmarks([Annotation("a.png", LANDMARKS, curves=(arch(0),))], counts)


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_carried_curve_is_drawn_onto_its_edge(is_mirrored):
    def placed(points):
        return points * (-1, 1) + (399, 0) if is_mirrored else points

    tracer = CurveTracer([Example(shell(0), LANDMARKS, curves=[arch(0)])])
    carried = Match(True, 1, 1, Warp(np.eye(3)), (0, 0, 9, 9), landmarks=placed(LANDMARKS), curves=(placed(arch(0)),))
    traced = tracer.trace(shell(9)[:, :: -1 if is_mirrored else 1], carried)
    before, after = (KDTree(placed(arch(9, 5000))).query(match.curves[0])[0] for match in (carried, traced))
    assert before.mean() > 4 and after.mean() < 0.3 and after.max() < 1.5


def test_examples_drawn_in_opposite_directions_are_brought_into_line():
    examples = [Example(shell(0), LANDMARKS, curves=[curve]) for curve in (arch(0), arch(0, 200)[::-1])]
    first, second = CurveTracer(examples).examples
    assert second.curves[0] == pytest.approx(first.curves[0], abs=0.1)


def test_the_command_writes_semilandmarks_and_their_sliders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    curve = np.linspace(FACE_POINTS[3], FACE_POINTS[5], 20)
    write_landmarks("face.tps", [Example(save(Path("face.png"), portrait()), FACE_POINTS, curves=[curve])])
    save(Path("moved.png"), portrait(10, 2))
    assert run("landmarks", "face.tps", "face.png", "moved.png", "-o", "o.tps", "--semilandmarks", "3").status == 0
    own, placed = read_annotations("o.tps")
    expected = np.linspace(FACE_POINTS[3], FACE_POINTS[5], 5)[1:-1]
    assert own.landmarks[6:] == pytest.approx(expected, abs=0.01) and own.origin.manual.all()
    assert placed.landmarks[6:] == pytest.approx(expected + np.array([10, 2]), abs=0.6) and not placed.curves
    assert placed.names[6:] == ("curve1_1", "curve1_2", "curve1_3")
    assert Path("o.sliders.csv").read_text().split() == ["before,slide,after", "4,7,8", "7,8,9", "8,9,6"]
