"""Checked pixels, and their brightness and colour."""

import os

import numpy as np
from PIL import Image

from ..errors import InputError
from ..runtime.kernels import kernel
from .decoding import decode, read_header
from .pages import Header, check_pixel_count
from .planes import chosen_colour

Picture = str | os.PathLike[str] | Image.Image | np.ndarray

UNNAMED = "the picture"

# Fewer pixels across hold less than one wave of the finest filter.
MIN_SIDE = 4

# Red's and blue's shares of brightness (ITU-R BT.601). Green has the rest, so that grey stays exactly as it is.
RED, BLUE = np.float32(0.299), np.float32(0.114)

# Conversions go through blocks of this many pixels, which stay in the cache.
BLOCK_PIXELS = 2**15

# Resampling leaves float pictures this far outside their range, as a share of white.
OVERSHOOT = 0.25

# A drawing's few inks cover this share of its visible pixels.
INKS, INK_SHARE = 4, 0.9


def describe(picture: Picture) -> str:
    """What a message calls this picture."""
    return os.fspath(picture) if isinstance(picture, str | os.PathLike) else UNNAMED


def picture_header(picture: Picture) -> Header:
    """A picture's size and orientation. A file is not decoded."""
    if isinstance(picture, str | os.PathLike | Image.Image):
        return read_header(picture, describe(picture))
    height, width = load_pixels(picture).shape[:2]
    return Header((width, height))


def load_pixels(picture: Picture) -> np.ndarray:
    """The upright pixels, H×W, H×W×3 or H×W×4, with the values they have. Passing the result in again is free.

    A drawing on a transparent sheet comes back on paper, without its alpha.
    """
    name = describe(picture)
    if isinstance(picture, str | os.PathLike):
        return file_pixels(decode(picture, name).pixels, name)
    return _on_paper(checked_array(decode(picture, name).pixels if isinstance(picture, Image.Image) else picture, name))


def file_pixels(decoded: np.ndarray, name: str) -> np.ndarray:
    """`load_pixels` for what was decoded from a file, to which the chosen channel applies."""
    return chosen_colour(_on_paper(checked_array(decoded, name)), name)


def load_matchable(picture: Picture) -> np.ndarray:
    """`load_pixels` for a picture that is to be searched."""
    pixels = load_pixels(picture)
    check_matchable(pixels, describe(picture))
    return pixels


