"""Pictures of any format, depth and size, as upright 8-bit pieces that a browser can show.

Level k is the picture reduced 2ᵏ times. The page shows an overview at once, and fetches tiles where it zooms in.
"""

import io
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

import numpy as np
from PIL import Image

from ..pictures import load_colour, load_pixels

# An overview's longer side is at most this, and a tile's side is this. Both are in their own level's pixels.
OVERVIEW_SIDE, TILE_SIDE = 2048, 512

# Decoded pictures that are kept: the one on the page, the example, the next. Two always are, whatever their size.
CACHE_BYTES, LEAST_KEPT = 400 * 2**20, 2

# Pixels that are converted at a time, so that a large scan is never held twice.
STRIP_PIXELS = 2**21

# This share of a deep picture's pixels may be black, and as many white: a few hot pixels must not darken the rest.
CLIPPED = 0.0005

# Up to this many pixels, lossless PNG is quick enough.
LOSSLESS_PIXELS = 2**19


def overview_level(size: tuple[int, int]) -> int:
    return ((max(size) - 1) // OVERVIEW_SIDE).bit_length()


class TileCache:
    """Threads may share it. `check` is called on a file just before it is read."""

    def __init__(self, check: Callable[[Path], None]) -> None:
        self._check, self._lock, self._decoders = check, threading.Lock(), threading.Semaphore(2)
        self._kept: OrderedDict[Path, Future[np.ndarray]] = OrderedDict()

    def overview(self, path: Path) -> tuple[bytes, str]:
        """A picture file's contents and media type."""
        pixels = self._pixels(path)
        return _encoded(_reduced(pixels, overview_level(pixels.shape[:2])))

    def tile(self, path: Path, level: int, column: int, row: int) -> tuple[bytes, str] | None:
        """With a border of one pixel from its neighbours, so that enlarging leaves no seam. None if there is none."""
        pixels = self._pixels(path)
        if level >= overview_level(pixels.shape[:2]):
            return None
        side, border = TILE_SIDE << level, 1 << level
        rows, columns = (slice(max(0, n * side - border), (n + 1) * side + border) for n in (row, column))
        window = pixels[rows, columns]
        return _encoded(_reduced(window, level)) if window.size else None

    def _pixels(self, path: Path) -> np.ndarray:
        mine: Future[np.ndarray] = Future()
        with self._lock:
            future = self._kept.setdefault(path, mine)
            self._kept.move_to_end(path)
        if future is mine:
            try:
                with self._decoders:
                    self._check(path)
                    mine.set_result(_eight_bit(load_pixels(path)))
            except Exception as error:
                with self._lock:
                    del self._kept[path]
                mine.set_exception(error)
            self._trim()
        return future.result()

    def _trim(self) -> None:
        with self._lock:
            sizes = {path: future.result().nbytes for path, future in self._kept.items() if future.done()}
            for path in list(sizes)[:-LEAST_KEPT]:
                if sum(sizes.values()) > CACHE_BYTES:
                    del self._kept[path], sizes[path]


def reduced_picture(path: Path, level: int) -> np.ndarray:
    return np.asarray(_reduced(_eight_bit(load_pixels(path)), level))


def _eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Deeper pixels are stretched over the range that they use, which is often a small part of their type's."""
    pixels = pixels if pixels.ndim == 2 else pixels[..., :3]
    if pixels.dtype == np.uint8:
        return pixels
    step = max(1, int((pixels.size / STRIP_PIXELS) ** 0.5))
    black, white = np.quantile(pixels[::step, ::step], (CLIPPED, 1 - CLIPPED))
    if white <= black:
        black, white = float(pixels.min()), float(pixels.max())
    shown, rows = np.empty(pixels.shape, np.uint8), max(1, STRIP_PIXELS // pixels.shape[1])
    for top in range(0, len(pixels), rows):
        colour = load_colour(pixels[top : top + rows], (black, white if white > black else black + 1))
        shown[top : top + rows] = (colour if pixels.ndim == 3 else colour[..., 0]) * 255 + 0.5
    return shown


def _reduced(pixels: np.ndarray, level: int) -> Image.Image:
    factor = 1 << level
    rows = max(1, STRIP_PIXELS // (pixels.shape[1] * factor)) * factor
    strips = [Image.fromarray(pixels[top : top + rows]).reduce(factor) for top in range(0, len(pixels), rows)]
    return Image.fromarray(np.vstack([np.asarray(strip) for strip in strips]))


def _encoded(image: Image.Image) -> tuple[bytes, str]:
    buffer = io.BytesIO()
    if image.width * image.height <= LOSSLESS_PIXELS:
        image.save(buffer, "PNG", compress_level=0)  # it only crosses the loopback
        return buffer.getvalue(), "image/png"
    image.save(buffer, "JPEG", quality=97, subsampling=0)
    return buffer.getvalue(), "image/jpeg"
