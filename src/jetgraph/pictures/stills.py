"""The formats that hold one picture. Pillow reads them, but for the pixels that it would cut to 8 bits."""

import io
import re
import struct
from functools import partial
from importlib import import_module
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from ..errors import InputError
from ..extras import import_extra
from .pages import MAX_PIXELS, Decoded, StoredPage, check_pixel_count, with_alpha

# Pillow's pixels are copied out in strips of this many, so that a large scan is never held three times.
STRIP_PIXELS = 2**21

# Pillow's class for each signature. Image.open has a lower pixel limit than ours, which can only be changed globally.
SIGNATURES = {
    "Jpeg": rb"\xff\xd8\xff",
    "Png": rb"\x89PNG\r\n\x1a\n",
    "Bmp": rb"BM",
    "Gif": rb"GIF8[79]a",
    "Ppm": rb"P[1-6f]\s",
    "WebP": rb"RIFF....WEBP",
    "Jpeg2K": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "Avif": rb"....ftyp(....){0,8}avi[fs]",
}
HEIF_SIGNATURE = rb"....ftyp(hei[cxms]|hev[cx]|mif1|msf1)"

# The markers of JPEG's frame headers, which state the depth and size.
JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
# A binary PGM or PPM file's width, height and white, among comments.
NETPBM_HEADER = re.compile(rb"P[56](?:(?:\s|#[^\r\n]*+)++(\d++)){3}\s")
PNG_DEPTH_BYTE = 24
PNG_METADATA = (b"eXIf", b"tEXt", b"zTXt", b"iTXt")


def image_page(image: Image.Image, name: str, keep_indices: bool) -> StoredPage:
    """A PIL image that the caller opened or made."""
    check_pixel_count(*image.size, name)
    image.load()  # Pillow turns a TIFF upright as it loads it
    return StoredPage(image.size, _orientation(image), partial(_decoded, image, keep_indices))


def still_page(file: IO[bytes], start: bytes, name: str, keep_indices: bool) -> StoredPage:
    kind = next((kind for kind, signature in SIGNATURES.items() if re.match(signature, start, re.DOTALL)), None)
    if kind is None and re.match(HEIF_SIGNATURE, start, re.DOTALL):
        return _heif_page(file, name)
    if kind is None:
        raise InputError(f"{name}: it is not a picture in a known format; export it as JPEG, PNG or TIFF.")
    if kind == "Jpeg" and (page := _unusual_jpeg_page(file)):
        return page
    file.seek(0)
    image = getattr(import_module(f"PIL.{kind}ImagePlugin"), f"{kind}ImageFile")(file)
    if getattr(image, "is_animated", False):
        raise InputError(f"{name}: it is an animation, a stack of frames; track it, or save one frame as a picture.")

    def read() -> Decoded:
        deep = _deep_pixels(image, file, start)
        return _decoded(image, keep_indices) if deep is None else Decoded(deep, is_lossy=kind == "Avif")

    return StoredPage(image.size, _orientation(_png_metadata(file) if kind == "Png" else image), read)


def _orientation(image: Image.Image) -> Any:
    return image.getexif().get(ExifTags.Base.Orientation)


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _decoded(image: Image.Image, keep_indices: bool) -> Decoded:
    if image.mode == "P" and keep_indices:
        return Decoded(np.array(image), np.array(image.getpalette(), np.uint8).reshape(-1, 3), image.info)
    if image.mode.startswith(("I", "F")):
        mode = image.mode
    elif image.has_transparency_data:
        mode = "RGBA"
    else:
        mode = "L" if image.mode in ("1", "L") else "RGB"
    return Decoded(_pixels(image, mode), is_lossy=image.format in ("JPEG", "MPO"))


