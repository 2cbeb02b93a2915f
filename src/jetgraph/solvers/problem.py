"""The labelling problem: give each data node one model node, at the least cost f1."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from . import checks, graphs

ALPHA = 0.4  # the 2002 paper's share of the node term

Names = Sequence[Hashable] | None


@dataclass(frozen=True, eq=False)
class LabelingProblem:
    """Node and edge dissimilarities between a data graph and a model graph. Build one with a `from_` method.

    The cost of a labelling is eq. 1 of the 2002 paper: `alpha` times the mean node dissimilarity, plus `1 - alpha`
    times the mean edge dissimilarity. A data node may stay unlabelled: it then adds `unlabelled_cost / nodes`,
    and nothing for itself or its edges.
    """

    node_costs: np.ndarray = field(repr=False)
    """data × model; inf forbids."""
    alpha: float
    """The node term's share of the cost, from 0 to 1."""
    unlabelled_cost: float
    """inf if every node needs a label."""
    data_names: Sequence[Hashable] = field(repr=False)
    """The keys of `Solution.mapping`."""
    model_names: Sequence[Hashable] = field(repr=False)
    """Its values."""
    edges: np.ndarray | None = field(repr=False)
    """E×2 data nodes, directed; None for all ordered pairs."""
    weights: np.ndarray = field(repr=False)
    """What each listed edge's dissimilarity is multiplied by."""
    positions: tuple[np.ndarray, np.ndarray] | None = field(default=None, repr=False)
    """Of the data and the model nodes, when edges are compared as vectors."""
    edge_costs: np.ndarray | None = field(default=None, repr=False)
    """(1 or E) × model × model, when edges are compared by table."""

    @classmethod
    def from_positions(
        cls,
        node_costs: ArrayLike,
        data_positions: ArrayLike,
        model_positions: ArrayLike,
        alpha: float = ALPHA,
        *,
        edges: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        unlabelled_cost: float = np.inf,
        data_names: Names = None,
        model_names: Names = None,
    ) -> LabelingProblem:
        """The paper's problem: an edge costs the distance between its vector and the vector between its ends' labels.

        Parameters
        ----------
        node_costs : (n, m) array
            Each data node's dissimilarity to each model node; inf forbids.
        data_positions, model_positions : (n, d) and (m, d) arrays
            One to three coordinates, already divided by 2·d_max.
        alpha : float
            The node term's share of the cost, from 0 to 1.
        edges : (E, 2) array of int, optional
            Directed pairs of data nodes; by default all n² pairs.
        weights : (E,) array, optional
            Multiplies each listed edge's dissimilarity.
        unlabelled_cost : float
            What a node without a label costs. By default every node needs one.
        data_names, model_names : sequence, optional
            For `Solution.mapping`; by default the indices.

        Returns
        -------
        LabelingProblem
        """
        shared = _checked(node_costs, alpha, unlabelled_cost, data_names, model_names, edges, weights)
        nodes, labels = shared["node_costs"].shape
        data = checks.positions(data_positions, nodes, "data_positions")
        model = checks.positions(model_positions, labels, "model_positions")
        if data.shape[1] != model.shape[1]:
            raise InputError(
                f"data_positions have {data.shape[1]} coordinates, model_positions {model.shape[1]}; make them alike."
            )
        return cls(**shared, positions=(data, model))

    @classmethod
    def from_edges(
        cls,
        node_costs: ArrayLike,
        edges: ArrayLike,
        edge_costs: ArrayLike,
        alpha: float = ALPHA,
        *,
        weights: ArrayLike | None = None,
        unlabelled_cost: float = np.inf,
        data_names: Names = None,
        model_names: Names = None,
    ) -> LabelingProblem:
        """A problem with any edge dissimilarity, given as tables.

        Parameters
        ----------
        node_costs, alpha, weights, unlabelled_cost, data_names, model_names
            As in `from_positions`.
        edges : (E, 2) array of int
            Directed pairs of data nodes.
        edge_costs : (E, m, m) or (m, m) array
            [e, a, b] is the cost when edge e's first end is labelled a and its second b; inf forbids. A single table
            serves all edges.

        Returns
        -------
        LabelingProblem
        """
        if edges is None:
            raise InputError("edge_costs need edges; list the pairs of data nodes that they belong to.")
        shared = _checked(node_costs, alpha, unlabelled_cost, data_names, model_names, edges, weights)
        tables = checks.edge_tables(edge_costs, len(shared["edges"]), shared["node_costs"].shape[1])
        return cls(**shared, edge_costs=tables)

    @classmethod
    def from_graphs(
        cls,
        data: graphs.Graph,
        model: graphs.Graph,
        node_dissimilarity: graphs.Dissimilarity | None = None,
        edge_dissimilarity: graphs.Dissimilarity | None = None,
        alpha: float = ALPHA,
        *,
        position: str | None = None,
        complete: bool = False,
        missing_edge_cost: float = np.inf,
        unlabelled_cost: float = np.inf,
    ) -> LabelingProblem:
        """A problem from two attributed graphs.

        Parameters
        ----------
        data, model : networkx.Graph
            Both directed, or both not.
        node_dissimilarity, edge_dissimilarity : callable, optional
            Takes a data and a model node's (or edge's) attribute dictionaries, and returns a number. By default
            numeric attributes are compared by Euclidean distance, and others must be equal.
        alpha, unlabelled_cost
            As in `from_positions`.
        position : str, optional
            The node attribute with coordinates. Edges are then compared as in `from_positions`.
        complete : bool
            With `position`: all pairs of data nodes count, and not the data graph's own edges.
        missing_edge_cost : float
            For a data edge whose ends get two model nodes that no edge joins. One inside a model node is free.

        Returns
        -------
        LabelingProblem
        """
        if position is None and complete:
            raise InputError("complete=True compares edges as vectors; name the nodes' coordinates with position=.")
        if position is not None and edge_dissimilarity is not None:
            raise InputError("position and edge_dissimilarity are two ways to compare edges; give one of them.")
        costs = graphs.node_costs(data, model, node_dissimilarity, position)
        edges = None if complete else graphs.edge_list(data)
        named: dict[str, Any] = {"data_names": list(data.nodes), "model_names": list(model.nodes)}
        if position is not None:
            places = graphs.positions(data, position, "data"), graphs.positions(model, position, "model")
            return cls.from_positions(costs, *places, alpha, edges=edges, unlabelled_cost=unlabelled_cost, **named)
        tables = graphs.edge_tables(data, model, edge_dissimilarity, missing_edge_cost)
        return cls.from_edges(costs, graphs.edge_list(data), tables, alpha, unlabelled_cost=unlabelled_cost, **named)


