"""Jets of brightness, whatever the light. As in the 1997 paper, they locate with phase and identify without."""

import numpy as np

from ..gabor.filters import BandFilter, box_blur
from ..runtime.kernels import kernel
from .descriptor import Descriptor
from .scene import Patch


class PhaseJets(Descriptor):
    """One broad band; other bands come from resampling the picture.

    Magnitudes find a structure from further off and ignore its sign. The odd and even responses tell dark from light,
    and place edges and lines to a fraction of a pixel. Without `even`, the jets can be smoothed for a rough search.
    """

    ORIENTATIONS = 4
    WAVELETS = BandFilter.design(2 * np.pi / 4.5, sigma=2.4, reach=2.3, orientations=ORIENTATIONS)
    # A jet is scaled to unit length, unless it is weak beside this share of its surround or of the picture's contrast.
    DAMPING, FLOOR = 0.5, 0.113
    # Share of the magnitudes' mean that is removed, so that unrelated jets have a small product.
    ISOTROPY = 0.7
    MAGNITUDE_WEIGHT, PHASE_WEIGHT = 1.5, 0.707

    radius = WAVELETS.radius

    def __init__(self, surround: int, even: bool = True) -> None:
        """`surround` is in the patch's pixels."""
        self._surround, count = surround, self.ORIENTATIONS
        # Each orientation's phase is a group, since one long edge can be found in any picture.
        self.groups = [0] * count + [*range(1, count + 1)] * (1 + even)
        order = [block * count + -k % count for block in range(2 + even) for k in range(count)]
        self.mirror = order, [-1 if channel == count else 1 for channel in range(self.length)]

    def fill(self, patch: Patch, out: np.ndarray) -> None:
        pixels = patch.scene.sample_at(patch.places, patch.pixel)
        responses = self.WAVELETS.responses(pixels, patch.stride, patch.margin)
        floor, weights = max(self.FLOOR * patch.scene.contrast, 1e-36), (self.MAGNITUDE_WEIGHT, self.PHASE_WEIGHT)
        _phase_jets(responses, self._surround // patch.stride, self.DAMPING, floor, self.ISOTROPY, weights, out)


class MagnitudeJets(Descriptor):
    """Three fine bands of log brightness, which survive changes of light. The coarsest is 9 pixels long."""

    ORIENTATIONS = 8
    BANDS = tuple(BandFilter.design(2 * np.pi / wavelength, 4.0, 2.5, 8) for wavelength in (4.0, 6.0, 8.8))
    # Added before the logarithm, as a share of the mean brightness: it lifts shadows but not the noise in black.
    SHADOW = 0.1
    # As for `PhaseJets`. A share of the floor is added to each magnitude, so that clean and noisy flats look alike.
    SURROUND, DAMPING, FLOOR, LIFT = 8, 0.2, 0.01, 0.4
    # Taken from each channel, so that unrelated jets have a smaller product.
    CENTRING = 0.12

    radius = BANDS[-1].radius
    groups = [0] * (len(BANDS) * ORIENTATIONS)
    mirror = [band * 8 + -k % 8 for band in range(3) for k in range(8)], [1] * len(groups)
    unrelated = 0.232
    # Each orientation over all bands, less half of what the orientations share.
    summary = np.tile(np.eye(ORIENTATIONS) - 0.5 / ORIENTATIONS, len(BANDS)).astype(np.float32)

    def fill(self, patch: Patch, out: np.ndarray) -> None:
        pixels = patch.scene.sample_at(patch.places, patch.pixel)
        pixels -= pixels.min()
        pixels *= 1 / (self.SHADOW * float(pixels.mean()) + 1e-6 * patch.scene.contrast + 1e-30)
        pixels += 1
        np.log(pixels, out=pixels)
        floor = self.FLOOR * (float(pixels[::4, ::4].std()) + 1e-3)
        for wavelets, jets in zip(self.BANDS, out.reshape(len(self.BANDS), -1, *patch.shape), strict=True):
            responses = wavelets.responses(pixels, patch.stride, patch.margin)
            _magnitude_jets(
                responses, self.SURROUND // patch.stride, self.DAMPING, floor, self.LIFT, self.CENTRING, jets
            )


@kernel
def _magnitudes(responses: np.ndarray, unit: float, out: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> None:
    """In this unit, in which the squares of any picture's values fit. Also their sums, and those of their squares."""
    scale = np.float32(1 / unit)
    for k in range(responses.shape[1]):
        real, imaginary, magnitudes = responses[0, k].reshape(-1), responses[1, k].reshape(-1), out[k].reshape(-1)
        for n in range(len(sums)):
            square = (real[n] * scale) ** 2 + (imaginary[n] * scale) ** 2
            magnitudes[n] = np.sqrt(square)
            sums[n] += magnitudes[n]
            squares[n] += square


@kernel
def _phase_jets(
    responses: np.ndarray,
    surround: int,
    damping: float,
    floor: float,
    isotropy: float,
    weights: tuple[float, float],
    out: np.ndarray,
) -> None:
    _, count, rows, columns = responses.shape
    sums, gains = np.zeros(rows * columns, np.float32), np.zeros(rows * columns, np.float32)
    _magnitudes(responses, floor, out, sums, gains)
    for n in range(len(gains)):
        gains[n] = np.sqrt(gains[n])
    around = box_blur(gains.reshape(1, rows, columns), surround).reshape(-1)
    for n in range(len(gains)):
        gains[n] = np.float32(1) / np.sqrt(gains[n] ** 2 + (np.float32(damping) * around[n]) ** 2 + np.float32(1))
    for k in range(len(out)):
        plane = out[k].reshape(-1)
        if k < count:
            for n in range(len(gains)):
                plane[n] = (plane[n] - np.float32(isotropy / count) * sums[n]) * gains[n] * np.float32(weights[0])
        else:
            part = responses[2 - k // count, k % count].reshape(-1)
            for n in range(len(gains)):
                plane[n] = part[n] * gains[n] * np.float32(weights[1] / floor)


@kernel
def _magnitude_jets(
    responses: np.ndarray, surround: int, damping: float, floor: float, lift: float, centring: float, out: np.ndarray
) -> None:
    count, rows, columns = out.shape
    gains = np.zeros(rows * columns, np.float32)
    _magnitudes(responses, floor, out, gains, np.zeros(rows * columns, np.float32))
    around = box_blur(gains.reshape(1, rows, columns), surround).reshape(-1)
    for n in range(len(gains)):
        gains[n] = np.float32(1) / (gains[n] + np.float32(damping) * around[n] + np.float32(count))
    for k in range(count):
        plane = out[k].reshape(-1)
        for n in range(len(gains)):
            plane[n] = np.sqrt((plane[n] + np.float32(lift)) * gains[n]) - np.float32(centring)
