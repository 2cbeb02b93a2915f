import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.engine.relax import COMB_STIFFNESS, FULL, NODE_STEP, SWEEPS, lattice_side, relax
from tests.engine.plain import CHANNELS, random_graphs, random_lattice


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
    side, mine, weights = lattice.shape[1] - (rows - 1) * NODE_STEP, graph[..., :-1] / FULL, graph[..., -1] / FULL
    windows = np.lib.stride_tricks.sliding_window_view(lattice[:-1], (side, side), (1, 2))[:, ::NODE_STEP, ::NODE_STEP]
    differences = ((np.moveaxis(mine, 2, 0)[..., None, None] - windows) ** 2).sum(axis=0)
    volume = -weights[..., None, None] * differences / 2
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
    both = (weights * ((mine**2).sum(axis=-1) + (windows[..., side // 2, side // 2] ** 2).sum(axis=0))).sum()
    return 2 * (stiffness * strain - similarity) / both, np.moveaxis(places[..., ::-1], 2, 0) - side // 2


@given(
    st.integers(1, 4), st.integers(1, 5), st.integers(1, 4), CHANNELS, st.sampled_from([1, 16, 18]), st.integers(0, 99)
)
def test_the_kernel_equals_its_plain_twin(rows, columns, reach, channels, count, seed):
    rng = np.random.default_rng(seed)
    graphs = random_graphs(rng, count, rows, columns, channels)
    lattice = random_lattice(rng, channels, lattice_side(rows, reach), lattice_side(columns, reach))
    distances, shifts = relax(graphs, lattice, 0.1)
    assert len(distances) == len(shifts) == count
    for index in {0, seed % count, count - 1}:
        distance, places = plain_relax(graphs[index], lattice, 0.1)
        assert distances[index] == pytest.approx(distance, abs=1e-3)
        # With one number to a node, several places fit equally well.
        assert channels == 1 or (shifts[index] == places).all()


def test_a_planted_bend_is_recovered():
    lattice = random_lattice(np.random.default_rng(0), 24, lattice_side(6, 3), lattice_side(7, 3))
    i, j = np.indices((6, 7))
    shifts = np.stack([i // 2 - 3, 3 - j // 2])
    vectors = lattice[:-1, 3 + NODE_STEP * i + shifts[1], 3 + NODE_STEP * j + shifts[0]]
    graph = np.round(FULL * np.dstack([*vectors, np.ones((6, 7))])).astype(np.int8)
    np.testing.assert_array_equal(relax(graph[None], lattice, 0.1)[1][0], shifts)


def test_a_graph_without_weights_stays_rigid():
    distances, shifts = relax(np.zeros((1, 3, 3, 5), np.int8), random_lattice(np.random.default_rng(0), 4, 9, 9), 0.1)
    assert np.isfinite(distances).all() and not shifts.any()


@pytest.mark.parametrize("shape", [(4, 9, 8), (4, 8, 8), (4, 8, 9), (4, 5, 5), (4, 3, 3), (3, 9, 9), (5, 9, 9)])
def test_a_lattice_that_does_not_fit_is_refused(shape):
    with pytest.raises(ValueError, match="does not fit"):
        relax(np.zeros((1, 3, 3, 4), np.int8), np.zeros(shape, np.float32), 0.1)
