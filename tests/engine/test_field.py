import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.engine import field as fields
from jetgraph.engine.deformation import Deformation, Grid, Points
from jetgraph.engine.field import FIELD_SIZE, Prior
from jetgraph.warp import similarity_matrix, transform_points

PRIOR = Prior((1.25, 0.8))
GRID = Grid(PRIOR, (7, 18), 0.07)
TERMS = GRID.terms


def plain_shifts(field, grid=GRID):
    return np.einsum("yi,cij,xj->yxc", PRIOR.terms(grid.ys, 1), field, PRIOR.terms(grid.xs, 0))


def shifts_of(prior, code):
    return plain_shifts(prior.field(code))


def random_code(prior, seed):
    return np.random.default_rng(seed).normal(size=len(prior.rest())).astype(np.float32)


def peaks_at(shifts, side=9):
    steps = np.arange(side) - side // 2
    odds = np.exp(-((steps - shifts[..., :1, None]) ** 2) / 2 - (steps[:, None] - shifts[..., 1:, None]) ** 2 / 2)
    return (0.95 * odds / odds.mean(axis=(2, 3), keepdims=True) + 0.05).astype(np.float32)


@given(st.integers(1, 9), st.sampled_from([1, 5, 16, 17, 40]), st.integers(0, 99))
def test_grids_and_points_follow_the_same_map(rows, columns, seed):
    pose, field = similarity_matrix(np.zeros(2), np.array([40, 7]), 90, seed * 4), PRIOR.field(random_code(PRIOR, seed))
    grid, deformation = Grid(PRIOR, (rows, columns), 0.05, (0.1, -0.2)), Deformation(pose, field)
    expected = transform_points(pose, grid.points + plain_shifts(field, grid)).reshape(-1, 2)
    np.testing.assert_allclose(grid.nodes(deformation), expected, atol=1e-3)
    np.testing.assert_allclose(Points(PRIOR, grid.points.reshape(-1, 2)).places(deformation), expected, atol=1e-3)


def test_missing_points_stay_missing():
    points = np.array([(0.1, 0.2), (np.nan, np.nan), (-0.3, 0.0)])
    np.testing.assert_allclose(Points(PRIOR, points).places(Deformation.rigid(np.eye(3))), points, atol=1e-6)


@given(st.integers(0, 5), st.integers(0, 99))
def test_a_code_is_scaled_terms_and_modes(shapes, seed):
    prior = Prior((1.0, 1.0), np.random.default_rng(seed).normal(0, 0.01, (shapes, 2, 16, 16)))
    code = random_code(prior, seed)
    expected = code[:FIELD_SIZE] * prior.spreads + code[FIELD_SIZE:] @ prior.modes
    np.testing.assert_allclose(prior.field(code).ravel(), expected, atol=1e-6)


@given(st.integers(1, 5), st.sampled_from([9, 25, 81]))
def test_excess_odds_follow_their_definition(nodes, shifts):
    odds = np.random.default_rng(0).random((nodes, shifts), np.float32)
    expected = 0.8 * odds / odds.mean(axis=1, keepdims=True) + 0.2 - 1
    fields._excess_odds(odds, 0.2)
    np.testing.assert_allclose(odds, expected, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 17), (12, 1), (7, 18)])
def test_regression_follows_sure_shifts_and_ignores_the_others(shape):
    grid = Grid(PRIOR, shape, 0.05)
    planted, is_sure = 0.03 + 0.1 * grid.points[..., ::-1], np.arange(np.prod(shape)).reshape(shape) % 5 < 4
    code = PRIOR.regress(grid.terms, np.where(is_sure, np.moveaxis(planted, 2, 0), 9), is_sure / 0.01**2)
    np.testing.assert_allclose(plain_shifts(PRIOR.field(code), grid), planted, atol=0.003)


@pytest.mark.parametrize("count", [3, 20, 400])
def test_a_field_passes_through_marked_points(count):
    points = np.random.default_rng(1).uniform(-0.4, 0.4, (count, 2))
    shifts = 0.05 * np.sin(5 * points[:, ::-1])
    places = Points(PRIOR, points).places(Deformation(np.eye(3), PRIOR.through(points, shifts)))
    np.testing.assert_allclose(places, points + shifts, atol=0.002)


