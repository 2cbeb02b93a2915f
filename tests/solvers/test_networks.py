import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from jetgraph.solvers import eda
from jetgraph.solvers.networks import Score, count_tables, learn_chain, learn_network, sample


def noisy_copy(values, size, rng):
    return np.where(rng.random(len(values)) < 0.8, values, rng.integers(size, size=len(values)))


def arcs(parents):
    return {frozenset((child, parent)) for child, own in enumerate(parents) for parent in own}


def test_mimic_recovers_a_planted_chain():
    rng, order = np.random.default_rng(0), [3, 0, 5, 1, 4, 2]
    samples = np.empty((6, 1000), np.int64)
    samples[3] = rng.choice(4, 1000, p=[0.7, 0.1, 0.1, 0.1])
    for before, variable in pairwise(order):
        samples[variable] = noisy_copy(samples[before], 4, rng)
    assert learn_chain(samples, np.full(6, 4)) == [[3], [5], [4], [], [1], [0]]


@pytest.mark.parametrize("score", ["bic", "k2"])
def test_ebna_recovers_a_planted_network_and_drops_a_false_arc(score):
    rng = np.random.default_rng(0)
    samples = rng.integers(3, size=(7, 1000))
    samples[2] = noisy_copy(np.maximum(samples[0], samples[1]), 3, rng)
    samples[3] = noisy_copy(samples[2], 3, rng)
    samples[5] = noisy_copy(samples[4], 3, rng)
    parents = learn_network(Score(score, samples, np.full(7, 3)), [[], [], [0], [], [], [], [4]])
    assert arcs(parents) == arcs([[], [], [0, 1], [2], [], [4], []])
    assert sorted(parents[2]) == [0, 1]


def test_the_scores_follow_their_formulas():
    rng, sizes = np.random.default_rng(0), np.array([3, 2, 4])
    samples = np.array([rng.integers(size, size=30) for size in sizes])
    cells, rows = Counter(map(tuple, samples.T)), Counter(map(tuple, samples[1:].T))
    bic = sum(n * math.log(n / rows[key[1:]]) for key, n in cells.items()) - math.log(30) / 2 * 2 * 8
    k2 = sum(math.lgamma(3) - math.lgamma(n + 3) for n in rows.values()) - 8 * math.log(30) / 2
    k2 += sum(math.lgamma(n + 1) for n in cells.values())
    assert Score("bic", samples, sizes)(0, [1], np.array([2]))[0] == pytest.approx(bic)
    assert Score("k2", samples, sizes)(0, [1, 2], np.array([-1]))[0] == pytest.approx(k2)


def test_samples_follow_the_tables():
    sizes, parents = np.array([3, 2]), [[1], []]
    tables = [np.array([[0, 1, 3], [2, 2, 0]]), np.array([[1, 3]])]
    counts = count_tables(sample(tables, sizes, parents, 40_000, np.random.default_rng(0)), sizes, parents)
    assert counts[0] / 40_000 == pytest.approx(np.array([[0, 1, 3], [6, 6, 0]]) / 16, abs=0.01)
    assert counts[0][0, 0] == counts[0][1, 2] == 0


def test_the_independent_learners_follow_their_formulas():
    selection = eda.Selection(np.array([[0, 0, 0, 1]]), np.array([2]), np.array([1.0, 2.0, 2.0, 0.5]))
    last = eda.Distribution([[]], [np.array([[0.1, 0.9]])])
    for learn, expected in ((eda.umda, 0.75), (eda.pbil, 0.425), (eda.bsc, 0.5)):
        table = learn(selection, last).tables[0]
        assert table[0, 0] / table.sum() == pytest.approx(expected)
