"""The jets by which entries are told apart, and their elastic comparison with a picture.

Every entry's box is stretched to the same square graph, so that entries of any shape relax side by side. A *frame* is
the affine map from that square, one unit wide and centred on the origin, to a picture's pixels.
"""

from dataclasses import dataclass

import numpy as np

from ..elastic.jets import JetRecipe
from ..elastic.relax import NODE_STEP, Relaxed, Shape, lattice_side, relax, relax_block, shape_of, thread_scratch
from ..elastic.view import Scene, View, lattice_points
from ..gabor.filters import ORIENTATIONS
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, load, splat, store

# Fine bands survive changes of light; the coarsest is about a tenth of the object.
RECIPE = JetRecipe(
    wavelengths=(4.0, 6.0, 8.8), stride=4, sigma=4.0, surround=2, damping=0.2, floor=0.01, centring=0.12, lift=0.4
)
NODES = 12
SPACING = 1 / (NODES * NODE_STEP)
REACH = 4
# Softer graphs let impostors bend to fit; stiffer ones cannot follow a turned head or a drawn stroke.
STIFFNESS = 0.015
# Added before the logarithm, as a share of the mean brightness: it lifts shadows but not the noise in black.
SHADOW = 0.1

# The score's unit. With it unrelated objects score about 0, two faces 0.4, and two views of one face 0.6.
UNRELATED = 0.232

JET = len(RECIPE.wavelengths) * ORIENTATIONS
SHAPE: tuple[int, int, int] = (NODES, NODES, JET + 1)
NODE_POINTS = lattice_points(NODES, NODES, NODE_STEP * SPACING)
FULL = 127

_MIRRORED = [band + -k % ORIENTATIONS for band in range(0, JET, ORIENTATIONS) for k in range(ORIENTATIONS)] + [JET]


def frame_of(pose: np.ndarray, extent: tuple[float, float]) -> np.ndarray:
    return pose * (*extent, 1)


def lattice_at(scene: Scene, frame: np.ndarray) -> np.ndarray:
    """(side, side, JET + 1): the jets around the graph, each followed by −½ of its squared length."""
    side = lattice_side(NODES, REACH)
    patch = RECIPE.patch(scene, frame, side, side, SPACING)
    patch -= patch.min()
    patch *= 1 / (SHADOW * float(patch.mean()) + 1e-6 * scene.contrast + 1e-30)
    patch += 1
    np.log(patch, out=patch)
    jets = RECIPE.jets_of_patch(patch, float(patch[::4, ::4].std()) + 1e-3)
    lattice = np.empty((side, side, JET + 1), np.float32)
    lattice[..., :JET] = jets.transpose(1, 2, 0, 3).reshape(side, side, JET)
    lattice[..., JET] = np.einsum("bijk,bijk->ij", jets, jets) / -2
    return lattice


def lattice_of(view: View) -> np.ndarray:
    return lattice_at(view.scene, frame_of(view.pose, view.extent))


def mirrored(lattice: np.ndarray) -> np.ndarray:
    return lattice[:, ::-1].take(_MIRRORED, axis=-1)


