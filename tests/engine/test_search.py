import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

from jetgraph.engine import search
from jetgraph.engine.features import SEARCHING
from jetgraph.engine.ranges import TURNS, Plan, SearchRange, spread
from jetgraph.engine.scene import Scene, View
from jetgraph.engine.search import FAINT, FULL, RUN, PoseSearch, template_type
from jetgraph.warp import size_and_angle
from tests.engine.plain import CHANNELS, plain_blur

GREY = data.camera()[::2, ::2].astype(np.float32)
POSES = PoseSearch([View.of_box(Scene(GREY), (90, 40, 60, 60))], SEARCHING)


def planes_of(vectors, margin):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "smoothed_lattice", lambda *_: vectors)
        return search._planes(None, None, None, vectors.shape[1:], margin, 1)


def plain_scores(template, vectors, margin):
    """(angles, rows, columns): the cosine between the template and each window."""
    values, (_, rows, columns) = template["values"] / FULL, vectors.shape
    coverage, mine = values[:, 0], values[:, 1 : 1 + len(vectors)]
    padded = np.pad(vectors.astype(float), ((0, 0), (margin, margin), (margin, margin)))
    windows = np.array(
        [padded[:, margin + y :, margin + x :][:, :rows, :columns] for x, y in template["nodes"].tolist()]
    )
    own = np.einsum("nt,nkt->t", coverage, mine**2)[:, None, None]
    theirs = np.einsum("nt,nkyx->tyx", coverage, windows**2)
    return np.einsum("nt,nkt,nkyx->tyx", coverage, mine, windows) / np.sqrt(own * (theirs + FAINT * own))


@given(CHANNELS, st.integers(1, 9), st.integers(1, 35), st.integers(0, 3))
def test_planes_hold_the_whitened_vectors_and_their_energy(channels, rows, columns, margin):
    vectors = np.random.default_rng(0).random((channels, rows, columns), np.float32)
    planes, kept = planes_of(vectors, margin), vectors - search.WHITENING * plain_blur(vectors, (0.25, 0.5, 0.25), 3)
    expected = np.zeros(planes.shape)
    expected[:, margin : margin + rows, margin:] = [*kept, (kept**2).sum(axis=0)]
    np.testing.assert_allclose(planes, expected, atol=1e-4)


@pytest.mark.parametrize("margin", [0, 1, 8, 14, 28, 60, 126])
def test_the_scans_last_run_stays_inside_the_planes(margin):
    for columns in range(1, 70):
        _, height, width = planes_of(np.zeros((1, 1, columns), np.float32), margin).shape
        # A run may start on the last position, and a node may lie in the far corner.
        last_position, corner = (margin + 1) * width + margin - 1, margin * width + margin
        assert last_position + RUN - 1 + corner < height * width


@given(
    CHANNELS, st.integers(1, 9), st.integers(1, 40), st.sampled_from([0, 1, 4, 30]), st.booleans(), st.integers(0, 99)
)
def test_the_scan_finds_the_peaks_of_the_plain_cosine(channels, rows, columns, margin, compete, seed):
    rng, nodes = np.random.default_rng(seed), 3 + seed % 6
    templates = np.zeros(4, template_type(nodes, channels + seed % 2))  # the picture may lack the last channel
    templates["nodes"][:, 1:] = rng.integers(-margin, margin + 1, (4, nodes - 1, 2))
    templates["values"] = rng.integers(-FULL, FULL + 1, templates["values"].shape)
    templates["values"][:, :, 0] = rng.integers(1, FULL + 1, (4, nodes, TURNS))
    templates["values"][1, -1, 0] = 0
    planes, members = planes_of(rng.normal(size=(channels, rows, columns)).astype(np.float32), margin), np.array([3, 1])
    layout, records = (4 * TURNS + 1, *templates["values"].shape[1:3]), templates.view(np.int8).reshape(4, -1)
    peaks = search._scan(planes, margin, (0, rows, 0, columns), records, layout, members, compete, FAINT)

    scores = np.full((4, TURNS, rows, columns), -np.inf)
    scores[members] = [
        plain_scores(templates[n], planes[:-1, margin : margin + rows, margin:], margin) for n in members
    ]
    found = {(int(which), int(y), int(x)): score for score, x, y, *_, which in peaks}
    expected = {}
    for rivals in [members] if compete else members[:, None]:
        own = np.where(np.isin(range(4), rivals)[:, None, None, None], scores, -np.inf).reshape(-1, rows, columns)
        best = own.max(axis=0)
        for y, x in np.argwhere(best == ndimage.maximum_filter(best, 3, mode="nearest")):
            expected[own[:, y, x].argmax(), y, x] = best[y, x]
    assert found.keys() >= {place for place, score in expected.items() if score > max(scores.max() / 4, 0) + 1e-4}
    assert found == pytest.approx({place: expected.get(place) for place in found}, abs=1e-4)
    assert max(found.values()) == pytest.approx(scores.max(), abs=1e-4)


