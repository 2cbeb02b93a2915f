import numpy as np
import pytest
from PIL import Image

from jetgraph import InputError
from jetgraph.pictures import load_colour, load_grey, load_pixels
from tests.samples import portrait

COLOUR = portrait()

ARRAYS = {
    "uint16": lambda pixels: pixels.astype(np.uint16) * 257,
    "big-endian": lambda pixels: (pixels.astype(np.uint16) * 257).astype(">u2"),
    "12 bits": lambda pixels: np.rint(pixels * (4095 / 255)).astype(np.uint16),
    "float 0-1": lambda pixels: pixels / 255,
    "float 0-255": lambda pixels: pixels.astype(np.float32),
    "half": lambda pixels: (pixels / 255).astype(np.float16),
    "int64": lambda pixels: pixels.astype(np.int64),
    "Fortran": np.asfortranarray,
    "strided": lambda pixels: np.repeat(pixels, 2, axis=1)[:, ::2],
    "contiguous": np.ascontiguousarray,
    "PIL": Image.fromarray,
}


@pytest.mark.parametrize("form", ARRAYS)
@pytest.mark.parametrize("clean", [COLOUR, COLOUR[..., 0]], ids=["colour", "grey"])
def test_every_kind_of_array_is_the_same_picture(form, clean):
    picture = ARRAYS[form](clean)
    colour = np.broadcast_to(np.atleast_3d(clean), COLOUR.shape) / 255
    grey, expected = load_grey(picture), colour @ (0.299, 0.587, 0.114)
    assert grey.dtype == np.float32 and grey.flags.c_contiguous and grey.flags.writeable
    assert np.allclose(grey / grey.max(), expected / expected.max(), atol=1e-3)
    assert np.allclose(load_colour(picture), colour, atol=1e-3)


def test_booleans_single_channels_and_read_only_arrays():
    mask = COLOUR[..., 0] > 128
    assert np.array_equal(load_grey(mask), mask)
    assert np.array_equal(load_grey(COLOUR[..., :1]), COLOUR[..., 0])
    frozen = np.ones((9, 9), np.float32)
    frozen.flags.writeable = False
    assert load_grey(frozen).flags.writeable


def test_loading_leaves_the_callers_array_alone():
    pixels = COLOUR.copy()
    load_grey(pixels), load_colour(pixels)
    assert pixels.flags.writeable and np.array_equal(pixels, COLOUR)


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
def test_a_drawing_on_a_transparent_sheet_gets_paper(ink, paper):
    drawing = np.full((20, 20, 4), (ink, ink, ink, 0), np.uint8)
    drawing[5:15, 10, 3] = drawing[10, 5:15, 3] = 255
    assert np.array_equal(load_grey(drawing), np.where(drawing[..., 3], ink, paper))


def test_a_cut_out_photograph_keeps_its_alpha():
    cut_out = np.dstack([COLOUR, np.pad(np.full((80, 104), 255, np.uint8), 20)])
    assert np.array_equal(load_pixels(cut_out), cut_out)


@pytest.mark.parametrize(
    ("picture", "message"),
    [
        (None, "not NoneType"),
        (np.zeros((3, 50, 50)), r"shape is \(3, 50, 50\)"),
        (np.ones((50, 50, 2)), r"shape is \(50, 50, 2\)"),
        (np.zeros(50), "shape"),
        (np.zeros((0, 50)), "empty"),
        (np.zeros((9, 9), complex), "complex"),
        (np.full((9, 9), np.nan), "NaN"),
        (np.full((9, 9), -np.inf), "infinite"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "past the limit"),
    ],
)
def test_what_is_no_picture_is_refused(picture, message):
    with pytest.raises(InputError, match=message):
        load_grey(picture)
