"""What the kernels' plain twins share."""

import numpy as np
from hypothesis import strategies as st
from scipy import ndimage

CHANNELS = st.sampled_from([1, 5, 17, 40])
# Around the ends of a vector of sixteen.
WIDTHS = st.sampled_from([1, 2, 7, 15, 16, 17, 33])


def plain_blur(planes, taps, step=1):
    spread = np.zeros((len(taps) - 1) * step + 1)
    spread[::step] = taps
    for axis in -2, -1:
        planes = ndimage.correlate1d(planes.astype(float), spread, axis, mode="nearest")
    return planes


def random_lattice(rng, channels, rows, columns):
    vectors = rng.uniform(-1, 1, (channels, rows, columns))
    return np.array([*vectors, (vectors**2).sum(axis=0)], np.float32)


def random_graphs(rng, count, rows, columns, channels):
    graphs = rng.integers(-127, 128, (count, rows, columns, channels + 1), np.int8)
    graphs[..., -1] = rng.integers(30, 128, graphs.shape[:-1])
    return graphs
