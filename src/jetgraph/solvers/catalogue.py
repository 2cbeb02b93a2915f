"""The solvers by name, their limits, and the one call that runs them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..results import UNLABELLED
from . import eda, exact, genetic, tree
from .problem import LabelingProblem
from .search import Search, SolverSettings
from .shortlists import auto
from .terms import Terms, build_terms

MAX_COMPLETE_WORK = 5e10  # nodes × candidates of a complete graph: about a minute of `auto`
MAX_STORED = 50_000_000  # labels in a population, or leaves in a tree


class _Solver(NamedTuple):
    run: Callable[[Terms, SolverSettings, np.random.Generator], Search]
    max_nodes: float = np.inf
    """Keeps a run within minutes."""


_SOLVERS = {
    "auto": _Solver(auto),
    "exact": _Solver(exact.branch_and_bound),
    "tree": _Solver(tree.tree_search, 2000),
    "random-tree": _Solver(tree.random_tree_search, 2000),
    "ega": _Solver(genetic.elitist, 2000),
    "ssga": _Solver(genetic.steady_state, 2000),
    "umda": _Solver(partial(eda.evolve, eda.umda), 2000),
    "pbil": _Solver(partial(eda.evolve, eda.pbil), 2000),
    "bsc": _Solver(partial(eda.evolve, eda.bsc), 2000),
    "mimic": _Solver(partial(eda.evolve, eda.mimic), 1000),
    "ebna-bic": _Solver(partial(eda.evolve, partial(eda.ebna, "bic")), 1000),
    "ebna-k2": _Solver(partial(eda.evolve, partial(eda.ebna, "k2")), 1000),
}
SOLVERS = tuple(_SOLVERS)


@dataclass(frozen=True, eq=False)
class Solution:
    """A labelling and how it was found."""

    labels: np.ndarray
    """For each data node, its model node's index; −1 if unlabelled."""
    cost: float
    """f1, as `LabelingProblem` defines it."""
    solver: str
    """Its name, as `solve` takes it."""
    evaluations: int
    """Labellings costed, whole or (by the tree and local searches) one label at a time."""
    history: np.ndarray = field(repr=False)
    """The least cost so far after each generation, run or round."""
    problem: LabelingProblem = field(repr=False)
    """What was solved."""

    @property
    def mapping(self) -> dict[Hashable, Hashable | None]:
        """The labels by the nodes' names; None if unlabelled."""
        names = [None if label == UNLABELLED else self.problem.model_names[label] for label in self.labels]
        return dict(zip(self.problem.data_names, names, strict=True))


def solve(
    problem: LabelingProblem,
    solver: str = "auto",
    rng: int | np.random.Generator | None = 0,
    settings: SolverSettings | None = None,
) -> Solution:
    """Give each data node a model node, at the least cost that the solver finds.

    Parameters
    ----------
    problem : LabelingProblem
        From one of its `from_` methods, or from `read_problem`.
    solver : str
        "auto", "exact" for a proof, or one of the paper's: "tree", "random-tree", "ega", "ssga", "umda", "pbil",
        "bsc", "mimic", "ebna-bic" and "ebna-k2".
    rng : int, numpy.random.Generator or None
        The same seed gives the same solution, whatever the number of threads.
    settings : SolverSettings, optional
        How long to search.

    Returns
    -------
    Solution
        The labels and their cost.
    """
    check_solver(solver)
    if not isinstance(problem, LabelingProblem):
        raise InputError(f"The problem is a {type(problem).__name__}; build one with a LabelingProblem.from_ method.")
    try:
        generator = np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(f"rng is {rng!r}; give a whole number, 0 or more, or a NumPy Generator.") from None
    settings = settings or _DEFAULTS
    _check_size(problem, solver, settings)
    terms = build_terms(problem)
    found = _SOLVERS[solver].run(terms, settings, generator)
    labels = terms.labels[found.choice]
    if terms.penalty:
        _check_edges(problem, labels, solver)
    return Solution(labels, float(found.history[-1]), solver, int(found.evaluations), found.history, problem)


def check_solver(name: str) -> None:
    if name not in SOLVERS:
        raise InputError(f"No solver is called {name!r}; choose from {', '.join(SOLVERS)}.")


_DEFAULTS = SolverSettings()


def _check_size(problem: LabelingProblem, solver: str, settings: SolverSettings) -> None:
    nodes, labels = problem.node_costs.shape
    limit = _SOLVERS[solver].max_nodes
    if nodes > limit:
        raise InputError(f"{solver!r} takes at most {limit:,} data nodes and this problem has {nodes:,}; use 'auto'.")
    stored = 5 * settings.expansions * labels if "tree" in solver else settings.population * nodes
    if limit < np.inf and stored > MAX_STORED:
        raise InputError(f"{solver!r} would store over {MAX_STORED:,} numbers; lower the population or the expansions.")
    if problem.edges is None and nodes * max(nodes, np.count_nonzero(problem.node_costs < np.inf)) > MAX_COMPLETE_WORK:
        raise InputError(
            f"A complete graph of {nodes:,} × {labels:,} nodes exceeds the limit of {MAX_COMPLETE_WORK:.0e} for data "
            "nodes × allowed (node, label) pairs; list its edges, or forbid more labels."
        )


def _check_edges(problem: LabelingProblem, labels: np.ndarray, solver: str) -> None:
    """Refuse a labelling that puts an edge on a forbidden pair of labels."""
    assert problem.edges is not None and problem.edge_costs is not None
    first, second = labels[problem.edges].T
    costs = problem.edge_costs[np.arange(len(first)) % len(problem.edge_costs), first, second]
    broken = np.flatnonzero((costs == np.inf) & (first != UNLABELLED) & (second != UNLABELLED))
    if len(broken):
        a, b = (problem.data_names[node] for node in problem.edges[broken[0]])
        verdict = "No allowed labelling exists" if solver == "exact" else f"{solver!r} found no allowed labelling"
        raise InputError(
            f"{verdict}: the best one puts forbidden labels on data nodes {a!r} and {b!r}; "
            "give forbidden edges a finite cost, or set unlabelled_cost."
        )