@given(st.floats(-3, 3), st.floats(-3, 3), st.sampled_from([0.5, 1.0, 4.0]))
def test_pulls_are_the_derivatives_of_the_blurred_odds(x, y, blur):
    odds, steps = peaks_at(np.array([[[1.0, -0.5]]])), np.arange(9) - 4

    def log_odds(point):
        bell = np.exp(-((steps - point[0]) ** 2 + (steps[:, None] - point[1]) ** 2) / (2 * blur)) / (2 * np.pi * blur)
        return np.log(1 + ((odds[0, 0] - 1.0) * bell).sum())

    def slope(function, point):
        return np.array([function(point + step) - function(point - step) for step in 1e-3 * np.eye(2)]) / 2e-3

    point, pulls = np.array([x, y]), np.zeros((5, 1, 1), np.float32)
    fields._pulls(odds - 1, point.reshape(2, 1, 1).astype(np.float32), 1.0, 1.0, blur, pulls)
    values, vectors = np.linalg.eigh(slope(lambda near: slope(log_odds, near), point))
    expected = [*slope(log_odds, point), *(vectors * abs(values) @ vectors.T).ravel()[[0, 1, 3]]]
    np.testing.assert_allclose(pulls.ravel(), expected, atol=2e-3)


def test_a_newton_step_solves_the_normal_equations():
    rng = np.random.default_rng(2)
    prior = Prior((1.25, 0.8), rng.normal(0, 0.002, (3, 2, 16, 16)))
    code, (rows, columns) = random_code(prior, 3), GRID.shape
    basis = np.stack([shifts_of(prior, unit) for unit in np.eye(len(code), dtype=np.float32)], axis=-1)
    slopes, roots = rng.normal(0, 10, (rows, columns, 2)), rng.normal(0, 10, (rows, columns, 2, 2))
    curvatures = roots @ roots.swapaxes(2, 3)
    flat = basis.reshape(-1, len(code))
    matrix = np.eye(len(code)) + flat.T @ (curvatures @ basis).reshape(flat.shape)
    step = np.linalg.solve(matrix, flat.T @ slopes.ravel() - code)

    pulls, shifts = (np.zeros((planes, rows, len(TERMS.across)), np.float32) for planes in (5, 2))
    pulls[..., :columns] = np.moveaxis(np.dstack([slopes, curvatures.reshape(rows, columns, 4)[..., [0, 1, 3]]]), 2, 0)
    moved = code.copy()
    fields._newton_step(pulls, *TERMS, prior.spreads, prior.modes, 100, moved, shifts)
    np.testing.assert_allclose(moved, code + step, atol=2e-3)
    np.testing.assert_allclose(np.moveaxis(shifts[..., :columns], 0, 2), basis @ step, atol=1e-4)


def test_nodes_agree_on_a_planted_field_in_spite_of_outliers():
    pixel, rng = 0.02, np.random.default_rng(4)
    planted = 0.04 * np.sin(3 * GRID.points[..., ::-1] + 1)
    seen = np.where(rng.random((*GRID.shape, 1)) < 0.2, rng.uniform(-4, 4, planted.shape), planted / pixel)
    code = PRIOR.improve(PRIOR.rest(), TERMS, peaks_at(seen), pixel, 1.0, (4.0, 2.0, 1.0, 0.5))
    assert np.linalg.norm(shifts_of(PRIOR, code) - planted, axis=-1).mean() < 0.3 * pixel


def test_a_bunch_makes_its_own_shapes_likely():
    shape = np.zeros((2, 16, 16))
    shape[0, 9, 9] = 0.03
    planted, misses = plain_shifts(shape), []
    for prior in PRIOR, Prior((1.25, 0.8), [shape, -shape]):
        code = prior.improve(prior.rest(), TERMS, peaks_at(planted / 0.02), 0.02, 0.3, (2.0, 1.0))
        misses.append(abs(shifts_of(prior, code) - planted).mean())
    assert misses[1] < misses[0] / 4


def test_a_flat_prior_holds_perspective_and_hardly_bends():
    flat, points = Prior((1.25, 0.8), flat=True), GRID.points
    seen, bent = points / (1 + 0.08 * points[..., :1]) - points, 0.02 * np.sin(12 * points[..., ::-1])
    misses = [
        abs(
            shifts_of(flat, flat.improve(flat.rest(), TERMS, peaks_at(planted / 0.02), 0.02, 1.0, (2.0, 1.0))) - planted
        )
        for planted in (seen, bent)
    ]
    assert misses[0].mean() < 0.002 < 0.008 < misses[1].mean()
