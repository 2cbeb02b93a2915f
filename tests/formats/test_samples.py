"""Files that real programs wrote."""

import re
import shutil

import numpy as np
import pytest

from jetgraph import InputError, read_examples
from jetgraph.formats import read_annotations
from jetgraph.pictures import load_pixels
from tests.samples import save

pytestmark = pytest.mark.data


@pytest.mark.parametrize(
    ("name", "count", "points", "first", "first_name"),
    [
        ("coco-keypoints/fly/test_fly.json", 2, 32, (146, 95), "head"),
        ("coco-keypoints/zebra/test_zebra.json", 2, 9, (121.138, 64.428), "snout"),
        ("deeplabcut/CollectedData_Mackenzie.csv", 55, 5, (185.252, 610.362), "Hand"),
        ("dlib-xml/dlib/training_with_face_landmarks.xml", 18, 68, (201, 107), "00"),
        ("imagej/birl/Rat-Kidney_HE.csv", 1, 71, (63, 309), "1"),
        ("labelme/primitives/primitives.json", 1, 1, (345, 174), "point"),
        ("pts/ibug/tongue.pts", 1, 19, (323.77, 672.85), None),
        ("stereomorph/shapes", 7, 20, (91, 1822), "snout_tip"),
        ("pts/ibug/einstein.pts", 1, 68, (356.417, 307.456), None),
    ],
)
def test_landmarks(data, name, count, points, first, first_name):
    examples = read_examples(data / "formats" / name)
    assert (len(examples), len(examples[0].landmarks)) == (count, points)
    assert examples[0].landmarks[0] == pytest.approx(first, abs=1e-3)
    assert (examples[0].landmark_names or [None])[0] == first_name
    for example in (example for example in examples if example.picture.exists()):
        example.locate(load_pixels(example.picture))


def test_boxes_and_parts(data):
    assert read_examples(data / "formats/dlib-xml/dlib/training.xml")[0].box == (194, 90, 37, 37)
    [shelf] = read_examples(data / "formats/labelme/tutorial/apc2016_obj3.json")
    assert shelf.part_names[4] == "shelf"
    assert set(np.unique(shelf.parts)) == {0, 1, 2, 3, 4}


def test_the_wings_are_the_same_in_tps_and_csv(data):
    tps, csv = (
        {example.picture: example.landmarks for example in read_examples(data / "wings" / name)}
        for name in ("wings.tps", "points.csv")
    )
    assert len(tps) == 58
    np.testing.assert_equal(tps, csv)


@pytest.mark.parametrize("pattern", ["bee/*", "dragonfly/*", "trilomorph/*"])
def test_tps_from_studies_with_blank_pictures_in_place_of_theirs(data, tmp_path, pattern):
    blank = save(tmp_path / "blank.png", np.zeros((9, 9), np.uint8))
    for path in (data / "formats/tps").glob(pattern):
        text = path.read_text("latin-1")
        for name in set(re.findall(r"(?im)^image=(?:.*\\)?(.*)$", text)):
            shutil.copy(blank, tmp_path / name.strip())
        examples = read_annotations(path, tmp_path)
        x, y = re.match(r"(?i)\s*LM=\d+\s+(\S+)\s+(\S+)", text).groups()
        assert [str(len(example.landmarks)) for example in examples] == re.findall(r"(?im)^LM=(\d+)", text)
        assert sum(len(example.curves) for example in examples) == len(re.findall(r"(?im)^POINTS=", text))
        expected = (np.nan, np.nan) if float(x) == -1 else (float(x), 9 - float(y))
        np.testing.assert_allclose(examples[0].landmarks[0], expected)


@pytest.mark.parametrize(
    ("name", "cause"), [("tps/modan2/Phacops_flat_20230619.tps", "3-D"), ("pts/elastix/Rat-Kidney_HE.pts", "elastix")]
)
def test_what_is_refused_by_name(data, name, cause):
    with pytest.raises(InputError, match=cause):
        read_examples(data / "formats" / name)
