import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jetgraph import Example, InputError, Ruler, write_landmarks
from jetgraph.formats import read_annotations
from tests.cli.running import run
from tests.rulers import BOX, KINDS, UNITS_PER_PIXEL, scene
from tests.samples import FACE_POINTS, portrait, save


@cache
def ruler(kind):
    return Ruler(scene(kind), BOX, UNITS_PER_PIXEL)


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_size_is_read(kind):
    scale = ruler(kind).read(scene(kind, 1.9, -12, seed=2, ground="coffee"))
    assert scale == pytest.approx(UNITS_PER_PIXEL / 1.9, rel=0.001)


def test_a_ruler_may_be_mirrored_half_hidden_or_upright():
    copy = pickle.loads(pickle.dumps(ruler("numbered")))
    assert copy.read(scene("numbered", 0.6, 3, seed=1)[:, ::-1]) == pytest.approx(UNITS_PER_PIXEL / 0.6, rel=0.003)
    assert copy.read(scene("numbered", 1.37, 5, 0.45, 5, "camera")) == pytest.approx(UNITS_PER_PIXEL / 1.37, rel=0.003)
    x, y, width, height = BOX
    upright = Ruler(scene("numbered").T, (y, x, height, width), 1.0)
    assert upright.read(scene("numbered", 1.25, seed=3).T) == pytest.approx(0.8, rel=0.003)


def test_a_leaning_ruler_is_read_along_its_length():
    leaning = Image.fromarray(scene("numbered", 1.2, seed=1)).resize((900, 600))
    assert ruler("numbered").read(leaning) == pytest.approx(UNITS_PER_PIXEL / 1.2, rel=0.003)


@pytest.mark.parametrize(("kind", "ground"), [(None, "brick"), ("inches", "gravel")])
def test_stripes_and_another_ruler_give_no_scale(kind, ground):
    assert ruler("numbered").read(scene(kind, seed=9, ground=ground)) is None


def test_a_box_without_marks_is_refused():
    with pytest.raises(InputError, match="no row of marks"):
        Ruler(np.full((200, 300), 90, np.uint8), (20, 20, 200, 40), 1.0)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, kind, size in ("first", "numbered", 1), ("near", "numbered", 1.25), ("none", None, 1):
        pixels = scene(kind, size).copy()
        pixels[20:140, 30:174] = portrait().mean(axis=2)
        save(Path(f"photos/{name}.png"), pixels)
    for name, scale in ("scaled", UNITS_PER_PIXEL), ("bare", None):
        example = Example("photos/first.png", np.add(FACE_POINTS, (30, 20)), units_per_pixel=scale)
        write_landmarks(f"{name}.tps", [example])
    return "--ruler", ",".join(map(str, BOX)), "-o", "out.csv", "--force"


def test_the_command_gives_each_picture_its_scale_and_names_those_without(study):
    result = run("landmarks", "scaled.tps", "photos", *study)
    scales = [one.units_per_pixel for one in read_annotations("out.csv")]
    assert scales == [UNITS_PER_PIXEL, pytest.approx(0.16, rel=0.001), None]
    assert "no scale written, for: photos/none.png." in result.err and result.out.endswith("no ruler\n")


def test_the_examples_scale_may_be_typed_and_must_be_known(study):
    assert "needs the scale" in run("landmarks", "bare.tps", "photos", *study).err
    run("landmarks", "scaled.tps", "photos/first.png", "photos/near.png", *study, "--units-per-pixel", "50")
    assert [one.units_per_pixel for one in read_annotations("out.csv")] == pytest.approx([50, 40], rel=0.001)
