import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from jetgraph.regions.watershed import compact_basins, contrasts, grid_edges, largest_basins, region_means

shapes, seeds = st.tuples(st.integers(2, 13), st.integers(2, 13)), st.integers(0, 10**6)


def distinct_heights(shape, seed):
    return np.random.default_rng(seed).permutation(len(grid_edges(shape)[0])).astype(np.float32)


def plain_watershed(heights, shape, seeds):
    """Prim's way: the lowest edge that leaves the flooded area is always crossed next."""
    first, second = grid_edges(shape)
    basins = np.where(seeds.ravel(), np.arange(seeds.size), -1)
    while (basins < 0).any():
        edge = np.where((basins[first] < 0) != (basins[second] < 0), heights, np.inf).argmin()
        basins[first[edge]] = basins[second[edge]] = max(basins[first[edge]], basins[second[edge]])
    return basins


@given(shapes, seeds)
def test_compact_basins_are_the_watershed_of_their_seeds(shape, seed):
    heights, marked = distinct_heights(shape, seed), np.zeros(shape, bool)
    marked[1::3, 1::3] = True
    ours, plain = compact_basins(heights, shape, 3, wall=0).ravel(), plain_watershed(heights, shape, marked)
    assert np.array_equal(ours[:, None] == ours, plain[:, None] == plain)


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


def test_walls_keep_flat_areas_in_squares():
    regions = compact_basins(np.zeros(len(grid_edges((8, 12))[0]), np.float32), (8, 12), 4, wall=1)
    assert np.array_equal(regions, np.arange(6).reshape(2, 3).repeat(4, 0).repeat(4, 1))
