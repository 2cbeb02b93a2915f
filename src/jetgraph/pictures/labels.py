"""Masks and part labels, from indexed, grey or colour-coded pictures."""

import itertools
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from ..errors import InputError
from .decoding import decode
from .pages import Decoded
from .paints import LARGEST_PLAIN_NUMBER, MAX_PARTS, NOISE, Histogram, check_count, lossy_error, separate
from .pixels import Picture, brightness_range, checked_array
from .saving import NAMES_KEY, UNLABELLED_INDEX, Colour


@dataclass(frozen=True, eq=False)
class PartMap:
    """H×W int32 part numbers (0 is the background, −1 unlabelled), with their names and colours where known."""

    parts: np.ndarray
    part_names: dict[int, str] = field(default_factory=dict)
    palette: dict[int, Colour] = field(default_factory=dict)


def load_mask(mask: Picture) -> np.ndarray:
    """H×W booleans: true where the mask is not 0 or, if it has transparency, opaque."""
    name = _name(mask)
    if isinstance(mask, np.ndarray) and mask.dtype == bool and mask.ndim == 2:
        return mask.copy()
    is_file = isinstance(mask, str | os.PathLike | Image.Image)
    decoded = decode(mask, name) if is_file else Decoded(mask)  # type: ignore[arg-type]
    pixels = checked_array(decoded.pixels, name)
    if pixels.ndim == 3:
        has_alpha = pixels.shape[2] == 4 and np.ptp(pixels[..., 3]) > 0
        pixels = pixels[..., 3] if has_alpha else pixels[..., :3].max(axis=2)
    if pixels.dtype.kind == "f":
        return pixels > pixels.max() / 2
    if not is_file or _has_plain_numbers(pixels, name, decoded.is_lossy):
        return pixels != 0
    # Feathered edges and JPEG noise leave many faint values, which are not the object.
    histogram = Histogram(pixels[..., None])
    shades = histogram.colours[:, 0]
    is_matte = pixels.dtype == np.uint8 and len(shades) == 256
    if not is_matte and histogram.is_exact(decoded.is_lossy):
        return pixels != 0
    paints = histogram.paints() if pixels.dtype == np.uint8 else shades[-1:]
    return pixels > paints[paints > NOISE].min(initial=shades[-1]) / 2


def load_parts(labels: Picture) -> PartMap:
    """Part numbers from an array of them, or from a picture. Stray colours at borders join the nearest part."""
    name = _name(labels)
    is_file = isinstance(labels, str | os.PathLike | Image.Image)
    decoded = decode(labels, name, keep_indices=True) if is_file else Decoded(labels)  # type: ignore[arg-type]
    pixels = checked_array(decoded.pixels, name)
    if decoded.palette is not None:
        palette = np.pad(decoded.palette, ((0, max(0, int(pixels.max()) + 1 - len(decoded.palette))), (0, 0)))
        if (palette != np.arange(len(palette))[:, None]).any():
            return _indexed(pixels, palette, decoded.info.get(NAMES_KEY))
    if pixels.ndim == 3:
        if pixels.shape[2] == 4 and np.ptp(pixels[..., 3]) > 0:
            return _painted(
                _bytes(pixels[..., :3]), name, decoded.is_lossy, hidden=pixels[..., 3] <= pixels[..., 3].max() / 2
            )
        if (pixels[..., :3] != pixels[..., :1]).any():
            return _painted(_bytes(pixels[..., :3]), name, decoded.is_lossy)
        pixels, is_file = pixels[..., 0], True
    if pixels.min() < -1 or pixels.max() >= 2**31 or (pixels.dtype.kind == "f" and (pixels % 1).any()):
        raise InputError(f"{name}: parts must be whole numbers, with 0 for the background; renumber them.")
    if is_file and not _has_plain_numbers(pixels, name, decoded.is_lossy):
        return _shaded(pixels, name, decoded.is_lossy)
    check_count(len(np.unique(pixels)) if pixels.max() > MAX_PARTS else 0, name)
    return PartMap(pixels.astype(np.int32, order="C"))


