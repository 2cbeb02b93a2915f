import os
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from jetgraph import InputError
from jetgraph.pictures import load_colour, load_grey, load_pixels, picture_header
from tests.samples import STORED, portrait, save

COLOUR = portrait()
GREY = COLOUR[..., 1]


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".avif"])
def test_every_orientation_comes_upright(tmp_path, orientation, suffix):
    path = save(tmp_path / f"a{suffix}", COLOUR, orientation, quality=100, subsampling="4:4:4", lossless=True)
    with Image.open(path) as image:
        assert np.array_equal(load_pixels(path), ImageOps.exif_transpose(image))
        assert np.array_equal(load_pixels(image), load_pixels(path))
    assert np.abs(load_pixels(path) - COLOUR.astype(int)).max() <= (5 if suffix in (".jpg", ".avif") else 0)
    assert picture_header(path).size == (144, 120)


@pytest.mark.parametrize("orientation", STORED)
def test_a_tiff_comes_upright_and_points_follow_their_pixels(tmp_path, orientation):
    numbers = np.arange(15, dtype=np.uint16).reshape(3, 5)
    stored = STORED[orientation](numbers)
    tifffile.imwrite(tmp_path / "a.tif", stored, extratags=[(274, "H", 1, orientation)])
    header, points = picture_header(tmp_path / "a.tif"), np.argwhere(stored >= 0)[:, ::-1]
    upright = header.to_upright(points)
    assert np.array_equal(load_pixels(tmp_path / "a.tif"), numbers)
    assert np.array_equal(numbers[upright[:, 1], upright[:, 0]], stored.ravel())
    assert np.array_equal(header.to_stored(upright), points)
    with Image.open(tmp_path / "a.tif") as image:
        assert np.array_equal(load_pixels(image), numbers)


def write_netpbm(path, pixels):
    head = f"P{5 if pixels.ndim == 2 else 6}\n# 8 9\n{pixels.shape[1]} {pixels.shape[0]}\n{max(pixels.max(), 4095)}\n"
    path.write_bytes(head.encode() + pixels.astype(">u2").tobytes())


DEEP_WRITERS = {
    "little.tif": lambda path, pixels: tifffile.imwrite(path, pixels, byteorder="<"),
    "big.tif": lambda path, pixels: tifffile.imwrite(path, pixels, byteorder=">"),
    "lzw.tif": lambda path, pixels: tifffile.imwrite(path, pixels, compression="lzw", tile=(32, 32)),
    "float.tif": lambda path, pixels: tifffile.imwrite(path, np.float32(pixels), photometric=1 + (pixels.ndim == 3)),
    "a.png": lambda path, pixels: path.write_bytes(imagecodecs.png_encode(pixels)),
    "a.pnm": write_netpbm,
    "a.jp2": lambda path, pixels: path.write_bytes(imagecodecs.jpeg2k_encode(pixels, level=0, reversible=True)),
}


@pytest.mark.parametrize("name", DEEP_WRITERS)
@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_pictures_keep_every_level(tmp_path, name, clean, white):
    deep = np.rint(clean * (white / 255)).astype(np.uint16)
    DEEP_WRITERS[name](tmp_path / name, deep)
    assert np.array_equal(load_pixels(tmp_path / name), deep)
    assert np.allclose(load_colour(tmp_path / name), load_colour(clean), atol=1e-3)


@pytest.mark.parametrize(
    "name", ["a.pgm", "a.gif", "a.bmp", "a.webp", "a.TIF", "with space é 翅.PNG", "really a.png.jpg"]
)
def test_formats_and_names(tmp_path, name):
    path = save(tmp_path / name, GREY, lossless=True, **({"format": "PNG"} if "really" in name else {}))
    assert np.array_equal(load_grey(path), GREY)
    assert np.array_equal(load_grey(str(path)), GREY)


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        *(("1", name) for name in ("a.png", "a.tif", "a.bmp", "a.pbm")),
        *(("P", name) for name in ("a.png", "a.tif", "a.gif", "a.bmp")),
        *((mode, name) for mode in ("LA", "RGBA") for name in ("a.png", "a.tif")),
        ("CMYK", "a.tif"),
        ("CMYK", "a.jpg"),
    ],
)
def test_colour_modes(tmp_path, mode, name):
    image = Image.fromarray(COLOUR).convert(mode)
    image.save(tmp_path / name, **({"quality": 100} if name == "a.jpg" else {}))
    expected = np.asarray(image.convert("RGB")) / 255
    assert np.abs(load_colour(tmp_path / name) - expected).max() < 0.02
    assert np.abs(load_colour(image) - expected).max() < 0.02


