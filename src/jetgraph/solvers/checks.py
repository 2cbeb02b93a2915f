"""Turns what a user gives into the arrays of a problem, or says what is wrong with it."""

from collections.abc import Hashable, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError

MAX_NODE_COSTS = 20_000_000  # data × model nodes; a search keeps about ten numbers for each
MAX_EDGE_COSTS = 50_000_000  # entries of all edge tables together: 400 MB
MAX_MAGNITUDE = 1e100  # squares and sums of larger values overflow


def numbers(values: ArrayLike, name: str) -> np.ndarray:
    """A float64 copy."""
    try:
        return np.array(values, np.float64, order="C")
    except TypeError, ValueError, OverflowError:
        raise InputError(f"{name} must hold numbers only, in rows of equal length.") from None


def costs(values: ArrayLike, name: str) -> np.ndarray:
    array = numbers(values, name)
    bad = ~(array > -MAX_MAGNITUDE) | ((array > MAX_MAGNITUDE) & (array < np.inf))
    if bad.any():
        where = np.argwhere(bad)[0].tolist()
        raise InputError(f"{name}{where or ''} is {array[tuple(where)]}; give a finite cost, or inf to forbid it.")
    return array


def single_cost(value: float, name: str) -> float:
    if not isinstance(value, Real):
        raise InputError(f"{name} is {value!r}; give one number.")
    return float(costs(value, name))


def share(alpha: float) -> float:
    if not isinstance(alpha, Real) or not 0 <= alpha <= 1:
        raise InputError(f"alpha is {alpha!r}; give the node term's share of the cost, from 0 to 1.")
    return float(alpha)


def sizes(data_nodes: int, model_nodes: int, tables: int = 0) -> None:
    if data_nodes * model_nodes > MAX_NODE_COSTS:
        raise InputError(
            f"{data_nodes:,} data × {model_nodes:,} model nodes exceed the limit of {MAX_NODE_COSTS:,} node costs; "
            "split the problem."
        )
    if tables * model_nodes**2 > MAX_EDGE_COSTS:
        raise InputError(
            f"{tables:,} edges × {model_nodes:,}² pairs of labels exceed the limit of {MAX_EDGE_COSTS:,} edge costs; "
            "use positions, one shared table or fewer edges."
        )


def node_costs(values: ArrayLike) -> np.ndarray:
    array = costs(values, "node_costs")
    if array.ndim != 2 or not array.size:
        raise InputError(f"node_costs has the shape {array.shape}; give a row a data node and a column a model node.")
    sizes(*array.shape)
    return array


def positions(values: ArrayLike, count: int, name: str) -> np.ndarray:
    array = numbers(values, name)
    if array.ndim != 2 or len(array) != count or not 1 <= array.shape[1] <= 3:
        raise InputError(f"{name} has the shape {array.shape}; give {count} rows of one to three coordinates.")
    bad = np.flatnonzero(~(np.abs(array) < MAX_MAGNITUDE).all(axis=1))
    if len(bad):
        raise InputError(f"{name}[{bad[0]}] is {array[bad[0]].tolist()}; give finite coordinates.")
    return array


def edges(values: ArrayLike, nodes: int) -> np.ndarray:
    array = numbers(values, "edges")
    if array.size and (array.ndim != 2 or array.shape[1] != 2):
        raise InputError(f"edges has the shape {array.shape}; give one pair of data nodes a row.")
    array = array.reshape(-1, 2)
    bad = np.flatnonzero(~((array >= 0) & (array < nodes) & (array == np.floor(array))).all(axis=1))
    if len(bad):
        raise InputError(f"edges[{bad[0]}] is {array[bad[0]].tolist()}; data nodes count from 0 to {nodes - 1}.")
    return array.astype(np.int64)


def edge_tables(values: ArrayLike, edge_count: int, labels: int) -> np.ndarray:
    """(1 or edges, labels, labels)."""
    array = costs(values, "edge_costs")
    if not array.size and not edge_count:
        return np.zeros((1, labels, labels))
    if array.shape not in ((labels, labels), (edge_count, labels, labels)):
        raise InputError(
            f"edge_costs has the shape {array.shape}; give one {labels}×{labels} table, "
            f"or one for each of the {edge_count} edges."
        )
    array = array.reshape(-1, labels, labels)
    sizes(1, labels, len(array))
    return array


def weights(values: ArrayLike | None, edge_count: int) -> np.ndarray:
    array = np.ones(edge_count) if values is None else numbers(values, "weights")
    if array.shape != (edge_count,) or not ((array >= 0) & (array < MAX_MAGNITUDE)).all():
        raise InputError(f"weights must be {edge_count} finite numbers, one an edge and none below 0.")
    return array


def names(values: Sequence[Hashable] | None, count: int, name: str) -> Sequence[Hashable]:
    if values is None:
        return range(count)
    try:
        if len(values) == len(set(values)) == count:
            return tuple(values)
    except TypeError:
        pass
    raise InputError(f"{name} must list {count} different names, one a node.")
