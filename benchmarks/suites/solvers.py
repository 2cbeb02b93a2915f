"""The solvers on synthetic problems: `auto` against UMDA and `exact`, and the time of the slow ones."""

import statistics
import sys
import time

import numpy as np
from scipy.spatial import KDTree

import jetgraph as jg

from ..harness import Row, run_process, time_row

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


def neighbour_problems(nodes, rng):
    """Two shuffled copies of a graph that joins each point to its four nearest, with either kind of edge cost."""
    model, grey, truth = rng.random((nodes, 2)), rng.random(nodes), rng.permutation(nodes)
    data = model[truth] + rng.normal(0, 0.005, (nodes, 2))
    costs = np.abs((grey[truth] + rng.normal(0, 0.05, nodes))[:, None] - grey)
    edges, model_edges = (
        np.column_stack([np.arange(nodes).repeat(4), KDTree(points).query(points, 5)[1][:, 1:].ravel()])
        for points in (data, model)
    )
    table = np.ones((nodes, nodes))
    table[*model_edges.T] = table[*model_edges.T[::-1]] = 0
    return {
        "listed edges as vectors": jg.LabelingProblem.from_positions(costs, data, model, edges=edges),
        "listed edges by table": jg.LabelingProblem.from_edges(costs, edges, table),
    }


def solve_all(problems, solver):
    """The costs, and the median CPU time in milliseconds after a warm-up."""
    jg.solve(planted_problem(6, 3, np.random.default_rng(0)), solver)
    costs, seconds = [], []
    for problem in problems:
        start = time.process_time()
        costs.append(jg.solve(problem, solver).cost)
        seconds.append(time.process_time() - start)
    return np.array(costs), 1000 * statistics.median(seconds)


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
        seconds = solve_all(problems, solver)[1] / 1000
        yield Row(f"`{solver}`, 75 × 8", f"{seconds:.2f} s", f"the paper, in 2002: {paper}")

    large = {"planted": planted_problem(500, 500, rng), "random": random_problem(500, 500, rng)}
    for kind, problem in (large | neighbour_problems(500, rng)).items():
        (cost,), milliseconds = solve_all([problem], "auto")
        yield Row(f"`auto`, 500 × 500, {kind}", f"{milliseconds / 1000:.2f} s, cost {cost:.4f}")

    for make in (planted_problem, random_problem):
        script = f"from {__name__} import *; jg.solve({make.__name__}(5000, 50, np.random.default_rng(0)))"
        seconds, megabytes = run_process([sys.executable, "-c", script])
        kind = make.__name__.removesuffix("_problem")
        yield Row(f"`auto`, {kind} 5,000 × 50, the whole process", f"{seconds:.1f} s, {megabytes:.0f} MB")
