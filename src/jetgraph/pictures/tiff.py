"""TIFF files, through tifffile: which of their pages are pictures, and what their samples mean."""

import math
import os
import re
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np

from ..errors import InputError
from .pages import Decoded, Stack, StoredPage, check_pixel_count, with_alpha
from .planes import chosen_index, chosen_plane

# Of the pixels that a true alpha shows, at least this share is fully opaque. A measured channel has no such plateau.
OPAQUE_SHARE = 0.25


def is_tiff(start: bytes) -> bool:
    return start.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"))


def tiff_stack(file: IO[bytes], name: str, keep_indices: bool) -> Stack:
    is_cut = _ends_early(file)
    tiff, stored = _opened(file), partial(_stored_page, name=name, keep_indices=keep_indices)
    series = [one for one in tiff.series if _is_picture(one.keyframe)]
    if any(one.kind != "generic" and one.ndim > one.keyframe.ndim for one in series):
        return [
            [partial(_series_page, one, index, stored) for index in indices]
            for one in series
            for indices in _page_indices(one, name)
        ]
    pages = [_largest(tiff.pages[index].aspage()) for index in range(len(tiff.pages))]
    pages = list(filter(_is_picture, pages)) or pages[:1]
    if (tiff.imagej_metadata or {}).get("images", 1) > len(pages):
        raise EOFError("some of its pages are not in the file")
    missing = [None] if is_cut and len(pages) > 1 else []
    return [[partial(stored, page) for page in pages + missing]]


def _ends_early(file: IO[bytes]) -> bool:
    """Whether the chain of pages leaves the file. tifffile would not say so, and would follow a circle for ever."""
    start, seen = file.read(4), set()
    order: Any = "little" if start.startswith(b"II") else "big"
    count_bytes, tag_bytes, link_bytes = (8, 20, 8) if b"+" in start else (2, 12, 4)
    size, link = file.seek(0, os.SEEK_END), link_bytes

    def number(place: int, length: int) -> int:
        file.seek(place)
        return int.from_bytes(file.read(length), order)

    while link + link_bytes <= size and (page := number(link, link_bytes)) < size:
        if page == 0:
            return False
        if page in seen:
            raise ValueError("its pages are linked in a circle")
        seen.add(page)
        link = page + count_bytes + tag_bytes * number(page, count_bytes)
    return True


def _opened(file: IO[bytes]) -> Any:
    """Without the metadata that would lead tifffile to other files."""
    from tifffile import TiffFile

    open_tiff = partial(TiffFile, file, offset=0, is_mmstack=False, is_ndtiff=False)
    tiff = open_tiff()
    return open_tiff(is_ome=False) if len(set(re.findall(r"urn:uuid:[-\w]+", tiff.ome_metadata or ""))) > 1 else tiff


def _is_picture(page: Any) -> bool:
    return not (page.is_reduced or page.is_mask)


def _largest(page: Any) -> Any:
    """Cameras and scanners put a preview first, and the picture below it."""
    return max([page, *(page.pages or ())], key=lambda one: (_is_picture(one), one.imagewidth * one.imagelength))


def _page_indices(series: Any, name: str) -> list[list[int]]:
    """The chosen channel's pages in the order of time, for each slice."""
    axes = series.axes[: series.ndim - series.keyframe.ndim]
    indices = np.arange(math.prod(series.shape[: len(axes)])).reshape(series.shape[: len(axes)])
    if "C" in axes:
        indices = indices.take(chosen_index("channel", indices.shape[axes.index("C")], name), axes.index("C"))
    indices = np.moveaxis(np.atleast_1d(indices), max(axes.replace("C", "").find("T"), 0), -1)
    return indices.reshape(-1, indices.shape[-1]).tolist()


def _series_page(series: Any, index: int, stored: Callable[..., StoredPage]) -> StoredPage:
    if series.is_truncated:  # only the first page is described, and the others' pixels follow its own
        return stored(series.keyframe, offset=series.dataoffset + index * series.keyframe.nbytes)
    return stored(series[index])


