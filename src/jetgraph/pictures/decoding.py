"""From a file's bytes to upright pixels, with every bit of depth kept."""

import io
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO

import numpy as np
from PIL import Image

from ..errors import InputError
from ..files import PathLike, open_input
from .dicom import dicom_stack, is_dicom
from .pages import Decoded, Header, Stack, StoredPage, check_pixel_count
from .planes import chosen_index
from .stills import image_page, still_page
from .tiff import is_tiff, tiff_stack

Source = str | os.PathLike[str] | bytes | Image.Image

# Every signature lies within this many bytes of a file's start.
SIGNATURE_BYTES = 132


def read_header(source: Source, name: str) -> Header:
    """Size and orientation, without decoding the pixels."""
    with _opened(source, name) as stack:
        return _chosen_page(stack, name).header


def decode(source: Source, name: str, keep_indices: bool = False) -> Decoded:
    """The upright pixels of a file, its bytes or a PIL image. Messages call it `name`."""
    with _opened(source, name, keep_indices) as stack:
        return _upright(_chosen_page(stack, name))


def holds_pages(path: PathLike) -> bool:
    """Whether the file is in a format for `decode_pages`."""
    with open_input(path) as file:
        start = file.read(SIGNATURE_BYTES)
    return is_dicom(start) or is_tiff(start)


def decode_pages(path: PathLike) -> Iterator[np.ndarray]:
    """The upright pixels of each page of a stack, in the order of time."""
    name = os.fspath(path)
    with _opened(path, name) as stack:
        for page in stack[chosen_index("page", len(stack), name, "slice")]:
            yield _upright(_parsed(page, name)).pixels


@contextmanager
def _opened(source: Source, name: str, keep_indices: bool = False) -> Iterator[Stack]:
    try:
        if isinstance(source, Image.Image):
            yield [[lambda: image_page(source, name, keep_indices)]]
            return
        with io.BytesIO(source) if isinstance(source, bytes) else open_input(source) as file:
            yield _stack(file, name, keep_indices)
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{name}: there is not enough memory to decode it; reduce it.") from None
    except Exception as error:  # decoders raise nearly every type on damaged files
        raise InputError(f"{name}: the picture is damaged or cut short ({error}); copy or export it again.") from error


def _stack(file: IO[bytes], name: str, keep_indices: bool) -> Stack:
    if not (start := file.read(SIGNATURE_BYTES)):
        raise InputError(f"{name}: the file is empty; copy or export it again.")
    file.seek(0)
    if is_dicom(start):  # first, since its preamble may be a TIFF header
        return dicom_stack(file, name)
    if is_tiff(start):
        return tiff_stack(file, name, keep_indices)
    return [[lambda: still_page(file, start, name, keep_indices)]]


def _chosen_page(stack: Stack, name: str) -> StoredPage:
    pages = [page for at_one_time in itertools.zip_longest(*stack) for page in at_one_time if page]
    return _parsed(pages[chosen_index("page", len(pages), name)], name)


def _parsed(parse: Callable[[], StoredPage], name: str) -> StoredPage:
    page = parse()
    check_pixel_count(*page.size, name)
    return page


def _upright(page: StoredPage) -> Decoded:
    stored = page.read()
    return replace(stored, pixels=page.header.turn(stored.pixels))