def load_grey(picture: Picture) -> np.ndarray:
    """Contiguous, writeable float32 H×W brightness, on the scale that the picture has."""
    pixels = load_pixels(picture)
    if pixels.ndim == 2:
        return np.require(pixels, np.float32, ("C", "W"))
    grey = np.empty(pixels.shape[:2], np.float32)
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3 and pixels.flags.c_contiguous:
        values = pixels.reshape(-1)
        values.flags.writeable = False  # on this view alone, so that one compiled kernel serves every array
        _brightness(values, grey.reshape(-1))
        return grey
    rows = max(1, BLOCK_PIXELS // pixels.shape[1])
    for top in range(0, len(pixels), rows):
        red, green, blue = (pixels[top : top + rows, :, channel].astype(np.float32) for channel in range(3))
        grey[top : top + rows] = green + RED * (red - green) + BLUE * (blue - green)
    return grey


def load_colour(picture: Picture, levels: tuple[float, float] | None = None) -> np.ndarray:
    """Contiguous float32 H×W×3 from 0 to 1. For a crop, pass the whole picture's `brightness_range` as `levels`."""
    pixels = load_pixels(picture)
    black, white = levels or brightness_range(pixels)
    colour = np.empty((*pixels.shape[:2], 3), np.float32)
    colour[...] = pixels[..., None] if pixels.ndim == 2 else pixels[..., :3]
    if black:
        colour -= np.float32(black)
    colour /= np.float32(white - black)
    return colour if pixels.dtype == np.uint8 and levels is None else colour.clip(0, 1, out=colour)


def brightness_range(pixels: np.ndarray) -> tuple[float, float]:
    """The values of black and white. Beyond uint8 the type does not tell: cameras put 12 bits into 16."""
    if pixels.dtype == np.uint8:
        return 0.0, 255.0
    values = pixels if pixels.ndim == 2 else pixels[..., :3]
    low, high = float(values.min()), float(values.max())
    if low < -OVERSHOOT * high:
        return low, high if high > low else 0.0
    whites = [2.0**bits - 1 for bits in (1, 8, 10, 12, 14, 16)]
    reach = 1 + OVERSHOOT if pixels.dtype.kind == "f" else 1
    return 0.0, next((white for white in whites if high <= white * reach), high)


def check_matchable(pixels: np.ndarray, name: str) -> None:
    """Refuse a picture that is too small to hold an object."""
    height, width = pixels.shape[:2]
    if min(width, height) < MIN_SIDE:
        raise InputError(
            f"{name}: {width}×{height} pixels is too small to match; use a picture of at least {MIN_SIDE} each way."
        )


def checked_array(picture: object, name: str) -> np.ndarray:
    """An array of finite numbers in one of the three layouts, copied only where it has to change."""
    if not hasattr(picture, "__array__"):
        raise InputError(f"A picture is a path, a PIL image or an array, not {type(picture).__name__}.")
    pixels = np.asarray(picture)
    if pixels.dtype.kind not in "buif":
        raise InputError(f"{name}: its pixels are of type {pixels.dtype}; pass integers or floats.")
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4))):
        raise InputError(f"{name}: its shape is {pixels.shape}; pass one picture as H×W, H×W×3 or H×W×4.")
    if pixels.size == 0:
        raise InputError(f"{name}: it is empty, of shape {pixels.shape}; check how it was cropped or read.")
    check_pixel_count(pixels.shape[1], pixels.shape[0], name)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype in (bool, np.float16):
        pixels = pixels.astype(np.float32)
    elif not pixels.dtype.isnative:
        pixels = pixels.astype(pixels.dtype.newbyteorder("="))
    if pixels.dtype.kind == "f" and not np.maximum(-pixels.min(), pixels.max()) <= np.finfo(np.float32).max:
        raise InputError(f"{name}: it has NaN or infinite pixels; fill them first, as numpy.nan_to_num does.")
    return pixels


def _on_paper(pixels: np.ndarray) -> np.ndarray:
    """Lay a drawing, whose shape is all in its alpha, on a sheet that contrasts with its ink. Leave a photograph."""
    if pixels.shape[2:] != (4,):
        return pixels
    alpha = pixels[..., 3]
    opaque = alpha.max()
    if opaque <= 0 or alpha.min() > opaque / 2:
        return pixels
    visible = alpha > opaque / 2
    places = np.flatnonzero(visible)
    inks = pixels[np.unravel_index(places[:: 1 + len(places) // 1000], alpha.shape)][:, :3]
    shares = np.sort(np.unique(inks, axis=0, return_counts=True)[1])[::-1] / len(inks)
    is_sparse = len(places) < visible.any(axis=0).sum() * visible.any(axis=1).sum() / 2
    if shares[: INKS if is_sparse else 1].sum() < INK_SHARE:
        return pixels
    white = brightness_range(np.array([[inks.max(), opaque]], pixels.dtype))[1]
    paper = np.float32(0 if inks.mean() > 0.75 * white else white)
    drawing = np.empty((*alpha.shape, 3), pixels.dtype)
    for channel in range(3):
        blend = paper + (pixels[..., channel] - paper) * (alpha / np.float32(opaque))
        drawing[..., channel] = blend if pixels.dtype.kind == "f" else np.rint(blend)
    return drawing


@kernel
def _brightness(values: np.ndarray, grey: np.ndarray) -> None:
    for n in range(len(grey)):
        red, green, blue = np.float32(values[3 * n]), np.float32(values[3 * n + 1]), np.float32(values[3 * n + 2])
        grey[n] = green + RED * (red - green) + BLUE * (blue - green)