def _name(mask: Picture) -> str:
    return os.fspath(mask) if isinstance(mask, str | os.PathLike) else "the mask"


def _has_plain_numbers(grey: np.ndarray, name: str, is_lossy: bool) -> bool:
    is_plain = grey.max() <= LARGEST_PLAIN_NUMBER
    if is_plain and is_lossy and grey.any():  # the noise is as large as the steps between the numbers
        raise lossy_error(name)
    return bool(is_plain)


def _bytes(colours: np.ndarray) -> np.ndarray:
    if colours.dtype == np.uint8:
        return colours
    return np.rint(colours * np.float32(255 / max(brightness_range(colours)[1], 1))).clip(0, 255).astype(np.uint8)


def _palette(colours: dict[int, np.ndarray]) -> dict[int, Colour]:
    return {int(part): (int(red), int(green), int(blue)) for part, (red, green, blue) in colours.items()}


def _indexed(indices: np.ndarray, palette: np.ndarray, names: str | None) -> PartMap:
    used = np.flatnonzero(np.bincount(indices.ravel()))
    numbers = np.arange(len(palette), dtype=np.int32)
    if used[-1] == UNLABELLED_INDEX:
        # In somebody else's mask with no other part, the reserved index is the object.
        numbers[UNLABELLED_INDEX] = -1 if names is not None or np.count_nonzero(used) > 1 else 1
    part_names = {}
    with suppress(ValueError, AttributeError, RecursionError):
        part_names = {int(part): str(text) for part, text in json.loads(names or "{}").items()}
    return PartMap(numbers[indices], part_names, _palette({numbers[i]: palette[i] for i in used if numbers[i] >= 0}))


def _shaded(grey: np.ndarray, name: str, is_lossy: bool) -> PartMap:
    """Grey values stay the parts' numbers, unless one is too large for an indexed PNG."""
    if grey.max() > 255:
        values, indices = np.unique(grey, return_inverse=True)
        check_count(len(values), name)
        shades = _bytes(values[None])[0]
    else:
        indices, colours = separate(grey.astype(np.uint8)[..., None], name, is_lossy)
        values = shades = colours[:, 0]
    if 0 < values[0] <= NOISE and grey.min() == 0:  # JPEG has lifted the black
        values[0] = 0
    if is_lossy and 255 - NOISE / 6 <= values[-1] < 255:  # or dimmed the white
        values[-1] = 255
    numbers = values if values[-1] <= MAX_PARTS else np.arange(len(values)) + (values[0] > 0)
    palette = _palette({number: np.full(3, shade) for number, shade in zip(numbers, shades, strict=True)})
    return PartMap(numbers.astype(np.int32)[indices], {}, palette)


def _painted(pixels: np.ndarray, name: str, is_lossy: bool, hidden: np.ndarray | None = None) -> PartMap:
    """Number the colours in rising order. The background is what is transparent, black or commonest on the edge."""
    if hidden is not None:
        # Give the transparent pixels the corner of the colour cube that is farthest from all paint.
        corners = np.array(list(itertools.product((0, 255), repeat=3)), np.uint8)
        paint = pixels[~hidden][:: 1 + hidden.size // 10**5].astype(np.int16)
        sheet = max(corners, key=lambda corner: min(np.abs(paint - corner).max(axis=1).min(), 2 * NOISE))
        pixels = np.where(hidden[..., None], sheet, pixels)
    indices, colours = separate(pixels, name, is_lossy)
    edge = np.concatenate([indices[0], indices[-1], indices[:, 0], indices[:, -1]])
    counts = np.bincount(edge if hidden is None else indices[hidden], minlength=len(colours))
    is_black = hidden is None and colours[0].max() <= NOISE and counts[0] > len(edge) / 10
    background = 0 if is_black else counts.argmax()
    numbers = np.arange(len(colours), dtype=np.int32)
    numbers = np.where(numbers == background, 0, numbers + (numbers < background))
    return PartMap(numbers[indices], {}, _palette(dict(zip(numbers, colours, strict=True))))
