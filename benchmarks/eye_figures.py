"""The pictures of the 2002 paper's two figures, for one pair of people."""

import numpy as np
from matplotlib.figure import Figure
from skimage.segmentation import find_boundaries

from jetgraph.pictures import load_colour, part_colour

ZOOM, MARGIN = 5, 8


def draw_regions(example, picture, regions, results, path):
    """Figure 1: the model, the over-segmented picture, and each of the named results."""
    panels = {
        "Model": _panel(example.picture, example.parts, example.parts > 0, tinted=True),
        f"{regions.max() + 1} watershed regions": _panel(picture, regions, regions >= 0, tinted=False),
        **{title: _panel(picture, parts, regions >= 0, tinted=True) for title, parts in results.items()},
    }
    figure = Figure((3.2 * len(panels), 3.5), layout="constrained")
    for axes, (title, panel) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        axes.imshow(panel)
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(path, dpi=130)


def draw_histogram(costs, solutions, path):
    """Figure 2: what single runs of the random tree search reach, and where each solver's result lies."""
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    axes.hist(costs, 40, color="0.7", label=f"{len(costs)} single runs of random-tree")
    names = {}
    for name, solution in solutions.items():
        names.setdefault(round(solution.cost, 5), []).append(name)
    for index, cost in enumerate(sorted(names)):
        axes.axvline(cost, color=f"C{index}", label=", ".join(names[cost]))
    axes.set(xlabel="f1", ylabel="runs")
    axes.legend(fontsize="small")
    figure.savefig(path, dpi=130)


def _panel(picture, labels, area, tinted):
    points = np.argwhere(area)
    crop = tuple(map(slice, np.maximum(points.min(axis=0) - MARGIN, 0), points.max(axis=0) + MARGIN, strict=True))
    panel, labels = (values[crop].repeat(ZOOM, 0).repeat(ZOOM, 1) for values in (load_colour(picture), labels))
    for part in range(1, labels.max() + 1) if tinted else ():
        panel[labels == part] = 0.7 * panel[labels == part] + 0.3 * np.array(part_colour(part, {})) / 255
    panel[find_boundaries(labels, mode="inner", background=-2)] = 1
    return panel
