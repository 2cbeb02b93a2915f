"""The 2002 pipeline."""

from functools import cache

import numpy as np
import pytest
from skimage import data

import jetgraph as jg
from jetgraph.papers.region_matching import RegionGraph, node_dissimilarities
from jetgraph.parts import PartsModel
from jetgraph.pictures import load_grey
from jetgraph.regions.window import Window
from jetgraph.solvers import SOLVERS
from tests.regions.scenes import cell, least_iou, placed


@cache
def ideal_case():
    """Eight regions around the astronaut's eye, cut into 23. Returns the problem and its answer."""
    grey = load_grey(data.astronaut()[80:122, 180:228]) / 255
    y, x = np.indices(grey.shape)
    brow, eye = (abs(y - 10) < 3) & (abs(x - 22) < 13), ((x - 23) / 12) ** 2 + ((y - 20) / 5) ** 2 < 1
    conditions = [brow, eye, y < 8, (y < 20) & (abs(x - 23) < 10), (y < 26) & (x < 24), y < 26, x < 24]
    model = np.select(conditions, range(7), 7)
    truth = np.repeat(range(8), [3, 2, 3, 3, 3, 3, 3, 3])
    regions = np.empty_like(model)
    for part in range(8):  # into bands of equal area: the upright pieces of skin across, the others along
        own, along = np.flatnonzero(truth == part), (y if part in (2, 3, 6, 7) else x)[model == part]
        regions[model == part] = own[along.argsort(kind="stable").argsort() * len(own) // len(along)]
    window = Window(0, 0, *grey.shape[::-1], grey.shape)
    ours, theirs = (RegionGraph.of_regions(labels, grey, window) for labels in (regions, model))
    unit = 2 * 130  # her face's diameter
    costs = node_dissimilarities(ours, theirs)
    return jg.LabelingProblem.from_positions(costs, ours.centroids / unit, theirs.centroids / unit), truth


@pytest.mark.parametrize("solver", [name for name in SOLVERS if name not in ("tree", "ega")])
def test_the_ideal_case_is_solved_by_all_that_solve_it_in_the_paper(solver):
    problem, truth = ideal_case()
    assert problem.node_costs.shape == (23, 8)
    many_runs = jg.SolverSettings(runs=1000)  # of the random tree search; the paper made 50,000
    assert jg.solve(problem, solver, settings=many_runs).labels.tolist() == truth.tolist()


def test_nodes_differ_by_seven_tenths_grey_and_three_tenths_texture():
    one, other = (RegionGraph(np.array([g]), np.array([w]), np.zeros((1, 2))) for g, w in ((0.9, 0.1), (0.4, 0.3)))
    assert node_dissimilarities(one, other)[0, 0] == pytest.approx(0.7 * 0.5 + 0.3 * 0.2)


def test_stripes_have_a_higher_texture_index_than_their_mean_grey():
    regions = (np.indices((48, 96))[1] >= 48).astype(int)
    grey = 0.5 + 0.2 * regions * np.sin(np.arange(96) * np.pi / 4)
    graph = RegionGraph.of_regions(regions, grey, Window(10, 20, 192, 96, (48, 96)))
    assert graph.grey == pytest.approx([0.5, 0.5])
    assert graph.texture[1] > 5 * graph.texture[0]
    assert graph.centroids.tolist() == [[57.5, 67.5], [153.5, 67.5]]


def test_rough_regions_forbid_distant_labels_and_bound_the_data_graph():
    pixels, parts = cell()
    posed = PartsModel([jg.Example(pixels, parts=parts)]).region_problem(pixels, placed())
    assert posed.node_parts.tolist() == [1, 2, 3]
    assert len(posed.problem.node_costs) == 28
    assert least_iou(posed.regions >= 0, parts > 0) > 0.98
    spot_costs = posed.problem.node_costs[:, 2]
    assert spot_costs[posed.regions[70, 62]] == np.inf and spot_costs[posed.regions[78, 102]] < np.inf


@pytest.mark.parametrize("rough", ["elastic", "wavelet-network"])
def test_the_pipeline_follows_a_nucleus_that_has_moved(rough):
    (example, parts), (pixels, truth) = cell(), cell((-12, 4, 19), size=1.3, seed=1)
    result = jg.Model(jg.Example(example, parts=parts)).label(pixels, method="regions", solver="umda", rough=rough)
    assert least_iou(result.parts == 2, truth == 2) > 0.9 and least_iou(result.parts > 0, truth > 0) > 0.9
    assert result.regions.shape == truth.shape


def test_the_wavelet_network_corrects_a_rough_pose():
    pixels, parts = cell()
    model, shifted = PartsModel([jg.Example(pixels, parts=parts)]), placed([[1, 0, 5], [0, 1, -4], [0, 0, 1]])
    covered = [model.region_problem(pixels, shifted, rough).regions >= 0 for rough in ("elastic", "wavelet-network")]
    assert least_iou(covered[0], parts > 0) < 0.9 < 0.97 < least_iou(covered[1], parts > 0)
