import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.engine.nodes import JET_STEP, LONE_CHOICE, RESTRAINT, Nodes


class Layout:
    """Random examples and a random picture, with the plain way to pick each node's jets."""

    def __init__(self, rows, columns, count, gap, reach, examples):
        self.rows, self.columns, self.count, self.reach = rows, columns, count, reach
        self.pitch = JET_STEP * count + gap
        rng = np.random.default_rng(0)
        shape = (rows * self.pitch + 2 * reach, columns * self.pitch + 2 * reach, 16)
        self.picture, *self.examples = rng.normal(size=(examples + 1, *shape)).astype(np.float32)
        weights = rng.uniform(0.1, 1, (rows * count, columns * count))
        self.nodes = Nodes(self.examples, [weights] * examples, count, self.pitch, reach)
        self.weights = weights.reshape(rows, count, columns, count).transpose(0, 2, 1, 3)[..., None] / count**2

    def at(self, jets, dx=0, dy=0):
        """(rows, columns, count, count, 16)"""
        steps = self.reach + JET_STEP * np.arange(self.count)
        return np.array(
            [
                [jets[np.ix_(i * self.pitch + steps + dy, j * self.pitch + steps + dx)] for j in range(self.columns)]
                for i in range(self.rows)
            ]
        )

    def mixed(self):
        examples = np.array([self.at(jets) for jets in self.examples])
        misses = ((self.weights * (examples - self.at(self.picture))) ** 2).sum(axis=(3, 4, 5), keepdims=True)
        return (examples * misses**-LONE_CHOICE).sum(axis=0) / (misses**-LONE_CHOICE).sum(axis=0)


SMALL = st.integers(1, 3)
LAYOUTS = st.builds(Layout, SMALL, SMALL, SMALL, st.integers(0, 3), SMALL, st.sampled_from([1, 2, 17]))


@given(LAYOUTS)
def test_similarities_equal_plain_sums(layout):
    volume = layout.nodes.similarities(layout.nodes.chosen(layout.picture, False), layout.picture)
    steps, mine = range(-layout.reach, layout.reach + 1), layout.mixed()
    shifted = [layout.at(layout.picture, dx, dy) for dy in steps for dx in steps]
    expected = [(layout.weights * (mine - RESTRAINT * theirs) * theirs).sum(axis=(2, 3, 4)) for theirs in shifted]
    np.testing.assert_allclose(volume[..., : len(shifted)], np.stack(expected, axis=-1), atol=1e-4)


@given(LAYOUTS)
def test_agreement_equals_plain_sums(layout):
    sums = layout.nodes.agreement(layout.nodes.chosen(layout.picture, False), layout.picture)
    mine, theirs = layout.mixed(), layout.at(layout.picture)
    expected = (layout.weights * np.array([mine * theirs, mine**2, theirs**2])).sum(axis=(3, 4))
    np.testing.assert_allclose(sums, expected, atol=1e-4)


def test_each_node_takes_the_example_that_fits_it():
    layout = Layout(rows=2, columns=12, count=2, gap=0, reach=1, examples=3)
    middle = layout.picture.shape[1] // 2
    picture = np.hstack([layout.examples[2][:, :middle], layout.examples[0][:, middle:]])
    both, own, theirs = layout.nodes.agreement(layout.nodes.chosen(picture, True), picture).sum(axis=-1)
    assert (both / np.sqrt(own * theirs))[:, [0, 1, 2, -3, -2, -1]].min() > 0.999
