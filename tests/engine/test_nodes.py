import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.engine import levels
from jetgraph.engine.nodes import CHOICE, LONE_CHOICE, RESTRAINT, STEP, Nodes
from tests.engine.plain import CHANNELS, plain_blur, random_lattice


class Layout:
    """Random examples and a random picture, with the plain way to pick each node's vectors."""

    def __init__(self, rows, columns, count, gap, reach, examples, channels, lacking, lone):
        self.shape, self.count, self.reach, self.pitch, self.lone = (
            (rows, columns),
            count,
            reach,
            STEP * count + gap,
            lone,
        )
        rng = np.random.default_rng(0)
        self.picture = random_lattice(rng, channels, *(self.steps(n)[-1] + reach + 1 for n in self.shape))
        vectors = rng.uniform(-1, 1, (examples, channels + lacking, rows * count, columns * count)).astype(np.float32)
        weights = rng.uniform(0.1, 1, (examples, rows * count, columns * count))
        self.nodes = Nodes(vectors, weights, count, lone)
        self.examples, self.weights = vectors[:, :channels], weights / count**2

    def steps(self, nodes):
        return (self.reach + self.pitch * np.arange(nodes)[:, None] + STEP * np.arange(self.count)).ravel()

    def at(self, dx=0, dy=0):
        return np.ascontiguousarray(
            self.picture[:, self.steps(self.shape[0])[:, None] + dy, self.steps(self.shape[1]) + dx]
        )

    def by_node(self, values):
        return values.reshape(*values.shape[:-2], self.shape[0], self.count, -1, self.count).sum(axis=(-3, -1))

    def mixed(self):
        weights, weighted = self.weights.mean(axis=0), self.examples * self.weights[:, None]
        misses = self.by_node(((weighted - weights * self.at()[:-1]) ** 2).sum(axis=1))
        shares = misses**-LONE_CHOICE if self.lone else plain_blur(misses, np.array([1, 4, 6, 4, 1]) / 16) ** -CHOICE
        shares = np.kron(shares / shares.sum(axis=0), np.ones((self.count, self.count)))
        return (weighted * shares[:, None]).sum(axis=0) / weights


SMALL, REACHES, EXAMPLES = st.integers(1, 3), st.sampled_from([1, 2, 3, 7]), st.sampled_from([1, 2, 17])
LAYOUTS = st.builds(
    Layout, SMALL, SMALL, SMALL, st.integers(0, 3), REACHES, EXAMPLES, CHANNELS, st.integers(0, 1), st.booleans()
)


@given(LAYOUTS.filter(lambda layout: layout.picture[0].size > 9))
def test_similarities_equal_plain_sums(layout):
    volume = layout.nodes.similarities(layout.picture, layout.pitch, layout.reach)
    steps, mine, weights = range(-layout.reach, layout.reach + 1), layout.mixed(), layout.weights.mean(axis=0)
    shifted = np.array([[layout.at(dx, dy)[:-1] for dx in steps] for dy in steps])
    expected = layout.by_node((weights * (mine - RESTRAINT * shifted) * shifted).sum(axis=2))
    np.testing.assert_allclose(volume, expected.transpose(2, 3, 0, 1), atol=1e-4)


@given(LAYOUTS)
def test_agreement_equals_plain_sums(layout):
    mine, theirs, groups = layout.mixed(), layout.at()[:-1], np.arange(len(layout.picture)) % 3
    sums = layout.by_node(layout.weights.mean(axis=0) * np.array([mine * theirs, mine**2, theirs**2]))
    expected = np.stack([sums[:, groups[: len(mine)] == n].sum(axis=1) for n in range(min(len(mine), 3))], axis=1)
    np.testing.assert_allclose(layout.nodes.agreement(layout.at(), groups), expected, atol=1e-4)


def test_each_node_takes_the_example_that_fits_it():
    examples = np.array([random_lattice(np.random.default_rng(seed), 5, 4, 24) for seed in range(3)])
    picture = np.concatenate([examples[2, ..., :12], examples[0, ..., 12:]], axis=-1)
    sums = Nodes(examples[:, :-1], np.ones((3, 4, 24)), 2).agreement(picture, np.zeros(5, int))
    assert levels.cosine(sums)[0][:, [0, 1, 2, -3, -2, -1]].min() > 0.999


@pytest.mark.parametrize(
    ("shape", "reach"),
    [((3, 5, 6), 2), ((4, 5, 5), 2), ((3, 1, 1), 0), ((3, 17, 17), 8), ((3, 3, 3), 1)],
    ids=["too wide", "too many channels", "no reach", "more shifts than lanes", "too small for the spare lanes"],
)
def test_a_lattice_that_does_not_fit_is_refused(shape, reach):
    nodes = Nodes(np.ones((1, 2, 1, 1), np.float32), np.ones((1, 1, 1)), 1)
    with pytest.raises(ValueError, match="does not fit"):
        nodes.similarities(np.zeros(shape, np.float32), STEP, reach)


@given(st.integers(1, 5), st.integers(1, 5), CHANNELS)
def test_pooling_smooths_over_neighbouring_nodes(rows, columns, shifts):
    planes = np.random.default_rng(0).random((shifts, rows, columns), np.float32)
    pooled = levels._pooled(np.ascontiguousarray(planes.transpose(1, 2, 0)), 3.0)
    np.testing.assert_allclose(pooled.transpose(2, 0, 1), 3 * plain_blur(planes, (0.25, 0.5, 0.25)), atol=1e-5)
