"""Jets of colour: how a place differs in hue from its surround, and the edges between hues."""

import numpy as np

from ..gabor.filters import blur
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, load_first, splat, sqrt, store_first
from .descriptor import Descriptor
from .scene import Patch, Scene

# Share of the surround's chroma that is taken away. The light's colour goes with it; the rest tells tints apart.
ADAPTATION = 0.93
# A jet is scaled to full length, unless its chroma is weak beside this.
FLOOR = 0.4
# Of the edges against the chroma itself.
EDGE_WEIGHT = 0.7

_SURROUND = np.full(5, 1 / 5, np.float32)


class ColourJets(Descriptor):
    """For both axes of the chroma: its value, and its slopes along x and y."""

    groups = [0] * 6
    mirror = range(6), [1, -1, 1] * 2

    def __init__(self, radius: int, weight: float) -> None:
        """The radius is that of the slopes, and a multiple of the stride. The surround reaches eight times as far."""
        self.radius, self.weight = radius, weight

    def applies_to(self, scene: Scene) -> bool:
        return scene.chroma is not None

    def fill(self, patch: Patch, out: np.ndarray) -> None:
        assert patch.scene.chroma
        (rows, columns), ring, first = patch.shape, self.radius // patch.stride, patch.margin - self.radius
        places = patch.places[:, first :: patch.stride, first :: patch.stride][
            :, : rows + 2 * ring, : columns + 2 * ring
        ]
        chroma = patch.scene.chroma.sample_at(places, patch.pixel * self.radius)
        _colour_jets(chroma, blur(chroma, _SURROUND, 4 * ring), ring, ADAPTATION, EDGE_WEIGHT, FLOOR, self.weight, out)


@kernel
def _colour_jets(
    chroma: np.ndarray,
    surround: np.ndarray,
    ring: int,
    adaptation: float,
    edges: float,
    floor: float,
    weight: float,
    out: np.ndarray,
) -> None:
    (height, width), (rows, columns) = chroma.shape[1:], out.shape[1:]
    for i in range(rows):
        for j in range(0, columns, LANES):
            at, count = (i + ring) * width + ring + j, columns - j
            red = _axis(chroma, surround, at, ring, count, adaptation, edges)
            blue = _axis(chroma, surround, at + height * width, ring, count, adaptation, edges)
            squares = splat(floor * floor)
            for value in red + blue:
                squares += value * value
            gain, at = sqrt(splat(weight) / squares), i * columns + j
            for value in red + blue:
                store_first(out, at, value * gain, count)
                at += rows * columns


@kernel
def _axis(
    chroma: np.ndarray, surround: np.ndarray, at: int, ring: int, count: int, adaptation: float, edges: float
) -> tuple:
    below = ring * chroma.shape[2]
    return (
        load_first(chroma, at, count) - splat(adaptation) * load_first(surround, at, count),
        splat(edges) * (load_first(chroma, at + ring, count) - load_first(chroma, at - ring, count)),
        splat(edges) * (load_first(chroma, at + below, count) - load_first(chroma, at - below, count)),
    )
