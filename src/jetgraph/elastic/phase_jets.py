"""Jets that keep their phase, whatever the light. One jet fills one vector.

Its values are eight magnitudes, which find a structure from further off and ignore its sign; then the odd and the even
response of four orientations, which tell dark from light and place edges and lines to a fraction of a pixel.
"""

import numpy as np

from ..gabor.filters import ORIENTATIONS, BandFilter
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, load, shuffler, splat, sqrt, store, swap_pairs, total
from .jets import box_mean

# One broad band with a wavelength of 4.5 pixels; other bands come from resampling the picture.
WAVELETS = BandFilter.design(2 * np.pi / 4.5, sigma=2.4, reach=2.3)

# A jet is scaled to unit length, unless it is weak beside the jets within SURROUND steps or the picture's contrast.
SURROUND = 4
DAMPING = 0.5
FLOOR = 0.16
# Share of the magnitudes' mean that is removed, so that unrelated jets have a small product.
ISOTROPY = 0.7
# Of the magnitudes against the phases.
MAGNITUDE_WEIGHT = 1.5

_arrange = shuffler([*range(0, LANES, 2), *range(LANES + 1, 2 * LANES, 4), *range(LANES, 2 * LANES, 4)])


def phase_jets(pixels: np.ndarray, contrast: float, stride: int = 1) -> np.ndarray:
    """Float32 (rows, columns, 16) of float32 pixels; see `BandFilter.responses` for where they lie."""
    jets = WAVELETS.responses(pixels, stride).view(np.float32)
    _normalise(jets, max(FLOOR * contrast, 1e-36), DAMPING, ISOTROPY, MAGNITUDE_WEIGHT)
    return jets


@kernel
def _normalise(jets: np.ndarray, floor: float, damping: float, isotropy: float, weight: float) -> None:
    rows, columns = jets.shape[:2]
    lengths, turned = np.empty((rows, columns), np.float32), np.empty((columns, rows), np.float32)
    gains, unit = np.empty((rows, columns), np.float32), splat(1 / floor)  # squares of any picture's values fit then
    for i in range(rows):
        for j in range(columns):
            response = load(jets, (i * columns + j) * LANES) * unit
            lengths[i, j] = np.sqrt(total(response * response))
    box_mean(lengths, SURROUND, turned)
    box_mean(turned, SURROUND, gains)
    for i in range(rows):
        for j in range(columns):
            around = np.float32(damping) * gains[i, j]
            gains[i, j] = np.float32(1) / np.sqrt(lengths[i, j] * lengths[i, j] + around * around + np.float32(1))
        for j in range(columns):
            response = load(jets, (i * columns + j) * LANES) * unit * splat(gains[i, j])
            squares = response * response
            magnitudes = sqrt(squares + swap_pairs(squares))
            magnitudes -= splat(total(magnitudes) * np.float32(isotropy / (2 * ORIENTATIONS)))
            store(jets, (i * columns + j) * LANES, _arrange(magnitudes * splat(weight), response))


@kernel
def smooth(values: np.ndarray, step: int) -> np.ndarray:
    """(1, 2, 1) smoothing of float32 (rows, columns, a multiple of 16) over neighbours `step` apart."""
    rows, columns, depth = values.shape
    line, out = np.empty((columns, depth), np.float32), np.empty((rows, columns, depth), np.float32)
    width = columns * depth
    for i in range(rows):
        above, here, below = max(i - step, 0) * width, i * width, min(i + step, rows - 1) * width
        for at in range(0, width, LANES):
            store(line, at, load(values, above + at) + splat(2) * load(values, here + at) + load(values, below + at))
        for j in range(columns):
            left, right = max(j - step, 0) * depth, min(j + step, columns - 1) * depth
            for k in range(0, depth, LANES):
                three = load(line, left + k) + splat(2) * load(line, j * depth + k) + load(line, right + k)
                store(out, here + j * depth + k, three * splat(1 / 16))
    return out
