"""Elastic relaxation of grid graphs on one lattice, sixteen graphs at a time.

A graph's cost is eq. 5 of the 1990 paper: the weighted squared differences between its nodes' vectors and the
picture's, plus `stiffness` times the squared change of each edge. Every node may sit on any lattice point within reach
of its place in the rigid grid, so the differences are computed once, as a volume, and relaxation only looks them up.

The kernels from `relax_block` down allocate nothing and take flat arrays, so that they also compile for a GPU.
"""

import threading

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, if_greater, load, load_bytes, maximum, splat, store

# Lattice steps between neighbouring nodes.
NODE_STEP = 2
# Passes of node-by-node improvement after the first placement; more change next to nothing.
SWEEPS = 2
# A row's belief sums several nodes, and so do the edges between two rows.
COMB_STIFFNESS = 3.0
# What a graph's bytes hold for 1.
FULL = 127

Shape = tuple[int, int, int, int]
"""A graph's rows, columns and channels with the weight, and the side of the square of places that a node may take."""

_thread = threading.local()


def lattice_side(nodes: int, reach: int) -> int:
    """The lattice points along an axis with this many nodes."""
    return (nodes - 1) * NODE_STEP + 2 * reach + 1


def relax(graphs: np.ndarray, lattice: np.ndarray, stiffness: float) -> tuple[np.ndarray, np.ndarray]:
    """Each graph's distance from a `Stack.lattice`, and its nodes' (2, rows, columns) shifts in lattice steps.

    `graphs` is int8 (count, rows, columns, channels + 1): each node's vector, then its weight. The lattice's size sets
    the reach; see `lattice_side`. A distance is the cost over both sides' squared vectors. Unlike a cosine it counts
    detail that only one side has, whichever side that is.
    """
    rows, columns, _, _ = shape = shape_of(graphs.shape, lattice)
    distances = np.empty(-(-len(graphs) // LANES) * LANES, np.float32)
    shifts = np.empty((len(graphs), 2, rows, columns), np.int8)
    _relax(shape, float(stiffness), flat_graphs(graphs), lattice.ravel(), _thread_scratch(shape), distances, shifts)
    return distances[: len(graphs)], shifts


def flat_graphs(graphs: np.ndarray) -> np.ndarray:
    flat = np.ascontiguousarray(graphs, np.int8).reshape(len(graphs), -1)
    flat.flags.writeable = False  # on this view alone, so that one compiled kernel serves every array
    return flat


def shape_of(graphs: tuple[int, ...], lattice: np.ndarray) -> Shape:
    """Of graphs with this array shape on this lattice. The kernels check no index, so this does."""
    rows, columns, channels = graphs[1:]
    side = lattice.shape[1] - (rows - 1) * NODE_STEP
    if lattice.shape[::2] != (channels, lattice_side(columns, side // 2)) or side < 3 or side % 2 == 0:
        raise ValueError(f"A lattice of shape {lattice.shape} does not fit graphs of shape {graphs[1:]}.")
    return rows, columns, channels, side


def scratch_length(shape: Shape) -> int:
    """The floats that one block needs: the nodes, the volume, the beliefs, and the messages along one chain."""
    rows, columns, _, side = shape
    return (3 * rows * columns + (2 * rows * columns + max(rows, columns) + 2) * side * side) * LANES


def _thread_scratch(shape: Shape) -> np.ndarray:
    """Kept between calls, which spares page faults, and aligned so that no vector straddles two cache lines."""
    if len(getattr(_thread, "scratch", ())) < scratch_length(shape):
        spare = np.empty(scratch_length(shape) + LANES, np.float32)
        _thread.scratch = spare[-spare.ctypes.data // spare.itemsize % LANES :]
    return _thread.scratch


@kernel
def _relax(
    shape: Shape,
    stiffness: float,
    graphs: np.ndarray,
    lattice: np.ndarray,
    scratch: np.ndarray,
    distances: np.ndarray,
    shifts: np.ndarray,
) -> None:
    block, spare = np.empty(LANES * graphs.shape[1], np.int8), np.empty(LANES * graphs.shape[1], np.int8)
    for first in range(0, len(graphs), LANES):
        pack(graphs[first : first + LANES], block, spare)
        relax_block(shape, stiffness, block, lattice, distances[first:], scratch)
        for n in range(min(LANES, len(graphs) - first)):
            for axis in range(2):
                own = shifts[first + n, axis].reshape(-1)
                for node in range(len(own)):
                    own[node] = scratch[(3 * node + axis) * LANES + n] - shape[3] // 2


@kernel
def pack(graphs: np.ndarray, block: np.ndarray, spare: np.ndarray) -> None:
    """Up to sixteen flat graphs become the lanes of a block, by four perfect shuffles, which beat a strided copy."""
    for n in range(LANES):
        graph, row = graphs[min(n, len(graphs) - 1)], block[n * graphs.shape[1] :]
        for k in range(len(graph)):
            row[k] = graph[k]
    for _ in range(4):
        first, second = block[: len(block) // 2], block[len(block) // 2 :]
        for k in range(len(first)):
            spare[2 * k], spare[2 * k + 1] = first[k], second[k]
        block, spare = spare, block


@kernel
def relax_block(
    shape: Shape, stiffness: float, graphs: np.ndarray, lattice: np.ndarray, distances: np.ndarray, scratch: np.ndarray
) -> None:
    """The kernels maximise: a node's similarity is its product less half of the lattice's squared length."""
    rows, columns, _, side = shape
    cell, start = side * side * LANES, rows * columns * 3 * LANES
    length = rows * columns * cell
    nodes, volume = scratch[:start], scratch[start : start + length]
    beliefs, messages = scratch[start + length : start + 2 * length], scratch[start + 2 * length :]
    # Each node hears of every other one through a comb: first along its row, then along the columns.
    for i in range(rows):
        _similarity_volume(shape, graphs, lattice, i, volume)
        _chain(volume, i * columns * cell, cell, columns, side, stiffness, messages, beliefs)
    for j in range(columns):
        _chain(beliefs, j * cell, columns * cell, rows, side, stiffness * COMB_STIFFNESS, messages, beliefs)
    for sweep in range(SWEEPS + 1):
        _place_nodes(shape, volume if sweep else beliefs, stiffness if sweep else 0.0, nodes)
    _distances(shape, graphs, lattice, nodes, stiffness, distances)


@kernel
def _similarity_volume(shape: Shape, graphs: np.ndarray, lattice: np.ndarray, row: int, volume: np.ndarray) -> None:
    """volume[node, y, x, graph] for one row of nodes, in tiles of 3 × 3 places. The last ones may overlap."""
    rows, columns, channels, side = shape
    down = (columns - 1) * NODE_STEP + side
    plane = ((rows - 1) * NODE_STEP + side) * down
    for column in range(columns):
        node = row * columns + column
        weight = load_bytes(graphs, (node * channels + channels - 1) * LANES) * splat(1 / FULL**2)
        for tile_y in range(0, side, 3):
            for tile_x in range(0, side, 3):
                y, x = min(tile_y, side - 3), min(tile_x, side - 3)
                at = (row * NODE_STEP + y) * down + column * NODE_STEP + x
                a0 = a1 = a2 = b0 = b1 = b2 = c0 = c1 = c2 = splat(0)
                for k in range(channels):
                    mine = load_bytes(graphs, (node * channels + k) * LANES) if k < channels - 1 else splat(-FULL / 2)
                    a0 += mine * broadcast(lattice, at)
                    a1 += mine * broadcast(lattice, at + 1)
                    a2 += mine * broadcast(lattice, at + 2)
                    b0 += mine * broadcast(lattice, at + down)
                    b1 += mine * broadcast(lattice, at + down + 1)
                    b2 += mine * broadcast(lattice, at + down + 2)
                    c0 += mine * broadcast(lattice, at + 2 * down)
                    c1 += mine * broadcast(lattice, at + 2 * down + 1)
                    c2 += mine * broadcast(lattice, at + 2 * down + 2)
                    at += plane
                at = ((node * side + y) * side + x) * LANES
                for left, middle, right in ((a0, a1, a2), (b0, b1, b2), (c0, c1, c2)):
                    store(volume, at, weight * left)
                    store(volume, at + LANES, weight * middle)
                    store(volume, at + 2 * LANES, weight * right)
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
def _distances(
    shape: Shape, graphs: np.ndarray, lattice: np.ndarray, nodes: np.ndarray, stiffness: float, out: np.ndarray
) -> None:
    rows, columns, channels, side = shape
    down = (columns - 1) * NODE_STEP + side
    lengths = ((channels - 1) * ((rows - 1) * NODE_STEP + side) + side // 2) * down + side // 2
    similarity = strain = mine = theirs = splat(0)
    for i in range(rows):
        for j in range(columns):
            at, own, squares = (i * columns + j) * 3 * LANES, (i * columns + j) * channels * LANES, splat(0)
            similarity += load(nodes, at + 2 * LANES)
            for other in (at - min(j, 1) * 3 * LANES, at - min(i, 1) * columns * 3 * LANES):
                dx, dy = load(nodes, at) - load(nodes, other), load(nodes, at + LANES) - load(nodes, other + LANES)
                strain += dx * dx + dy * dy
            for k in range(channels - 1):
                squares += load_bytes(graphs, own + k * LANES) * load_bytes(graphs, own + k * LANES)
            weight = load_bytes(graphs, own + (channels - 1) * LANES) * splat(1 / FULL)
            mine += weight * squares * splat(1 / FULL**2)
            theirs += weight * broadcast(lattice, lengths + NODE_STEP * (i * down + j))
    cost = maximum(mine - splat(2) * (similarity - splat(stiffness) * strain), splat(0))
    store(out, 0, cost / (mine + theirs + splat(1e-9)))
