"""Dissimilarity arrays from two attributed graphs with NetworkX's interface."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ..errors import InputError
from . import checks

Attributes = Mapping[str, Any]
Dissimilarity = Callable[[Attributes, Attributes], float]


class Graph(Protocol):
    """What is used of a NetworkX graph."""

    @property
    def nodes(self) -> Mapping[Hashable, Attributes]: ...

    def edges(self, data: bool) -> Iterable[tuple[Hashable, Hashable, Attributes]]: ...

    def is_directed(self) -> bool: ...


def node_costs(data: Graph, model: Graph, dissimilarity: Dissimilarity | None, position: str | None) -> np.ndarray:
    for side, graph in (("data", data), ("model", model)):
        if not hasattr(graph, "is_directed"):
            raise InputError(f"The {side} graph is a {type(graph).__name__}; give a NetworkX graph, or use from_edges.")
        if not len(graph.nodes):
            raise InputError(f"The {side} graph has no nodes; add some.")
    checks.sizes(len(data.nodes), len(model.nodes))
    ours, theirs = (
        [(f"{side} node {name!r}", attributes) for name, attributes in graph.nodes.items()]
        for side, graph in (("data", data), ("model", model))
    )
    return _compare(ours, theirs, dissimilarity, position)


def positions(graph: Graph, key: str, side: str) -> list[Any]:
    return _column([(f"{side} node {name!r}", attributes) for name, attributes in graph.nodes.items()], key)


def edge_list(graph: Graph) -> np.ndarray:
    index = {name: number for number, name in enumerate(graph.nodes)}
    return np.array([(index[a], index[b]) for a, b, _ in graph.edges(data=True)], np.int64).reshape(-1, 2)


def edge_tables(data: Graph, model: Graph, dissimilarity: Dissimilarity | None, missing_cost: float) -> np.ndarray:
    """What each data edge costs on each ordered pair of model nodes."""
    if data.is_directed() != model.is_directed():
        raise InputError("One graph is directed and the other is not; convert one with to_directed().")
    ours, theirs = (
        [(f"{side} edge {(a, b)!r}", attributes) for a, b, attributes in graph.edges(data=True)]
        for side, graph in (("data", data), ("model", model))
    )
    labels = len(model.nodes)
    table = np.full((labels, labels), checks.single_cost(missing_cost, "missing_edge_cost"))
    np.fill_diagonal(table, 0)
    pairs = edge_list(model)
    directions = [pairs] if model.is_directed() else [pairs, pairs[:, ::-1]]
    if dissimilarity is None and not any(attributes for _, attributes in ours + theirs):
        table[*np.vstack(directions).T] = 0
        return table
    checks.sizes(1, labels, len(ours))
    table[*np.vstack(directions).T] = np.inf
    tables = np.tile(table, (len(ours), 1, 1))
    costs = _compare(ours, theirs, dissimilarity, None)
    for direction in directions:  # the minimum, as a multigraph may join two nodes several times
        np.minimum.at(tables.reshape(len(ours), -1).T, direction @ (labels, 1), costs.T)
    return tables


Described = Sequence[tuple[str, Attributes]]


def _compare(ours: Described, theirs: Described, dissimilarity: Dissimilarity | None, skip: str | None) -> np.ndarray:
    if not ours or not theirs:
        return np.zeros((len(ours), len(theirs)))
    if dissimilarity is not None:
        costs = checks.numbers([[dissimilarity(a, b) for _, b in theirs] for _, a in ours], "A dissimilarity's results")
    else:
        costs = _distances(ours, theirs, skip)
    if costs.ndim != 2:
        raise InputError("A dissimilarity returned several numbers; return one.")
    if np.isnan(costs).any():
        row, column = np.argwhere(np.isnan(costs))[0]
        raise InputError(f"The dissimilarity of {ours[row][0]} and {theirs[column][0]} is not a number; check both.")
    return costs


def _distances(ours: Described, theirs: Described, skip: str | None) -> np.ndarray:
    """Euclidean distance over the numeric attributes; inf where any other attribute differs."""
    both = [*ours, *theirs]
    squares = np.zeros((len(ours), len(theirs)))
    for key in dict.fromkeys(key for _, attributes in both for key in attributes if key != skip):
        values = _column(both, key)
        texts = [isinstance(value, str) for value in values]
        if all(texts):
            codes = np.unique(values, return_inverse=True)[1]
            squares[codes[: len(ours), None] != codes[len(ours) :]] = np.inf
        elif any(texts):
            raise InputError(
                f"{key!r} is text on {both[texts.index(True)][0]} but not on {both[texts.index(False)][0]}; "
                "give it one type."
            )
        else:
            vectors = checks.numbers(values, f"The attribute {key!r}").reshape(len(both), -1)
            for row in np.flatnonzero((np.abs(vectors) > checks.MAX_MAGNITUDE).any(axis=1))[:1]:
                raise InputError(f"{key!r} is too large on {both[row][0]}; keep it within ±{checks.MAX_MAGNITUDE:g}.")
            for component in vectors.T:
                squares += (component[: len(ours), None] - component[len(ours) :]) ** 2
    return np.sqrt(squares)


def _column(items: Described, key: str) -> list[Any]:
    for description, attributes in items:
        if key not in attributes:
            raise InputError(f"The {description} has no attribute {key!r}; give it to all of both graphs or to none.")
    return [attributes[key] for _, attributes in items]
