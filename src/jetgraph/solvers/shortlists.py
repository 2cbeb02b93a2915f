"""`auto` for a complete graph with many labels, where one change of label would touch too many candidates.

In a good labelling all nodes are displaced about alike. So many displacements are tried cheaply, and from the best
ones the local search runs on each node's few best labels.
"""

import numpy as np

from .local_search import MAX_WORK, improve, local_search
from .search import Search, SolverSettings
from .terms import Terms, add_edge_costs, cheapest_choice, subset

MANY_LABELS, MANY_CANDIDATES = 64, 10_000  # from here on; the first is a node's mean
SHORTLIST = 8
SCREENING_WORK = 4e8  # edge costs, for the displacements that are tried
STARTS, START_WORK = 24, 4e6  # displacements that are searched from, at most; and those times the nodes squared
RENEWALS, ROUNDS = 6, 10  # how often the winner gets new shortlists, and the restarts on each


def auto(terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> Search:
    nodes, candidates = len(terms.starts) - 1, len(terms.labels)
    if not terms.pair_weight or candidates < max(MANY_LABELS * nodes, MANY_CANDIDATES):
        return local_search(terms, settings, rng)
    seeds = _seeds(terms, 1 + int(settings.effort * SCREENING_WORK / candidates), rng)
    bounds = [np.minimum.reduceat(_field(terms, [seed]), terms.starts[:-1]).sum() for seed in seeds]
    chosen = seeds[np.argsort(bounds)[: 1 + int(settings.effort * min(STARTS, START_WORK / nodes**2))]]
    runs = [
        _on_shortlists(terms, field := _field(terms, [seed]), cheapest_choice(terms, field), 0, rng) for seed in chosen
    ]
    best = min(runs, key=lambda run: run.history[-1])
    for _ in range(RENEWALS):
        runs.append(_on_shortlists(terms, _field(terms, best.choice), best.choice, int(ROUNDS * settings.effort), rng))
        if np.array_equal(runs[-1].choice, best.choice):
            break
        best = runs[-1]
    history = np.minimum.accumulate([run.history[-1] for run in runs])
    return Search(best.choice, len(seeds) * candidates + sum(run.evaluations for run in runs), history)


def _seeds(terms: Terms, count: int, rng: np.random.Generator) -> np.ndarray:
    """Random candidates that have a displacement, with a bias to cheap ones."""
    placed = np.flatnonzero(terms.shifts[3])
    ranked = placed[np.argsort(terms.node_costs[placed], kind="stable")]
    return np.unique(ranked[(len(ranked) * rng.random(min(count, len(ranked) // 10)) ** 2).astype(int)])


def _field(terms: Terms, sources: np.ndarray | list[int]) -> np.ndarray:
    """Each candidate's cost. All nodes are displaced as these candidates are: one for each, or one for all."""
    field, nodes = terms.node_costs.copy(), len(terms.starts) - 1
    for node, candidate in zip(np.searchsorted(terms.starts, sources, "right") - 1, sources, strict=True):
        add_edge_costs(terms, node, candidate, nodes / len(sources), field)
    return field


def _on_shortlists(terms: Terms, field: np.ndarray, start: np.ndarray, rounds: int, rng: np.random.Generator) -> Search:
    spans = zip(terms.starts[:-1], np.split(field, terms.starts[1:-1]), strict=True)
    lists = [first + np.argpartition(own, min(SHORTLIST, len(own) - 1))[:SHORTLIST] for first, own in spans]
    kept = np.unique(np.concatenate([start, *lists]))
    found = improve(subset(terms, kept), np.searchsorted(kept, start), rounds, MAX_WORK / 10, rng)
    return found._replace(choice=kept[found.choice])
