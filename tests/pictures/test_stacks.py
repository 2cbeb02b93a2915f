"""TIFF and DICOM: previews, extra channels, and the choice of a channel or a page."""

import struct

import imagecodecs
import numpy as np
import pytest
import tifffile

import jetgraph as jg
from jetgraph.pictures import load_mask, load_parts, load_pixels, picture_header
from tests.samples import STORED, portrait, save

COLOUR = portrait()
GREY = COLOUR[..., 1]
CUT_OUT = np.pad(np.full((80, 104), 255, np.uint8), 20)

# Times, slices and channels, all of whose planes differ.
PLANES = np.random.default_rng(0).integers(0, 4000, (4, 3, 2, 10, 12), np.uint16)


def frames(path):
    return np.array([frame.pixels for frame in jg.read_frames(path)])


@pytest.mark.parametrize(("flag", "below"), [(1, 1), (0, 1), (1, None)], ids=["DNG", "unflagged", "first page"])
def test_a_preview_is_not_the_picture(tmp_path, flag, below):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        turned = [(274, "H", 1, 6)]
        tiff.write(STORED[6](COLOUR[::4, ::4]), subfiletype=flag, subifds=below, extratags=turned, metadata=None)
        tiff.write(STORED[6](COLOUR), metadata=None)
    assert np.array_equal(load_pixels(tmp_path / "a.tif"), COLOUR)
    assert picture_header(tmp_path / "a.tif").size == (144, 120)


def test_raw_sensor_data_is_refused_and_its_preview_not_measured(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.dng") as tiff:
        tiff.write(COLOUR[::4, ::4], subfiletype=1, subifds=1, metadata=None)
        tiff.write(GREY.astype(np.uint16), photometric="cfa", metadata=None)
    with pytest.raises(jg.InputError, match=r"a\.dng: .*raw data"):
        load_pixels(tmp_path / "a.dng")


@pytest.mark.parametrize(("photometric", "picture"), [("minisblack", GREY), ("rgb", COLOUR)])
@pytest.mark.parametrize("extras", [[0], [2], [0, 2, 0], [0, 0, 0]])
def test_only_a_channel_that_is_called_alpha_is_alpha(tmp_path, photometric, picture, extras):
    samples = np.dstack([picture, *(CUT_OUT if kind else ~CUT_OUT for kind in extras)])
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric=photometric, planarconfig="contig", extrasamples=extras)
    pixels = load_pixels(tmp_path / "a.tif")
    if 2 in extras:
        assert np.array_equal(pixels[..., 3], CUT_OUT) and np.array_equal(pixels[..., 0], samples[..., 0])
    else:
        assert np.array_equal(pixels, picture)
        with jg.choose_plane(channel=samples.shape[2]):
            assert np.array_equal(load_pixels(tmp_path / "a.tif"), ~CUT_OUT)


def test_a_measured_fourth_channel_that_tifffile_called_alpha_is_none(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([COLOUR, ~GREY]))
    assert np.array_equal(load_pixels(tmp_path / "a.tif"), COLOUR)
    with jg.choose_plane(channel=4):
        assert np.array_equal(load_pixels(tmp_path / "a.tif"), ~GREY)


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TZCYX", {"imagej": True}),
        ("TZCYX", {"imagej": True, "truncate": True, "byteorder": ">"}),
        ("CZTYX", {"ome": True, "compression": "zlib"}),
        ("ZTCYX", {}),
    ],
)
def test_a_hyperstack_gives_the_chosen_plane_and_asks_for_what_is_not_chosen(tmp_path, axes, options):
    path, stored = tmp_path / "a.tif", PLANES.transpose(["TZCYX".index(axis) for axis in axes])
    tifffile.imwrite(path, stored, photometric="minisblack", metadata={"axes": axes}, **options)
    with pytest.raises(jg.InputError, match=r"a\.tif: .*2 channels.*--channel"):
        load_pixels(path)
    with jg.choose_plane(channel=2):
        with pytest.raises(jg.InputError, match=r"12 pages.*--page"):
            load_pixels(path)
        with pytest.raises(jg.InputError, match=r"3 slices.*--page"):
            frames(path)
        with jg.choose_plane(page=5):
            assert np.array_equal(load_pixels(path), PLANES[1, 1, 1])
        with jg.choose_plane(page=3):
            assert np.array_equal(frames(path), PLANES[:, 2, 1])
    with jg.choose_plane(channel=3, page=1), pytest.raises(jg.InputError, match="from 1 to 2"):
        load_pixels(path)


