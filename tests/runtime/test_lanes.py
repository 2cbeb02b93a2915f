import numba
import numpy as np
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
        lanes.swap_pairs(a),
        lanes.evens(a, b),
        lanes.odds(a, b),
        lanes.splat(lanes.lane(a, 5)),
    )
    for row, result in enumerate(results):
        lanes.store(out, 16 * row, result)


@given(st.integers(0, 8), st.integers(0, 999))
def test_operations_equal_numpys_at_any_alignment(at, seed):
    values, out = np.random.default_rng(seed).uniform(1, 2, 40).astype(np.float32), np.empty((8, 16), np.float32)
    every_operation(values, at, out)
    both = values[at : at + 32]
    a, b = both.reshape(2, 16)
    moved = [a.reshape(8, 2)[:, ::-1].ravel(), both[::2], both[1::2], np.full(16, a[5])]
    expected = [(a + b) * a - b / a, np.sqrt(a), np.maximum(a, b), np.where(a > b, 1, a[0]), *moved]
    np.testing.assert_allclose(out, expected, atol=1e-5)
