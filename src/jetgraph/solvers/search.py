"""What every solver takes and returns."""

from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .terms import Terms

MAX_SETTING = 1_000_000  # far above any published setting; catches a slip before it fills the memory


@dataclass(frozen=True)
class SolverSettings:
    """How long the solvers search. The population and the generations are those that the paper's authors used."""

    population: int = 2000
    """Genetic and estimation-of-distribution algorithms. The latter select the better half."""
    generations: int = 100
    """Of the same algorithms."""
    expansions: int = 10_000
    """Tree searches: after this many, a run finishes its deepest leaf greedily."""
    shortlist: int = 100
    """Random tree search: it expands one of this many cheapest leaves."""
    runs: int = 20
    """Random tree search: it keeps the best of this many runs."""
    effort: float = 1.0
    """Multiplies the rounds of `auto` and the work that `exact` may do."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value, whole = getattr(self, setting.name), setting.name != "effort"
            least = 1 if setting.name == "population" else 0
            if not isinstance(value, Integral if whole else Real) or not least < float(value) <= MAX_SETTING:
                kind = "a whole number" if whole else "a number"
                raise InputError(f"{setting.name} is {value!r}; give {kind} above {least}, {MAX_SETTING:,} at most.")


class Search(NamedTuple):
    """A solver's outcome."""

    choice: np.ndarray
    """One candidate a node."""
    evaluations: int
    history: np.ndarray
    """The least cost so far, after each round, run or generation."""


def random_choices(terms: Terms, count: int, rng: np.random.Generator) -> np.ndarray:
    """Labellings with each node's candidate drawn uniformly."""
    sizes = np.diff(terms.starts)
    return terms.starts[:-1] + (rng.random((count, len(sizes))) * sizes).astype(np.int64)


def fitness(costs: np.ndarray) -> np.ndarray:
    """1/f1 as shares of one. Costs that reach 0 or less are first raised to start just above it."""
    if costs.min() <= 0:
        costs = costs - costs.min() + (1e-3 * np.ptp(costs) or 1.0)
    inverse = costs.min() / costs
    return inverse / inverse.sum()
