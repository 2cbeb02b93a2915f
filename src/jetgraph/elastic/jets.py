"""Jets that describe structure, whatever the light."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..gabor.filters import ORIENTATIONS, BandFilter
from ..runtime.kernels import kernel
from .view import Scene

# In envelope widths. Both sides of a comparison see the same cut, so it can be short.
REACH = 2.5


@dataclass(frozen=True)
class JetRecipe:
    """How jets are taken on a square lattice. Lengths are in pixels of the resampled patch."""

    wavelengths: tuple[float, ...]
    stride: int
    sigma: float = np.pi
    surround: int = 3
    """Lattice steps over which a jet's energy is compared with its neighbours'."""
    damping: float = 0.5
    """Jets with less than this share of their surround's energy stay short instead of being scaled up."""
    floor: float = 0.02
    """The same, as a share of the picture's contrast: it keeps noise on flat areas quiet."""
    centring: float = 0.25
    """Taken from each component, so that unrelated jets have a product near 0."""
    lift: float = 0.0
    """This share of the floor is added to each magnitude, so that a clean flat area and a noisy one look alike."""

    @cached_property
    def filters(self) -> list[BandFilter]:
        return [BandFilter.design(2 * np.pi / wavelength, self.sigma, REACH) for wavelength in self.wavelengths]

    def jets(self, scene: Scene, pose: np.ndarray, rows: int, columns: int, spacing: float) -> np.ndarray:
        """(bands, rows, columns, 8) at `lattice_points(rows, columns, spacing)`, which `pose` maps to the scene."""
        return self.jets_of_patch(self.patch(scene, pose, rows, columns, spacing), scene.contrast)

    def patch(self, scene: Scene, pose: np.ndarray, rows: int, columns: int, spacing: float) -> np.ndarray:
        """The resampled pixels that those jets are made from."""
        height, width = self.filters[-1].input_shape(rows, columns, self.stride)
        pixel = spacing / self.stride
        from_patch = np.array([[pixel, 0, -pixel * (width - 1) / 2], [0, pixel, -pixel * (height - 1) / 2], [0, 0, 1]])
        return scene.sample(pose @ from_patch, (height, width))

    def jets_of_patch(self, patch: np.ndarray, contrast: float) -> np.ndarray:
        (height, width), radius = patch.shape, self.filters[-1].radius
        rows, columns = ((side - 2 * radius - 1) // self.stride + 1 for side in patch.shape)
        out = np.empty((len(self.filters), rows, columns, ORIENTATIONS), np.float32)
        floor = self.floor * contrast + 1e-30
        for band, wavelets in enumerate(self.filters):
            trim = radius - wavelets.radius
            pixels = np.ascontiguousarray(patch[trim : height - trim, trim : width - trim])
            magnitudes = wavelets.magnitudes(pixels, self.stride)
            _normalise(magnitudes, self.surround, self.damping, floor, self.lift, self.centring, out[band])
        return out


@kernel
def box_mean(values: np.ndarray, radius: int, out: np.ndarray) -> None:
    """The mean over rows within `radius`, transposed: two calls make a square window."""
    rows, columns = values.shape
    total = np.empty(columns, np.float32)
    for i in range(rows):
        first, end = max(i - radius, 0), min(i + radius + 1, rows)
        for j in range(columns):
            total[j] = 0
        for k in range(first, end):
            for j in range(columns):
                total[j] += values[k, j]
        for j in range(columns):
            out[j, i] = total[j] / np.float32(end - first)


@kernel
def _normalise(
    magnitudes: np.ndarray, surround: int, damping: float, floor: float, lift: float, centring: float, out: np.ndarray
) -> None:
    rows, columns = magnitudes.shape[:2]
    energy, turned = np.empty((rows, columns), np.float32), np.empty((columns, rows), np.float32)
    around = np.empty((rows, columns), np.float32)
    for i in range(rows):
        for j in range(columns):
            total = np.float32(0)
            for k in range(ORIENTATIONS):
                total += magnitudes[i, j, k]
            energy[i, j] = total
    box_mean(energy, surround, turned)
    box_mean(turned, surround, around)
    for i in range(rows):
        for j in range(columns):
            gain = np.float32(1) / (energy[i, j] + np.float32(damping) * around[i, j] + np.float32(8 * floor))
            for k in range(ORIENTATIONS):
                out[i, j, k] = np.sqrt((magnitudes[i, j, k] + np.float32(lift * floor)) * gain) - np.float32(centring)
