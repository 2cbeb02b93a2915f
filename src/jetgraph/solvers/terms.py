"""A problem in the form that kernels read, and the cost f1 that every solver shares.

A *candidate* is one allowed (data node, label) pair. Solvers choose one candidate a node, so they never meet a
forbidden label.
"""

from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..results import UNLABELLED
from ..runtime.kernels import kernel
from ..runtime.parallel import parallel_map
from .problem import LabelingProblem

BLOCK = 500  # labellings that one thread evaluates at a time: about a millisecond
UNROLLED = 16  # items in one pass of a vectorised loop; what is left over would go one by one, and take as long


class Terms(NamedTuple):
    """The terms of f1, each already multiplied by its share."""

    starts: np.ndarray
    """Node i's candidates are starts[i] … starts[i + 1] − 1."""
    labels: np.ndarray
    node_costs: np.ndarray
    shifts: np.ndarray
    """4 × candidates: the node's position less its label's (x, y, z), then 1, or 0 for "unlabelled"."""
    pair_weight: float
    """The weight of each unordered pair of nodes in a complete graph; 0 when the edges are listed."""
    link_starts: np.ndarray
    """Node i's links are link_starts[i] … link_starts[i + 1] − 1. A listed edge is a link at each of its ends."""
    links: np.ndarray
    """links × 3: the other node, the table, and whether the edge starts at the other node."""
    link_weights: np.ndarray
    tables: np.ndarray
    """Empty when edges are compared as vectors."""
    penalty: float
    """Stands for a forbidden pair of labels: more than any two allowed labellings differ by."""


