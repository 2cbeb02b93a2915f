import numpy as np
import pytest

from jetgraph import Example, InputError
from jetgraph.example import MAX_POINTS
from tests.samples import portrait, save

PIXELS = portrait()
BLOCK = np.pad(np.ones((40, 50), bool), ((10, 70), (20, 74)))


@pytest.mark.parametrize(
    ("marks", "box"),
    [
        ({}, (0, 0, 144, 120)),
        ({"box": (20, 10, 50, 40)}, (20, 10, 50, 40)),
        ({"box": (-3, 10, 50, 40)}, (0, 10, 47, 40)),
        ({"mask": BLOCK}, (20, 10, 50, 40)),
        ({"landmarks": [(20, 10), (70, 40), (np.nan, 0)]}, (15, 5, 61, 41)),
        ({"parts": BLOCK.astype(int)}, (15.1, 5.1, 59.8, 49.8)),
    ],
)
def test_the_objects_box(marks, box):
    assert Example(PIXELS, **marks).locate(PIXELS)[0] == pytest.approx(box)


def test_alpha_is_a_mask():
    cut_out = np.dstack([PIXELS, 255 * BLOCK.astype(np.uint8)])
    box, mask = Example(cut_out).locate(cut_out)
    assert box == (20, 10, 50, 40)
    assert np.array_equal(mask, BLOCK)


def test_later_changes_to_the_arrays_do_not_reach_the_example():
    pixels, points = PIXELS.copy(), np.array([(20.0, 10.0), (70.0, 40.0)])
    example = Example(pixels, points)
    pixels[...] = points[...] = 0
    assert np.array_equal(example.picture, PIXELS)
    assert example.landmarks[1, 0] == 70


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({"box": (100, 10, 90, 40)}, "reaches outside the picture, which is 144×120"),
        ({"box": (0, 0, 0, 10)}, "not a box"),
        ({"box": (0.1, 0.2, 0.5, 0.5)}, "too small to match"),
        ({"landmarks": [(10, 10), (20, 140)]}, r"\(20, 140\) lies outside"),
        ({"landmarks": [(1, 2, 3)]}, "not N×2"),
        ({"landmarks": [(np.nan, np.nan)]}, "every landmark is missing"),
        ({"landmarks": np.ones((MAX_POINTS + 1, 2))}, "past the limit"),
        ({"landmarks": [(10, 10)], "landmark_names": "ab"}, "one name each"),
        ({"mask": BLOCK[:60]}, "mask is 144×60"),
        ({"mask": BLOCK & False}, "mask is empty"),
        ({"mask": BLOCK, "box": (90, 70, 30, 30)}, "nothing inside the box"),
        ({"parts": BLOCK.T.astype(int)}, "parts mask is 120×144"),
        ({"units_per_pixel": -1}, "positive"),
    ],
)
def test_marks_that_do_not_fit_are_refused_by_the_files_name(tmp_path, marks, message):
    with pytest.raises(InputError, match=rf"face\.png: .*{message}"):
        Example(save(tmp_path / "face.png", PIXELS), **marks).locate(PIXELS)


def test_a_tiny_picture_is_refused():
    with pytest.raises(InputError, match="5×3 pixels is too small"):
        Example(PIXELS[:3, :5]).locate(PIXELS[:3, :5])


def test_points_that_fit_only_the_unrotated_pixels_get_the_remedy(tmp_path):
    with pytest.raises(InputError, match="--unrotated"):
        Example(save(tmp_path / "a.jpg", PIXELS, 6), [(10, 10), (20, 140)]).locate(PIXELS)
