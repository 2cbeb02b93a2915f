"""The paper's tree searches: label the nodes in order, always extending a cheap partial labelling."""

import heapq

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.parallel import parallel_map
from .search import Search, SolverSettings
from .terms import Terms, add_edge_costs, cheapest, distance, evaluate, link_cost


def tree_search(terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> Search:
    return _best_of(terms, 1, settings.expansions, [rng])


def random_tree_search(terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> Search:
    seeds = rng.integers(2**63, size=settings.runs)
    return _best_of(terms, settings.shortlist, settings.expansions, [np.random.default_rng(seed) for seed in seeds])


def _best_of(terms: Terms, shortlist: int, expansions: int, rngs: list[np.random.Generator]) -> Search:
    nodes = len(terms.starts) - 1
    # A leaf's cost is f1 of the nodes labelled so far: these turn its two sums into means.
    depths = np.arange(1, nodes + 1)
    edges = depths**2
    if not terms.pair_weight:
        owners = np.repeat(np.arange(nodes), np.diff(terms.link_starts))
        edges = np.cumsum(np.bincount(owners[terms.links[:, 0] < owners], minlength=nodes))
    scales = np.column_stack([nodes / depths, edges[-1] / np.maximum(edges, 1)])
    runs = parallel_map(lambda rng: _run(terms, scales, int(shortlist), int(expansions), rng), rngs)
    costs = evaluate(terms, np.array([choice for choice, _ in runs]))
    return Search(runs[costs.argmin()][0], sum(leaves for _, leaves in runs), np.minimum.accumulate(costs))


@kernel
def _run(
    terms: Terms, scales: np.ndarray, shortlist: int, expansions: int, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """One search: its labelling, and the number of leaves that it costed."""
    nodes, starts = len(scales), terms.starts
    choice = np.zeros(nodes, np.int64)
    # A vertex is (parent, candidate, depth, sum of node costs, sum of edge costs); the first is the dummy root.
    vertices = [(0, 0, 0, 0.0, 0.0)]
    # Leaves are (cost, −vertex), so that ties go to the newest. The cheapest are kept sorted, the rest in a heap.
    front, rest = [(0.0, 0)], [(np.inf, 0)]
    deepest, deepest_cost = 0, 0.0
    for _ in range(expansions):
        while len(front) < shortlist and len(rest) > 1:
            front.append(heapq.heappop(rest))
        vertex = -front.pop(int(rng.random() * len(front)))[1]
        node = _trace(vertices, vertex, choice)
        for candidate in range(starts[node], starts[node + 1]):
            node_sum = vertices[vertex][3] + terms.node_costs[candidate]
            edge_sum = vertices[vertex][4] + _edges_to_earlier(terms, choice, node, candidate)
            leaf = (node_sum * scales[node, 0] + edge_sum * scales[node, 1], -len(vertices))
            if (-node - 1, leaf[0]) < (-vertices[deepest][2], deepest_cost):
                deepest, deepest_cost = len(vertices), leaf[0]
            vertices.append((vertex, candidate, node + 1, node_sum, edge_sum))
            if leaf > rest[0]:
                heapq.heappush(rest, leaf)
                continue
            place = len(front)
            while place and leaf < front[place - 1]:
                place -= 1
            front.insert(place, leaf)
            if len(front) > shortlist:
                heapq.heappush(rest, front.pop())
        if node + 1 == nodes:
            break
    depth = _trace(vertices, deepest, choice)
    field = terms.node_costs.copy()
    for node in range(nodes):
        if node >= depth:
            for candidate in range(starts[node], starts[node + 1]):
                own = terms.node_costs[candidate]
                field[candidate] = own * scales[node, 0] + (field[candidate] - own) * scales[node, 1]
            choice[node] = cheapest(starts, field, node)
        add_edge_costs(terms, node, choice[node], 1.0, field)
    return choice, len(vertices) - 1 + starts[nodes] - starts[depth]


@kernel
def _trace(vertices: list[tuple[int, int, int, float, float]], vertex: int, choice: np.ndarray) -> int:
    """Write a vertex's partial labelling to `choice`, and return its length."""
    depth = vertices[vertex][2]
    for node in range(depth - 1, -1, -1):
        vertex, choice[node] = vertices[vertex][0], vertices[vertex][1]
    return depth


@kernel
def _edges_to_earlier(terms: Terms, choice: np.ndarray, node: int, candidate: int) -> float:
    total = 0.0
    for earlier in range(node if terms.pair_weight else 0):
        total += terms.pair_weight * distance(terms.shifts, np.uint64(candidate), np.uint64(choice[earlier]))
    for link in range(terms.link_starts[node], terms.link_starts[node + 1]):
        if terms.links[link, 0] < node:
            total += link_cost(terms, link, candidate, choice[terms.links[link, 0]])
    return total
