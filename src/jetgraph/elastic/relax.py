"""Elastic relaxation of grid graphs on one lattice of jets, sixteen graphs at a time.

A graph's energy is eq. 5 of the 1990 paper with the sign turned: the sum of its nodes' jet similarities, less
`stiffness` times the squared change of each edge. Every node may sit on any lattice point within `reach` of its place
in the rigid grid, so the similarities are computed once, as a volume, and relaxation only looks them up.

The kernels from `relax_block` down allocate nothing and take flat arrays, so that they also compile for a GPU.
"""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, if_greater, load, maximum, splat, store

# Lattice steps between neighbouring nodes.
NODE_STEP = 2
# Passes of node-by-node improvement after the first placement; more change next to nothing.
SWEEPS = 2
# A row's belief sums several nodes, and so do the edges between two rows.
COMB_STIFFNESS = 3.0

Shape = tuple[int, int, int, int]
"""A graph's rows, columns and features, and the side of the square of places that a node may take."""

_thread = threading.local()


@dataclass(frozen=True, eq=False)
class Relaxed:
    """The outcome for each graph."""

    energy: np.ndarray
    nodes: np.ndarray
    """(blocks, rows, columns, 3, 16), as the kernel leaves them: x, y and the similarity."""
    reach: int

    @cached_property
    def shifts(self) -> np.ndarray:
        """(graphs, rows, columns, 2): each node's (x, y) shift in lattice steps."""
        return (self.nodes[..., :2, :] - self.reach).transpose(0, 4, 1, 2, 3).reshape(-1, *self.nodes.shape[1:3], 2)


def lattice_side(nodes: int, reach: int) -> int:
    """The lattice points along an axis with this many nodes."""
    return (nodes - 1) * NODE_STEP + 2 * reach + 1


