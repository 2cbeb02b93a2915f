"""The network's patches as a descriptor. It runs once on a window of a scene, and lattices are resampled from that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ..engine.descriptor import Descriptor
from ..engine.scene import Patch, Scene, View
from ..pictures.pixels import BLUE, RED
from ..pyramid import Pyramid, affine_places
from ..warp import similarity_matrix, size_and_angle
from .network import PATCH, Network

# Patches in a whole picture, and at most so many of the network's pixels to one of the picture's.
WHOLE_PATCHES, MAGNIFICATION = 640, 2.5
# Patches in the window about an object, and its margin in the object's sizes.
WINDOW_PATCHES, MARGIN = 400, 0.4
# Patches along each side of an object that is embedded whole.
EMBEDDED_SIDE = 16
# Percent of the brightness at either end that is clipped.
CLIPPED = 0.2
# A window's pose is rounded to this factor, these degrees and whole patches, so that near poses share it.
SIZE_STEP, ANGLE_STEP = 2 ** (1 / 4), 15
# Channels that are kept, and what a vector counts for beside a jet. Twice the channels place points no better.
LENGTH, WEIGHT = 48, 4.5

_windows: WeakKeyDictionary[Scene, dict[tuple, PatchMap]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class PatchMap:
    """What the network made of a window."""

    vectors: np.ndarray
    """(rows, columns, channels)."""
    matrix: np.ndarray
    """From (column, row) to the scene's pixels."""

    @classmethod
    def of(cls, network: Network, scene: Scene, matrix: np.ndarray, counts: np.ndarray) -> PatchMap:
        """With `counts` patches along x and y."""
        return cls(network.patches(_colours(scene, matrix, (int(counts[1]), int(counts[0])))), matrix)

    @classmethod
    def whole(cls, network: Network, scene: Scene) -> PatchMap:
        step = max(
            math.sqrt(math.prod(scene.shape) / WHOLE_PATCHES), max(scene.shape) / WHOLE_PATCHES, PATCH / MAGNIFICATION
        )
        counts = np.maximum(np.ceil(np.array(scene.shape[::-1]) / step - 0.25), 1)
        matrix = similarity_matrix((counts - 1) / 2, (np.array(scene.shape[::-1]) - 1) / 2, step)
        return cls.of(network, scene, matrix, counts)

    @classmethod
    def around(cls, network: Network, scene: Scene, pose: np.ndarray, extent: tuple[float, float]) -> PatchMap:
        """Of an object at a pose, which the network sees upright."""
        sides = np.array(extent) + 2 * MARGIN
        step = math.sqrt(sides.prod() / WINDOW_PATCHES)
        counts = np.maximum(np.round(sides / step), 1)
        size, angle, mirrored = size_and_angle(pose)
        size = SIZE_STEP ** round(math.log(max(size * step, 0.1), SIZE_STEP))
        centre = np.round(pose[:2, 2] / size) * size
        matrix = similarity_matrix((counts - 1) / 2, centre, size, ANGLE_STEP * round(angle / ANGLE_STEP), mirrored)
        known, key = _windows.setdefault(scene, {}), (network, matrix.tobytes(), *counts)
        if key not in known:
            known[key] = cls.of(network, scene, matrix, counts)
        return known[key]

    @property
    def step(self) -> float:
        """The scene's pixels to a patch."""
        return size_and_angle(self.matrix)[0]


def embedding(network: Network, view: View) -> np.ndarray:
    """One vector of unit length for a whole object. Its box is squeezed into a square, as pictures were in training."""
    matrix = view.pose @ np.diag([*np.divide(view.extent, EMBEDDED_SIDE), 1])
    matrix = matrix @ similarity_matrix(np.full(2, (EMBEDDED_SIDE - 1) / 2), np.zeros(2))
    return unit_vectors(network.embedding(_colours(view.scene, matrix, (EMBEDDED_SIDE, EMBEDDED_SIDE))))


def _colours(scene: Scene, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Uint8 (3, height, width) of a lattice of patches, stretched so that neither bit depth nor exposure counts."""
    matrix = matrix @ similarity_matrix(np.full(2, (PATCH - 1) / 2), np.zeros(2), 1 / PATCH)
    places, step = affine_places(matrix, (shape[0] * PATCH, shape[1] * PATCH)), size_and_angle(matrix)[0]
    grey = scene.sample_at(places, step)
    colours = np.stack([grey] * 3)
    if scene.chroma:
        red, blue = np.exp(scene.chroma.sample_at(places, step))
        colours = np.stack([red, np.ones_like(red), blue]) * (grey / (1 + RED * (red - 1) + BLUE * (blue - 1)))
    low, high = np.percentile(colours[:, ::3, ::3], (CLIPPED, 100 - CLIPPED))
    return np.rint((colours - low) * (255 / max(high - low, scene.contrast))).clip(0, 255).astype(np.uint8)


class PatchScene(Scene):
    """A scene with a lattice of patches' vectors."""

    def __init__(self, scene: Scene, vectors: Pyramid, to_lattice: np.ndarray) -> None:
        vars(self).update(vars(scene))
        self.vectors, self.to_lattice = vectors, to_lattice

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "vectors": self.vectors, "to_lattice": self.to_lattice}

    def vectors_at(self, places: np.ndarray, step: float) -> np.ndarray:
        """See `sample_at`."""
        (a, b, x), (c, d, y) = self.to_lattice[:2].tolist()
        at = np.stack([a * places[0] + b * places[1] + x, c * places[0] + d * places[1] + y])
        return self.vectors.sample_at(at, step * math.sqrt(abs(a * d - b * c)))

    def resampled(self, places: np.ndarray, step: float) -> PatchScene:
        vectors = Pyramid(self.vectors_at(places[:, ::2, ::2], 2 * step))
        return PatchScene(super().resampled(places, step), vectors, np.diag([0.5, 0.5, 1]))


class Patches(Descriptor):
    """The network's vectors at unit length, along the principal axes of the examples' own."""

    radius, weight = 0, WEIGHT

    def __init__(self, examples: Sequence[PatchMap]) -> None:
        vectors = np.concatenate([one.vectors.reshape(-1, one.vectors.shape[2]) for one in examples])
        units = unit_vectors(vectors)
        self._basis = np.linalg.eigh(units.T @ units)[1][:, ::-1][:, :LENGTH] * np.float32(math.sqrt(self.weight))
        self.groups = [0] * self._basis.shape[1]

    def laid_on(self, scene: Scene, patches: PatchMap) -> PatchScene:
        vectors = np.moveaxis(unit_vectors(patches.vectors) @ self._basis, -1, 0)
        return PatchScene(scene, Pyramid(vectors), np.linalg.inv(patches.matrix))

    def fill(self, patch: Patch, out: np.ndarray) -> None:
        assert isinstance(patch.scene, PatchScene)
        places = patch.places[:, patch.margin :: patch.stride, patch.margin :: patch.stride]
        out[:] = patch.scene.vectors_at(places[:, : patch.shape[0], : patch.shape[1]], patch.pixel * patch.stride)


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
