"""`exact`: branch and bound, on costs that were first moved from the edges to the nodes to tighten the bound."""

import numpy as np

from ..errors import InputError
from ..runtime.kernels import kernel
from .local_search import local_search
from .search import Search, SolverSettings
from .terms import Terms, cheapest, edge_table, evaluate

MAX_CANDIDATES = 3000  # the table of all pairs of candidates then takes 72 MB
MAX_WORK = 1e9  # table entries read by each of the two stages: a few seconds in all
MAX_SWEEPS = 1000  # the bound hardly rises after this many
TOLERANCE = 1e-11  # relative: a labelling that is cheaper by less counts as a tie


def branch_and_bound(terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> Search:
    starts, nodes, candidates = terms.starts, len(terms.starts) - 1, len(terms.labels)
    if candidates > MAX_CANDIDATES:
        raise InputError(
            f"'exact' takes at most {MAX_CANDIDATES:,} allowed (node, label) pairs and this problem has "
            f"{candidates:,}; use 'auto'."
        )
    table = edge_table(terms)
    joined = np.logical_or.reduceat(np.logical_or.reduceat(table != 0, starts[:-1]), starts[:-1], axis=1)
    pairs = np.ascontiguousarray(np.argwhere(np.triu(joined, 1)))

    first = local_search(terms, SolverSettings(), rng)
    choice, cost = first.choice, first.history[-1]
    slack = TOLERANCE * (abs(cost) + np.abs(terms.node_costs[choice]).sum())
    field, max_work = terms.node_costs.copy(), MAX_WORK * settings.effort
    sweep_work = 4 * np.diff(starts)[pairs].prod(axis=1).sum() + 1
    for _ in range(int(np.clip(max_work / sweep_work, 1, MAX_SWEEPS))):
        _concentrate(starts, pairs, table, field)
        if np.minimum.reduceat(field, starts[:-1]).sum() >= cost - slack:
            break
    visited = _branch(starts, table, field, choice, cost - slack, slack, max_work / candidates)
    if visited < 0:
        raise InputError(
            f"'exact' cannot finish this problem of {nodes:,} nodes within its limit on work; "
            "use 'auto', forbid more labels, or raise the effort."
        )
    return Search(choice, first.evaluations + visited, np.append(cost, evaluate(terms, choice[None])))


@kernel
def _concentrate(starts: np.ndarray, pairs: np.ndarray, table: np.ndarray, field: np.ndarray) -> None:
    """One sweep of dual ascent. No labelling's cost changes, and every entry of the table ends at 0 or more.

    Each edge takes in both its nodes' costs and hands back as much as it can, half to each.
    """
    for pair in range(len(pairs)):
        rows = range(starts[pairs[pair, 0]], starts[pairs[pair, 0] + 1])
        columns = range(starts[pairs[pair, 1]], starts[pairs[pair, 1] + 1])
        for a in rows:
            least = np.inf
            for b in columns:
                table[a, b] += field[a] + field[b]
                least = min(least, table[a, b])
            field[a] = least / 2
        for b in columns:
            least = np.inf
            for a in rows:
                least = min(least, table[a, b] - field[a])
            field[b] = least
        for a in rows:
            least = np.inf
            for b in columns:
                least = min(least, table[a, b] - field[b])
            field[a] = least
            for b in columns:
                table[a, b] = table[b, a] = table[a, b] - least - field[b]


@kernel
def _branch(
    starts: np.ndarray, table: np.ndarray, field: np.ndarray, best: np.ndarray, limit: float, slack: float, steps: float
) -> int:
    """Depth-first search for labellings below `limit`, into `best`. Returns the steps taken, or −1 if they ran out."""
    nodes = len(best)
    fields = np.empty((nodes + 1, len(field)))
    for candidate in range(len(field)):
        fields[0, candidate] = field[candidate]
    choice, path, spent = np.full(nodes, -1), np.zeros(nodes, np.int64), np.zeros(nodes + 1)
    depth, taken = 0, 0
    while taken < steps:
        taken += 1
        here = fields[depth]
        bound, node, widest = spent[depth], -1, -1.0
        for free in range(nodes):
            if choice[free] < 0:
                least = second = np.inf
                for candidate in range(starts[free], starts[free + 1]):
                    least, second = min(least, here[candidate]), min(second, max(least, here[candidate]))
                bound += least
                if second - least > widest:  # the surest node first: its other branch ends soonest
                    node, widest = free, second - least
        if bound < limit and depth < nodes:
            path[depth], choice[node] = node, cheapest(starts, here, node)
            spent[depth + 1] = spent[depth] + here[choice[node]]
            for candidate in range(len(field)):
                fields[depth + 1, candidate] = here[candidate] + table[choice[node], candidate]
            depth += 1
            continue
        if bound < limit:
            limit = bound - slack
            for node in range(nodes):
                best[node] = choice[node]
        if depth == 0:
            return taken
        depth -= 1
        fields[depth, choice[path[depth]]] = np.inf
        choice[path[depth]] = -1
    return -1
