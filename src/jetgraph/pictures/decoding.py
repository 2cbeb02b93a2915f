"""From a file's bytes to upright pixels, with every bit of depth kept."""

import io
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from ..errors import InputError
from ..files import open_input

Source = str | os.PathLike[str] | bytes | Image.Image

# Above the largest camera sensors (200 megapixels), and still only 750 MB as RGB.
MAX_PIXELS = 250_000_000

# Pillow's pixels are copied out in strips of this many, so that a large scan is never held three times.
STRIP_PIXELS = 2**21

# Opened by their plugins, since Image.open's own pixel limit is lower than ours and can only be changed globally.
PLUGINS = {"JPEG": "Jpeg", "PNG": "Png", "BMP": "Bmp", "GIF": "Gif", "PPM": "Ppm", "WEBP": "WebP", "JPEG2000": "Jpeg2K"}
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

# EXIF orientation: whether the stored picture is flipped left-right, flipped top-bottom, and then transposed.
ORIENTATIONS = {
    1: (False, False, False),
    2: (True, False, False),
    3: (True, True, False),
    4: (False, True, False),
    5: (False, False, True),
    6: (False, True, True),
    7: (True, True, True),
    8: (True, False, True),
}


@dataclass(frozen=True)
class Header:
    """A picture's size as stored, and how it is turned for viewing."""

    stored_size: tuple[int, int]
    orientation: int = 1

    @property
    def size(self) -> tuple[int, int]:
        """Upright (width, height)."""
        return self.stored_size[::-1] if ORIENTATIONS[self.orientation][2] else self.stored_size

    def to_upright(self, points: np.ndarray) -> np.ndarray:
        """Where N×2 points of the stored pixels lie in the upright picture."""
        flipped = self._flip(points)
        return flipped[:, ::-1] if ORIENTATIONS[self.orientation][2] else flipped

    def to_stored(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `to_upright`."""
        return self._flip(points[:, ::-1] if ORIENTATIONS[self.orientation][2] else points)

    def turn(self, pixels: np.ndarray) -> np.ndarray:
        """The stored pixels, upright."""
        flip_x, flip_y, transpose = ORIENTATIONS[self.orientation]
        pixels = pixels[:: -1 if flip_y else 1, :: -1 if flip_x else 1]
        pixels = pixels.swapaxes(0, 1) if transpose else pixels
        if self.orientation == 1 or pixels.ndim == 2 or pixels.strides[2] != pixels.itemsize:
            return np.ascontiguousarray(pixels)
        # Copying whole pixels is several times faster than copying their channels one by one.
        return np.ascontiguousarray(pixels.view(f"V{pixels.shape[2] * pixels.itemsize}")).view(pixels.dtype)

    def _flip(self, points: np.ndarray) -> np.ndarray:
        return np.where(ORIENTATIONS[self.orientation][:2], np.subtract(self.stored_size, 1) - points, points)


@dataclass(frozen=True, eq=False)
class Decoded:
    """Upright pixels. With a palette (K×3, uint8), they are indices into it."""

    pixels: np.ndarray
    palette: np.ndarray | None = None
    info: dict[Any, Any] = field(default_factory=dict)


def check_pixel_count(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width}×{height} is past the limit of {MAX_PIXELS // 10**6} megapixels; reduce it.")


def read_header(source: Source, name: str) -> Header:
    """Size and orientation, without decoding the pixels."""
    with _opened(source, name) as (header, _, _):
        return header


def decode(source: Source, name: str, keep_indices: bool = False) -> Decoded:
    """Decode a file, its bytes or a PIL image. Messages call it `name`."""
    with _opened(source, name) as (header, picture, file):
        if isinstance(picture, Image.Image):
            pixels, palette = _pillow_pixels(picture, file, keep_indices)
            return Decoded(header.turn(pixels), palette, picture.info)
        pixels, palette = _tiff_pixels(picture, name)
        if palette is not None and not keep_indices:
            pixels, palette = palette[pixels], None
        return Decoded(header.turn(pixels), palette)


@contextmanager
def _opened(source: Source, name: str) -> Iterator[tuple[Header, Any, IO[bytes] | None]]:
    """The header, a Pillow image or a TIFF page, and the open file."""
    try:
        if isinstance(source, Image.Image):
            check_pixel_count(*source.size, name)
            source.load()  # Pillow turns a TIFF upright as it loads it
            yield _header(source.size, source.getexif().get(ExifTags.Base.Orientation), name), source, None
            return
        with io.BytesIO(source) if isinstance(source, bytes) else open_input(source) as file:
            start = file.read(16)
            file.seek(0)
            if start.startswith(TIFF_SIGNATURES):
                page = _tiff_page(file, name)
                yield _header((page.imagewidth, page.imagelength), page.tags.valueof("Orientation"), name), page, file
            else:
                image = _pillow_image(file, start, name)
                # PNG's own getexif would decode the whole picture in search of a misplaced tag.
                orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
                yield _header(image.size, orientation, name), image, file
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to decode it; reduce it.") from None
    except Exception as error:  # decoders raise nearly every type on damaged files
        raise InputError(f"{name}: the picture is damaged or cut short ({error}); copy or export it again.") from error


def _header(size: tuple[int, int], orientation: Any, name: str) -> Header:
    check_pixel_count(*size, name)
    return Header(size, int(orientation) if orientation in ORIENTATIONS else 1)


def _stack_error(name: str) -> InputError:
    return InputError(f"{name}: it is a stack of several pages or frames; save each as a picture of its own.")


def _pillow_image(file: IO[bytes], start: bytes, name: str) -> Image.Image:
    if not start:
        raise InputError(f"{name}: the file is empty; copy or export it again.")
    for kind, plugin in PLUGINS.items():
        import_module(f"PIL.{plugin}ImagePlugin")
        factory, accepts = Image.OPEN[kind]
        if accepts and accepts(start):
            image = factory(file, "")
            # The further frames of a phone's JPEG are previews and depth maps.
            if kind != "JPEG" and getattr(image, "is_animated", False):
                raise _stack_error(name)
            return image
    raise InputError(f"{name}: it is not a picture in a known format; export it as JPEG, PNG or TIFF.")


def _pillow_pixels(
    image: Image.Image, file: IO[bytes] | None, keep_indices: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    if file is not None and (deep := _deep_pixels(image, file)) is not None:
        return deep, None
    if image.mode == "P" and keep_indices:
        return np.array(image), np.array(image.getpalette(), np.uint8).reshape(-1, 3)
    if image.mode.startswith(("I", "F")):
        mode = image.mode
    elif image.has_transparency_data:
        mode = "RGBA"
    else:
        mode = "L" if image.mode in ("1", "L") else "RGB"
    width, height = image.size
    rows = max(1, STRIP_PIXELS // max(width, 1))
    if height <= rows:
        return np.array(image if image.mode == mode else image.convert(mode)), None
    for top in range(0, height, rows):
        strip = np.asarray(image.crop((0, top, width, min(top + rows, height))).convert(mode))
        if top == 0:
            pixels = np.empty((height, *strip.shape[1:]), strip.dtype)
        pixels[top : top + rows] = strip
    return pixels, None


def _deep_pixels(image: Any, file: IO[bytes]) -> np.ndarray | None:
    """The pixels of a 16-bit PNG, PPM or JPEG 2000, whose colours Pillow would cut to 8 bits."""
    is_deep_png = image.format == "PNG" and ";16" in image.tile[0].args
    if is_deep_png or (image.format == "JPEG2000" and image.mode in ("RGB", "RGBA")):
        import imagecodecs

        file.seek(0)
        return (imagecodecs.png_decode if is_deep_png else imagecodecs.jpeg2k_decode)(file.read())
    if image.format == "PPM" and image.tile[0].codec_name == "ppm" and image.tile[0].args[-1] > 255:
        shape = (image.height, image.width, len(image.getbands()))
        file.seek(image.tile[0].offset)
        return np.frombuffer(file.read(2 * int(np.prod(shape))), ">u2").reshape(shape).astype(np.uint16)
    return None


def _tiff_page(file: IO[bytes], name: str) -> Any:
    import tifffile

    tiff: Any = tifffile.TiffFile(file)
    page, *others = itertools.islice(tiff.pages, 16)
    is_hyperstack = tiff.is_imagej and tiff.imagej_metadata.get("images", 1) > 1
    if is_hyperstack or page.imagedepth > 1 or any(not (other.is_reduced or other.is_mask) for other in others):
        raise _stack_error(name)
    if page.samplesperpixel > 5:
        raise InputError(f"{name}: it has {page.samplesperpixel} channels; export it as grey or RGB.")
    check_pixel_count(page.tilewidth, page.tilelength * page.tiledepth, name)
    return page


def _tiff_pixels(page: Any, name: str) -> tuple[np.ndarray, np.ndarray | None]:
    from tifffile import COMPRESSION, PHOTOMETRIC

    ends = list(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    if max(ends) > page.parent.filehandle.size or len(ends) < np.prod(page.chunked):  # tifffile would fill in black
        raise EOFError("some of its pixels are not in the file")
    pixels = page.asarray(maxworkers=1).reshape(page.shape)
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == PHOTOMETRIC.PALETTE:
        colours = page.colormap.T
        return pixels.astype(np.uint16), (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    if page.bitspersample in (1, 2, 4):
        pixels = pixels.astype(np.uint8) * (255 // (2**page.bitspersample - 1))
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else 1
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return (white - pixels if pixels.dtype.kind == "u" else pixels.max() - pixels), None
    if page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        paper = 1 - pixels[..., 3:4] / np.float32(white)
        return ((white - pixels[..., :3]) * paper).astype(pixels.dtype), None
    decoded_to_rgb = page.photometric == PHOTOMETRIC.YCBCR and page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or decoded_to_rgb:
        return (pixels[..., :4] if pixels.ndim == 3 else pixels), None
    raise InputError(f"{name}: its colours are not grey, RGB, CMYK or a palette; export it as RGB.")
