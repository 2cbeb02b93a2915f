"""Pictures that we write. Each carries a mark, by which a later run knows it from the user's own."""

import colorsys
import io
import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from ..errors import InputError
from ..files import open_input, write_bytes
from .pixels import load_colour

Colour = tuple[int, int, int]

MARK = "written by jetgraph"

# The mark lies within this many bytes of a file's start, even behind a full palette.
MARK_REACH = 1024

# The index of unlabelled pixels (−1), as in PASCAL VOC's masks.
UNLABELLED_INDEX = 255
UNLABELLED_COLOUR = (224, 224, 192)

NAMES_KEY = "Part names"


def is_our_output(path: Path) -> bool:
    """Whether `encode_picture` or `encode_parts` made this file."""
    try:
        with open_input(path) as file:
            return MARK.encode() in file.read(MARK_REACH)
    except InputError:
        return False


def encode_picture(image: Image.Image, suffix: str = ".png") -> bytes:
    """The bytes of a PNG file, or of a JPEG file for the suffix `.jpg`."""
    buffer = io.BytesIO()
    if suffix == ".jpg":
        image.save(buffer, "JPEG", quality=90, subsampling=0, comment=MARK)
    else:
        image.save(buffer, "PNG", pnginfo=_png_text({}), compress_level=3)
    return buffer.getvalue()


def encode_pixels(pixels: np.ndarray) -> bytes:
    """The bytes of a PNG file. Grey keeps 16 bits; other deep pixels are brought to 8."""
    if not (pixels.dtype == np.uint8 or (pixels.dtype == np.uint16 and pixels.ndim == 2)):
        colour = (load_colour(pixels) * 255 + 0.5).astype(np.uint8)
        pixels = colour if pixels.ndim == 3 else colour[..., 0]
    return encode_picture(Image.fromarray(pixels))


def part_colour(part: int, palette: Mapping[int, Colour]) -> Colour:
    """A part's colour in the palette, or else a hue far from its neighbours' in number."""
    if part in palette:
        return palette[part]
    if part <= 0:
        return UNLABELLED_COLOUR if part else (0, 0, 0)
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb((part - 1) * 0.382 % 1, 0.75, 0.95))
    return red, green, blue


def encode_parts(
    parts: np.ndarray, palette: Mapping[int, Colour] | None = None, part_names: Mapping[int, str] | None = None
) -> bytes:
    """The bytes of an indexed PNG that holds the parts' numbers, colours and names."""
    if parts.min() < -1 or parts.max() >= UNLABELLED_INDEX:
        raise InputError(f"An indexed PNG holds parts 0 to {UNLABELLED_INDEX - 1}, not {parts.max()}; renumber them.")
    image = Image.fromarray(parts.astype(np.uint8))  # −1 wraps round to the reserved index
    image.putpalette([value for part in (*range(UNLABELLED_INDEX), -1) for value in part_colour(part, palette or {})])
    names = json.dumps({int(part): name for part, name in (part_names or {}).items()})
    buffer = io.BytesIO()
    image.save(buffer, "PNG", pnginfo=_png_text({NAMES_KEY: names}), compress_level=3)
    return buffer.getvalue()


def write_parts(
    path: str | os.PathLike[str],
    parts: np.ndarray,
    palette: Mapping[int, Colour] | None = None,
    part_names: Mapping[int, str] | None = None,
) -> None:
    """Save `encode_parts` atomically."""
    write_bytes(path, encode_parts(parts, palette, part_names))


def _png_text(entries: dict[str, str]) -> PngImagePlugin.PngInfo:
    info = PngImagePlugin.PngInfo()
    for key, text in {"Comment": MARK, **entries}.items():
        info.add_text(key, text)
    return info
