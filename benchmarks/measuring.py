"""Runs a method on a row's trials, and turns the judgements into figures."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby

import numpy as np

import jetgraph as jg
from jetgraph.runtime.parallel import thread_count

from .trials import column

WARM_UP_FRAMES = 3


def run_trials(prepare, judge, trials, parallel=False):
    """A judgement for each trial, with its name, its number of pictures, and wall and CPU milliseconds for each.

    CPU time is the process's, shared evenly among the trials of one model. Making the model is not timed.
    """
    judgements = []
    with ThreadPoolExecutor(thread_count()) as pool:
        for _, (*group,) in groupby(trials, lambda trial: trial.examples):
            solve, first = _unless_refused(prepare, group[0]), group[0].picture
            if not judgements:
                _unless_refused(solve, first[:WARM_UP_FRAMES] if isinstance(first, list) else first)
            start = time.process_time()
            outcomes = list((pool.map if parallel else map)(partial(_attempt, solve), group))
            cpu = (time.process_time() - start) / len(group)
            for trial, (result, wall) in zip(group, outcomes, strict=True):
                count = len(trial.picture) if isinstance(trial.picture, list) else 1
                times = {"pictures": count, "ms": 1000 * wall / count, "cpu_ms": 1000 * cpu / count}
                judgements.append({"trial": trial.name, "refused": result is None, **judge(result, trial), **times})
    return judgements


def figures(job, judgements):
    """The job's columns, the time of a picture as the job averages it, and its mean CPU time."""
    values = {one.title: one.measure(judgements) for one in job.COLUMNS}
    wall, cpu = (column(judgements, key).repeat(column(judgements, "pictures")) for key in ("ms", "cpu_ms"))
    return values | {"ms": (job.AVERAGE or np.mean)(wall), "CPU ms": cpu.mean()}


def mean_figures(job, rows):
    """The figures of several rows' judgements: means over the rows that have one, or over all their pictures."""
    each = [figures(job, judgements) for judgements in rows]
    together = figures(job, [judgement for judgements in rows for judgement in judgements])
    pooled = {one.title for one in job.COLUMNS if one.pooled}
    return {
        title: value if title in pooled else _mean([row[title] for row in each]) for title, value in together.items()
    }


def _mean(values):
    known = ~np.isnan(values)
    return np.nansum(values, axis=0) / np.where(known.any(axis=0), known.sum(axis=0), np.nan)


def _attempt(solve, trial):
    start = time.perf_counter()
    return _unless_refused(solve, trial.picture), time.perf_counter() - start


def _unless_refused(function, argument):
    try:
        return function and function(argument)
    except jg.InputError:
        return None