def test_tiff_layouts(tmp_path):
    tifffile.imwrite(tmp_path / "planes.tif", np.moveaxis(COLOUR, 2, 0), photometric="rgb", planarconfig="separate")
    tifffile.imwrite(tmp_path / "inverted.tif", 255 - GREY, photometric="miniswhite")
    with tifffile.TiffWriter(tmp_path / "thumbnail.tif") as tiff:
        tiff.write(COLOUR)
        tiff.write(COLOUR[::4, ::4], subfiletype=1)
    assert np.array_equal(load_pixels(tmp_path / "planes.tif"), COLOUR)
    assert np.array_equal(load_pixels(tmp_path / "inverted.tif"), GREY)
    assert np.array_equal(load_pixels(tmp_path / "thumbnail.tif"), COLOUR)


def test_a_large_picture_is_copied_in_strips(tmp_path, monkeypatch):
    monkeypatch.setattr("jetgraph.pictures.stills.STRIP_PIXELS", 1000)
    assert np.array_equal(load_pixels(save(tmp_path / "a.png", COLOUR)), COLOUR)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".gif", ".webp", ".ppm", ".jp2", ".avif"])
@pytest.mark.parametrize("kept", [0.001, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    path = save(tmp_path / f"cut{suffix}", COLOUR)
    path.write_bytes(path.read_bytes()[: max(14, int(kept * path.stat().st_size))])
    with pytest.raises(InputError, match=rf"cut\{suffix}: .*(cut short|not a picture).*export"):
        load_pixels(path)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.mkdir(), "folder"),
        (os.mkfifo, "folder or a device"),
        (lambda path: path.write_text("<html>404</html>"), "not a picture"),
        (lambda path: tifffile.imwrite(path, np.stack([GREY] * 5)), "stack"),
        (lambda path: tifffile.imwrite(path, np.stack([GREY] * 5), imagej=True, truncate=True), "stack"),
        (lambda path: save(path, GREY, format="GIF", save_all=True, append_images=[Image.fromarray(~GREY)]), "stack"),
        (lambda path: Image.new("LAB", (9, 9)).save(path), "colours"),
        (lambda path: tifffile.imwrite(path, np.where(GREY > 200, np.nan, GREY)), "NaN"),
    ],
)
def test_unusable_files_are_named(tmp_path, write, message):
    write(tmp_path / "bad.tif")
    with pytest.raises(InputError, match=rf"bad\.tif: .*{message}.*; "):
        load_pixels(tmp_path / "bad.tif")


def test_a_tiff_with_strips_missing_is_not_filled_with_black(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY, compression="lzw", rowsperstrip=10)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["ImageLength"].overwrite(200)
    with pytest.raises(InputError, match="cut short"):
        load_pixels(tmp_path / "a.tif")


def chunk(kind, contents):
    return struct.pack(">I", len(contents)) + kind + contents + struct.pack(">I", zlib.crc32(kind + contents))


def turned_exif(orientation=6):
    exif = Image.Exif()
    exif[274] = orientation
    return exif.tobytes()


@pytest.mark.parametrize(
    "tag",
    [
        chunk(b"eXIf", turned_exif()[6:]),
        chunk(b"tEXt", b"Raw profile type exif\0\nexif\n32\n" + turned_exif().hex().encode()),
        chunk(b"iTXt", b'XML:com.adobe.xmp\0\0\0\0\0<x tiff:Orientation="6"/>'),
    ],
    ids=["exif", "ImageMagick", "xmp"],
)
def test_a_png_orientation_behind_the_pixels_counts_for_a_path_and_an_image(tmp_path, tag):
    path = save(tmp_path / "a.png", STORED[6](COLOUR))
    path.write_bytes(path.read_bytes()[:-12] + tag + chunk(b"IEND", b""))
    with Image.open(path) as image:
        assert np.array_equal(load_pixels(image), COLOUR)
    assert np.array_equal(load_pixels(path), COLOUR)
    assert picture_header(path).size == (144, 120)


