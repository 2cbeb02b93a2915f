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
from .pixels import Picture, brightness_range, checked_array
from .saving import NAMES_KEY, UNLABELLED_INDEX, Colour

MAX_PARTS = UNLABELLED_INDEX - 1

# Grey values up to this are part numbers; nobody paints with them, so none of them is a blend.
LARGEST_PLAIN_NUMBER = 32

# A colour is painted, not a blend at a border, if this share of its pixels has only like neighbours.
SOLID_SHARE = 0.1

# JPEG moves a flat colour by less than this, in any channel.
NOISE = 24

# A blend lies within this many pixels of the parts that it mixes.
BORDER_REACH = 3

# A mask has at least this share of its pixels inside areas of one colour; a photograph has not.
FLAT_SHARE = 0.4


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
    pixels = checked_array(decode(mask, name).pixels if is_file else mask, name)  # type: ignore[arg-type]
    if pixels.ndim == 3:
        has_alpha = pixels.shape[2] == 4 and np.ptp(pixels[..., 3]) > 0
        pixels = pixels[..., 3] if has_alpha else pixels[..., :3].max(axis=2)
    # Feathered edges and JPEG noise leave many faint values, which are not the object.
    is_soft = pixels.dtype.kind == "f" or (
        is_file and len(np.unique(pixels)) > 8 and pixels.max() > LARGEST_PLAIN_NUMBER
    )
    return pixels > pixels.max() / 2 if is_soft else pixels != 0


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
            return _painted(_bytes(pixels[..., :3]), name, hidden=pixels[..., 3] <= pixels[..., 3].max() / 2)
        if (pixels[..., :3] != pixels[..., :1]).any():
            return _painted(_bytes(pixels[..., :3]), name)
        pixels, is_file = pixels[..., 0], True
    if pixels.min() < -1 or pixels.max() >= 2**31 or (pixels.dtype.kind == "f" and (pixels % 1).any()):
        raise InputError(f"{name}: parts must be whole numbers, with 0 for the background; renumber them.")
    if is_file and pixels.max() > LARGEST_PLAIN_NUMBER:
        return _shaded(pixels, name)
    _check_count(len(np.unique(pixels)) if pixels.max() > MAX_PARTS else 0, name)
    return PartMap(pixels.astype(np.int32, order="C"))


def _name(mask: Picture) -> str:
    return os.fspath(mask) if isinstance(mask, str | os.PathLike) else "the mask"


def _bytes(colours: np.ndarray) -> np.ndarray:
    if colours.dtype == np.uint8:
        return colours
    return np.rint(colours * np.float32(255 / max(brightness_range(colours)[1], 1))).clip(0, 255).astype(np.uint8)


def _check_count(values: int, name: str) -> None:
    if values > MAX_PARTS + 1:
        raise InputError(f"{name}: it has {values} parts, past the limit of {MAX_PARTS}; merge some.")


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


def _shaded(grey: np.ndarray, name: str) -> PartMap:
    """Grey values stay the parts' numbers, unless one is too large for an indexed PNG."""
    if grey.max() > 255:
        values, indices = np.unique(grey, return_inverse=True)
        _check_count(len(values), name)
        shades = _bytes(values[None])[0]
    else:
        indices, colours = _separate(np.repeat(grey.astype(np.uint8)[..., None], 3, axis=2), name)
        values = shades = colours[:, 0]
    if 0 < values[0] <= NOISE and grey.min() == 0:  # JPEG has lifted the black
        values[0] = 0
    numbers = values if values[-1] <= MAX_PARTS else np.arange(len(values)) + (values[0] > 0)
    palette = _palette({number: np.full(3, shade) for number, shade in zip(numbers, shades, strict=True)})
    return PartMap(numbers.astype(np.int32)[indices], {}, palette)


