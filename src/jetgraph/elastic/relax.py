"""Elastic relaxation of grid graphs on one lattice of jets, sixteen graphs at a time.

A graph's energy is eq. 5 of the 1990 paper with the sign turned: the sum of its nodes' jet similarities, less
`stiffness` times the squared change of each edge. Every node may sit on any lattice point within `reach` of its place
in the rigid grid, so the similarities are computed once, as a volume, and relaxation only looks them up.
"""

from dataclasses import dataclass

import numpy as np

from ..kernels import kernel
from ..lanes import LANES, broadcast, if_greater, load, maximum, splat, store

# Lattice steps between neighbouring nodes.
NODE_STEP = 2
# Passes of node-by-node improvement after the first placement; more change next to nothing.
SWEEPS = 2
# A row's belief sums several nodes, and so do the edges between two rows.
COMB_STIFFNESS = 3.0


@dataclass(frozen=True, eq=False)
class Relaxed:
    """The outcome for each graph."""

    energy: np.ndarray
    shifts: np.ndarray
    """(graphs, rows, columns, 2): each node's (x, y) shift in lattice steps."""
    similarities: np.ndarray
    """(graphs, rows, columns)"""


def lattice_side(nodes: int, reach: int) -> int:
    """The lattice points along an axis with this many nodes."""
    return (nodes - 1) * NODE_STEP + 2 * reach + 1


