"""The wavelets, and the subspace of pictures that they span."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...example import Box
from ...pyramid import Pyramid

# Share of G's mean diagonal that is added to it: two wavelets may have been fitted to nearly the same place.
RIDGE = 1e-6
FROM_FOURFOLD = np.array([[1, 0, -1.5], [0, 1, -1.5], [0, 0, 4]]) / 4


def wavelet_axes(wavelet: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points in a wavelet's own units: u runs along its wave and v along its crest."""
    centre_x, centre_y, angle, scale_u, scale_v = wavelet
    x, y, cos, sin = x - centre_x, y - centre_y, np.cos(angle), np.sin(angle)
    return scale_u * (cos * x + sin * y), scale_v * (cos * y - sin * x)


def odd_wavelet(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.exp(-(u * u + v * v) / 2) * np.sin(u)


def sample_view(picture: Pyramid, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """`picture.sample`, taken at four times the size and shrunk, so that its blur is the same at every scale."""
    return Pyramid(picture.sample(matrix @ FROM_FOURFOLD, (4 * shape[0], 4 * shape[1]))).level(2)


@dataclass(frozen=True, eq=False)
class WaveletNetwork:
    """An example's box as a small template, and the wavelets that were fitted to it, coarse ones first."""

    wavelets: np.ndarray
    """N×5 in the template's pixels: centre x and y, angle in radians with y down, and the two inverse widths."""
    template: np.ndarray
    support: np.ndarray
    """Of the template's shape, true on the object."""
    to_example: np.ndarray
    """3×3, from the template's pixels to the example's."""
    box: Box

    @cached_property
    def functions(self) -> np.ndarray:
        """N × pixels: the wavelets on the support. The box cuts some short, so each one's mean is taken off."""
        y, x = np.nonzero(self.support)
        values = np.array([odd_wavelet(*wavelet_axes(wavelet, x, y)) for wavelet in self.wavelets])
        return values - values.mean(axis=1, keepdims=True)

    @cached_property
    def gram(self) -> np.ndarray:
        """G, the wavelets' inner products."""
        gram = self.functions @ self.functions.T
        return gram + RIDGE * gram.diagonal().mean() * np.eye(len(gram))

    @cached_property
    def basis(self) -> np.ndarray:
        """N × pixels, orthonormal: distances between projections on it are (v − w)ᵀG(v − w).

        Its first n rows span the first n wavelets.
        """
        return np.linalg.solve(np.linalg.cholesky(self.gram), self.functions)

    def view(self, picture: Pyramid, pose: np.ndarray) -> np.ndarray:
        """The picture in the template's frame. `pose` is 3×3, from the example's pixels to the picture's."""
        return sample_view(picture, pose @ self.to_example, self.support.shape)

    def weights(self, view: np.ndarray | None = None) -> np.ndarray:
        """G⁻¹·⟨ψ, view⟩: the weights that best draw a view, by default the template."""
        return np.linalg.solve(self.gram, self.functions @ (self.template if view is None else view)[self.support])

    def reconstruct(self, view: np.ndarray | None = None) -> np.ndarray:
        """What the network keeps of a view, by default the template: its mean plus the weighted wavelets."""
        view = self.template if view is None else view
        drawn = np.full(view.shape, view[self.support].mean(), np.float64)
        drawn[self.support] += self.weights(view) @ self.functions
        return drawn
