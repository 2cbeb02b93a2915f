"""The 2002 paper's experiment on 20 pairs of people: its Table 1, and its two figures in benchmark-output/."""

import statistics
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.interpolate import RBFInterpolator

import jetgraph as jg
from jetgraph.solvers import SOLVERS

from ..eye_figures import draw_histogram, draw_regions
from ..eye_masks import eye_examples
from ..harness import Row

OUTPUT = Path("benchmark-output")

PAPER = {"tree": (0.0686, 50), "random-tree": (0.0555, 13), "ega": (0.0906, 54), "ssga": (0.0546, 7)}
PAPER |= dict.fromkeys(("umda", "pbil", "bsc", "mimic", "ebna-bic", "ebna-k2"), (0.0545, 5))
PAPER_REGIONS = 75

SKIN = 3  # the parts from this one on

# A thin-plate spline through the true points shows what a perfect match would reach. It misses them by about a pixel.
SPLINE_SMOOTHING = 300

# Single runs of the random tree search in Figure 2. The paper made 50,000.
HISTOGRAM_RUNS = 300


def commonest(regions, parts):
    """Each region's commonest part."""
    inside, span = regions >= 0, int(parts.max()) + 2
    votes = np.bincount(regions[inside] * span + parts[inside] + 1, minlength=(regions.max() + 1) * span)
    return votes.reshape(-1, span).argmax(axis=1) - 1


def wrong_share(regions, parts, truth):
    return np.mean(commonest(regions, parts) != commonest(regions, truth))


def run(data):
    people = list(eye_examples(data))
    table, others = {solver: [] for solver in SOLVERS}, defaultdict(list)
    for pair, ((example, drawn, points), (other, truth, true_points)) in enumerate(
        zip(people[::2], people[1::2], strict=True)
    ):
        model = jg.Model(example)
        default = model.label(other.picture)
        posed = model.parts_model.region_problem(other.picture, default.match)
        solutions = {}
        for solver in SOLVERS:
            if not pair:
                jg.solve(posed.problem, solver.replace("exact", "auto"), settings=jg.SolverSettings(4, 2, runs=1))
            start = time.perf_counter()
            try:
                solutions[solver] = solution = jg.solve(posed.problem, solver)
            except jg.InputError:  # only `exact` refuses
                continue
            seconds = time.perf_counter() - start
            above = solution.cost > solutions["auto"].cost * (1 + 1e-9)
            below = solution.cost < solutions["auto"].cost * (1 - 1e-9)
            wrong = wrong_share(posed.regions, posed.parts(solution.labels), truth)
            table[solver].append((solution.cost, wrong, seconds, above, below))
        others["the default"].append(wrong_share(posed.regions, default.parts, truth))
        coarse = (np.minimum(commonest(posed.regions, parts), SKIN) for parts in (default.parts, truth))
        others["the default, all skin as one part"].append(np.mean(np.not_equal(*coarse)))
        spline = RBFInterpolator(true_points, points, smoothing=SPLINE_SMOOTHING)
        for name, to_example in ("the match", default.match.warp.inverse), ("IMM's own points", spline):
            carried = _carried(drawn, to_example, posed.regions)
            others[f"the mask warped by {name}"].append(wrong_share(posed.regions, carried, truth))
        tracked = model.parts_model.label(other.picture, default.match, "regions", rough="wavelet-network")
        others["`auto` in the wavelet network's area"].append(wrong_share(tracked.regions, tracked.parts, truth))
        if not pair:
            _draw(example, other.picture, posed, solutions, default)

    for solver, results in table.items():
        paper = f"f1 {PAPER[solver][0]}, {PAPER[solver][1] / PAPER_REGIONS:.1%} wrong" if solver in PAPER else ""
        yield Row(f"`{solver}`, {len(results)} pairs finished", _summary(results), paper and f"the paper: {paper}")
    for name, shares in others.items():
        paper = "the paper, on its one pair: 6.6%" if name == "the default" else ""
        yield Row(f"Wrong regions, {name}", f"{np.mean(shares):.1%}", paper)


def _summary(results):
    if not results:
        return "refused"
    costs, wrong, seconds, above, below = zip(*results, strict=True)
    return (
        f"f1 {np.mean(costs):.5f} (above `auto` on {sum(above)}, below on {sum(below)}), {np.mean(wrong):.1%} wrong, "
        f"{1000 * statistics.median(seconds):.4g} ms"
    )


def _carried(mask, to_example, regions):
    points = np.argwhere(regions >= 0)
    x, y = np.rint(to_example(points[:, ::-1].astype(float))).astype(int).T
    parts = np.zeros(regions.shape, int)
    parts[*points.T] = mask[y, x]
    return parts


def _draw(example, picture, posed, solutions, default):
    OUTPUT.mkdir(exist_ok=True)
    results = {"2002, by UMDA": posed.parts(solutions["umda"].labels), "The default": default.parts}
    draw_regions(example, picture, posed.regions, results, OUTPUT / "paper-2002-figure-1.png")
    single = jg.SolverSettings(runs=1)
    costs = [jg.solve(posed.problem, "random-tree", seed, single).cost for seed in range(HISTOGRAM_RUNS)]
    draw_histogram(costs, solutions, OUTPUT / "paper-2002-figure-2.png")