def pack(graphs: np.ndarray) -> np.ndarray:
    """Rearrange (graphs, rows, columns, features) to (blocks, rows, columns, features, 16), as `relax` takes them."""
    blocks = np.zeros((-(-len(graphs) // LANES), *graphs.shape[1:], LANES), np.float32)
    for index, block in enumerate(blocks):
        members = graphs[index * LANES : (index + 1) * LANES]
        block[..., : len(members)] = np.moveaxis(members, 0, -1)
    return blocks


def relax(blocks: np.ndarray, lattice: np.ndarray, stiffness: float) -> Relaxed:
    """Fit packed graphs to a float32 (rows, columns, features) lattice. Its size sets the reach; see `lattice_side`.

    The similarity of a node and a lattice point is the dot product of their features.
    """
    count, rows, columns = blocks.shape[:3]
    side = len(lattice) - (rows - 1) * NODE_STEP
    if lattice.shape[1:] != (lattice_side(columns, side // 2), blocks.shape[3]) or side < 3 or side % 2 == 0:
        raise ValueError(f"A lattice of shape {lattice.shape} does not fit graphs of shape {blocks.shape[1:4]}.")
    nodes = np.empty((count, rows, columns, 3, LANES), np.float32)
    energy = np.empty((count, LANES), np.float32)
    _relax_blocks(blocks, np.ascontiguousarray(lattice), side, stiffness, nodes, energy)
    nodes = np.moveaxis(nodes, -1, 1).reshape(-1, rows, columns, 3)
    return Relaxed(energy.reshape(-1), nodes[..., :2] - side // 2, nodes[..., 2])


@kernel
def _relax_blocks(
    blocks: np.ndarray, lattice: np.ndarray, side: int, stiffness: float, nodes: np.ndarray, energy: np.ndarray
) -> None:
    rows, columns = blocks.shape[1:3]
    cell = side * side * LANES
    volume, beliefs = np.empty(rows * columns * cell, np.float32), np.empty(rows * columns * cell, np.float32)
    scratch = np.empty((max(rows, columns) + 3) * cell, np.float32)
    for block in range(len(blocks)):
        _similarity_volume(blocks[block], lattice, side, volume)
        # Each node hears of every other one through a comb: first along its row, then along the columns.
        for i in range(rows):
            _chain(volume, i * columns * cell, cell, columns, side, stiffness, scratch, beliefs)
        for j in range(columns):
            _chain(beliefs, j * cell, columns * cell, rows, side, stiffness * COMB_STIFFNESS, scratch, beliefs)
        _place_nodes(beliefs, side, 0.0, nodes[block])
        for _ in range(SWEEPS):
            _place_nodes(volume, side, stiffness, nodes[block])
        _energy(nodes[block], stiffness, energy[block])


@kernel
def _similarity_volume(graphs: np.ndarray, lattice: np.ndarray, side: int, volume: np.ndarray) -> None:
    """volume[node, y, x, graph], four places at a time."""
    rows, columns, features = graphs.shape[:3]
    places = side * side
    offsets = np.empty(places, np.intp)
    for place in range(places):
        offsets[place] = (place // side * lattice.shape[1] + place % side) * features
    for node in range(rows * columns):
        corner = NODE_STEP * (node // columns * lattice.shape[1] + node % columns) * features
        for group in range(0, places, 4):
            first = min(group, places - 4)
            p, q = corner + offsets[first], corner + offsets[first + 1]
            r, s = corner + offsets[first + 2], corner + offsets[first + 3]
            a = b = c = d = splat(0)
            for k in range(features):
                jets = load(graphs, (node * features + k) * LANES)
                a += jets * broadcast(lattice, p + k)
                b += jets * broadcast(lattice, q + k)
                c += jets * broadcast(lattice, r + k)
                d += jets * broadcast(lattice, s + k)
            at = (node * places + first) * LANES
            store(volume, at, a)
            store(volume, at + LANES, b)
            store(volume, at + 2 * LANES, c)
            store(volume, at + 3 * LANES, d)


@kernel
def _pass_on(scratch: np.ndarray, source: int, target: int, side: int, stiffness: float) -> None:
    """The best that a node can offer to each place of its neighbour, one step apart at most. Uses the first cell."""
    cost = splat(stiffness)
    for start, end, along, across in ((source, 0, LANES, side * LANES), (0, target, side * LANES, LANES)):
        for line in range(side):
            at = line * across
            before = here = load(scratch, start + at)
            for _ in range(side - 1):
                after = load(scratch, start + at + along)
                store(scratch, end + at, maximum(here, maximum(before, after) - cost))
                before, here, at = here, after, at + along
            store(scratch, end + at, maximum(here, before - cost))


@kernel
def _chain(
    values: np.ndarray,
    first: int,
    step: int,
    count: int,
    side: int,
    stiffness: float,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each node of a chain and each place, the chain's best energy with the node there (dynamic programming)."""
    cell = side * side * LANES
    offer, backward, forward = cell, 2 * cell, 3 * cell
    for at in range(0, cell, LANES):
        store(scratch, forward + at, splat(0))
        store(scratch, backward + at, splat(0))
    for n in range(count - 1):
        for at in range(0, cell, LANES):
            store(scratch, offer + at, load(values, first + n * step + at) + load(scratch, forward + n * cell + at))
        _pass_on(scratch, offer, forward + (n + 1) * cell, side, stiffness)
    for n in range(count - 1, -1, -1):
        for at in range(0, cell, LANES):
            onward = load(values, first + n * step + at) + load(scratch, backward + at)
            store(scratch, offer + at, onward)
            store(out, first + n * step + at, onward + load(scratch, forward + n * cell + at))
        _pass_on(scratch, offer, backward, side, stiffness)


@kernel
def _place_nodes(volume: np.ndarray, side: int, stiffness: float, nodes: np.ndarray) -> None:
    """Move one node after the other to its best place, given its neighbours. Nodes hold x, y and the similarity."""
    rows, columns = nodes.shape[:2]
    for i in range(rows):
        for j in range(columns):
            # Without stiffness the neighbours are not placed yet, and ties go to the rigid grid.
            mean_x = mean_y = splat(side // 2)
            pull = splat(1e-5)
            if stiffness > 0:
                mean_x = mean_y = splat(0)
                neighbours = 0
                for y, x in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
                    if 0 <= y < rows and 0 <= x < columns:
                        mean_x += load(nodes, (y * columns + x) * 3 * LANES)
                        mean_y += load(nodes, ((y * columns + x) * 3 + 1) * LANES)
                        neighbours += 1
                share = splat(1 / max(neighbours, 1))
                mean_x, mean_y, pull = mean_x * share, mean_y * share, splat(stiffness * neighbours)
            best = splat(-np.inf)
            best_x = best_y = splat(0)
            at = (i * columns + j) * side * side * LANES
            for y in range(side):
                in_row = splat(-np.inf)
                row_x = place_x = splat(0)
                for _ in range(side):
                    gain = load(volume, at) - pull * (place_x - mean_x) * (place_x - mean_x)
                    row_x, in_row = if_greater(gain, in_row, place_x, row_x), maximum(gain, in_row)
                    place_x, at = place_x + splat(1), at + LANES
                in_row -= pull * (splat(y) - mean_y) * (splat(y) - mean_y)
                best_x, best_y = if_greater(in_row, best, row_x, best_x), if_greater(in_row, best, splat(y), best_y)
                best = maximum(in_row, best)
            strain = (best_x - mean_x) * (best_x - mean_x) + (best_y - mean_y) * (best_y - mean_y)
            at = (i * columns + j) * 3 * LANES
            store(nodes, at, best_x)
            store(nodes, at + LANES, best_y)
            store(nodes, at + 2 * LANES, best + pull * strain)


@kernel
def _energy(nodes: np.ndarray, stiffness: float, out: np.ndarray) -> None:
    rows, columns = nodes.shape[:2]
    similarity = strain = splat(0)
    for i in range(rows):
        for j in range(columns):
            at = (i * columns + j) * 3 * LANES
            similarity += load(nodes, at + 2 * LANES)
            for other in (at - min(j, 1) * 3 * LANES, at - min(i, 1) * columns * 3 * LANES):
                dx, dy = load(nodes, at) - load(nodes, other), load(nodes, at + LANES) - load(nodes, other + LANES)
                strain += dx * dx + dy * dy
    store(out, 0, similarity - splat(stiffness) * strain)
