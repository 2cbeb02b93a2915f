"""A correlation filter that tells the object from its surroundings, and so catches fast motion."""

import math

import numpy as np
from scipy import fft

from ..engine.features import SEARCHING
from ..engine.scene import Scene, View, lattice_points
from ..engine.search import smoothed_lattice

# Lattice steps across the object, unless that is more than so many to a pixel; and of the surroundings on each side.
STEPS, DENSEST, MARGIN = 18, 0.8, 18
# Width of the wanted response, in lattice steps.
PEAK_WIDTH = 1.3
# The filter covers this multiple of the box, for the sake of the outline.
SUPPORT = 1.15
# Share of the mean window that each frame renews. Until then it is a plain mean, in which the first counts for several.
RATE, FIRST_COUNT = 0.03, 4
# Share of the error on the newest window that is corrected at once.
NEWEST = 0.2
# Added to every frequency's energy, as a share of their mean.
RIDGE = 0.2
FIRST_STEPS = 6


class CorrelationFilter:
    """Least squares over all shifts of a window, by one preconditioned gradient step a frame.

    Its taps stay on the object, so the surroundings serve only as examples of what to ignore.
    """

    def __init__(self, view: View) -> None:
        self._steps = steps = min(STEPS, max(round(DENSEST * view.size), 4))
        columns, rows = (2 * fft.next_fast_len(round(side / 2 * steps + MARGIN), real=True) for side in view.extent)
        self.shape, self._stack = (rows, columns), SEARCHING.on(view.scene)
        self.points = lattice_points(rows, columns, 1 / steps)
        self.shifts = np.stack(np.meshgrid(fft.fftfreq(columns, steps / columns), fft.fftfreq(rows, steps / rows)), -1)
        """(rows, columns, 2): what each entry of a `response` stands for, in the object's units."""
        self._window = np.sqrt(np.outer(np.hanning(rows + 2), np.hanning(columns + 2))[1:-1, 1:-1], dtype=np.float32)
        self._goal = fft.rfft2(np.exp(-(self.shifts**2).sum(axis=-1) * (steps / PEAK_WIDTH) ** 2 / 2, dtype=np.float32))
        inside = (np.array(view.extent) * SUPPORT / 2 - abs(self.points)) * steps / 2 + 0.5
        self._support = inside.clip(0, 1).prod(axis=-1, dtype=np.float32)
        top, left = np.argwhere(self._support)[0]
        self._core = np.s_[:, top : rows - top, left : columns - left]
        self._taps = np.zeros((self._stack.length, rows, columns), np.float32)
        self._count = 0

    def response(self, scene: Scene, pose: np.ndarray) -> np.ndarray:
        """At each of the `shifts`: near 1 for the object as it was learnt, and about 0.1 for anything else."""
        return fft.irfft2((self._spectra(scene, pose) * self._gains).sum(axis=0), self.shape)

    def strength(self, scene: Scene, pose: np.ndarray) -> float:
        """The response without a shift, which costs far less."""
        taps = self._taps[self._core]
        vectors = smoothed_lattice(scene, self._stack, pose, taps.shape[1:], self._steps)
        return float(np.vdot(vectors, taps[: len(vectors)]))

    def learn(self, scene: Scene, pose: np.ndarray, weights: np.ndarray, share: float) -> None:
        """`weights` say how far each of the `points` is the object's, and `share` for how many frames this counts."""
        spectra = self._spectra(scene, pose)
        energy = (spectra.real**2 + spectra.imag**2).sum(axis=0)
        if is_first := not self._count:
            self._mean, self._energy, self._gains, self._count = spectra, energy, 0 * spectra, FIRST_COUNT
        self._count += math.ceil(share)
        rate = share * max(RATE, 1 / self._count)
        self._mean, self._energy = (
            self._mean + rate * (spectra - self._mean),
            self._energy + rate * (energy - self._energy),
        )
        scale = self._energy + (RIDGE * self._energy.mean() + 1e-12)
        for _ in range(FIRST_STEPS if is_first else 1):
            slope = self._mean * (self._error(self._mean) * ((1 - NEWEST * share) / scale))
            slope += spectra * (self._error(spectra) * (2 * NEWEST * share / (scale + energy)))
            self._taps = self._taps + fft.irfft2(slope, self.shape) * (self._support * weights)
            self._gains = fft.rfft2(self._taps).conj()

    def _error(self, spectra: np.ndarray) -> np.ndarray:
        return (self._goal - (spectra * self._gains).sum(axis=0)).conj()

    def _spectra(self, scene: Scene, pose: np.ndarray) -> np.ndarray:
        vectors, window = smoothed_lattice(scene, self._stack, pose, self.shape, self._steps), np.zeros_like(self._taps)
        np.multiply(vectors, self._window, out=window[: len(vectors)])  # a grey frame leaves the colours at 0
        return fft.rfft2(window)
