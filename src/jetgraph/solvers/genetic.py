"""The paper's genetic algorithms. Both always cross over, and mutate each node with probability 1/n."""

import numpy as np

from ..runtime.kernels import kernel
from .search import Search, SolverSettings, fitness, random_choices
from .terms import Terms, evaluate, new_scratch, total_cost


def elitist(terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> Search:
    """eGA: keep the best individual, and breed all others anew from parents drawn in proportion to their fitness."""
    population = random_choices(terms, settings.population, rng)
    costs = evaluate(terms, population)
    history = [costs.min()]
    while len(history) < settings.generations and (population != population[0]).any():
        parents = rng.choice(len(costs), (len(costs) - 1, 2), p=fitness(costs))
        children = _breed_all(terms.starts, population, parents, rng)
        elite = costs.argmin()
        population = np.vstack([population[elite], children])
        costs = np.append(costs[elite], evaluate(terms, children))
        history.append(costs.min())
    return Search(population[costs.argmin()], 1 + (len(costs) - 1) * len(history), np.array(history))


def steady_state(terms: Terms, settings: SolverSettings, rng: np.random.Generator) -> Search:
    """ssGA: two random parents have one child, which replaces the worst individual if it is better."""
    population = random_choices(terms, settings.population, rng)
    costs = evaluate(terms, population)
    history = [costs.min()]
    while len(history) < settings.generations and (population != population[0]).any():
        _replace_worst(terms, population, costs, rng)
        history.append(costs.min())
    return Search(population[costs.argmin()], 1 + (len(costs) - 1) * len(history), np.array(history))


@kernel
def _replace_worst(terms: Terms, population: np.ndarray, costs: np.ndarray, rng: np.random.Generator) -> None:
    """As many births as one generation of the other algorithms has."""
    size, nodes = population.shape
    child, scratch = np.empty(nodes, np.int64), new_scratch(nodes)
    worst = costs.argmax()
    for _ in range(size - 1):
        _breed(terms.starts, population[int(rng.random() * size)], population[int(rng.random() * size)], child, rng)
        cost = total_cost(terms, child, scratch)
        if cost < costs[worst]:
            costs[worst] = cost
            for node in range(nodes):
                population[worst, node] = child[node]
            worst = costs.argmax()


@kernel
def _breed_all(starts: np.ndarray, population: np.ndarray, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    children = np.empty((len(parents), population.shape[1]), np.int64)
    for k in range(len(parents)):
        _breed(starts, population[parents[k, 0]], population[parents[k, 1]], children[k], rng)
    return children


@kernel
def _breed(
    starts: np.ndarray, mother: np.ndarray, father: np.ndarray, child: np.ndarray, rng: np.random.Generator
) -> None:
    """One-point crossover, then mutation."""
    nodes = len(child)
    cut = 1 + int(rng.random() * (nodes - 1))
    for node in range(nodes):
        child[node] = mother[node] if node < cut else father[node]
        if rng.random() * nodes < 1:
            child[node] = starts[node] + int(rng.random() * (starts[node + 1] - starts[node]))