def _stored_page(page: Any, name: str, keep_indices: bool, offset: int | None = None) -> StoredPage:
    from tifffile import PHOTOMETRIC

    if page is None:
        raise EOFError("some of its pages are not in the file")
    tags = page.keyframe
    if tags.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        raise InputError(f"{name}: it holds a camera's raw data; develop it, and export it as TIFF or JPEG.")
    if tags.imagedepth > 1:
        raise InputError(f"{name}: it is a volume in one page; save it as a stack of pages.")
    check_pixel_count(tags.tilewidth, tags.tilelength * tags.tiledepth, name)
    check_pixel_count(tags.imagewidth, tags.imagelength * math.ceil(tags.samplesperpixel / 5), name)
    orientation = tags.tags.valueof("Orientation") or page.parent.pages.first.tags.valueof("Orientation")
    size = tags.imagewidth, tags.imagelength
    return StoredPage(size, orientation, lambda: _decoded(_samples(page, offset), tags, name, keep_indices))


def _samples(page: Any, offset: int | None) -> np.ndarray:
    """H×W×S, as stored."""
    tags, tiff = page.keyframe, page.parent
    ends = list(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    if max(ends) > tiff.filehandle.size or len(ends) < np.prod(tags.chunked):  # tifffile would fill in black
        raise EOFError("some of its pixels are not in the file")
    if offset is None:
        samples = page.asarray(maxworkers=1)
    else:
        samples = tiff.filehandle.read_array(tiff.byteorder + tags.dtype.char, tags.size, offset)
    samples = samples.reshape(tags.shape)
    return np.moveaxis(samples, 0, -1) if tags.axes.startswith("S") else np.atleast_3d(samples)


def _decoded(samples: np.ndarray, tags: Any, name: str, keep_indices: bool) -> Decoded:
    from tifffile import COMPRESSION, PHOTOMETRIC

    kind, is_jpeg = tags.photometric, tags.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    if kind == PHOTOMETRIC.PALETTE:
        colours, indices = tags.colormap.T, samples[..., 0].astype(np.uint16)
        palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        return Decoded(indices, palette) if keep_indices else Decoded(palette[indices])
    if tags.bitspersample in (1, 2, 4):
        samples = samples.astype(np.uint8) * (255 // (2**tags.bitspersample - 1))
    alpha = _alpha_index(samples, tags)
    channels = samples if alpha is None else np.delete(samples, alpha, axis=2)
    white = np.iinfo(samples.dtype).max if samples.dtype.kind == "u" else 1
    if kind == PHOTOMETRIC.SEPARATED and channels.shape[2] >= 4:
        pixels = ((white - channels[..., :3]) * (1 - channels[..., 3:4] / np.float32(white))).astype(samples.dtype)
    elif kind == PHOTOMETRIC.MINISWHITE:
        pixels = _picture_channels(channels, False, name)
        pixels = (white if samples.dtype.kind == "u" else pixels.max()) - pixels
    elif kind in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or (kind == PHOTOMETRIC.YCBCR and is_jpeg):
        pixels = _picture_channels(channels, kind != PHOTOMETRIC.MINISBLACK, name)
    else:
        raise InputError(f"{name}: its colours are not grey, RGB, CMYK or a palette; export it as RGB.")
    return Decoded(pixels if alpha is None else with_alpha(pixels, samples[..., alpha]), is_lossy=is_jpeg)


def _alpha_index(samples: np.ndarray, tags: Any) -> int | None:
    """The extra sample that the file calls alpha. tifffile calls any fourth channel so, and is believed on evidence."""
    index = next((index for index, kind in enumerate(tags.extrasamples, -len(tags.extrasamples)) if kind), None)
    if index is not None and tags.is_shaped:
        alpha, opaque = samples[..., index], samples[..., index].max()
        if (alpha == opaque).sum() < OPAQUE_SHARE * (alpha > opaque / 2).sum():
            return None
    return index


def _picture_channels(channels: np.ndarray, is_rgb: bool, name: str) -> np.ndarray:
    """Three channels are colour. Of more or fewer, the picture is the chosen one, or else those that are not extra."""
    count = channels.shape[2]
    if count != 3 and "channel" in chosen_plane():
        return channels[..., chosen_index("channel", count, name)]
    return channels[..., :3] if count == 3 or (is_rgb and count > 3) else channels[..., 0]
