"""Estimation-of-distribution algorithms: one loop, and six ways to learn a distribution from the best individuals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .networks import Parents, Score, count_tables, learn_chain, learn_network, sample
from .search import Search, SolverSettings, fitness, random_choices
from .terms import Terms, evaluate

PBIL_RATE = 0.5  # the published learning rate


class Distribution(NamedTuple):
    parents: Parents
    tables: list[np.ndarray]
    """For each variable, (configurations of its parents, values), in proportion to the probabilities."""


class Selection(NamedTuple):
    samples: np.ndarray
    """(variables, individuals)."""
    sizes: np.ndarray
    costs: np.ndarray


Learner = Callable[[Selection, Distribution], Distribution]


def umda(selection: Selection, last: Distribution) -> Distribution:
    return Distribution(last.parents, count_tables(selection.samples, selection.sizes, last.parents))


def pbil(selection: Selection, last: Distribution) -> Distribution:
    pairs = zip(last.tables, umda(selection, last).tables, strict=True)
    rate = PBIL_RATE / len(selection.costs)
    return Distribution(last.parents, [(1 - PBIL_RATE) * old + rate * counts for old, counts in pairs])


def bsc(selection: Selection, last: Distribution) -> Distribution:
    weights = fitness(selection.costs)
    return Distribution(last.parents, count_tables(selection.samples, selection.sizes, last.parents, weights))


def mimic(selection: Selection, last: Distribution) -> Distribution:
    parents = learn_chain(selection.samples, selection.sizes)
    return Distribution(parents, count_tables(selection.samples, selection.sizes, parents))


def ebna(score: str, selection: Selection, last: Distribution) -> Distribution:
    parents = learn_network(Score(score, selection.samples, selection.sizes), last.parents)
    return Distribution(parents, [counts + 1 for counts in count_tables(selection.samples, selection.sizes, parents)])


def evolve(learn: Learner, terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> Search:
    """Select the better half, learn its distribution, and sample all but the best individual anew."""
    free = np.flatnonzero(np.diff(terms.starts) > 1)
    firsts, sizes = terms.starts[free, None], np.diff(terms.starts)[free]
    distribution = Distribution([[] for _ in free], [np.full((1, size), 1 / size) for size in sizes])
    population = random_choices(terms, settings.population, rng)
    costs, genes = evaluate(terms, population), population.T.copy()  # learning reads by node, and costs by individual
    history = [costs.min()]
    while len(history) < settings.generations and (population != population[0]).any():
        best = np.argsort(costs, kind="stable")[: len(costs) // 2]
        samples = genes.take(best, axis=1)[free] - firsts
        distribution = learn(Selection(samples, sizes, costs[best]), distribution)
        genes[:, 0], costs[0] = population[best[0]], costs[best[0]]
        genes[free, 1:] = firsts + sample(distribution.tables, sizes, distribution.parents, len(costs) - 1, rng)
        population[:] = genes.T
        costs[1:] = evaluate(terms, population[1:])
        history.append(costs.min())
    return Search(population[costs.argmin()], 1 + (len(costs) - 1) * len(history), np.array(history))
