import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.engine.relax import COMB_STIFFNESS, NODE_STEP, SWEEPS, lattice_side, relax
from tests.engine.packing import pack


def plain_chain(maps, stiffness):
    """Each node's best total for each place; neighbours differ by at most one step along each axis."""
    side = maps.shape[1]
    apart = abs(np.arange(side)[:, None] - np.arange(side))
    cost = np.where(apart > 1, np.inf, apart * stiffness)

    def messages(chain):
        out = [np.zeros((side, side))]
        for values in chain[:-1]:
            out.append(((values + out[-1])[:, None, :, None] - cost[:, :, None, None] - cost).max(axis=(0, 2)))
        return np.array(out)

    return maps + messages(maps) + messages(maps[::-1])[::-1]


def plain_relax(graph, lattice, stiffness):
    rows, columns = graph.shape[:2]
    side = len(lattice) - (rows - 1) * NODE_STEP
    windows = np.lib.stride_tricks.sliding_window_view(lattice, (side, side), (0, 1))[::NODE_STEP, ::NODE_STEP]
    volume = np.einsum("ijk,ijkyx->ijyx", graph.astype(float), windows)
    beliefs = np.array([plain_chain(row, stiffness) for row in volume])
    beliefs = np.stack([plain_chain(beliefs[:, j], stiffness * COMB_STIFFNESS) for j in range(columns)], axis=1)
    places = np.stack(np.divmod(beliefs.reshape(rows, columns, -1).argmax(axis=-1), side), axis=-1)
    everywhere = np.moveaxis(np.indices((side, side)), 0, -1)
    for _ in range(SWEEPS):
        for i, j in np.ndindex(rows, columns):
            near = [
                (y, x)
                for y, x in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1))
                if 0 <= y < rows and 0 <= x < columns
            ]
            strain = sum(((everywhere - places[other]) ** 2).sum(axis=-1) for other in near)
            places[i, j] = divmod((volume[i, j] - stiffness * strain).argmax(), side)
    similarity = sum(volume[node][tuple(places[node])] for node in np.ndindex(rows, columns))
    strain = sum((np.diff(places, axis=axis) ** 2).sum() for axis in (0, 1))
    return similarity - stiffness * strain, places[..., ::-1] - side // 2


@given(st.integers(1, 4), st.integers(2, 5), st.integers(1, 4), st.sampled_from([1, 18]), st.integers(0, 999))
def test_the_kernel_equals_its_plain_twin(rows, columns, reach, count, seed):
    rng = np.random.default_rng(seed)
    graphs = rng.normal(size=(count, rows, columns, 5)).astype(np.float32)
    lattice = rng.normal(size=(lattice_side(rows, reach), lattice_side(columns, reach), 5)).astype(np.float32)
    relaxed = relax(pack(graphs), lattice, 0.3)
    energy, shifts = plain_relax(graphs[-1], lattice, 0.3)
    assert relaxed.energy[count - 1] == pytest.approx(energy, abs=1e-3)
    np.testing.assert_array_equal(relaxed.shifts[count - 1], shifts)


def test_a_planted_bend_is_recovered():
    lattice = np.random.default_rng(0).normal(size=(lattice_side(6, 3), lattice_side(7, 3), 24)).astype(np.float32)
    i, j = np.indices((6, 7))
    shifts = np.stack([i // 2 - 3, 3 - j // 2], axis=-1)
    graph = lattice[3 + NODE_STEP * i + shifts[..., 1], 3 + NODE_STEP * j + shifts[..., 0]]
    np.testing.assert_array_equal(relax(pack(graph[None]), lattice, 0.5).shifts[0], shifts)


def test_a_lattice_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="does not fit"):
        relax(pack(np.zeros((1, 3, 3, 4), np.float32)), np.zeros((9, 8, 4), np.float32), 0.1)
