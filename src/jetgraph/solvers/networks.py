"""Bayesian networks over discrete variables: counting, sampling, and learning the arcs as MIMIC and EBNA do.

Samples are (variables, count) arrays; variable i takes the values 0 … sizes[i] − 1.
"""

import math
from graphlib import TopologicalSorter

import numpy as np

from ..runtime.kernels import kernel

MAX_PARENTS = 3  # a thousand samples cannot fill the tables of more
MAX_CELLS = 65_536  # of one variable's table

Parents = list[list[int]]


def configurations(samples: np.ndarray, sizes: np.ndarray, parents: list[int]) -> tuple[np.ndarray, int]:
    """Each sample's joint value of the parents as one number, and how many such values there are."""
    joint, count = np.zeros(samples.shape[1], np.int64), 1
    for parent in parents:
        joint, count = joint * sizes[parent] + samples[parent], count * int(sizes[parent])
    return joint, count


def count_tables(
    samples: np.ndarray, sizes: np.ndarray, parents: Parents, weights: np.ndarray | None = None
) -> list[np.ndarray]:
    """N_ijk: for each variable, how often each configuration of its parents occurs with each of its values."""
    tables = []
    for values, size, own in zip(samples, sizes.tolist(), parents, strict=True):
        count = 1
        if own:
            joint, count = configurations(samples, sizes, own)
            values = joint * size + values
        tables.append(np.bincount(values, weights, count * size).reshape(count, size))
    return tables


def sample(
    tables: list[np.ndarray], sizes: np.ndarray, parents: Parents, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw each variable after its parents, in proportion to the row of its table that they pick."""
    samples = np.empty((len(sizes), count), np.int64)
    for variable in TopologicalSorter(dict(enumerate(parents))).static_order():
        rows = configurations(samples, sizes, parents[variable])[0]
        _draw(tables[variable].cumsum(axis=1, dtype=np.float64), rows, rng.random(count), samples[variable])
    return samples


@kernel
def _draw(cumulative: np.ndarray, rows: np.ndarray, uniform: np.ndarray, values: np.ndarray) -> None:
    last = cumulative.shape[1] - 1
    for k in range(len(values)):
        row, value = rows[k], 0
        threshold = uniform[k] * cumulative[row, last]
        for column in range(last):
            value += cumulative[row, column] <= threshold
        values[k] = value


def learn_chain(samples: np.ndarray, sizes: np.ndarray) -> Parents:
    """MIMIC: start at the variable of least entropy; each next has the least entropy given the one before."""
    counts = np.arange(samples.shape[1] + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    parents: Parents = [[] for _ in sizes]
    remaining, last = np.arange(len(sizes)), list[int]()
    while len(remaining):
        joint, count = configurations(samples, sizes, last)
        best = _log_likelihoods(samples, sizes, remaining, joint, count, n_log_n).argmax()
        parents[remaining[best]], last = last, [int(remaining[best])]
        remaining = np.delete(remaining, best)
    return parents


@kernel
def _log_likelihoods(
    samples: np.ndarray, sizes: np.ndarray, variables: np.ndarray, joint: np.ndarray, count: int, n_log_n: np.ndarray
) -> np.ndarray:
    """−N times each variable's entropy given the configurations `joint`."""
    scores = np.empty(len(variables))
    for k in range(len(variables)):
        scores[k] = _family_score(samples[variables[k]], sizes[variables[k]], joint, count, n_log_n, n_log_n)
    return scores


@kernel
def _family_score(
    values: np.ndarray, size: int, joint: np.ndarray, count: int, of_cell: np.ndarray, of_row: np.ndarray
) -> float:
    """Σ_j [Σ_k of_cell(N_ijk) − of_row(N_ij)], the shape of the log-likelihood and of K2 alike."""
    cells = np.zeros(count * size, np.int32)
    for k in range(len(values)):
        cells[joint[k] * size + values[k]] += 1
    score = 0.0
    for row in range(count):
        total = 0
        for cell in range(row * size, (row + 1) * size):
            total += cells[cell]
            score += of_cell[cells[cell]]
        score -= of_row[total]
    return score


class Score:
    """EBNA's penalised score of one variable given its parents: "bic" or "k2"."""

    def __init__(self, name: str, samples: np.ndarray, sizes: np.ndarray) -> None:
        self.samples, self.sizes, self.bic = samples, sizes, name == "bic"
        counts = np.arange(samples.shape[1] + sizes.max())
        logs = np.log(np.maximum(counts, 1))
        self.of_cell = counts * logs if self.bic else np.cumsum(logs)

    def __call__(self, variable: int, parents: list[int], extras: np.ndarray) -> np.ndarray:
        """The score with each of `extras` as one more parent; −1 stands for none."""
        size = int(self.sizes[variable])
        of_row = self.of_cell if self.bic else self.of_cell[size - 1 :] - self.of_cell[size - 1]
        penalty = math.log(self.samples.shape[1]) / 2 * (size - 1 if self.bic else 1)
        joint, count = configurations(self.samples, self.sizes, parents)
        return _scores_with(self.samples, self.sizes, variable, joint, count, extras, self.of_cell, of_row, penalty)

    def gains(self, variable: int, parents: list[int]) -> np.ndarray:
        """For each other variable, how the score changes when its arc to this one is added or deleted."""
        gains, none = np.full(len(self.sizes), -np.inf), np.array([-1])
        if len(parents) < MAX_PARENTS:
            extras = np.delete(np.arange(len(self.sizes)), [variable, *parents])
            gains[extras] = self(variable, parents, extras)
        for parent in parents:
            gains[parent] = self(variable, [other for other in parents if other != parent], none)[0]
        return gains - self(variable, parents, none)[0]


@kernel
def _scores_with(
    samples: np.ndarray,
    sizes: np.ndarray,
    variable: int,
    joint: np.ndarray,
    count: int,
    extras: np.ndarray,
    of_cell: np.ndarray,
    of_row: np.ndarray,
    penalty: float,
) -> np.ndarray:
    scores, wider = np.full(len(extras), -np.inf), joint.copy()
    for k in range(len(extras)):
        extra = extras[k]
        factor = sizes[extra] if extra >= 0 else 1
        if extra < 0 or count * factor * sizes[variable] <= MAX_CELLS:
            for row in range(len(joint)):
                wider[row] = joint[row] * factor + (samples[extra, row] if extra >= 0 else 0)
            fit = _family_score(samples[variable], sizes[variable], wider, count * factor, of_cell, of_row)
            scores[k] = fit - penalty * count * factor
    return scores


def learn_network(score: Score, start: Parents) -> Parents:
    """EBNA: from the network `start`, add or delete the best arc while the score rises."""
    parents = [list(own) for own in start]
    gains = np.array([score.gains(variable, own) for variable, own in enumerate(parents)])
    open_gains = gains.copy()  # less the arcs that are known to close a cycle
    while open_gains.max() > 1e-9:
        child, parent = divmod(int(open_gains.argmax()), len(parents))
        if parent in parents[child]:
            parents[child].remove(parent)
            open_gains = gains.copy()
        elif _descends_from(parents, parent, child):
            open_gains[child, parent] = -np.inf
            continue
        else:
            parents[child].append(parent)
        open_gains[child] = gains[child] = score.gains(child, parents[child])
    return parents


def _descends_from(parents: Parents, variable: int, ancestor: int) -> bool:
    seen, front = set[int](), {variable}
    while front and ancestor not in front:
        seen |= front
        front = {parent for member in front for parent in parents[member]} - seen
    return bool(front)