@pytest.mark.parametrize("clean", [GREY, COLOUR], ids=["grey", "colour"])
def test_a_jpeg_of_12_bits(tmp_path, clean):
    path, deep, exif = tmp_path / "a.jpg", clean.astype(np.uint16) * 16, turned_exif()
    stored = imagecodecs.jpeg8_encode(np.ascontiguousarray(STORED[6](deep)), 100, subsampling="444", bitspersample=12)
    path.write_bytes(stored[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + stored[2:])
    assert np.abs(load_pixels(path) - deep.astype(int)).max() < 8
    path.write_bytes(stored[: len(stored) // 2])
    with pytest.raises(InputError, match="cut short"):
        load_pixels(path)


@pytest.mark.filterwarnings("error")
def test_pillows_own_pixel_limit_does_not_refuse_a_photograph(tmp_path, monkeypatch):
    path = save(tmp_path / "a.jpg", COLOUR, 6)
    expected = load_pixels(path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert np.abs(load_pixels(path) - expected.astype(int)).max() <= 2


def test_an_avif_keeps_its_depth(tmp_path):
    deep = GREY.astype(np.uint16) * 4 + 1
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(deep, 100, speed=10, bitspersample=10))
    assert np.array_equal(load_pixels(tmp_path / "a.avif"), deep)


@pytest.mark.parametrize("orientation", [1, 2, 6])
def test_a_heic_comes_upright_or_names_its_extra(tmp_path, monkeypatch, orientation):
    path = tmp_path / "phone.heic"
    stored = STORED[orientation](COLOUR)
    heif = pytest.importorskip("pillow_heif").from_bytes("RGB", stored.shape[1::-1], stored.tobytes())
    heif.save(path, quality=95, chroma=444, exif=turned_exif(orientation))
    assert np.abs(load_pixels(path) - COLOUR.astype(int)).mean() < 2
    assert picture_header(path).size == (144, 120)
    monkeypatch.setitem(sys.modules, "pi_heif", None)
    with pytest.raises(InputError, match=r"phone\.heic: .*jetgraph\[heic\]"):
        load_pixels(path)


def test_deep_grey_with_alpha(tmp_path):
    pixels = np.dstack([GREY.astype(np.uint16) * 257, np.pad(np.full((80, 104), 65535, np.uint16), 20)])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    assert np.array_equal(load_pixels(tmp_path / "a.png"), pixels[..., [0, 0, 0, 1]])


def png_header(width, height):
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0)) + chunk(b"IDAT", b"")
    )


def test_the_pixel_limit_is_checked_before_decoding(tmp_path):
    (tmp_path / "huge.png").write_bytes(png_header(60_000, 60_000))
    with pytest.raises(InputError, match=r"huge\.png: 60000×60000 is past the limit"):
        load_pixels(tmp_path / "huge.png")


@pytest.mark.filterwarnings("error")
def test_a_scan_of_100_megapixels_loads(tmp_path):
    Image.new("1", (10_000, 10_000), 1).save(tmp_path / "scan.png", compress_level=1)
    pixels = load_pixels(tmp_path / "scan.png")
    assert pixels.shape == (10_000, 10_000)
    assert pixels[-1, -1] == 255


@pytest.mark.data
def test_every_valid_pngsuite_file_loads(data):
    paths = sorted((data / "formats/pngsuite").glob("[!x]*.png"))
    assert len(paths) > 100
    for path in paths:
        with Image.open(path) as image:
            assert load_grey(path).shape == ImageOps.exif_transpose(image).size[::-1]
            if image.mode in ("L", "P", "RGB") and not image.has_transparency_data and "16" not in path.stem[-2:]:
                assert np.array_equal(load_grey(path), load_grey(np.asarray(image.convert("RGB")))), path


@pytest.mark.data
def test_real_files(data):
    def likeness(first, second):
        return np.corrcoef(*(load_grey(data / "formats" / name).ravel() for name in (first, second)))[0, 1]

    for number in range(9):
        assert likeness("exif/Landscape_1.jpg", f"exif/Landscape_{number}.jpg") > 0.97
    for name in ("hopper.bmp", "hopper.gif", "hopper.webp", "hopper_lzw.tif"):
        assert likeness("images/hopper.png", f"images/{name}") > 0.99
    assert likeness("images/16bit.cropped.tif", "images/16bit.MM.cropped.tif") > 0.9999
    assert likeness("images/tiff_16bit_RGB.tiff", "images/tiff_16bit_RGB_target.png") > 0.999
    assert likeness("images/pil_sample_cmyk.jpg", "images/tiff_strip_cmyk_jpeg.tif") > 0.99
    for name in ("12in16bit.tif", "16_bit_binary.pgm", "16bit.deflate.tif"):
        assert load_pixels(data / "formats/images" / name).dtype.itemsize >= 2
    with pytest.raises(InputError, match="stack"):
        load_pixels(data / "formats/images/multipage.tiff")
