import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.engine.relax import FULL, lattice_side
from jetgraph.engine.signature import NODES, REACH, at_nodes
from jetgraph.gallery import shortlist
from jetgraph.gallery.cache import RECORDS
from jetgraph.gallery.shortlist import PROJECTION, SHIFTS, SUMMARY_LENGTH, SUMMARY_NORM
from tests.engine.plain import random_graphs, random_lattice

CHANNELS, SIDE = PROJECTION.shape[1], lattice_side(NODES, REACH)


def plain_summary(vectors):
    """Of (NODES, NODES, channels)."""
    cells = (vectors @ PROJECTION.T).reshape(NODES // 2, 2, NODES // 2, 2, -1).sum(axis=(1, 3)).ravel()
    return np.clip(SUMMARY_NORM * (cells - cells.mean()) / np.linalg.norm(cells - cells.mean()), -1, 1)


@given(st.integers(0, 99))
def test_a_summary_pools_the_weighted_vectors(seed):
    [graph] = random_graphs(np.random.default_rng(seed), 1, NODES, NODES, CHANNELS)
    expected = FULL * plain_summary(graph[..., :-1] * graph[..., -1:].astype(float))
    np.testing.assert_allclose(shortlist.summary_of_signature(graph), expected, atol=0.501)


@given(st.integers(1, 9), st.integers(0, 99))
def test_likeness_is_the_best_of_the_shifted_summaries(entries, seed):
    rng = np.random.default_rng(seed)
    lattice, records = random_lattice(rng, CHANNELS, SIDE, SIDE), np.ones(entries, RECORDS["summaries"])
    records["summary"] = rng.integers(-127, 128, (entries, SUMMARY_LENGTH))
    moved = (at_nodes(np.roll(lattice, (-y, -x), (1, 2))) for y in SHIFTS for x in SHIFTS)
    shifted = np.array([plain_summary(np.dstack(nodes[:-1])) for nodes in moved])
    np.testing.assert_allclose(
        shortlist.likeness(records, lattice), (shifted @ records["summary"].T).max(axis=0), atol=0.01
    )


@given(st.integers(0, 20), st.integers(1, 25))
def test_the_highest_come_in_the_order_of_their_indices(length, count):
    values = np.random.default_rng(length).random(length)
    assert shortlist.highest(values, count).tolist() == sorted(np.argsort(-values)[:count])
