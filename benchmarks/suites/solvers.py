"""The solvers on synthetic problems: `auto` against UMDA and `exact`, and the time of the slow ones."""

import statistics
import sys
import time

import numpy as np

import jetgraph as jg

from ..harness import Row, run_process, time_row, timed

TIE = 1e-9  # relative; sums in another order differ by less


def planted_problem(nodes, labels, rng):
    """Regions scattered about shifted model regions, with noisy grey levels."""
    model, grey = rng.random((labels, 2)) / 3, rng.random(labels)
    truth = rng.integers(labels, size=nodes)
    data = model[truth] + rng.normal(0, 0.04, (nodes, 2)) + rng.normal(0, 0.05, 2)
    costs = np.abs((grey[truth] + rng.normal(0, 0.15, nodes))[:, None] - grey)
    return jg.LabelingProblem.from_positions(costs, data, model)


def random_problem(nodes, labels, rng):
    """No planted answer, and so many more local minima."""
    costs = rng.random((nodes, labels))
    return jg.LabelingProblem.from_positions(costs, rng.random((nodes, 2)), rng.random((labels, 2)))


def tabled_problem(nodes, labels, rng):
    """A sparse graph with arbitrary edge costs."""
    edges = rng.integers(nodes, size=(2 * nodes, 2))
    return jg.LabelingProblem.from_edges(rng.random((nodes, labels)), edges, rng.random((len(edges), labels, labels)))


def solve_all(problems, solver):
    solutions, milliseconds = timed(lambda problem: jg.solve(problem, solver), problems)
    return np.array([solution.cost for solution in solutions]), milliseconds


def run(data):
    rng = np.random.default_rng(0)
    for kind, make in (("planted", planted_problem), ("random", random_problem)):
        problems = [make(75, 8, rng) for _ in range(20)]
        (ours, ours_ms), (umda, umda_ms) = solve_all(problems, "auto"), solve_all(problems, "umda")
        lower, higher = (ours < umda * (1 - TIE)).sum(), (ours > umda * (1 + TIE)).sum()
        yield Row(f"`auto` against UMDA, 20 {kind} problems of 75 × 8", f"cost lower on {lower}, higher on {higher}")
        yield time_row(f"`auto`, {kind} 75 × 8", ours_ms, "UMDA", umda_ms)

    for kind, make in (("complete", random_problem), ("sparse", tabled_problem)):
        problems = [make(rng.integers(6, 15), rng.integers(3, 7), rng) for _ in range(200)]
        equal = solve_all(problems, "auto")[0] <= solve_all(problems, "exact")[0] * (1 + TIE)
        yield Row(f"`auto` equals `exact`, 200 {kind} problems of 6–14 × 3–6", f"on {equal.sum()}")

    problems = [planted_problem(75, 8, rng) for _ in range(2)]
    for solver, paper in (("umda", "1 min"), ("ebna-bic", "8 min"), ("ebna-k2", "1 to 8 min")):
        jg.solve(planted_problem(6, 3, rng), solver)
        seconds = statistics.mean(_seconds(problem, solver) for problem in problems)
        yield Row(f"`{solver}`, 75 × 8", f"{seconds:.2f} s", f"the paper, in 2002: {paper}")

    for make in (planted_problem, random_problem):
        script = f"from {__name__} import *; jg.solve({make.__name__}(5000, 50, np.random.default_rng(0)))"
        seconds, megabytes = run_process([sys.executable, "-c", script])
        kind = make.__name__.removesuffix("_problem")
        yield Row(f"`auto`, {kind} 5,000 × 50, the whole process", f"{seconds:.1f} s, {megabytes:.0f} MB")


def _seconds(problem, solver):
    start = time.perf_counter()
    jg.solve(problem, solver)
    return time.perf_counter() - start