def _pixels(image: Image.Image, mode: str) -> np.ndarray:
    width, height = image.size
    rows = max(1, STRIP_PIXELS // max(width, 1))
    if height <= rows:
        return np.array(image if image.mode == mode else image.convert(mode))
    for top in range(0, height, rows):
        strip = np.asarray(image.crop((0, top, width, min(top + rows, height))).convert(mode))
        if top == 0:
            pixels = np.empty((height, *strip.shape[1:]), strip.dtype)
        pixels[top : top + rows] = strip
    return pixels


def _deep_pixels(image: Image.Image, file: IO[bytes], start: bytes) -> np.ndarray | None:
    """The pixels of a file that may have more than 8 bits a sample."""
    if image.format == "PPM":
        contents = _contents(file)
        if not (header := NETPBM_HEADER.match(contents)) or int(header[1]) < 256:
            return None
        shape = (image.height, image.width, len(image.getbands()))
        return np.frombuffer(contents, ">u2", np.prod(shape), header.end()).reshape(shape).astype(np.uint16)
    if image.format == "PNG" and start[PNG_DEPTH_BYTE] == 16:
        codec = "png"
    elif image.format == "JPEG2000" and image.mode in ("RGB", "RGBA"):
        codec = "jpeg2k"
    elif image.format == "AVIF":
        codec = "avif"
    else:
        return None
    return _without_two_channels(getattr(import_module("imagecodecs"), f"{codec}_decode")(_contents(file)))


def _without_two_channels(pixels: np.ndarray) -> np.ndarray:
    return with_alpha(pixels[..., 0], pixels[..., 1]) if pixels.shape[2:] == (2,) else pixels


def _png_metadata(file: IO[bytes]) -> Image.Image:
    """One pixel with the file's metadata. That may follow the pixels, all of which Pillow would decode to reach it."""
    chunks, blank = [], Image.new("1", (1, 1))
    file.seek(8)
    while len(head := file.read(8)) == 8 and head[4:] != b"IEND":
        length = int.from_bytes(head[:4]) + 4  # with its checksum
        if head[4:] in PNG_METADATA:
            chunks.append(head + file.read(length))
        else:
            file.seek(length, io.SEEK_CUR)
    if not chunks:
        return blank
    blank.save(buffer := io.BytesIO(), "PNG")
    contents, end_chunk = buffer.getvalue()[:-12], buffer.getvalue()[-12:]
    return Image.open(io.BytesIO(b"".join([contents, *chunks, end_chunk])), formats=["PNG"])


def _unusual_jpeg_page(file: IO[bytes]) -> StoredPage | None:
    """A grey or RGB JPEG that is too deep or too large for Pillow."""
    place = 2
    while file.seek(place) and len(head := file.read(10)) == 10 and head[0] == 0xFF:
        _, marker, length, depth, height, width, channels = struct.unpack(">BBHBHHB", head)
        if marker in JPEG_FRAMES:
            break
        place += 2 + length
    else:
        return None
    if channels not in (1, 3) or (depth == 8 and width * height <= (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)):
        return None
    contents = _contents(file)
    # Pillow reads the metadata once the header claims one pixel of 8 bits.
    claim = contents[: place + 4] + struct.pack(">BHH", 8, 1, 1) + contents[place + 9 :]

    def read() -> Decoded:
        import imagecodecs

        if contents.rfind(b"\xff\xd9") < place:  # the decoder would fill in grey
            raise EOFError("its end is missing")
        return Decoded(imagecodecs.jpeg8_decode(contents), is_lossy=True)

    return StoredPage((width, height), _orientation(Image.open(io.BytesIO(claim), formats=["JPEG"])), read)


def _heif_page(file: IO[bytes], name: str) -> StoredPage:
    """The primary picture, which the decoder turns upright itself. The others are previews and depth maps."""
    heif = import_extra("pi_heif", "heic", f"{name}: reading HEIC").open_heif(file, convert_hdr_to_8bit=False)
    return StoredPage(heif.size, 1, lambda: Decoded(_without_two_channels(np.array(heif)), is_lossy=True))
