import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jetgraph.engine.phase_jets import smooth
from jetgraph.engine.view import Scene, View
from skimage import data

from jetgraph.engine import search
from jetgraph.engine.ranges import Plan, SearchRange, spread
from jetgraph.engine.search import PLANES, Template, find_peaks
from jetgraph.warp import similarity_matrix, size_and_angle

GREY = data.camera()[::2, ::2].astype(np.float32)
VIEW = View.of_box(Scene(GREY), (90, 40, 60, 60))


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 3))
def test_planes_hold_the_whitened_jets_and_their_energy(rows, columns, margin):
    jets = np.random.default_rng(0).random((rows, columns, 16), np.float32)
    kept = ((jets - search.WHITENING * smooth(jets, 3)) * search.EMPHASIS)[..., search.KEPT]
    planes = np.zeros((PLANES + 1, rows + margin, columns + margin), np.float32)
    search._fill_planes(jets, smooth(jets, 3), search.WHITENING, search.EMPHASIS, margin, planes)
    expected = np.dstack([kept, (kept**2).sum(axis=-1)])
    np.testing.assert_allclose(np.moveaxis(planes[:, margin:, margin:], 0, 2), expected, atol=1e-5)


def test_the_scan_finds_the_highest_plain_cosine():
    template, scene, side = Template.of([VIEW], 10.0), Scene(GREY), round(256 / 3)
    pose, reach = similarity_matrix(np.zeros(2), np.full(2, 127.5), 60), abs(template.nodes).max()
    planes = search._planes(scene, pose, side, side, 0, template.steps)[:, :side, :side]
    padded = np.pad(planes, ((0, 0), (reach, reach), (reach, reach)))
    windows = np.array([padded[:, reach + y :, reach + x :][:, :side, :side] for x, y in template.nodes])
    sums = np.einsum("nk,nkyx->kyx", template.weights, windows)
    scores = sums[:PLANES].sum(axis=0) / np.sqrt(sums[PLANES] + search.FAINT * template.energy)
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    [[peak]] = find_peaks(scene, [[template]], [60], 1)
    assert peak.score == pytest.approx(scores.max(), abs=1e-4)
    np.testing.assert_allclose(peak.pose[:2, 2], 127.5 + 3 * (np.array([column, row]) - (side - 1) / 2))


def test_peaks_name_the_turn_and_the_mirror():
    search_range = SearchRange(((40, 90),), (-180, 180), mirror=True)
    templates = [Template.of([VIEW], *turn) for turn in search_range.turns()]
    [peaks] = find_peaks(Scene(np.rot90(GREY[:, ::-1])), [templates], search_range.size_steps(GREY.shape), 5)
    size, angle, mirrored = size_and_angle(peaks[0].pose)
    assert (round(size), round(angle), mirrored) == (60, 90, True)
    assert np.linalg.norm(peaks[0].pose[:2, 2] - (69.5, 119.5)) < 3
    assert [peak.score for peak in peaks] == sorted((peak.score for peak in peaks), reverse=True)


def test_tiles_leave_no_seams(monkeypatch):
    def peaks():
        return [
            (peak.score, *peak.pose[:2, 2]) for peak in find_peaks(Scene(GREY), [[Template.of([VIEW])]], [55], 6)[0]
        ]

    whole = peaks()
    monkeypatch.setattr(search, "TILE", 13)
    np.testing.assert_allclose(peaks(), whole, atol=1e-3)


@given(st.floats(-50, 50), st.floats(0, 100), st.floats(0.5, 20))
def test_spread_leaves_no_gap(low, length, step):
    values, probes = spread(low, low + length, step), np.linspace(low, low + length, 50)
    assert abs(probes[:, None] - values).min(axis=1).max() <= step / 2 + 1e-6


def test_a_plan_widens_only_what_the_user_left_open():
    def plan(scale=None, angle=None):
        return Plan.of([(100, 0.25)], (400, 400), scale, angle, False)

    assert plan().allows(14, 170, False) and not plan().searches[0].holds(100, 60, False)
    assert not plan().allows(100, 0, True)
    assert plan(scale=(1, 2)).allows(150, 170, False) and not plan(scale=(1, 2)).allows(70, 0, False)
    assert plan(angle=(170, 200)).allows(700, -170, False) and not plan(angle=(170, 200)).allows(100, 0, False)
