"""The cost f1 written as the paper writes it, and small problems of every kind."""

import itertools

import numpy as np

import jetgraph as jg

KINDS = ("complete", "sparse", "tables", "shared")


def plain_cost(problem, labels):
    nodes = len(labels)
    edges = list(itertools.product(range(nodes), repeat=2)) if problem.edges is None else problem.edges.tolist()
    total = 0.0
    for node, label in enumerate(labels):
        if label >= 0 and problem.node_costs[node, label] == np.inf:
            return np.inf
        total += (problem.unlabelled_cost if label < 0 else problem.alpha * problem.node_costs[node, label]) / nodes
    for index, (i, j) in enumerate(edges):
        a, b = labels[i], labels[j]
        if min(a, b) < 0:
            continue
        if problem.positions is None:
            cost = problem.edge_costs[index % len(problem.edge_costs), a, b]
        else:
            data, model = problem.positions
            cost = np.linalg.norm((data[j] - data[i]) - (model[b] - model[a]))
        if cost == np.inf:
            return np.inf
        total += (1 - problem.alpha) / len(edges) * cost * (1 if problem.edges is None else problem.weights[index])
    return total


def least_cost(problem):
    nodes, labels = problem.node_costs.shape
    options = range(-(problem.unlabelled_cost < np.inf), labels)
    return min(plain_cost(problem, choice) for choice in itertools.product(options, repeat=nodes))


def random_problem(kind, nodes, labels, seed, unlabelled_cost=np.inf):
    """With forbidden labels, loops and repeated edges."""
    rng = np.random.default_rng(seed)
    costs = np.where(rng.random((nodes, labels)) < 0.2, np.inf, rng.random((nodes, labels)))
    costs[np.arange(nodes), rng.integers(labels, size=nodes)] = rng.random(nodes)
    options = {"alpha": rng.choice([0, 0.4, 0.4, 0.8, 1]), "unlabelled_cost": unlabelled_cost}
    if kind != "complete":
        options |= {"edges": rng.integers(nodes, size=(2 * nodes, 2)), "weights": 2 * rng.random(2 * nodes)}
    if kind in ("complete", "sparse"):
        axes = rng.integers(1, 4)
        return jg.LabelingProblem.from_positions(
            costs, rng.random((nodes, axes)), rng.random((labels, axes)), **options
        )
    shape = (2 * nodes, labels, labels) if kind == "tables" else (labels, labels)
    return jg.LabelingProblem.from_edges(costs, edge_costs=rng.random(shape) - 0.2, **options)