@pytest.mark.parametrize("metadata", [None, {}])
def test_pages_written_one_by_one_are_frames_and_a_cut_is_told(tmp_path, metadata):
    path, pages = tmp_path / "a.tif", PLANES.reshape(-1, 10, 12)
    with tifffile.TiffWriter(path) as tiff:
        for page in pages:
            tiff.write(page, metadata=metadata)
    assert np.array_equal(frames(path), pages)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.warns(UserWarning, match=r"a\.tif: .*cut short"):
        assert np.array_equal(frames(path)[:11], pages[:11])


@pytest.mark.parametrize("options", [{}, {"bigtiff": True, "byteorder": ">"}])
def test_pages_that_are_linked_in_a_circle_are_refused(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", PLANES[:2, 0, 0], metadata=None, **options)
    assert len(frames(tmp_path / "a.tif")) == 2
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        link = struct.pack(tiff.tiff.offsetformat, tiff.pages.first.offset)
        tiff.filehandle.seek(tiff.pages.next_page_offset)
        tiff.filehandle.write(link)
    with pytest.raises(jg.InputError, match="circle"):
        load_pixels(tmp_path / "a.tif")


def test_an_ome_file_does_not_lead_to_other_files(tmp_path):
    entry = '<TiffData FirstC="{0}" IFD="0"><UUID FileName="{0}.tif">urn:uuid:{0}</UUID></TiffData>'
    sizes = 'DimensionOrder="XYCZT" Type="uint8" SizeX="144" SizeY="120" SizeC="2" SizeZ="1" SizeT="1"'
    image = f"<Image><Pixels {sizes}>{entry.format(0)}{entry.format(1)}</Pixels></Image>"
    for channel in range(2):
        text = f'<?xml version="1.0"?><OME UUID="urn:uuid:{channel}">{image}</OME>'
        tifffile.imwrite(tmp_path / f"{channel}.tif", COLOUR[..., channel], description=text, metadata=None)
    with jg.choose_plane(channel=1):
        assert np.array_equal(load_pixels(tmp_path / "1.tif"), COLOUR[..., 1])


def test_a_channel_splits_colour_files_but_not_grey_ones_arrays_or_masks(tmp_path):
    red = np.dstack([CUT_OUT, 0 * CUT_OUT, 0 * CUT_OUT])
    with jg.choose_plane(channel=3, page=7):
        assert np.array_equal(load_pixels(save(tmp_path / "colour.png", COLOUR)), COLOUR[..., 2])
        assert np.array_equal(load_pixels(save(tmp_path / "grey.png", GREY)), GREY)
        assert np.array_equal(load_pixels(COLOUR), COLOUR)
        assert np.array_equal(load_mask(save(tmp_path / "mask.tif", red)), CUT_OUT > 0)
        assert np.array_equal(load_parts(tmp_path / "mask.tif").parts, CUT_OUT > 0)
    assert np.array_equal(load_pixels(tmp_path / "colour.png"), COLOUR)
    with pytest.raises(jg.InputError, match="counted from 1"), jg.choose_plane(channel=0):
        pass


def write_dicom(path, pixels, kind="MONOCHROME2", is_compressed=False):
    pydicom = pytest.importorskip("pydicom")
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, kind, 12 if pixels.itemsize == 2 else 8)
    dataset.preamble = b"II*\0".ljust(128, b"\0")  # as some scanners write it
    if is_compressed:
        stream = imagecodecs.jpeg8_encode(pixels.view(np.uint16) & 4095, lossless=True, bitspersample=12)
        dataset.PixelData = pydicom.encaps.encapsulate([stream])
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    dataset.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize("is_compressed", [False, True])
def test_dicom_keeps_its_values_with_white_highest(tmp_path, is_compressed):
    deep, path = GREY.astype(np.uint16) * 16, tmp_path / "a.dcm"
    for stored, kind in (deep, "MONOCHROME2"), (4095 - deep, "MONOCHROME1"):
        assert np.array_equal(load_pixels(write_dicom(path, stored, kind, is_compressed)), deep)
    signed = deep.astype(np.int16) - 2048
    assert np.array_equal(load_pixels(write_dicom(path, signed, is_compressed=is_compressed)), signed)


def test_dicom_in_colour_and_with_frames(tmp_path):
    assert np.array_equal(load_pixels(write_dicom(tmp_path / "colour.dcm", COLOUR, "RGB")), COLOUR)
    path = write_dicom(tmp_path / "cine.dcm", PLANES[:, 0, 0])
    assert np.array_equal(frames(path), PLANES[:, 0, 0])
    with jg.choose_plane(page=2):
        assert np.array_equal(load_pixels(path), PLANES[1, 0, 0])
