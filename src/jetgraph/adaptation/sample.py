"""Which of a folder's pictures are looked at."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..pictures import Picture, find_pictures, load_pixels

# Enough to show a kind of specimen that is a tenth of the folder, and a small part of the work on 500 pictures.
SAMPLE = 40


def sample_of(pictures: Picture | Iterable[Picture]) -> list[Any]:
    """Taken by a checksum, whatever their order: the first of a folder are often all of one site or species."""
    several = isinstance(pictures, Iterable) and not isinstance(pictures, str | np.ndarray)
    kept: list[tuple[tuple[int, str], Picture]] = []
    items: Any = pictures if several else [pictures]
    for given in items:
        if isinstance(given, str | os.PathLike):
            paths = find_pictures(given, on_skip=lambda _: None) if Path(given).is_dir() else [Path(given)]
            kept += [((zlib.crc32(os.fsencode(path.name)), str(path)), path) for path in paths]
        else:
            kept.append(((checksum(pixels := load_pixels(given)), ""), pixels))
        kept = sorted(dict(kept).items(), key=lambda item: item[0])[:SAMPLE]
    return [picture for _, picture in kept]


def checksum(pixels: np.ndarray) -> int:
    return zlib.crc32(pixels[:: len(pixels) // 64 + 1].tobytes())