def _painted(pixels: np.ndarray, name: str, hidden: np.ndarray | None = None) -> PartMap:
    """Number the colours in rising order. The background is what is transparent, black or commonest on the edge."""
    if hidden is not None:
        # Give the transparent pixels the corner of the colour cube that is farthest from all paint.
        corners = np.array(list(itertools.product((0, 255), repeat=3)), np.uint8)
        paint = pixels[~hidden][:: 1 + hidden.size // 10**5].astype(np.int16)
        sheet = max(corners, key=lambda corner: min(np.abs(paint - corner).max(axis=1).min(), 2 * NOISE))
        pixels = np.where(hidden[..., None], sheet, pixels)
    indices, colours = _separate(pixels, name)
    edge = np.concatenate([indices[0], indices[-1], indices[:, 0], indices[:, -1]])
    counts = np.bincount(edge if hidden is None else indices[hidden], minlength=len(colours))
    is_black = hidden is None and colours[0].max() <= NOISE and counts[0] > len(edge) / 10
    background = 0 if is_black else counts.argmax()
    numbers = np.arange(len(colours), dtype=np.int32)
    numbers = np.where(numbers == background, 0, numbers + (numbers < background))
    return PartMap(numbers[indices], {}, _palette(dict(zip(numbers, colours, strict=True))))


def _separate(pixels: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """H×W indices into the K×3 painted colours, which are in rising order."""
    codes = (pixels[..., 0].astype(np.int32) << 16) | (pixels[..., 1].astype(np.int32) << 8) | pixels[..., 2]
    values, counts = np.unique(codes, return_counts=True)
    indices = np.searchsorted(values, codes).astype(np.int32)
    colours = np.stack([values >> 16, values >> 8 & 255, values & 255], axis=1)
    inner = np.bincount(indices[_inside(indices)], minlength=len(values))
    is_solid = inner >= SOLID_SHARE * counts
    if is_solid.all():
        _check_count(len(colours), name)
        return indices, colours
    if inner.sum() < FLAT_SHARE * indices.size and len(colours) > LARGEST_PLAIN_NUMBER:
        raise InputError(f"{name}: it looks like a photograph, not a mask; paint each part in one flat colour.")
    kept = _paints(colours, counts, is_solid, name)
    nearest, least = np.zeros(len(colours), np.int32), np.full(len(colours), np.inf)
    for index, paint in enumerate(colours[kept]):
        distance = np.square(colours - paint).sum(axis=1)
        nearest[distance < least] = index
        least = np.minimum(least, distance)
    return _join_strays(pixels, nearest[indices], (least == 0)[indices], colours[kept]), colours[kept]


def _inside(indices: np.ndarray) -> np.ndarray:
    """Where all eight neighbours have the pixel's own value."""
    height, width = indices.shape
    padded, inside = np.pad(indices, 1, mode="edge"), np.ones(indices.shape, bool)
    for row, column in itertools.product(range(3), repeat=2):
        inside &= padded[row : row + height, column : column + width] == indices
    return inside


def _paints(colours: np.ndarray, counts: np.ndarray, is_solid: np.ndarray, name: str) -> list[int]:
    """The colours that stand for parts: the solid ones, and thin lines in a colour that no two others blend into."""
    # Without JPEG's or a brush's many faint colours, two solid ones are two parts however close they are.
    noise = NOISE if len(colours) > 2 * is_solid.sum() else 0
    thin = np.flatnonzero(~is_solid & (counts >= max(4, counts[~is_solid].sum() / 20)))
    kept: list[int] = []
    for index in [*sorted(np.flatnonzero(is_solid), key=lambda index: -counts[index]), *thin]:
        if kept and is_solid[index] and np.abs(colours[kept] - colours[index]).max(axis=1).min() <= noise:
            continue
        if kept and not is_solid[index] and _distance_from_blends(colours[index], colours[kept]) <= NOISE:
            continue
        kept.append(int(index))
        _check_count(len(kept), name)
    return sorted(kept) or list(range(len(colours)))


def _distance_from_blends(colour: np.ndarray, paints: np.ndarray) -> float:
    steps, offsets = paints[None] - paints[:, None], colour - paints[:, None]
    along = (steps * offsets).sum(axis=2) / np.maximum(np.square(steps).sum(axis=2), 1)
    return float(np.abs(offsets - along.clip(0, 1)[..., None] * steps).max(axis=2).min())


def _join_strays(pixels: np.ndarray, indices: np.ndarray, is_exact: np.ndarray, paints: np.ndarray) -> np.ndarray:
    """Give each border pixel the closest colour among the parts around it: a blend may look like a distant part."""
    inside = _inside(indices)
    has_inside = np.bincount(indices[inside], minlength=len(paints)) > 0
    cores = np.pad(np.where(inside | (is_exact & ~has_inside[indices]), indices, -1), BORDER_REACH, constant_values=-1)
    rows, columns = np.nonzero(~inside)
    own, colours = indices[rows, columns], pixels[rows, columns].astype(np.int32)
    best, least, is_between = np.full(len(rows), -1), np.full(len(rows), np.inf), np.zeros(len(rows), bool)
    for down, right in itertools.product(range(2 * BORDER_REACH + 1), repeat=2):
        near = cores[rows + down, columns + right]
        distance = np.where(near < 0, np.inf, np.square(colours - paints[near]).sum(axis=1))
        is_between |= (near >= 0) & (best >= 0) & (near != best)
        best, least = np.where(distance < least, near, best), np.minimum(distance, least)
    # The thin end of a part, in its exact colour and within one other part, stays as it was painted.
    indices[rows, columns] = np.where((best >= 0) & (is_between | ~is_exact[rows, columns]), best, own)
    return indices
