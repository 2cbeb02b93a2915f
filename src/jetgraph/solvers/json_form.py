"""A labelling problem as a JSON file: arrays, or two graphs in NetworkX's node-link form."""

import json
import os
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .graphs import Attributes
from .problem import LabelingProblem

MAX_BYTES = 200_000_000  # parsed JSON takes about five times its size

_SHARED = ("alpha", "unlabelled_cost")
_ARRAYS = (*_SHARED, "weights", "data_names", "model_names")
# The keys that each form needs, and those that it may have.
_GRAPHS = ("data", "model"), (*_SHARED, "position", "complete", "missing_edge_cost")
_POSITIONS = ("node_costs", "data_positions", "model_positions"), (*_ARRAYS, "edges")
_TABLES = ("node_costs", "edges", "edge_costs"), _ARRAYS


def read_problem(path: str | os.PathLike[str]) -> LabelingProblem:
    """Read a labelling problem from a JSON file.

    Parameters
    ----------
    path : path
        It holds one object, whose keys are the arguments of one of `LabelingProblem`'s `from_` methods. In costs,
        `null` forbids. Graphs are in NetworkX's node-link form.

    Returns
    -------
    LabelingProblem
    """
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise InputError(f"The file exceeds the limit of {MAX_BYTES // 10**6} MB; pass arrays from Python instead.")
        return _problem(json.loads(Path(path).read_bytes()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a JSON file.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); correct it and save it as UTF-8.") from None


def _problem(fields: Any) -> LabelingProblem:
    if not isinstance(fields, dict):
        raise InputError('The file must hold one object, with "node_costs" or with "data" and "model".')
    form = _GRAPHS if {"data", "model"} & set(fields) else _TABLES if "edge_costs" in fields else _POSITIONS
    needed, optional = form
    for key in fields:
        if key not in needed + optional:
            raise InputError(f"The key {key!r} has no meaning here; use {', '.join(needed + optional)}.")
    for key in needed:
        if fields.get(key) is None:
            raise InputError(f"The key {key!r} is missing; give {', '.join(needed)}.")
    fields = {key: value for key, value in fields.items() if value is not None}
    if form is _GRAPHS:
        if not isinstance(fields.get("position", ""), str) or not isinstance(fields.get("complete", False), bool):
            raise InputError('"position" must be the name of an attribute, and "complete" true or false.')
        data, model = _graph(fields.pop("data"), "data"), _graph(fields.pop("model"), "model")
        return LabelingProblem.from_graphs(data, model, **fields)
    for key in {"node_costs", "edge_costs"} & set(fields):
        fields[key] = _forbid_nulls(fields[key])
    return LabelingProblem.from_edges(**fields) if form is _TABLES else LabelingProblem.from_positions(**fields)


def _forbid_nulls(value: Any) -> Any:
    """Strict JSON has no inf, so null stands for it."""
    if isinstance(value, list):
        return [_forbid_nulls(item) for item in value]
    return np.inf if value is None else value


@dataclass(frozen=True)
class _NodeLinkGraph:
    nodes: dict[Hashable, Attributes]
    links: list[tuple[Hashable, Hashable, Attributes]]
    directed: bool

    def edges(self, data: bool) -> list[tuple[Hashable, Hashable, Attributes]]:
        return self.links

    def is_directed(self) -> bool:
        return self.directed


def _graph(fields: Any, side: str) -> _NodeLinkGraph:
    try:
        nodes = {_name(node.pop("id")): node for node in fields["nodes"]}
        links = [
            (_name(link.pop("source")), _name(link.pop("target")), link)
            for link in fields.get("edges", fields.get("links", []))  # older NetworkX writes "links"
        ]
        strangers = [end for link in links for end in link[:2] if end not in nodes]
    except KeyError, TypeError, AttributeError:
        raise InputError(
            f'"{side}" must have "nodes", each with an "id", and may have "edges", each with "source" and "target".'
        ) from None
    if len(nodes) < len(fields["nodes"]):
        raise InputError(f"Two {side} nodes share an id; give each its own.")
    if strangers:
        raise InputError(f"A {side} edge ends at {strangers[0]!r}, which is no node; add the node or drop the edge.")
    if fields.get("multigraph"):
        for link in links:
            link[2].pop("key", None)
    return _NodeLinkGraph(nodes, links, bool(fields.get("directed")))


def _name(value: Any) -> Hashable:
    return tuple(map(_name, value)) if isinstance(value, list) else value