def _checked(
    node_costs: ArrayLike,
    alpha: float,
    unlabelled_cost: float,
    data_names: Names,
    model_names: Names,
    edges: ArrayLike | None,
    weights: ArrayLike | None,
) -> dict[str, Any]:
    """The fields that every kind of problem has."""
    costs = checks.node_costs(node_costs)
    data_names = checks.names(data_names, len(costs), "data_names")
    unlabelled_cost = checks.single_cost(unlabelled_cost, "unlabelled_cost")
    stranded = np.flatnonzero(np.isinf(costs).all(axis=1))
    if len(stranded) and unlabelled_cost == np.inf:
        raise InputError(
            f"Every label is forbidden for data node {data_names[stranded[0]]!r}; "
            "allow it one, or set unlabelled_cost to let it stay unlabelled."
        )
    if edges is None and weights is not None:
        raise InputError("weights need edges; list the pairs of data nodes that they belong to.")
    pairs = None if edges is None else checks.edges(edges, len(costs))
    return {
        "node_costs": costs,
        "alpha": checks.share(alpha),
        "unlabelled_cost": unlabelled_cost,
        "data_names": data_names,
        "model_names": checks.names(model_names, costs.shape[1], "model_names"),
        "edges": pairs,
        "weights": checks.weights(weights, 0 if pairs is None else len(pairs)),
    }
