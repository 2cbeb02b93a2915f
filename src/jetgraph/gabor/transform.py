"""The Gabor transform of a whole picture."""

from functools import lru_cache
from numbers import Integral
from typing import Literal

import numpy as np

from ..errors import InputError
from ..pictures import Picture, describe, load_grey
from ..runtime.parallel import parallel_map
from .bank import BANK_1997, GaborBank
from .filters import EIGHT_ANGLES, ORIENTATIONS, BandFilter

Border = Literal["reflect", "wrap"]

# In envelope widths. What lies beyond changes a photograph's responses by about 0.2%.
REACH = 3.75
# Lattice columns a task: its rows stay in cache, and the split does not depend on the number of threads.
TILE = 32
MAX_BYTES = 16 * 2**30


def gabor_transform(
    picture: Picture, stride: int = 1, bank: GaborBank = BANK_1997, border: Border = "reflect"
) -> np.ndarray:
    """Convolve a picture with every wavelet of a bank.

    Parameters
    ----------
    picture : path, array or PIL image
        Its grey values are used as they are, without normalising.
    stride : int
        Pixels between neighbouring entries.
    bank : GaborBank
        The wavelets.
    border : {"reflect", "wrap"}
        Whether the picture is mirrored (`cba|abc`) or repeated beyond its border.

    Returns
    -------
    (rows, columns, bands, orientations) array of complex64
        Entry [i, j] belongs to the pixel (j·stride, i·stride). Band 0 is the finest.
    """
    return _transform(picture, stride, bank, border, np.complex64)


def gabor_jets(
    picture: Picture, stride: int = 4, bank: GaborBank = BANK_1997, border: Border = "reflect"
) -> np.ndarray:
    """The magnitudes of `gabor_transform`.

    Parameters
    ----------
    picture, stride, bank, border
        As for `gabor_transform`.

    Returns
    -------
    (rows, columns, bands, orientations) array of float32
        Entry [i, j] belongs to the pixel (j·stride, i·stride). Band 0 is the finest.
    """
    return _transform(picture, stride, bank, border, np.float32)


@lru_cache(maxsize=16)
def _filters(bank: GaborBank) -> list[tuple[int, int, int, BandFilter]]:
    """(band, first orientation, count, filter). Other banks than those of eight go seven at a time, beside π/2."""
    angles = np.arange(bank.orientations) * np.pi / bank.orientations
    size = ORIENTATIONS if np.array_equal(angles, EIGHT_ANGLES) else ORIENTATIONS - 1
    filters = []
    for band, wave_number in enumerate(bank.wave_numbers):
        for first in range(0, bank.orientations, size):
            group = angles[first : first + size]
            filled = np.pad(group, (0, ORIENTATIONS - len(group)), constant_values=np.pi / 2)
            filters.append((band, first, len(group), BandFilter.design(wave_number, bank.sigma, REACH, filled)))
    return filters


def _transform(picture: Picture, stride: int, bank: GaborBank, border: Border, dtype: type) -> np.ndarray:
    if not isinstance(stride, Integral) or stride < 1:
        raise InputError(f"The stride is {stride!r}; give a whole number of pixels, 1 or more.")
    if border not in ("reflect", "wrap"):
        raise InputError(f"The border is {border!r}; give 'reflect' or 'wrap'.")
    grey, stride = load_grey(picture), int(stride)
    rows, columns = (-(-side // stride) for side in grey.shape)
    size = rows * columns * bank.bands * bank.orientations * np.dtype(dtype).itemsize
    if size > MAX_BYTES:
        raise InputError(
            f"The transform of {describe(picture)} would take {size / 2**30:.0f} GB, and the limit is "
            f"{MAX_BYTES // 2**30} GB; use a larger stride or a smaller picture."
        )
    filters = _filters(bank)
    margin = filters[-1][-1].radius
    padded = np.pad(grey, margin, "symmetric" if border == "reflect" else "wrap")
    padded -= grey[::stride, ::stride].mean()  # the wavelets ignore it, and float32 sums keep more digits without it
    out: np.ndarray = np.empty((rows, columns, bank.bands, bank.orientations), dtype)

    def fill(left: int) -> None:
        tile = out[:, left : left + TILE]
        for band, first, count, wavelets in filters:
            height, width = wavelets.input_shape(rows, tile.shape[1], stride)
            top = margin - wavelets.radius
            pixels = np.ascontiguousarray(padded[top : top + height, top + left * stride :][:, :width])
            apply = wavelets.responses if dtype is np.complex64 else wavelets.magnitudes
            tile[:, :, band, first : first + count] = apply(pixels, stride)[..., :count]

    parallel_map(fill, range(0, columns, TILE))
    return out