def relax(blocks: np.ndarray, lattice: np.ndarray, stiffness: float) -> Relaxed:
    """Fit packed graphs to a float32 (rows, columns, features) lattice. Its size sets the reach; see `lattice_side`.

    `blocks` is (blocks, rows, columns, features, 16), with the graphs along its last axis. The similarity of a node and
    a lattice point is the dot product of their features.
    """
    rows, columns, _, side = shape = shape_of(blocks.shape, lattice)
    count = len(blocks)
    nodes = np.empty((count, rows * columns * 3 * LANES), np.float32)
    energy = np.empty((count, LANES), np.float32)
    _relax_blocks(
        shape, float(stiffness), blocks.reshape(count, -1), lattice.ravel(), nodes, energy, thread_scratch(shape)
    )
    return Relaxed(energy.reshape(-1), nodes.reshape(count, rows, columns, 3, LANES), side // 2)


def shape_of(blocks: tuple[int, ...], lattice: np.ndarray) -> Shape:
    """Of blocks with this array shape on this lattice. The kernels check no index, so this does."""
    rows, columns, features = blocks[1:4]
    side = len(lattice) - (rows - 1) * NODE_STEP
    if lattice.shape[1:] != (lattice_side(columns, side // 2), features) or side < 3 or side % 2 == 0:
        raise ValueError(f"A lattice of shape {lattice.shape} does not fit graphs of shape {blocks[1:4]}.")
    return rows, columns, features, side


def scratch_length(shape: Shape) -> int:
    """The floats that one block needs: the volume, the beliefs, and the messages along one chain."""
    rows, columns, _, side = shape
    return (2 * rows * columns + max(rows, columns) + 2) * side * side * LANES


def thread_scratch(shape: Shape) -> np.ndarray:
    """Kept between calls, which spares page faults, and aligned so that no vector straddles two cache lines."""
    if len(getattr(_thread, "scratch", ())) < scratch_length(shape):
        spare = np.empty(scratch_length(shape) + LANES, np.float32)
        _thread.scratch = spare[-spare.ctypes.data // spare.itemsize % LANES :]
    return _thread.scratch


@kernel
def _relax_blocks(
    shape: Shape,
    stiffness: float,
    blocks: np.ndarray,
    lattice: np.ndarray,
    nodes: np.ndarray,
    energy: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for block in range(len(blocks)):
        relax_block(shape, stiffness, blocks[block], lattice, nodes[block], energy[block], scratch)


@kernel
def relax_block(
    shape: Shape,
    stiffness: float,
    graphs: np.ndarray,
    lattice: np.ndarray,
    nodes: np.ndarray,
    energy: np.ndarray,
    scratch: np.ndarray,
) -> None:
    rows, columns, _, side = shape
    cell = side * side * LANES
    length = rows * columns * cell
    volume, beliefs, messages = scratch[:length], scratch[length : 2 * length], scratch[2 * length :]
    # Each node hears of every other one through a comb: first along its row, then along the columns.
    for i in range(rows):
        _similarity_volume(shape, graphs, lattice, i, volume)
        _chain(volume, i * columns * cell, cell, columns, side, stiffness, messages, beliefs)
    for j in range(columns):
        _chain(beliefs, j * cell, columns * cell, rows, side, stiffness * COMB_STIFFNESS, messages, beliefs)
    for sweep in range(SWEEPS + 1):
        _place_nodes(shape, volume if sweep else beliefs, stiffness if sweep else 0.0, nodes)
    _energy(shape, nodes, stiffness, energy)


@kernel
def _similarity_volume(shape: Shape, graphs: np.ndarray, lattice: np.ndarray, row: int, volume: np.ndarray) -> None:
    """volume[node, y, x, graph] for one row of nodes, in tiles of 3 × 3 places. The last ones may overlap."""
    _, columns, features, side = shape
    down = ((columns - 1) * NODE_STEP + side) * features
    for column in range(columns):
        node = row * columns + column
        for tile_y in range(0, side, 3):
            for tile_x in range(0, side, 3):
                y, x = min(tile_y, side - 3), min(tile_x, side - 3)
                top = (row * NODE_STEP + y) * down + (column * NODE_STEP + x) * features
                a0 = a1 = a2 = b0 = b1 = b2 = c0 = c1 = c2 = splat(0)
                for k in range(features):
                    jets, at = load(graphs, (node * features + k) * LANES), top + k
                    a0 += jets * broadcast(lattice, at)
                    a1 += jets * broadcast(lattice, at + features)
                    a2 += jets * broadcast(lattice, at + 2 * features)
                    b0 += jets * broadcast(lattice, at + down)
                    b1 += jets * broadcast(lattice, at + down + features)
                    b2 += jets * broadcast(lattice, at + down + 2 * features)
                    c0 += jets * broadcast(lattice, at + 2 * down)
                    c1 += jets * broadcast(lattice, at + 2 * down + features)
                    c2 += jets * broadcast(lattice, at + 2 * down + 2 * features)
                at = ((node * side + y) * side + x) * LANES
                for left, middle, right in ((a0, a1, a2), (b0, b1, b2), (c0, c1, c2)):
                    store(volume, at, left)
                    store(volume, at + LANES, middle)
                    store(volume, at + 2 * LANES, right)
                    at += side * LANES


@kernel
def _chain(
    values: np.ndarray,
    first: int,
    step: int,
    count: int,
    side: int,
    stiffness: float,
    messages: np.ndarray,
    out: np.ndarray,
) -> None:
    """For each node of a chain and each place, the chain's best energy with the node there (dynamic programming).

    A message is the best that the nodes on one side offer to each place, with neighbours one step apart at most.
    """
    line, cell, cost = side * LANES, side * side * LANES, splat(stiffness)
    backward, forward = cell, 2 * cell  # the first cell holds an offer that has been spread along x only
    for at in range(backward, forward + cell, LANES):
        store(messages, at, splat(0))
    for turn in range(2 * count - 1):
        is_back = turn >= count - 1
        n = 2 * count - 2 - turn if is_back else turn
        own, from_before = first + n * step, forward + n * cell
        source, target = (backward, backward) if is_back else (from_before, from_before + cell)
        for start in range(0, cell, line):
            before = here = splat(-np.inf)
            for at in range(start, start + line, LANES):
                after = load(values, own + at) + load(messages, source + at)
                if is_back:
                    store(out, own + at, after + load(messages, from_before + at))
                if at > start:
                    store(messages, at - LANES, maximum(here, maximum(before, after) - cost))
                before, here = here, after
            store(messages, start + line - LANES, maximum(here, before - cost))
        for at in range(0, cell, LANES):
            above, below = at - line if at >= line else at, at + line if at + line < cell else at
            beside = maximum(load(messages, above), load(messages, below))
            store(messages, target + at, maximum(load(messages, at), beside - cost))


@kernel
def _place_nodes(shape: Shape, volume: np.ndarray, stiffness: float, nodes: np.ndarray) -> None:
    """Move one node after the other to its best place, given its neighbours. Nodes hold x, y and the similarity."""
    rows, columns, _, side = shape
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
def _energy(shape: Shape, nodes: np.ndarray, stiffness: float, out: np.ndarray) -> None:
    rows, columns, _, _ = shape
    similarity = strain = splat(0)
    for i in range(rows):
        for j in range(columns):
            at = (i * columns + j) * 3 * LANES
            similarity += load(nodes, at + 2 * LANES)
            for other in (at - min(j, 1) * 3 * LANES, at - min(i, 1) * columns * 3 * LANES):
                dx, dy = load(nodes, at) - load(nodes, other), load(nodes, at + LANES) - load(nodes, other + LANES)
                strain += dx * dx + dy * dy
    store(out, 0, similarity - splat(stiffness) * strain)
