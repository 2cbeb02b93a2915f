import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.gallery import outline, shortlist, signature


@given(st.integers(1, 11), st.integers(1, 70), st.integers(0, 99))
def test_the_window_scan_equals_a_matrix_product(entries, windows, seed):
    rng = np.random.default_rng(seed)
    planes = rng.normal(size=(8, 12, 20)).astype(np.float32)
    offsets = rng.integers(0, planes.size - windows - outline.RUN, outline.LENGTH)
    outlines = rng.integers(-127, 128, (20, outline.LENGTH)).astype(np.int8)
    members = rng.permutation(20)[:entries]
    scores, winners = outline._scan(planes, offsets, windows, outlines, members)
    values = planes.ravel()[offsets + np.arange(windows)[:, None]].astype(float)
    products = values @ outlines[members].T / (4 * 127) / np.sqrt((values**2).sum(1, keepdims=True) + outline.FAINT)
    np.testing.assert_allclose(scores, products.max(axis=1), atol=1e-4)
    np.testing.assert_array_equal(winners, members[products.argmax(axis=1)])


@given(st.integers(1, 9), st.integers(0, 99))
def test_likeness_is_the_best_of_the_shifted_summaries(entries, seed):
    rng = np.random.default_rng(seed)
    lattice = rng.random((31, 31, signature.JET + 1), np.float32)
    summaries = rng.integers(-127, 128, (entries, shortlist.SUMMARY_LENGTH)).astype(np.int8)
    shifted = [
        shortlist.summary_of(signature.at_nodes(np.roll(lattice, (y, x), (0, 1)))[..., :-1])
        for y in shortlist.SHIFTS
        for x in shortlist.SHIFTS
    ]
    np.testing.assert_allclose(shortlist.likeness(summaries, lattice), (shifted @ summaries.T).max(axis=0), atol=0.01)


@pytest.mark.parametrize("count", [1, 17])
def test_the_distance_follows_its_definition(count):
    rng = np.random.default_rng(count)
    signatures = rng.integers(0, 60, (count, *signature.SHAPE)).astype(np.int8)
    jets = rng.random((31, 31, signature.JET)) / 2
    lattice = np.dstack([jets, (jets**2).sum(axis=-1) / -2]).astype(np.float32)
    distances, relaxed = signature.Graphs.of(signatures).compare(lattice)
    np.testing.assert_array_equal(signature.screen(signatures, lattice), distances)
    for values, moves, distance in zip(signatures / 127, relaxed.shifts[:count].astype(int), distances, strict=True):
        y, x = 4 + 2 * np.indices((12, 12)) + np.moveaxis(moves[..., ::-1], -1, 0)
        own, weights = values[..., :-1], values[..., -1:]
        strain = sum((np.diff(moves, axis=axis) ** 2).sum() for axis in (0, 1))
        difference = (weights * (own - jets[y, x]) ** 2).sum() + 2 * signature.STIFFNESS * strain
        both = (weights * (own**2 + signature.at_nodes(jets) ** 2)).sum()
        assert distance == pytest.approx(difference / both / signature.UNRELATED, rel=1e-3)
