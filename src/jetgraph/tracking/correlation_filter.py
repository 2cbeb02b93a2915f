"""A correlation filter that tells the object from its surroundings, and so catches fast motion."""

import numpy as np
from scipy import fft

from ..engine.features import SEARCHING
from ..engine.scene import Scene, View
from ..engine.search import smoothed_lattice

# Lattice steps across the object, and the surroundings on each side in the object's units.
STEPS = 14
MARGIN = 0.85
# Width of the wanted response, in lattice steps.
PEAK_WIDTH = 1.0
# The filter and the graph may disagree on the object's place by this many steps.
CENTRE = 2
# Share of the filter that each frame renews. Until then it is a plain mean, in which the first view counts for several.
RATE, FIRST_COUNT = 0.06, 4
# Added to every frequency's energy, as a share of their mean.
RIDGE = 0.2


class CorrelationFilter:
    """Ridge regression over all shifts of a window, solved frequency by frequency."""

    def __init__(self, view: View) -> None:
        columns, rows = (fft.next_fast_len(round((side + 2 * MARGIN) * STEPS), real=True) for side in view.extent)
        self._shape, self._stack = (rows, columns), SEARCHING.on(view.scene)
        self._window = np.outer(np.hanning(rows + 2)[1:-1], np.hanning(columns + 2)[1:-1]).astype(np.float32)
        self._shifts = np.stack(np.meshgrid(fft.fftfreq(columns, 1 / columns), fft.fftfreq(rows, 1 / rows)), axis=-1)
        self._centre = abs(self._shifts).max(axis=-1) <= CENTRE
        self._goal = fft.rfft2(np.exp(-(self._shifts**2).sum(axis=-1) / (2 * PEAK_WIDTH**2)).astype(np.float32))
        self.restart(self.spectra(view.scene, view.pose))

    def spectra(self, scene: Scene, pose: np.ndarray) -> np.ndarray:
        """Of the window about a pose."""
        return fft.rfft2(smoothed_lattice(scene, self._stack, pose, self._shape, STEPS) * self._window)

    def locate(self, scene: Scene, pose: np.ndarray) -> np.ndarray:
        """The pose, shifted to the strongest response in its window."""
        response = self._response(self.spectra(scene, pose))
        i, j = divmod(int(response.argmax()), self._shape[1])
        shift = self._shifts[i, j] + (_vertex(response[i], j), _vertex(response[:, j], i))
        moved = pose.copy()
        moved[:2, 2] += pose[:2, :2] @ shift / STEPS
        return moved

    def strength(self, spectra: np.ndarray) -> float:
        """The response about a window's centre: near 1 for the object as it was learnt, about 0.1 for anything else."""
        return float(self._response(spectra)[self._centre].max())

    def restart(self, spectra: np.ndarray) -> None:
        self._mean = np.zeros((self._stack.length, *spectra.shape[1:]), spectra.dtype)
        self._mean[: len(spectra)], self._energy, self._count = spectra, _energy(spectra), FIRST_COUNT

    def learn(self, spectra: np.ndarray) -> None:
        self._count += 1
        rate = max(RATE, 1 / self._count)
        self._mean[: len(spectra)] += rate * (spectra - self._mean[: len(spectra)])
        self._energy += rate * (_energy(spectra) - self._energy)

    def _response(self, spectra: np.ndarray) -> np.ndarray:
        gains = self._goal / (self._energy + RIDGE * self._energy.mean() + 1e-12)
        return fft.irfft2((spectra * self._mean[: len(spectra)].conj()).sum(axis=0) * gains, self._shape)


def _energy(spectra: np.ndarray) -> np.ndarray:
    return (spectra.real**2 + spectra.imag**2).sum(axis=0)


def _vertex(values: np.ndarray, at: int) -> float:
    """How far the top of a parabola through a circular row's highest value lies from it."""
    before, here, after = values[at - 1], values[at], values[(at + 1) % len(values)]
    return float((after - before) / (4 * here - 2 * before - 2 * after + 1e-12))
