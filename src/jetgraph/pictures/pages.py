"""What every format's reader gives: pages, each with a header and pixels that are decoded on demand."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError

# Above the largest camera sensors (200 megapixels), and still only 750 MB as RGB.
MAX_PIXELS = 250_000_000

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
    """Grey, RGB or RGBA pixels. With a palette (K×3, uint8), they are indices into it."""

    pixels: np.ndarray
    palette: np.ndarray | None = None
    info: dict[Any, Any] = field(default_factory=dict)
    is_lossy: bool = False


@dataclass(frozen=True)
class StoredPage:
    """One picture in an open file. `read` decodes it as it is stored, without turning it."""

    size: tuple[int, int]
    orientation: Any
    read: Callable[[], Decoded]

    @property
    def header(self) -> Header:
        return Header(self.size, int(self.orientation) if self.orientation in ORIENTATIONS else 1)


# A file's pages in the order of time, once for each slice or stage position. A page is parsed when it is called.
Stack = list[list[Callable[[], StoredPage]]]


def check_pixel_count(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width}×{height} is past the limit of {MAX_PIXELS // 10**6} megapixels; reduce it.")


def with_alpha(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """H×W×4 from grey or RGB pixels and their H×W alpha."""
    return np.dstack([*([colours] * 3 if colours.ndim == 2 else [colours]), alpha])
