"""The Gabor transform of a whole picture."""

from numbers import Integral
from typing import Literal

import numpy as np

from ..errors import InputError
from ..pictures import Picture, describe, load_grey
from ..runtime.kernels import kernel
from ..runtime.parallel import parallel_map
from .bank import BANK_1997, GaborBank
from .filters import BandFilter

Border = Literal["reflect", "wrap"]

# In envelope widths. What lies beyond changes a photograph's responses by about 0.2%.
REACH = 3.75
# Lattice rows a task: its pixels stay in cache, and the split does not depend on the number of threads.
TILE = 16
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
    filters = [BandFilter.design(k, bank.sigma, REACH, bank.orientations) for k in bank.wave_numbers]
    margin = filters[-1].radius
    padded = np.pad(grey, margin, "symmetric" if border == "reflect" else "wrap")
    padded -= grey[::stride, ::stride].mean()  # the wavelets ignore it, and float32 sums keep more digits without it
    out: np.ndarray = np.empty((rows, columns, bank.bands, bank.orientations), dtype)

    def fill(top: int) -> None:
        tile = out[top : top + TILE].view(np.float32)
        pixels = padded[top * stride : (top + len(tile) - 1) * stride + 2 * margin + 1]
        for band, wavelets in enumerate(filters):
            _arrange(wavelets.responses(pixels, stride, margin), band, tile)

    parallel_map(fill, range(0, rows, TILE))
    return out


@kernel
def _arrange(responses: np.ndarray, band: int, out: np.ndarray) -> None:
    """One band's planes into each pixel's jet: as complex numbers if `out` has room for them, or else as magnitudes."""
    _, orientations, rows, columns = responses.shape
    for i in range(rows):
        for j in range(columns):
            for k in range(orientations):
                real, imaginary = responses[0, k, i, j], responses[1, k, i, j]
                if out.shape[3] > orientations:
                    out[i, j, band, 2 * k], out[i, j, band, 2 * k + 1] = real, imaginary
                else:
                    out[i, j, band, k] = np.sqrt(real * real + imaginary * imaginary)
