"""An example's grid graph, and its elastic fit at candidate poses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .jets import JetRecipe
from .relax import NODE_STEP, lattice_side, pack, relax
from .view import Scene, View, lattice_points

RECIPE = JetRecipe(wavelengths=(4.0, 8.0), stride=2, sigma=2.8, surround=2, damping=0.5, centring=0.25)
# Lattice steps across an object, and how many of them a node may move.
STEPS = 24
REACH = 3
STIFFNESS = 0.015
# Pull of the affine fit toward the pose it starts from, as a share of the nodes' weight.
POSE_PRIOR = 0.004


@dataclass(frozen=True, eq=False)
class Fit:
    """A graph relaxed at one pose."""

    score: float
    """1 for equal jets and no strain, about 0 for unrelated ones."""
    pose: np.ndarray
    """The affine part of the fit."""
    nodes: np.ndarray
    """(rows, columns, 2) in the object's units."""
    places: np.ndarray
    """Where those nodes lie in the picture."""
    weights: np.ndarray


def features(jets: np.ndarray) -> np.ndarray:
    """(bands, rows, columns, 8) as (rows, columns, bands · 8)."""
    return np.moveaxis(jets, 0, 2).reshape(*jets.shape[1:3], -1)


class Graph:
    """The example is the lattice and each candidate a graph on it, so that sixteen candidates relax at once."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.columns, self.rows = (max(2, math.ceil(side * STEPS / NODE_STEP - 0.25)) for side in view.extent)
        self.nodes = lattice_points(self.rows, self.columns, NODE_STEP / STEPS)
        self.coverage = view.coverage(self.nodes, NODE_STEP / STEPS)
        shape = lattice_side(self.rows, REACH), lattice_side(self.columns, REACH)
        jets = features(RECIPE.jets(view.scene, view.pose, *shape, 1 / STEPS))
        energy = (jets**2).sum(axis=-1, keepdims=True)
        self.lattice = np.concatenate([jets, energy / -2], axis=-1)
        self.energy = float((energy[REACH:-REACH:NODE_STEP, REACH:-REACH:NODE_STEP, 0] * self.coverage).sum())

    def fit(self, scene: Scene, poses: Sequence[np.ndarray]) -> list[Fit]:
        shape = lattice_side(self.rows, 0), lattice_side(self.columns, 0)
        jets = np.stack(
            [features(RECIPE.jets(scene, pose, *shape, 1 / STEPS)[:, ::NODE_STEP, ::NODE_STEP]) for pose in poses]
        )
        graphs = np.concatenate([jets, np.ones_like(jets[..., :1])], axis=-1) * self.coverage[..., None]
        relaxed = relax(pack(graphs), self.lattice, STIFFNESS)
        energies = np.einsum("grck,grck->g", graphs[..., :-1], jets)
        fits = []
        for pose, energy, total, shifts in zip(poses, energies, relaxed.energy, relaxed.shifts, strict=False):
            score = 1 + (2 * total - energy) / (energy + self.energy)
            nodes = self.nodes + shifts / STEPS
            places = self.nodes @ pose[:2, :2].T + pose[:2, 2]
            fits.append(
                Fit(float(score), pose @ fit_affine(nodes, self.nodes, self.coverage), nodes, places, self.coverage)
            )
        return fits


def fit_affine(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted least-squares 3×3 map between points in object units, held near the identity."""
    weights = weights.reshape(-1, 1) / weights.sum()
    design = np.ones((len(weights), 3))
    design[:, :2] = sources.reshape(-1, 2)
    weighted = (design * weights).T
    matrix = np.eye(3)
    matrix[:2] += np.linalg.solve(
        weighted @ design + POSE_PRIOR * np.eye(3), weighted @ (targets - sources).reshape(-1, 2)
    ).T
    return matrix
