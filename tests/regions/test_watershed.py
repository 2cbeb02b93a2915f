import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from jetgraph.regions.superpixels import superpixels
from jetgraph.regions.watershed import contrasts, grid_edges, largest_basins, region_means

shapes, seeds = st.tuples(st.integers(2, 13), st.integers(2, 13)), st.integers(0, 10**6)


def distinct_heights(shape, seed):
    return np.random.default_rng(seed).permutation(len(grid_edges(shape)[0])).astype(np.float32)


@given(shapes, seeds, st.integers(1, 20))
def test_as_many_connected_basins_as_were_asked_for(shape, seed, count):
    regions = largest_basins(distinct_heights(shape, seed), np.ones(shape, bool), count)
    assert np.unique(regions).tolist() == list(range(min(count, regions.size)))
    assert all(ndimage.label(regions == region)[1] == 1 for region in np.unique(regions))


def test_the_largest_basins_are_the_planted_patches_and_stay_inside():
    patches = np.arange(6).reshape(2, 3).repeat(12, 0).repeat(12, 1)
    noisy = patches + np.random.default_rng(0).normal(0, 0.01, patches.shape)
    regions = largest_basins(contrasts(noisy[None]), patches < 5, 5)
    assert np.array_equal(regions, np.where(patches < 5, patches, -1))
    assert np.allclose(region_means(regions, noisy[None])[:, 0], range(5), atol=0.01)


def test_superpixels_are_small_and_keep_to_borders():
    y, x = np.indices((30, 41))
    disc = np.hypot(x - 19, y - 14) < 9.5
    regions = superpixels(np.array([disc] * 3, np.float32), 4, contrast=0.01)
    assert set(region_means(regions, disc[None]).ravel()) == {0, 1}
    assert regions.max() == 69 and np.bincount(regions.ravel()).max() <= 64
