"""A user marks one picture at random, then four more: those that `advise` names, or four at random."""

import numpy as np

import jetgraph as jg
from benchmarks.harness import Row
from benchmarks.landmark_sets import MarkedSet, error
from jetgraph.runtime.parallel import parallel_map

DRAWS = 10


def errors(marked, examples, pool):
    """For each picture of the pool; NaN for the examples."""
    model = marked.model(examples)

    def measure(n):
        if n in examples:
            return np.nan
        match = model.match(marked.pictures[n])
        return error(match.landmarks, marked.points[n], match.found)

    return np.array(parallel_map(measure, pool))


def draw(marked, pool, seed):
    first, *others = np.random.default_rng(seed).choice(pool, 5, replace=False).tolist()
    rest = [n for n in pool if n != first]
    matches = parallel_map(marked.model([first]).match, [marked.pictures[n] for n in rest])
    advised = [rest[index] for index in jg.advise(matches, 4)]
    return errors(marked, [first, *advised], pool), errors(marked, [first, *others], pool)


def run(data):
    for name, step in ("snails", 1), ("imm", 5):
        marked = MarkedSet.read(data, name)
        pool = list(range(0, len(marked.files), step))
        advised, random = np.stack([draw(marked, pool, seed) for seed in range(DRAWS)], axis=1)
        neither = ~np.isnan(advised + random)
        for title, ours, peer in (
            ("the unmarked pictures", np.nanmean(advised), np.nanmean(random)),
            ("pictures that neither marked", advised[neither].mean(), random[neither].mean()),
        ):
            yield Row(f"{name}, five advised examples: error on {title}", f"{ours:.2f}", f"five at random {peer:.2f}")
