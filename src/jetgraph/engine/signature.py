"""The solver for many graphs at once: each is a *signature*, which relaxes by whole steps on a picture's lattice.

Every object's box is stretched to the same square, so that objects of any shape relax side by side. A *frame* is the
affine map from that square, one unit wide and centred on the origin, to a picture's pixels.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from .deformation import Deformation, Grid
from .descriptor import Descriptor, Stack
from .field import Prior
from .fit import Fit, WeightedGrid
from .relax import FULL, NODE_STEP, lattice_side
from .scene import Patch, Scene, View

NODES = 12
SPACING = 1 / (NODES * NODE_STEP)
# Patch pixels to a lattice step, and the steps that a node may move.
STRIDE, REACH = 4, 4
# Softer graphs let impostors bend to fit; stiffer ones cannot follow a turned head or a drawn stroke.
STIFFNESS = 0.015
# The outer nodes see surroundings that differ from the example's and shy away from them, which would shrink the frame.
RIM_WEIGHT = 0.05
# Of a node, in the frame's units: how far from its true place a whole step leaves it.
NODE_NOISE = 0.02

PRIOR = Prior((1.0, 1.0))
GRID = Grid(PRIOR, (NODES, NODES), NODE_STEP * SPACING)
_RIM_WEIGHTS = np.pad(np.ones((NODES - 2, NODES - 2)), 1, constant_values=RIM_WEIGHT)

Lattices = Sequence[np.ndarray]
"""One for each descriptor that applies to the picture."""


@cache
def signature_type(stack: Stack) -> np.dtype:
    """For each descriptor, each node's vector and then its weight, which is 0 if the descriptor does not apply."""
    return np.dtype([("", "i1", (NODES, NODES, one.length + 1)) for one in stack.descriptors])


def frame_of(pose: np.ndarray, extent: tuple[float, float]) -> np.ndarray:
    return pose * (*extent, 1)


def lattices_at(stack: Stack, scene: Scene, frame: np.ndarray) -> Lattices:
    patch = Patch.at(scene, frame, (lattice_side(NODES, REACH),) * 2, SPACING, STRIDE, stack.radius)
    return [one.lattice(patch) for one in stack.on(scene).singly]


def mirrored(lattice: np.ndarray, descriptor: Descriptor) -> np.ndarray:
    order, signs = descriptor.mirror
    return lattice[[*order, -1], :, ::-1] * np.array([*signs, 1], np.float32)[:, None, None]


def scrambled(lattice: np.ndarray) -> np.ndarray:
    """The same texture without the layout: the quarters change places."""
    return np.roll(lattice, lattice.shape[1] // 2, axis=(1, 2))


def narrowed(lattice: np.ndarray, reach: int) -> np.ndarray:
    """The middle of a lattice, on which nodes move less far."""
    first = (lattice.shape[1] - (side := lattice_side(NODES, reach))) // 2
    return lattice[:, first : first + side, first : first + side]


def at_nodes(lattice: np.ndarray) -> np.ndarray:
    return narrowed(lattice, 0)[:, ::NODE_STEP, ::NODE_STEP]


def signature_of(stack: Stack, view: View) -> np.ndarray:
    signature = np.zeros((), signature_type(stack))
    weights = view.coverage(GRID.points * view.extent, min(view.extent) / NODES)
    lattices = lattices_at(stack, view.scene, frame_of(view.pose, view.extent))
    for name, lattice in zip(signature.dtype.names or (), lattices, strict=False):
        nodes = np.dstack([*at_nodes(lattice)[:-1], weights / max(weights.max(), 1e-6)])
        signature[name] = np.round(nodes.clip(-1, 1) * FULL)
    return signature


def layers(signatures: np.ndarray) -> list[np.ndarray]:
    """For each descriptor, int8 (graphs, NODES, NODES, its length + 1)."""
    return [signatures[name] for name in signatures.dtype.names or ()]


def details(signatures: np.ndarray) -> np.ndarray:
    """(graphs, descriptors): the variance of the nodes' vectors, which is near 0 for one that sees nothing."""
    variances = []
    for layer in layers(signatures):
        vectors, weights = np.split(layer.reshape(len(layer), NODES * NODES, -1) / FULL, [-1], axis=-1)
        weights /= weights.sum(axis=1, keepdims=True) + 1e-9
        variances.append((weights * (vectors - (weights * vectors).sum(axis=1, keepdims=True)) ** 2).sum(axis=(1, 2)))
    return np.transpose(variances)


def fit_of(frame: np.ndarray, shifts: np.ndarray, weights: np.ndarray, score: float) -> Fit:
    """From a graph's (2, NODES, NODES) shifts in lattice steps, and its nodes' weights."""
    weights = weights * _RIM_WEIGHTS / weights.max()
    field = PRIOR.field(PRIOR.regress(GRID.terms, shifts * SPACING, weights / NODE_NOISE**2))
    return WeightedGrid(GRID, weights).fit(Deformation(frame, field), score)
