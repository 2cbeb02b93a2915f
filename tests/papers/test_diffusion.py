from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jetgraph.errors import InputError
from jetgraph.gallery import Gallery
from jetgraph.papers.diffusion import DiffusionSettings, Probe, build_graph, decide, match_graph
from jetgraph.papers.diffusion.kernels import PADDING, Pair, diffuse, total_cost
from jetgraph.papers.diffusion.matching import _neighbours
from jetgraph.pictures import load_grey
from tests.videos import bent, photograph, pixel_grid, warped, wobble

BOX = (50, 40, 96, 108)
CENTRE = np.array([97.5, 93.5])


def portrait(scale=1.0, shift=(0, 0), bend=lambda points: points):
    return warped(photograph("astronaut"), (bend(pixel_grid((200, 200))) - CENTRE - shift) / scale + (225, 120))


@cache
def graph():
    return build_graph(portrait(), BOX)


def random_pair(seed):
    rng = np.random.default_rng(seed)
    image, jets = rng.random((30, 40, 6, 8), np.float32), rng.random((6, 48), np.float32)
    nodes = pixel_grid((2, 3)).reshape(-1, 2) * 8
    pair = Pair(
        jets, nodes - nodes.mean(0), _neighbours(np.ones((2, 3), bool)), np.pad(image.ravel(), PADDING), 40, 30, 0.01
    )
    return pair, image, nodes + rng.uniform(5, 15, (6, 2))


@given(st.integers(0, 99), st.floats(0.3, 3), st.integers(3, 6))
def test_the_cost_equals_equations_5_to_8(seed, alpha, level):
    pair, image, positions = random_pair(seed)
    edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5)]
    cost = 0.01 * sum(
        (((positions[i] - positions[j]) / alpha - pair.nodes[i] + pair.nodes[j]) ** 2).sum() for i, j in edges
    )
    mix = np.maximum(1 - abs(np.arange(6)[:, None] + np.log2(alpha) - np.arange(6)), 0)[6 - level :]
    for jet, (x, y) in zip(pair.jets, np.round(positions).astype(int), strict=True):
        seen, stored = mix @ image[y, x], jet.reshape(6, 8)[6 - level :] * mix.sum(axis=1, keepdims=True)
        cost -= (seen * stored).sum() / np.linalg.norm(seen) / np.linalg.norm(stored)
    assert total_cost(pair, positions, alpha, level) == pytest.approx(cost, abs=1e-4)


@given(st.integers(0, 99))
def test_diffusion_lowers_the_cost(seed):
    pair, _, positions = random_pair(seed)
    before = total_cost(pair, positions, 1.2, 4)
    diffuse(pair, positions, 1.2, 4, np.random.default_rng(seed).uniform(-2, 2, (5, 6, 2)))
    assert total_cost(pair, positions, 1.2, 4) < before


@pytest.mark.parametrize("scale", [0.7, 0.85, 1.0, 1.2, 1.4])
def test_planted_size_and_place_are_estimated(scale):
    match = match_graph(graph(), Probe(portrait(scale, (14, -9))))
    assert match.found
    assert match.scale == pytest.approx(scale, rel=0.05)
    assert match.corners.mean(axis=0) == pytest.approx(CENTRE + np.array([14, -9]), abs=2)
    assert match.warp(graph().nodes) == pytest.approx(match.grid)


def test_the_grid_follows_a_deformation():
    bend = wobble(30, size=5)
    match = match_graph(graph(), Probe(portrait(bend=bend)))
    truth, rigid = bent(graph().nodes, bend), match.warp.matrix
    rigid_error = np.linalg.norm(graph().nodes @ rigid[:2, :2].T + rigid[:2, 2] - truth, axis=-1).mean()
    assert np.linalg.norm(match.grid - truth, axis=-1).mean() < 0.8 * rigid_error


def test_a_larger_copy_is_found_by_its_share_of_the_frame_or_in_a_given_range():
    probe = Probe(np.kron(portrait(), np.ones((4, 4), np.float32)))
    assert match_graph(graph(), probe).scale == pytest.approx(4, rel=0.05)
    assert match_graph(graph(), probe, scale=(1, 8)).scale == pytest.approx(4, rel=0.05)
    assert 1 <= match_graph(graph(), probe, scale=(1, 2)).scale <= 2 + 1e-9


def test_the_seed_alone_decides_the_random_steps():
    probe = Probe(portrait(0.9))
    first, again, other = (match_graph(graph(), probe, DiffusionSettings(seed=seed)).grid for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_nodes_off_the_mask_are_left_out():
    mask = np.linalg.norm(pixel_grid((200, 200)) - CENTRE, axis=-1) < 40
    grid = match_graph(build_graph(portrait(), BOX, mask), Probe(portrait())).grid
    assert np.isnan(grid[0, 0]).all()
    assert grid[4, 3] == pytest.approx(graph().nodes[4, 3], abs=1.5)


@pytest.mark.parametrize("picture", [photograph("cat")[:200, :200], np.full((90, 90), 5.0), np.ones((1, 1))])
def test_other_pictures_are_not_found(picture):
    assert not match_graph(graph(), Probe(load_grey(picture))).found


@pytest.mark.parametrize(
    ("scores", "status"),
    [
        ([0.8, 0.95], "recognized"),
        ([0.95], "recognized"),
        ([0.95, 0.945], "uncertain"),
        ([0.8, 0.5], "unknown"),
        ([], "unknown"),
    ],
)
def test_the_decision_has_two_parts(scores, status):
    assert decide(scores) == status


def test_flat_examples_and_bad_settings_are_refused():
    with pytest.raises(InputError, match="flat"):
        build_graph(np.full((200, 200), 80, np.float32), BOX)
    with pytest.raises(InputError, match="spacing"):
        DiffusionSettings(spacing=0)


@pytest.mark.data
def test_orl_faces_are_recognised(data):
    people = [sorted(folder.iterdir()) for folder in sorted((data / "orl").iterdir()) if folder.is_dir()]
    gallery = Gallery(method="diffusion")
    gallery.enroll_many((paths[0].parent.name, paths[0]) for paths in people)
    probes = [paths[n] for paths in people for n in (3, 7)]
    assert np.mean([gallery.identify(path).ranking[0][0] == path.parent.name for path in probes]) >= 0.78