def scrambled(lattice: np.ndarray) -> np.ndarray:
    """The same texture without the layout: the quarters change places."""
    return np.roll(lattice, len(lattice) // 2, axis=(0, 1))


def narrowed(lattice: np.ndarray, reach: int) -> np.ndarray:
    """The middle of a lattice, on which nodes move less far."""
    trim = (len(lattice) - lattice_side(NODES, reach)) // 2
    return lattice[trim : len(lattice) - trim, trim : len(lattice) - trim]


def at_nodes(lattice: np.ndarray) -> np.ndarray:
    return narrowed(lattice, 0)[::NODE_STEP, ::NODE_STEP]


def signature_of(view: View) -> np.ndarray:
    """int8 of `SHAPE`: each node's jet, then its weight."""
    nodes = at_nodes(lattice_of(view))
    nodes[..., JET] = view.coverage(NODE_POINTS * view.extent, min(view.extent) / NODES)
    nodes[..., JET] /= max(nodes[..., JET].max(), 1e-6)
    return np.round(np.clip(nodes, -1, 1) * FULL).astype(np.int8)


@dataclass(frozen=True, eq=False)
class Graphs:
    """Signatures, laid out for relaxation."""

    blocks: np.ndarray
    energies: np.ndarray
    """Each graph's weighted sum of squared jets."""
    weights: np.ndarray
    """(graphs, nodes)"""

    @classmethod
    def of(cls, signatures: np.ndarray) -> "Graphs":
        count = len(signatures)
        blocks = np.empty((-(-count // LANES), *SHAPE, LANES), np.float32)
        energies = np.empty(len(blocks) * LANES, np.float32)
        _unpack(signatures.reshape(count, -1), blocks.reshape(len(blocks), -1), energies)
        return cls(blocks, energies[:count], _weights(signatures))

    def compare(self, lattice: np.ndarray) -> tuple[np.ndarray, Relaxed]:
        """Each graph's distance, and its fit."""
        relaxed = relax(self.blocks, lattice, STIFFNESS)
        return distances_from(relaxed.energy[: len(self.energies)], self.energies, self.weights, lattice), relaxed


def screen(signatures: np.ndarray, lattice: np.ndarray) -> np.ndarray:
    """The distances of `Graphs.compare` alone. It works block by block, within the cache and without the GIL."""
    count, shape = len(signatures), shape_of((1, *SHAPE), lattice)
    relaxed, energies = np.empty((2, -(-count // LANES) * LANES), np.float32)
    _screen(shape, signatures.reshape(count, -1), lattice.ravel(), thread_scratch(shape), relaxed, energies)
    return distances_from(relaxed[:count], energies[:count], _weights(signatures), lattice)


def _weights(signatures: np.ndarray) -> np.ndarray:
    return signatures[..., JET].reshape(len(signatures), -1) * np.float32(1 / FULL)


def distances_from(relaxed: np.ndarray, energies: np.ndarray, weights: np.ndarray, lattice: np.ndarray) -> np.ndarray:
    """(Squared jet differences + strain) / (both sides' squared jets), in units of `UNRELATED`. A score is 1 less this.

    Unlike a cosine it counts detail that only one side has, whichever side that is.
    """
    theirs = -2 * np.einsum("gn,n->g", weights, at_nodes(lattice)[..., JET].reshape(-1))
    return np.maximum(energies - 2 * relaxed, 0) / (UNRELATED * (energies + theirs))


@kernel
def _screen(
    shape: Shape,
    signatures: np.ndarray,
    lattice: np.ndarray,
    scratch: np.ndarray,
    relaxed: np.ndarray,
    energies: np.ndarray,
) -> None:
    block, nodes = (
        np.empty((1, signatures.shape[1] * LANES), np.float32),
        np.empty(NODES * NODES * 3 * LANES, np.float32),
    )
    for first in range(0, len(signatures), LANES):
        _unpack(signatures[first : first + LANES], block, energies[first:])
        relax_block(shape, STIFFNESS, block[0], lattice, nodes, relaxed[first:], scratch)


@kernel
def _unpack(signatures: np.ndarray, blocks: np.ndarray, energies: np.ndarray) -> None:
    """Sixteen signatures become the lanes of a block, with each jet times its weight."""
    length = signatures.shape[1]
    values, spare = np.empty(LANES * length, np.int8), np.empty(LANES * length, np.int8)
    for index in range(len(blocks)):
        for n in range(LANES):
            signature, row = signatures[min(index * LANES + n, len(signatures) - 1)], values[n * length :]
            for k in range(length):
                row[k] = signature[k]
        for _ in range(2):  # four perfect shuffles transpose sixteen rows, and are far quicker than a strided copy
            _interleave(values, spare)
            _interleave(spare, values)
        block, energy = blocks[index], splat(0)
        for k in range(len(block)):
            block[k] = np.float32(values[k]) * np.float32(1 / FULL)
        for node in range(0, len(block), (JET + 1) * LANES):
            weight, squares = load(block, node + JET * LANES), splat(0)
            for at in range(node, node + JET * LANES, LANES):
                jets = load(block, at)
                squares += jets * jets
                store(block, at, weight * jets)
            energy += weight * squares
        store(energies, index * LANES, energy)


@kernel
def _interleave(values: np.ndarray, out: np.ndarray) -> None:
    first, second = values[: len(values) // 2], values[len(values) // 2 :]
    for k in range(len(first)):
        out[2 * k], out[2 * k + 1] = first[k], second[k]
