import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.engine.symmetry import mirror_partners
from jetgraph.shapes import align_shapes, fit_similarity
from jetgraph.warp import similarity_matrix, transform_points

SHAPE = np.random.default_rng(0).normal(size=(9, 2))
MOVES = st.builds(
    similarity_matrix,
    st.just(SHAPE[0]),
    st.just(np.array([30, -4])),
    st.floats(0.1, 9),
    st.floats(-180, 180),
    st.booleans(),
)


@given(MOVES)
def test_a_similarity_is_recovered_in_spite_of_missing_points(move):
    moved = transform_points(move, SHAPE)
    moved[2] = np.nan
    np.testing.assert_allclose(fit_similarity(SHAPE, moved), move, atol=1e-9)


def test_points_on_a_line_are_not_mirrored():
    line = np.outer(range(5), (1.0, 2.0))
    assert np.linalg.det(fit_similarity(line, line[::-1])) > 0


@given(st.lists(MOVES, min_size=1, max_size=3))
def test_moved_copies_align_with_the_first(moves):
    aligned = align_shapes([SHAPE, *(transform_points(move, SHAPE) for move in moves)])
    np.testing.assert_allclose(aligned, np.broadcast_to(SHAPE, aligned.shape), atol=1e-9)


@pytest.mark.parametrize(("yaw", "angle"), [(0, 0), (0, 75), (15, -20)])
def test_partners_are_found_on_a_dome_seen_from_one_side(yaw, angle):
    rng = np.random.default_rng(1)
    half = np.column_stack([rng.uniform(0.15, 0.8, 14), np.linspace(-1, 1, 14)])
    x, y = np.vstack([half, half * (-1, 1), [(0, -0.5), (0, 0.4)]]).T
    seen = np.column_stack([x * np.cos(np.radians(yaw)) + (1 - x**2) * np.sin(np.radians(yaw)), y])
    points = np.vstack([transform_points(similarity_matrix(np.zeros(2), SHAPE[0], 80, angle), seen), [np.nan] * 2])
    assert mirror_partners(points).tolist() == [*range(14, 28), *range(14), 28, 29, -1]


def test_a_few_points_have_partners_only_if_they_are_symmetric():
    assert mirror_partners(np.vstack([SHAPE, SHAPE * (-1, 1)])).tolist() == [*range(9, 18), *range(9)]
    assert mirror_partners(SHAPE) is None
