"""A correlation filter that tells the object from its surroundings, and so catches fast motion."""

import numpy as np
from scipy import fft

from ..elastic.jets import JetRecipe
from ..elastic.view import Scene, View, lattice_points
from ..pictures import load_grey
from ..warp import similarity_matrix

RECIPE = JetRecipe(wavelengths=(4.0, 8.0), stride=2, sigma=2.4, surround=3, damping=0.5, centring=0.25)
# Lattice steps across the object, and the surroundings on each side in the object's units.
STEPS = 14
MARGIN = 0.85
# Weights of brightness and hue beside the jets. They outlast a change of shape, which jets do not.
BRIGHTNESS, HUE = 0.4, 0.6
# Red or blue that differs from green by more than this share of the brightness counts no more.
FULL_HUE = 0.25
# Width of the wanted response, in lattice steps.
PEAK_WIDTH = 1.0
# The filter and the bunch may disagree on the object's place by this many steps.
CENTRE = 2
# Share of the filter that each frame renews. Until then it is a plain mean, in which the first view counts for several.
RATE, FIRST_COUNT = 0.06, 4
# Added to every frequency's energy, as a share of their mean.
RIDGE = 0.2


class ColourScene(Scene):
    """A scene that keeps its pixels for their colour."""

    def __init__(self, pixels: np.ndarray) -> None:
        super().__init__(load_grey(pixels))
        self.pixels = np.ascontiguousarray(pixels)

    def hues(self, points: np.ndarray) -> np.ndarray:
        """(2, rows, columns): red and blue less green, each the mean over four of the (2, 2·rows, 2·columns) points."""
        if self.pixels.ndim == 2:
            return np.zeros((2, points.shape[1] // 2, points.shape[2] // 2), np.float32)
        x, y = (
            (axis + 0.5).clip(0, side - 1).astype(np.intp) for axis, side in zip(points, self.shape[::-1], strict=True)
        )
        colours = self.pixels.reshape(-1, self.pixels.shape[2]).take(y * self.shape[1] + x, axis=0)
        red, green, blue = (colours[..., channel].astype(np.float32) for channel in range(3))
        hues = np.stack([red - green, blue - green])
        hues = hues[:, ::2] + hues[:, 1::2]
        return (hues[..., ::2] + hues[..., 1::2]) / 4


class Spotter:
    """Ridge regression over all shifts of a window, solved frequency by frequency."""

    def __init__(self, scene: ColourScene, view: View) -> None:
        columns, rows = (fft.next_fast_len(round((side + 2 * MARGIN) * STEPS), real=True) for side in view.extent)
        self._shape = rows, columns
        self._from_lattice = similarity_matrix(np.array([columns - 1, rows - 1]) / 2, np.zeros(2), 1 / STEPS)
        self._points = lattice_points(2 * rows, 2 * columns, 0.5 / STEPS).reshape(-1, 2).T.copy()
        self._window = np.outer(np.hanning(rows + 2)[1:-1], np.hanning(columns + 2)[1:-1]).astype(np.float32)
        self._shifts = np.stack(np.meshgrid(fft.fftfreq(columns, 1 / columns), fft.fftfreq(rows, 1 / rows)), axis=-1)
        self._centre = abs(self._shifts).max(axis=-1) <= CENTRE
        self._goal = fft.rfft2(np.exp(-(self._shifts**2).sum(axis=-1) / (2 * PEAK_WIDTH**2)).astype(np.float32))
        self.restart(self.look(scene, view.pose))

    def look(self, scene: ColourScene, pose: np.ndarray) -> np.ndarray:
        """The spectra of the window about a pose."""
        jets = RECIPE.jets(scene, pose, *self._shape, 1 / STEPS)
        planes = np.concatenate([*np.moveaxis(jets, -1, 1), self._tones(scene, pose)])
        planes *= self._window
        return fft.rfft2(planes)

    def spot(self, scene: ColourScene, pose: np.ndarray) -> np.ndarray:
        """The pose, shifted to the strongest response in its window."""
        response = self._response(self.look(scene, pose))
        i, j = divmod(int(response.argmax()), self._shape[1])
        shift = self._shifts[i, j] + (_vertex(response[i], j), _vertex(response[:, j], i))
        moved = pose.copy()
        moved[:2, 2] += pose[:2, :2] @ shift / STEPS
        return moved

    def strength(self, look: np.ndarray) -> float:
        """The response about a window's centre: near 1 for the object as it was learnt, about 0.1 for anything else."""
        return float(self._response(look)[self._centre].max())

    def restart(self, look: np.ndarray) -> None:
        self._mean, self._energy, self._count = look.copy(), _energy(look), FIRST_COUNT

    def learn(self, look: np.ndarray) -> None:
        self._count += 1
        rate = max(RATE, 1 / self._count)
        self._mean += rate * (look - self._mean)
        self._energy += rate * (_energy(look) - self._energy)

    def _response(self, look: np.ndarray) -> np.ndarray:
        gains = self._goal / (self._energy + RIDGE * self._energy.mean() + 1e-12)
        return fft.irfft2((look * self._mean.conj()).sum(axis=0) * gains, self._shape)

    def _tones(self, scene: ColourScene, pose: np.ndarray) -> np.ndarray:
        """Brightness and two hues, against the window's own."""
        weights = self._window / self._window.sum()
        grey = scene.sample(pose @ self._from_lattice, self._shape)
        mean = np.vdot(grey, weights)
        spread = np.sqrt(np.vdot((grey - mean) ** 2, weights)) + 0.1 * scene.contrast + 1e-20
        points = (pose[:2, :2] @ self._points + pose[:2, 2:]).reshape(2, 2 * self._shape[0], -1)
        hues = scene.hues(points) / (abs(grey) + abs(mean) / 2 + 1e-20)
        hues -= (hues * weights).sum(axis=(1, 2), keepdims=True)
        return np.concatenate([BRIGHTNESS * np.tanh((grey - mean) / spread)[None], HUE * np.tanh(hues / FULL_HUE)])


def _energy(spectra: np.ndarray) -> np.ndarray:
    return (spectra.real**2 + spectra.imag**2).sum(axis=0)


def _vertex(values: np.ndarray, at: int) -> float:
    """How far the top of a parabola through a circular row's highest value lies from it."""
    before, here, after = values[at - 1], values[at], values[(at + 1) % len(values)]
    return float((after - before) / (4 * here - 2 * before - 2 * after + 1e-12))
