"""The paper's two domains: stored object graphs, and the jets of the picture to be recognised."""

import math
import threading
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...example import Box
from ...gabor import BANK_1990, gabor_jets
from ...pyramid import Pyramid
from ...warp import transform_points
from .kernels import PADDING
from .settings import DEFAULT_SETTINGS, DiffusionSettings

# Zooms are rounded to this many steps an octave, so that entries of like size share a probe's transform.
ZOOM_STEPS = 4
# A probe is shrunk to this many working pixels at most, whose jets take 100 MB.
MAX_PIXELS = 2**19
# Transforms that a probe keeps.
MAX_KEPT = 4
# The picture around the box, in shares of its side, that an object's jets and their sums are taken from.
CONTEXT = 0.5


@dataclass(frozen=True, eq=False)
class ObjectGraph:
    """A rectangular grid of jets. Node [i, j] lies at `origin + spacing · (j, i)` in the example's pixels."""

    jets: np.ndarray
    """(rows, columns, bands · orientations)."""
    present: np.ndarray
    """(rows, columns): false off the object's mask."""
    origin: np.ndarray
    spacing: float
    zoom: float
    """Working pixels to a pixel of the example."""
    box: Box
    picture_side: float
    """Geometric mean of the example picture's sides."""

    @property
    def nodes(self) -> np.ndarray:
        """(rows, columns, 2) in the example's pixels."""
        return self.origin + self.spacing * _lattice(*self.present.shape)


@dataclass(frozen=True, eq=False)
class ImageDomain:
    """The jets at every pixel of a picture that was resampled by `zoom`."""

    values: np.ndarray
    """The (rows, columns, bands, orientations) jets, flat, between two runs of `PADDING` zeros."""
    shape: tuple[int, int]
    zoom: float


class Probe:
    """A float32 H×W picture to be recognised. Its transforms are made when first needed and shared by all graphs."""

    def __init__(self, grey: np.ndarray) -> None:
        self.shape: tuple[int, int] = grey.shape
        self._pyramid = Pyramid(grey)
        self._domains: dict[float, ImageDomain] = {}
        self._lock = threading.Lock()

    def at(self, zoom: float) -> ImageDomain:
        """The transform nearest to this zoom."""
        zoom = _rounded(min(zoom, math.sqrt(MAX_PIXELS / math.prod(self.shape))))
        with self._lock:
            if zoom not in self._domains:
                if len(self._domains) == MAX_KEPT:
                    self._domains.popitem()
                jets = _jets(self._pyramid, zoom, np.zeros(2), np.array(self.shape[::-1]))
                self._domains[zoom] = ImageDomain(np.pad(jets.ravel(), PADDING), jets.shape[:2], zoom)
            return self._domains[zoom]


def build_graph(
    grey: np.ndarray, box: Box, mask: np.ndarray | None = None, settings: DiffusionSettings = DEFAULT_SETTINGS
) -> ObjectGraph:
    """Lay the grid over a box of a float32 H×W picture, and store the jets at its nodes."""
    corner, size, extent = np.array(box[:2], float), np.array(box[2:], float), np.array(grey.shape[::-1])
    side = math.sqrt(size.prod())
    zoom = _rounded(settings.side / side)
    low = np.maximum(np.floor(corner - CONTEXT * side), 0)
    jets = _jets(Pyramid(grey), zoom, low, np.minimum(corner + size + CONTEXT * side, extent) - low)

    spacing = max(round(settings.spacing), 1)
    columns, rows = np.maximum(size * zoom // spacing, 2).astype(int)
    to_picture = _to_picture(zoom, low)
    centre = transform_points(np.linalg.inv(to_picture), corner + (size - 1) / 2)
    working = np.round(centre - spacing * (np.array([columns, rows]) - 1) / 2) + spacing * _lattice(rows, columns)
    nodes = transform_points(to_picture, working)
    node_jets = _nearest(jets, working).reshape(rows, columns, -1)
    present = np.ones((rows, columns), bool) if mask is None else _nearest(mask, nodes)
    if not present.any():  # a mask so thin that it slips between the nodes
        present = ~present
    if not node_jets[present].any():
        raise InputError("The example is flat, so there is nothing to match; give a box that holds the object.")
    return ObjectGraph(node_jets, present, nodes[0, 0], spacing / zoom, zoom, box, math.sqrt(grey.size))


def _jets(pyramid: Pyramid, zoom: float, corner: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Eq. 3 and 4 on part of a picture: magnitudes, each band divided by its mean over positions and orientations."""
    width, height = np.maximum(np.round(size * zoom), 1).astype(int)
    pixels = pyramid.sample(_to_picture(zoom, corner), (height, width))
    jets = gabor_jets(pixels - pixels[0, 0], 1, BANK_1990)  # exact zeros for a flat picture
    means = jets.reshape(height * width, -1).mean(axis=0).reshape(BANK_1990.bands, -1).mean(axis=1, keepdims=True)
    jets /= np.where(means > 0, means, 1)
    return jets


def _to_picture(zoom: float, corner: np.ndarray) -> np.ndarray:
    x, y = corner + 0.5 / zoom - 0.5
    return np.array([[1 / zoom, 0, x], [0, 1 / zoom, y], [0, 0, 1]])


def _rounded(zoom: float) -> float:
    return 2 ** (round(ZOOM_STEPS * math.log2(zoom)) / ZOOM_STEPS)


def _lattice(rows: int, columns: int) -> np.ndarray:
    return np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=-1)


def _nearest(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    indices = np.clip(np.round(points), 0, np.array(values.shape[1::-1]) - 1).astype(int)
    return values[indices[..., 1], indices[..., 0]]
