import numpy as np
import pytest
from PIL import Image, ImageFilter

from jetgraph import InputError
from jetgraph.pictures import encode_parts, load_mask, load_parts, write_parts
from tests.samples import portrait, save

ROWS, COLUMNS = np.mgrid[:96, :128]
PARTS = (np.hypot(ROWS - 48, COLUMNS - 60) < 36).astype(np.int32) + (np.hypot(ROWS - 45, COLUMNS - 66) < 15)
PAINTS = np.array([(0, 0, 0), (30, 60, 220), (240, 40, 40)], np.uint8)


def test_written_parts_come_back_with_names_and_colours(tmp_path):
    parts = np.where(COLUMNS < 5, -1, PARTS)
    write_parts(tmp_path / "parts.png", parts, {2: (1, 2, 3)}, {1: "cytoplasm", 2: "核"})
    loaded = load_parts(tmp_path / "parts.png")
    assert np.array_equal(loaded.parts, parts)
    assert loaded.part_names == {1: "cytoplasm", 2: "核"}
    assert loaded.palette[2] == (1, 2, 3)


@pytest.mark.parametrize(
    ("pixels", "numbers"),
    [
        (PARTS.astype(np.uint8), (0, 1, 2)),
        (PARTS.astype(np.uint8) * 100, (0, 100, 200)),
        (np.array([0, 128, 255], np.uint8)[PARTS], (0, 1, 2)),
        (PARTS.astype(np.uint16) * 1000, (0, 1, 2)),
        (PAINTS[PARTS], (0, 1, 2)),
        (np.where(PARTS[..., None], PAINTS[PARTS], 255).astype(np.uint8), (0, 1, 2)),
        (np.dstack([PAINTS[PARTS], 255 * (PARTS > 0)]).astype(np.uint8), (0, 1, 2)),
    ],
    ids=["numbers", "shades", "white", "16 bits", "colours", "on white", "transparent"],
)
def test_masks_as_people_paint_them(tmp_path, pixels, numbers):
    assert np.array_equal(load_parts(save(tmp_path / "a.png", pixels)).parts, np.array(numbers)[PARTS])


@pytest.mark.parametrize("name", ["smooth.png", "lossy.jpg"])
def test_blends_at_borders_make_no_parts_of_their_own(tmp_path, name):
    smooth = Image.fromarray(PAINTS[PARTS]).resize((256, 192), Image.Resampling.BILINEAR)
    parts = load_parts(save(tmp_path / name, np.asarray(smooth), quality=90)).parts
    assert set(np.unique(parts)) == {0, 1, 2}
    assert (parts[::2, ::2] == PARTS).mean() > 0.98


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_object_masks(tmp_path, name):
    mask = PARTS > 0
    assert np.array_equal(load_mask(save(tmp_path / name, mask.astype(np.uint8) * 255)), mask)
    assert np.array_equal(load_mask(PARTS), mask)
    assert np.array_equal(load_mask(np.dstack([np.full((96, 128, 3), 9), 255 * mask])), mask)


def many_parts(kind):
    """187 parts, of which 4 are broad; or a mosaic of all sizes."""
    if kind == "mosaic":
        seeds = np.random.default_rng(0).uniform(0, 1, (188, 2, 1, 1)) ** 2 * 90
        return np.hypot(ROWS - seeds[:, 0], COLUMNS - seeds[:, 1]).argmin(axis=0).astype(np.uint8)
    parts = np.zeros((200, 400), np.uint8)
    for number in range(1, 188):
        row, column = 20 * (number // 20), 20 * (number % 20)
        place = {
            "lines": np.s_[60:190, 2 * number],
            "touching lines": np.s_[60:190, number],
            "specks": np.s_[row : row + 2, column : column + 1 + number % 2],
        }[kind]
        parts[np.s_[5:15, 20 * number : 20 * number + 15] if number < 5 else place] = number
    return parts


@pytest.mark.parametrize("kind", ["lines", "touching lines", "specks", "mosaic"])
def test_a_lossless_mask_keeps_its_thin_parts(tmp_path, kind):
    parts = many_parts(kind)
    assert np.array_equal(load_parts(save(tmp_path / "a.png", parts)).parts, parts)
    assert np.array_equal(load_mask(tmp_path / "a.png"), parts > 0)


def ringed(width):
    """A nucleus in a thin ring, whose grey is what a blend of its neighbours would be."""
    return sum(np.hypot(ROWS - 48, COLUMNS - 60) < radius for radius in (24, 24 + width))


@pytest.mark.parametrize(("name", "quality"), [("a.png", 0), ("a.jpg", 95), ("a.jpg", 85)])
@pytest.mark.parametrize("width", [1, 2, 4])
def test_a_thin_ring_is_a_part(tmp_path, name, quality, width):
    path = save(tmp_path / name, np.array([0, 128, 255], np.uint8)[ringed(width)], quality=quality)
    assert np.array_equal(load_parts(path).parts, ringed(width))
    assert np.array_equal(load_mask(path), ringed(width) > 0)


@pytest.mark.parametrize("shape", [PARTS > 0, (abs(ROWS - 48) < 20) & (abs(COLUMNS - 60) < 30)], ids=["disc", "box"])
@pytest.mark.parametrize("blur", [0.5, 1, 3])
def test_a_feathered_mask_is_one_part(tmp_path, shape, blur):
    Image.fromarray(shape * np.uint8(255)).filter(ImageFilter.GaussianBlur(blur)).save(tmp_path / "a.png")
    assert (load_parts(tmp_path / "a.png").parts == shape).mean() > 0.99
    assert (load_mask(tmp_path / "a.png") == shape).mean() > 0.99


@pytest.mark.parametrize(
    "pixels",
    [PARTS.astype(np.uint8), np.array([0, 200, 210], np.uint8)[PARTS], PAINTS[[0, 2, 1]][ringed(1)]],
    ids=["numbers", "close shades", "thin colour"],
)
def test_a_jpeg_that_has_lost_a_part_is_refused(tmp_path, pixels):
    with pytest.raises(InputError, match=r"a\.jpg: lossy .*PNG"):
        load_parts(save(tmp_path / "a.jpg", pixels, quality=95))


@pytest.mark.data
def test_the_cells_masks_survive_jpeg(tmp_path, data):
    paths = sorted((data / "cells/masks").iterdir())
    assert len(paths) == 60
    for path in paths:
        with Image.open(path) as image:
            image.convert("RGB").save(tmp_path / "a.jpg", quality=95)
            assert np.array_equal(load_parts(tmp_path / "a.jpg").parts, image), path


def test_what_holds_no_parts_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"photo\.png: it looks like a photograph"):
        load_parts(save(tmp_path / "photo.png", portrait()))
    with pytest.raises(InputError, match="whole numbers"):
        load_parts(PARTS / 2)
    with pytest.raises(InputError, match="past the limit"):
        load_parts(np.arange(400).reshape(20, 20))
    with pytest.raises(InputError, match="renumber"):
        encode_parts(PARTS * 200)
