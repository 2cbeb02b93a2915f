import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jetgraph as jg
from jetgraph.solvers import SOLVERS, SolverSettings, exact, search, terms
from tests.solvers.plain import KINDS, least_cost, plain_cost, random_problem

QUICK = SolverSettings(population=60, generations=8, expansions=200, runs=3)
seeds, kinds = st.integers(0, 10**6), st.sampled_from(KINDS)
unlabelled_costs = st.sampled_from([np.inf, 0.3])


def planted(nodes, labels, seed=0):
    rng = np.random.default_rng(seed)
    model, truth = rng.random((labels, 2)), rng.integers(labels, size=nodes)
    data = model[truth] + (0.3, -0.2) + rng.normal(0, 0.002, (nodes, 2))
    return jg.LabelingProblem.from_positions(0.02 * rng.random((nodes, labels)), data, model), truth


@pytest.mark.parametrize("solver", SOLVERS)
@given(kinds, st.integers(1, 9), st.integers(1, 4), seeds, unlabelled_costs)
def test_every_solver_reports_f1_of_an_allowed_labelling(solver, kind, nodes, labels, seed, unlabelled_cost):
    problem = random_problem(kind, nodes, labels, seed, unlabelled_cost)
    solution = jg.solve(problem, solver, seed, QUICK)
    assert solution.cost == pytest.approx(plain_cost(problem, solution.labels), abs=1e-12)
    assert solution.history[-1] == solution.cost
    assert (np.diff(solution.history) <= 1e-12).all()
    assert solution.evaluations > 0


@pytest.mark.parametrize("kind", KINDS)
@given(st.integers(1, 5), st.integers(1, 3), seeds, unlabelled_costs)
def test_auto_and_exact_reach_the_least_of_all_labellings(kind, nodes, labels, seed, unlabelled_cost):
    problem = random_problem(kind, nodes, labels, seed, unlabelled_cost)
    least = least_cost(problem)
    assert jg.solve(problem, "exact").cost == pytest.approx(least, abs=1e-10)
    assert jg.solve(problem, "auto").cost == pytest.approx(least, abs=1e-10)


@given(kinds, seeds)
def test_exact_does_not_lean_on_its_first_guess(kind, seed):
    def poor_guess(problem_terms, settings, rng):
        choice = problem_terms.starts[:-1].copy()
        return search.Search(choice, 1, terms.evaluate(problem_terms, choice[None]))

    problem = random_problem(kind, 11, 4, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exact, "local_search", poor_guess)
        patch.setattr(exact, "MAX_SWEEPS", 1)
        unaided = jg.solve(problem, "exact").cost
    assert unaided == pytest.approx(jg.solve(problem).cost, abs=1e-10)


@pytest.mark.parametrize("solver", [name for name in SOLVERS if name not in ("random-tree", "ega")])
def test_a_planted_labelling_is_recovered_despite_a_shift(solver):
    problem, truth = planted(16, 5)
    assert np.array_equal(jg.solve(problem, solver, settings=SolverSettings(generations=40)).labels, truth)


def test_the_random_tree_search_is_the_tree_search_with_a_shortlist():
    problem, truth = planted(16, 5)
    assert np.array_equal(jg.solve(problem, "random-tree", settings=SolverSettings(shortlist=1)).labels, truth)
    single_runs = [jg.solve(problem, "random-tree", seed, SolverSettings(runs=1)).cost for seed in range(9)]
    assert len(set(single_runs)) > 1
    assert jg.solve(problem, "random-tree").cost < np.median(single_runs)


def test_a_large_complete_graph_is_solved_from_a_sample():
    problem, truth = planted(700, 6)
    assert np.array_equal(jg.solve(problem).labels, truth)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_seed_fixes_the_search_whatever_the_threads(solver, monkeypatch):
    problem, settings = random_problem("complete", 14, 4, 1), SolverSettings(population=1200, generations=3, runs=3)
    solutions = []
    for threads in "13":
        monkeypatch.setenv("JETGRAPH_THREADS", threads)
        solutions.append(jg.solve(problem, solver, 5, settings))
    assert np.array_equal(solutions[0].labels, solutions[1].labels)
    assert np.array_equal(solutions[0].history, solutions[1].history)


def test_the_published_budget_is_100_generations_of_2000_with_one_elite():
    problem, _ = planted(20, 4)
    assert jg.solve(problem, "ega").evaluations == 2000 + 99 * 1999
    assert len(jg.solve(problem, "umda").history) < 100, "stops once the population is uniform"


def test_only_a_stray_node_stays_unlabelled():
    model = np.array([[0, 0], [0.2, 0], [0, 0.2]])
    data = np.vstack([model, model, [[0.9, 0.9]]])
    problem = jg.LabelingProblem.from_positions(np.zeros((7, 3)), data, model, unlabelled_cost=0.2)
    solution = jg.solve(problem)
    assert solution.labels.tolist() == [0, 1, 2, 0, 1, 2, -1]
    assert solution.cost == pytest.approx(0.2 / 7)
    assert solution.mapping[6] is None


def test_exact_refuses_what_it_cannot_finish():
    with pytest.raises(jg.InputError, match="at most 3,000"):
        jg.solve(planted(1000, 8)[0], "exact")
    rng = np.random.default_rng(0)
    hard = jg.LabelingProblem.from_edges(np.zeros((40, 5)), rng.integers(40, size=(400, 2)), rng.random((400, 5, 5)))
    with pytest.raises(jg.InputError, match="cannot finish"):
        jg.solve(hard, "exact", settings=SolverSettings(effort=0.01))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: jg.solve(planted(3, 2)[0], "simplex"), "choose from auto"),
        (lambda: jg.solve(planted(3, 2)[0], rng=-1), "rng is -1"),
        (lambda: jg.solve(planted(1001, 2)[0], "mimic"), "at most 1,000"),
        (lambda: jg.solve(planted(200_000, 2)[0]), "list its edges"),
        (
            lambda: jg.solve(planted(99, 2)[0], "umda", settings=SolverSettings(population=10**6)),
            "lower the population",
        ),
        (lambda: SolverSettings(population=1), "population is 1"),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(jg.InputError, match=message):
        call()


@pytest.mark.parametrize("unlabelled_cost", [np.inf, 0.5])
def test_many_labels_are_searched_on_shortlists(unlabelled_cost):
    rng = np.random.default_rng(0)
    model, truth = rng.random((200, 2)), rng.permutation(200)[:80]
    data, costs = model[truth] + rng.normal(0, 0.001, (80, 2)) + (0.2, -0.1), 0.001 * rng.random((80, 200))
    problem = jg.LabelingProblem.from_positions(costs, data, model, unlabelled_cost=unlabelled_cost)
    solution = jg.solve(problem)
    shifts = data - model[truth]
    cost = 0.4 * costs[range(80), truth].mean() + 0.6 * np.linalg.norm(shifts[:, None] - shifts, axis=2).mean()
    assert np.mean(solution.labels == truth) > 0.95 and 0.99 * cost < solution.cost <= cost * (1 + 1e-9)
