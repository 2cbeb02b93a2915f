"""The 2002 paper's experiment on 25 pairs of people: its Table 1, and its two figures in benchmark-output/."""

import statistics
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import jetgraph as jg
from jetgraph.solvers import SOLVERS
from jetgraph.solvers.problem import ALPHA

from ..eye_figures import draw_histogram, draw_regions
from ..eye_masks import BROW, EYE, SKIN, eye_examples
from ..harness import Row

OUTPUT = Path("benchmark-output")

PAPER = {"tree": (0.0686, 50), "random-tree": (0.0555, 13), "ega": (0.0906, 54), "ssga": (0.0546, 7)}
PAPER |= dict.fromkeys(("umda", "pbil", "bsc", "mimic", "ebna-bic", "ebna-k2"), (0.0545, 5))
PAPER_REGIONS = 75

# Single runs of the random tree search in Figure 2. The paper made 50,000.
HISTOGRAM_RUNS = 300


def commonest(regions, parts):
    """Each region's commonest part."""
    inside, span = regions >= 0, int(parts.max()) + 2
    votes = np.bincount(regions[inside] * span + parts[inside] + 1, minlength=(regions.max() + 1) * span)
    return votes.reshape(-1, span).argmax(axis=1) - 1


def wrong_share(regions, parts, truth):
    """Only brow, eye and skin are painted, so all else counts as skin."""
    return np.mean(commonest(regions, np.where(np.isin(parts, (BROW, EYE)), parts, SKIN)) != commonest(regions, truth))


def optimum_wrong(posed, truth, alpha=ALPHA):
    return wrong_share(posed.regions, posed.parts(jg.solve(replace(posed.problem, alpha=alpha)).labels), truth)


def run(data):
    people = list(eye_examples(data))
    table, others = {solver: [] for solver in SOLVERS}, defaultdict(list)
    for pair, ((example, _), (other, truth)) in enumerate(zip(people[::2], people[1::2], strict=True)):
        model, picture = jg.Model(example), other.picture
        default = model.label(picture)
        posed = model.parts_model.region_problem(picture, default.match)
        solutions = {}
        for solver in SOLVERS:
            if not pair:
                jg.solve(posed.problem, solver.replace("exact", "auto"), settings=jg.SolverSettings(4, 2, runs=1))
            start = time.process_time()
            try:
                solutions[solver] = solution = jg.solve(posed.problem, solver)
            except jg.InputError:  # only `exact` refuses
                continue
            seconds = time.process_time() - start
            above = solution.cost > solutions["auto"].cost * (1 + 1e-9)
            below = solution.cost < solutions["auto"].cost * (1 - 1e-9)
            wrong = wrong_share(posed.regions, posed.parts(solution.labels), truth)
            table[solver].append((solution.cost, wrong, seconds, above, below))
        itself = jg.Model(other)
        shares = {
            "the default": wrong_share(posed.regions, default.parts, truth),
            "the mask as the match warps it": wrong_share(posed.regions, _carried(example, default), truth),
            "f1's optimum": optimum_wrong(posed, truth),
            "f1's optimum, with α = 0.2": optimum_wrong(posed, truth, 0.2),
            "f1's optimum, with the picture itself as the model": optimum_wrong(
                itself.parts_model.region_problem(picture, itself.match(picture)), truth
            ),
            "f1's optimum, in the wavelet network's area": optimum_wrong(
                model.parts_model.region_problem(picture, default.match, "wavelet-network"), truth
            ),
        }
        for name, share in shares.items():
            others[name].append(share)
        if not pair:
            _draw(example, picture, posed, solutions, default)

    for solver, results in table.items():
        paper = f"f1 {PAPER[solver][0]}, {PAPER[solver][1] / PAPER_REGIONS:.1%} wrong" if solver in PAPER else ""
        yield Row(f"`{solver}`, {len(results)} pairs finished", _summary(results), paper and f"the paper: {paper}")
    for name, shares in others.items():
        yield Row(f"Wrong regions, {name}", f"{np.mean(shares):.1%} (best pair {min(shares):.1%})")


def _summary(results):
    if not results:
        return "refused"
    costs, wrong, seconds, above, below = zip(*results, strict=True)
    return (
        f"f1 {np.mean(costs):.5f} (above `auto` on {sum(above)}, below on {sum(below)}), {np.mean(wrong):.1%} wrong, "
        f"{1000 * statistics.median(seconds):.4g} ms"
    )


def _carried(example, labeling):
    x, y = np.rint(labeling.match.warp.inverse(np.indices(labeling.parts.shape)[::-1].T.astype(float))).astype(int).T
    return example.parts[y.clip(0, len(example.parts) - 1), x.clip(0, example.parts.shape[1] - 1)]


def _draw(example, picture, posed, solutions, default):
    OUTPUT.mkdir(exist_ok=True)
    results = {"2002, by UMDA": posed.parts(solutions["umda"].labels), "The default": default.parts}
    draw_regions(example, picture, posed.regions, results, OUTPUT / "paper-2002-figure-1.png")
    single = jg.SolverSettings(runs=1)
    costs = [jg.solve(posed.problem, "random-tree", seed, single).cost for seed in range(HISTOGRAM_RUNS)]
    draw_histogram(costs, solutions, OUTPUT / "paper-2002-figure-2.png")