@given(st.integers(0, 40), st.integers(1, 12), st.integers(0, 99))
def test_distinct_peaks_repeat_no_better_one(length, count, seed):
    peaks = np.random.default_rng(seed).uniform((0, 0, 0, 40, 150, 0, 0), (1, 20, 20, 60, 210, 2, 9), (length, 7))
    peaks[:, 4], peaks[:, 5] = (peaks[:, 4] + 180) % 360 - 180, peaks[:, 5] // 1

    def repeats(peak, other):
        turn = abs(np.angle(np.exp(1j * np.radians(peak[4] - other[4])), deg=True))
        is_near = abs(peak - other)[1:3].sum() < peak[3] / 4 and abs(np.log(peak[3] / other[3])) < np.log(1.3)
        return is_near and turn < 20 and peak[5] == other[5]

    expected = []
    for peak in peaks:
        expected += [] if any(repeats(peak, other) for other in expected) else [peak.tolist()]
    assert peaks[: search._distinct(peaks, count, 20.0)].tolist() == expected[:count]


def test_peaks_name_the_turn_and_the_mirror():
    peaks = POSES.peaks(Scene(np.rot90(GREY[:, ::-1])), SearchRange(((40, 90),), (-180, 180), mirror=True), 5)
    size, angle, mirrored = size_and_angle(peaks[0].pose)
    assert (round(size), round(angle), mirrored) == (60, 90, True)
    assert np.linalg.norm(peaks[0].pose[:2, 2] - (69.5, 119.5)) < 3
    assert [peak.score for peak in peaks] == sorted((peak.score for peak in peaks), reverse=True)


@pytest.mark.parametrize("box", [(20, 60, 220, 8), (110, 10, 8, 220)])
def test_a_long_thin_object_is_found_in_a_picture_hardly_wider(box):
    x, y, width, height = box
    poses = PoseSearch([View.of_box(Scene(GREY), box)], SEARCHING)
    scene, size = Scene(GREY[y - 6 : y + height + 6, x - 6 : x + width + 6]), np.sqrt(width * height)
    [peak] = poses.peaks(scene, SearchRange(((size, size),), (0, 0)), 1)
    assert np.linalg.norm(peak.pose[:2, 2] - (width / 2 + 5.5, height / 2 + 5.5)) < 3


@pytest.mark.parametrize("shape", [(1, 1), (1, 90), (90, 1), (3, 2)])
def test_a_tiny_picture_still_has_a_best_guess(shape):
    peaks = POSES.peaks(Scene(GREY[: shape[0], : shape[1]]), SearchRange(((30, 120),)), 3)
    assert peaks and all(abs(peak.score) <= 1 and np.isfinite(peak.pose).all() for peak in peaks)


def test_tiles_leave_no_seams(monkeypatch):
    def peaks():
        return [(peak.score, *peak.pose[:2, 2]) for peak in POSES.peaks(Scene(GREY), SearchRange(((55, 55),)), 6)]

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