def build_terms(problem: LabelingProblem) -> Terms:
    nodes, label_count = problem.node_costs.shape
    allowed = np.empty((nodes, label_count + 1), bool)
    allowed[:, :-1] = problem.node_costs < np.inf
    allowed[:, -1] = problem.unlabelled_cost < np.inf
    tables = np.empty((0, 0, 0)) if problem.edge_costs is None else problem.edge_costs
    forbids = bool(tables.size) and tables.max() == np.inf
    if forbids and problem.unlabelled_cost == np.inf:
        _drop_unsupported(problem, allowed[:, :-1])
    owners, labels = np.nonzero(allowed)
    present = labels < label_count
    labels = np.where(present, labels, UNLABELLED)
    costs = np.full(len(labels), problem.unlabelled_cost / nodes)
    costs[present] = problem.node_costs[allowed[:, :-1]] * (problem.alpha / nodes)
    shifts = np.zeros((4, len(labels)))
    shifts[3] = present
    if problem.positions is not None:
        data, model = problem.positions
        shifts[: data.shape[1]] = (data[owners] - model[labels]).T
    starts = np.searchsorted(owners, np.arange(nodes + 1))
    if problem.edges is None:
        no_links = np.zeros(nodes + 1, np.int64), np.empty((0, 3), np.int64), np.empty(0)
        return Terms(starts, labels, costs, shifts, 2 * (1 - problem.alpha) / nodes**2, *no_links, tables, 0.0)

    edges = problem.edges
    weights = problem.weights * ((1 - problem.alpha) / max(len(edges), 1))
    table_of = np.arange(len(edges)) * (len(tables) > 1)
    penalty = 0.0
    if forbids:
        largest = np.abs(tables).max(axis=(1, 2), where=tables < np.inf, initial=0)
        penalty = (
            float(4 * (np.maximum.reduceat(np.abs(costs), starts[:-1]).sum() + weights @ largest[table_of])) or 1.0
        )
    loops = edges[:, 0] == edges[:, 1]
    for edge in np.flatnonzero(loops) if len(tables) else ():  # a loop depends on one label, like a node cost
        own = np.arange(starts[edges[edge, 0]], starts[edges[edge, 0] + 1])
        own = own[present[own]]
        diagonal = tables[table_of[edge], labels[own], labels[own]]
        costs[own] += np.multiply(weights[edge], diagonal, out=np.full(len(own), penalty), where=diagonal < np.inf)
    listed = np.flatnonzero(~loops)
    ends = edges[listed].ravel()
    order = np.argsort(ends, kind="stable")
    edge_of, backward = listed[order // 2], order % 2
    links = np.column_stack([edges[edge_of, 1 - backward], table_of[edge_of], backward])
    link_starts = np.searchsorted(ends[order], np.arange(nodes + 1))
    return Terms(starts, labels, costs, shifts, 0.0, link_starts, links, weights[edge_of], tables, penalty)


def _drop_unsupported(problem: LabelingProblem, allowed: np.ndarray) -> None:
    """Forbid, until nothing changes, each label that leaves a neighbour with no label (arc consistency)."""
    assert problem.edges is not None and problem.edge_costs is not None
    edges = problem.edges
    fits = np.broadcast_to(problem.edge_costs < np.inf, (len(edges), *problem.edge_costs.shape[1:]))
    ends = edges.ravel()
    order = np.argsort(ends, kind="stable")
    edges_at = np.split(order // 2, np.searchsorted(ends[order], np.arange(1, len(allowed))))
    pending = set(range(len(edges)))
    while pending:
        edge = pending.pop()
        first, second = edges[edge]
        for node, other, table in ((first, second, fits[edge]), (second, first, fits[edge].T)):
            kept = allowed[node] & (table.diagonal() if node == other else table @ allowed[other])
            if not kept.any():
                raise InputError(
                    f"No label of data node {problem.data_names[node]!r} is allowed beside those left for "
                    f"{problem.data_names[other]!r}; give forbidden edges a finite cost, or set unlabelled_cost."
                )
            if (kept != allowed[node]).any():
                allowed[node] = kept
                pending.update(edges_at[node].tolist())


def evaluate(terms: Terms, choices: np.ndarray) -> np.ndarray:
    """f1 of each row of candidates."""
    blocks = [choices[start : start + BLOCK] for start in range(0, len(choices), BLOCK)]
    return np.concatenate(parallel_map(lambda block: _total_costs(terms, block), blocks))


@kernel
def _total_costs(terms: Terms, choices: np.ndarray) -> np.ndarray:
    costs = np.empty(len(choices))
    scratch = new_scratch(choices.shape[1])
    for row in range(len(choices)):
        costs[row] = total_cost(terms, choices[row], scratch)
    return costs


@kernel
def new_scratch(nodes: int) -> np.ndarray:
    """Room for the nodes' shifts once, then absent nodes that fill the last vectors, then the shifts twice more."""
    return np.zeros((4, 3 * nodes + 2 * UNROLLED))


@kernel
def total_cost(terms: Terms, choice: np.ndarray, scratch: np.ndarray) -> float:
    """Eq. 1 of the 2002 paper."""
    nodes = len(choice)
    total = 0.0
    for node in range(nodes):
        total += terms.node_costs[choice[node]]
        for link in range(terms.link_starts[node], terms.link_starts[node + 1]):
            if terms.links[link, 2]:
                total += link_cost(terms, link, choice[node], choice[terms.links[link, 0]])
    if terms.pair_weight:
        padded = (nodes + UNROLLED - 1) // UNROLLED * UNROLLED
        for axis in range(4):
            for node in range(nodes):
                shift = terms.shifts[axis, choice[node]]
                scratch[axis, node] = scratch[axis, padded + node] = scratch[axis, padded + nodes + node] = shift
        # Pairing each node with the one `gap` places on, around a ring, gives long loops of equal length.
        for gap in range(1, nodes // 2 + 1):
            ring = 0.0
            for node in range(padded):
                ring += distance(scratch, np.uint64(node), np.uint64(padded + node + gap))
            total += terms.pair_weight * (ring / 2 if 2 * gap == nodes else ring)
    return total


@kernel
def distance(shifts: np.ndarray, a: np.uint64, b: np.uint64) -> float:
    """The paper's edge dissimilarity: how differently two nodes are displaced from their labels.

    The indices are unsigned because a test for negative ones would keep the caller's loop from being vectorised.
    """
    x, y, z = shifts[0, a] - shifts[0, b], shifts[1, a] - shifts[1, b], shifts[2, a] - shifts[2, b]
    return np.sqrt(x * x + y * y + z * z) * shifts[3, a] * shifts[3, b]


@kernel
def link_cost(terms: Terms, link: int, own: int, other: int) -> float:
    """What a listed edge costs with the candidate `own` at the link's node and `other` at its far end."""
    a, b = terms.labels[own], terms.labels[other]
    if terms.links[link, 2]:
        a, b = b, a
    if not len(terms.tables):
        return terms.link_weights[link] * distance(terms.shifts, np.uint64(own), np.uint64(other))
    cost = terms.tables[terms.links[link, 1], a, b] if min(a, b) >= 0 else 0.0
    return _weighted(cost, terms.link_weights[link], terms.penalty)


@kernel
def _weighted(cost: float, weight: float, penalty: float) -> float:
    return penalty if cost == np.inf else weight * cost


@kernel
def add_edge_costs(terms: Terms, node: int, candidate: int, factor: float, field: np.ndarray) -> None:
    """Add to every other node's candidates `factor` times the cost of their edges to this candidate."""
    starts, labels, shifts, tables, own = terms.starts, terms.labels, terms.shifts, terms.tables, np.uint64(candidate)
    if terms.pair_weight:
        weight = factor * terms.pair_weight
        for other in range(len(field)):
            field[other] += weight * distance(shifts, own, np.uint64(other))
        for other in range(starts[node], starts[node + 1]):
            field[other] -= weight * distance(shifts, own, np.uint64(other))
    # This is `link_cost` with its branches outside the loops, which then vectorise.
    label, penalty = labels[candidate], terms.penalty
    for link in range(terms.link_starts[node], terms.link_starts[node + 1] if label >= 0 else 0):
        neighbour, table, weight = terms.links[link, 0], terms.links[link, 1], terms.link_weights[link]
        first, end = np.uint64(starts[neighbour]), np.uint64(starts[neighbour + 1])
        end -= np.uint64(labels[end - np.uint64(1)] < 0)
        if not len(tables):
            for at in range(first, end):
                field[at] += factor * weight * distance(shifts, own, np.uint64(at))
        elif terms.links[link, 2]:
            for at in range(first, end):
                field[at] += factor * _weighted(tables[table, np.uint64(labels[at]), label], weight, penalty)
        else:
            for at in range(first, end):
                field[at] += factor * _weighted(tables[table, label, np.uint64(labels[at])], weight, penalty)


@kernel
def edge_table(terms: Terms) -> np.ndarray:
    """candidates × candidates: the cost of the edges between each two."""
    table = np.zeros((len(terms.labels), len(terms.labels)))
    for node in range(len(terms.starts) - 1):
        for candidate in range(terms.starts[node], terms.starts[node + 1]):
            add_edge_costs(terms, node, candidate, 1.0, table[candidate])
    return table


def subset(terms: Terms, kept: np.ndarray) -> Terms:
    """Of a complete graph: only these candidates, in rising order, and the nodes that they belong to."""
    starts = np.unique(np.searchsorted(kept, terms.starts))
    shifts = np.ascontiguousarray(terms.shifts[:, kept])
    return terms._replace(starts=starts, labels=terms.labels[kept], node_costs=terms.node_costs[kept], shifts=shifts)


@kernel
def cheapest(starts: np.ndarray, field: np.ndarray, node: int) -> int:
    """The node's candidate with the least value in `field`."""
    best, least = starts[node], field[starts[node]]
    for candidate in range(np.uint64(best + 1), np.uint64(starts[node + 1])):
        if field[candidate] < least:
            best, least = np.int64(candidate), field[candidate]
    return best


def cheapest_choice(terms: Terms, field: np.ndarray) -> np.ndarray:
    """`cheapest` for every node."""
    least = np.minimum.reduceat(field, terms.starts[:-1])
    winners = np.flatnonzero(field == np.repeat(least, np.diff(terms.starts)))
    return winners[np.searchsorted(winners, terms.starts[:-1])]
