import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.runtime import lanes


@numba.njit
def every_operation(values, at, out):
    a, b = lanes.load(values, at), lanes.load(values, at + 16)
    results = (
        (a + b) * a - b / a,
        lanes.sqrt(a),
        lanes.maximum(a, b),
        lanes.if_greater(a, b, lanes.splat(1), lanes.broadcast(values, at)),
        lanes.minimum(a, b),
        lanes.floor(a * lanes.splat(-3)),
        lanes.splat(lanes.total(a)),
        lanes.splat(lanes.lane(a, 5)),
    )
    for row, result in enumerate(results):
        lanes.store(out, 16 * row, result)


@given(st.integers(0, 8), st.integers(0, 999))
def test_operations_equal_numpys_at_any_alignment(at, seed):
    values, out = np.random.default_rng(seed).uniform(1, 2, 40).astype(np.float32), np.empty((8, 16), np.float32)
    every_operation(values, at, out)
    a, b = values[at : at + 32].reshape(2, 16)
    expected = [(a + b) * a - b / a, np.sqrt(a), np.maximum(a, b), np.where(a > b, 1, a[0]), np.minimum(a, b)]
    np.testing.assert_allclose(out, [*expected, np.floor(a * -3), np.full(16, a.sum()), np.full(16, a[5])], atol=1e-5)


@numba.njit
def row_ends(values, count, loaded, stored):
    lanes.store(loaded, 0, lanes.load_first(values, 3, count))
    lanes.store_first(stored, 3, lanes.load(values, 3), count)


@pytest.mark.parametrize("count", [-1, 0, 1, 15, 16, 17, 1000])
def test_the_end_of_a_row_touches_only_its_first_lanes(count):
    values, loaded, stored = np.arange(1, 25, dtype=np.float32), np.ones(16, np.float32), np.zeros(24, np.float32)
    row_ends(values, count, loaded, stored)
    np.testing.assert_array_equal(loaded, np.where(np.arange(16) < count, values[3:19], 0))
    np.testing.assert_array_equal(stored, np.pad(loaded, (3, 5)))


@numba.njit
def looked_up(table, places, out):
    rows, columns = lanes.load_bytes(places, 0), lanes.load_bytes(places, 16)
    first, second = lanes.gather_pairs(table, 2 * table.shape[1], table.shape[1], rows, columns)
    lanes.store(out, 0, first)
    lanes.store(out, 16, second)


@given(st.integers(2, 20), st.integers(0, 999))
def test_signed_bytes_pick_pairs_from_a_table(width, seed):
    rng, out = np.random.default_rng(seed), np.empty((2, 16), np.float32)
    table, rows, columns = rng.random((5, width), np.float32), rng.integers(-2, 3, 16), rng.integers(0, width - 1, 16)
    looked_up(table, np.array([rows, columns], np.int8), out)
    np.testing.assert_array_equal(out, [table[2 + rows, columns], table[2 + rows, columns + 1]])


@pytest.mark.parametrize("values", [np.zeros(40), np.zeros(80, np.float32)[::2]], ids=["float64", "strided"])
def test_an_array_of_another_type_or_layout_is_refused(values):
    with pytest.raises(numba.TypingError):
        row_ends(values, 1, np.zeros(16, np.float32), np.zeros(24, np.float32))
