import csv
import tracemalloc
from functools import cache
from itertools import cycle, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage import data as samples

import jetgraph as jg
from jetgraph.warp import transform_points
from tests.videos import (
    OBJECTS,
    Stage,
    affine_video,
    bending_video,
    covered_video,
    overlap,
    photograph,
    pixel_grid,
    write_video,
)

STAGE = Stage()


@cache
def walk():
    return [STAGE.frame(STAGE.wander(3 * time), seed=time) for time in range(12)]


@cache
def model():
    return jg.Model(jg.Example(walk()[0], box=STAGE.box))


def track(frames, stage=STAGE, **options):
    return list(jg.Model(jg.Example(frames[0], box=stage.box)).track(frames, **options))


def boxes(matches):
    return np.array([match.box for match in matches])


@pytest.mark.parametrize("name", OBJECTS)
def test_fast_blurred_motion_with_turning_and_zoom(name):
    stage = Stage(name)

    def pose(time):
        return stage.pose((90 * np.sin(time / 4), 45 * np.sin(time / 6)), 2 ** (time / 30), 3 * time)

    frames = [stage.frame(), *(np.mean([stage.frame(pose(t + d)) for d in (-0.1, 0, 0.1)], 0) for t in range(1, 14))]
    for time, match in enumerate(track(frames, stage)):
        assert match.found
        assert overlap(match.box, stage.box_at(pose(time))) > 0.9
        assert match.angle == pytest.approx(3 * time, abs=4)


@settings(max_examples=10)
@given(st.floats(-30, 30), st.floats(-30, 30), st.floats(0.92, 1.08), st.floats(-8, 8))
def test_any_step_between_two_frames_is_followed(x, y, scale, angle):
    pose = STAGE.pose((x, y), scale, angle)
    match = list(model().track([walk()[0], STAGE.frame(pose)]))[-1]
    assert np.array(match.box) == pytest.approx(STAGE.box_at(pose), abs=1.5)


def test_landmarks_turn_with_the_object():
    points = STAGE.centre + np.array([(0, -36), (-22, -10), (22, -10), (0, 36)])
    poses = [STAGE.pose(angle=15 * time) for time in range(26)]
    frames = [STAGE.frame(pose, seed=time) for time, pose in enumerate(poses)]
    for match, pose in zip(jg.Model(jg.Example(frames[0], points)).track(frames), poses, strict=True):
        assert match.landmarks == pytest.approx(transform_points(pose, points), abs=1.4)


def test_a_landmark_that_leaves_the_frame_keeps_its_place_on_the_object():
    points = STAGE.centre + np.array([(-30, -20), (-30, 20), (0, 0), (36, 0)])
    poses = [STAGE.pose((3 * time, 0), angle=2 * time) for time in range(11)]
    frames = [STAGE.frame(pose, seed=time)[:, :204] for time, pose in enumerate(poses)]
    *_, last = jg.Model(jg.Example(frames[0], points, box=STAGE.box)).track(frames)
    assert last.landmarks == pytest.approx(transform_points(poses[-1], points), abs=1)


def test_width_and_height_each_follow_the_object():
    def squeezed(time):
        pose = np.diag([1 - time / 60, 1 + time / 120, 1])
        pose[:2, 2] = STAGE.centre - pose[:2, :2] @ STAGE.centre
        return STAGE.frame(pose, seed=time)

    assert track([squeezed(time) for time in range(25)])[-1].box[2:] == pytest.approx((48, 105.6), rel=0.08)


def test_a_thin_fish_is_followed_through_a_turn():
    def frame(time):
        u, v = (
            transform_points(np.linalg.inv(STAGE.pose((3 * time, time), angle=9 * time)), pixel_grid()).T
            - STAGE.centre[:, None, None]
        )
        body = np.clip(2.5 * np.sqrt(np.maximum(1 - (u / 13.5) ** 2, 0)) - abs(v), 0, 1).T
        return 200 - body * (120 + 3 * u.T) + np.random.default_rng(time).normal(0, 2, body.shape)

    frames = [frame(time) for time in range(11)]
    model = jg.Model(jg.Example(frames[0], box=(*(STAGE.centre - (13, 2)), 27, 5)))
    assert model.match(frames[1]).corners.mean(axis=0) == pytest.approx(np.add(STAGE.centre, (3, 1)), abs=1)
    *_, last = model.track(frames)
    assert overlap(last.box, (*(np.add(STAGE.centre, (30 - 2, 10 - 13))), 5, 27)) > 0.7


@pytest.mark.parametrize("box", [(150, 100, 4, 4), (20, 100, 250, 4)])
def test_the_thinnest_boxes_are_matched_and_tracked(box):
    frames = [np.roll(walk()[0], shift, axis=1) for shift in range(3)]
    thin = jg.Model(jg.Example(frames[0], box=box))
    assert thin.match(frames[0]).found
    assert list(thin.track(frames))[-1].box == pytest.approx(np.add(box, (2, 0, 0, 0)), abs=1)


def test_a_spinning_ball_is_kept_by_its_colour():
    def frame(time):
        x, y = (pixel_grid() - (40 + 22 * time, 60 + (time - 5) ** 2 * 3)).transpose(2, 0, 1)
        spots = np.sin(x / 3 + 2 * time) * np.sin(y / 3 + x / 9 + time) > 0.3
        ball = np.where(spots[..., None], (60, 40, 160), (40, 170, 220))
        return np.where((np.hypot(x, y) < 11)[..., None], ball, samples.astronaut()[:240, :320]).astype(np.uint8)

    frames = [frame(time) for time in range(11)]
    *_, last = jg.Model(jg.Example(frames[0], box=(29.5, 124.5, 22, 22))).track(frames)
    assert last.found * overlap(last.box, (249.5, 124.5, 22, 22)) > 0.6


def test_it_follows_an_object_that_slowly_turns_into_another():
    poses = [STAGE.pose((2 * time - 40 * (time > 0) * min(time / 10, 1), time / 2)) for time in range(50)]
    blends = zip(poses, np.minimum(np.arange(50) / 40, 1), strict=True)
    matches = track([(1 - share) * STAGE.frame(pose) + share * Stage("cat").frame(pose) for pose, share in blends])
    assert all(match.found for match in matches)
    assert overlap(matches[-1].box, STAGE.box_at(poses[-1])) > 0.75


@pytest.mark.parametrize("name", ["astronaut", "cup"])
def test_landmarks_do_not_drift(name):
    stage = Stage(name)
    frames, truth = bending_video(stage, range(0, 301, 6))
    example = jg.Example(frames[0], landmarks=truth[0], box=stage.box, curves=[truth[0, :4]])
    matches = list(jg.Model(example).track(frames))
    errors = np.linalg.norm([match.landmarks for match in matches] - truth, axis=-1).mean(axis=1)
    assert errors.max() < 1
    assert matches[-1].curves[0] == pytest.approx(truth[-1, :4], abs=1.5)


@pytest.mark.parametrize(
    ("name", "cover"), list(zip(OBJECTS, ["gravel", "coins", "brick", "astronaut", "grass"], strict=True))
)
def test_a_covered_object_is_lost_and_found_elsewhere(name, cover):
    frames, box = covered_video(Stage(name), cover, range(4, 10))
    matches = track(frames, Stage(name))
    assert [match.found for match in matches] == [True] * 4 + [False] * 6 + [True] * 6
    assert max(match.reliability for match in matches[4:10]) < 0.5 < matches[-1].reliability
    assert overlap(matches[-1].box, box) > 0.9


@pytest.mark.parametrize(("scale", "angle"), [(0.55, 0), (1.7, 10), (1, 130)])
def test_it_may_come_back_at_another_size_or_angle(scale, angle):
    frames, box = covered_video(STAGE, hidden=range(3, 6), scale=scale, angle=angle)
    match = track(frames)[8]
    assert match.found
    assert overlap(match.box, box) > 0.85


def test_lost_frames_teach_it_nothing():
    ends = [boxes(track(covered_video(STAGE, cover, range(4, 10))[0])[-3:]) for cover in ("gravel", "coins")]
    assert ends[0] == pytest.approx(ends[1], abs=1e-6)


def test_a_cover_that_creeps_across_does_not_carry_the_box_away():
    frames = [STAGE.cover(STAGE.frame(seed=time), (10 + 4 * time, 50, 105, 150)) for time in range(52)]
    matches = track(frames)
    assert not any(match.found for match in matches[22:28])
    assert matches[-1].found
    assert min(overlap(match.box, STAGE.box) for match in matches if match.found) > 0.6


def test_an_object_that_leaves_the_frame_is_lost():
    matches = track([STAGE.frame(STAGE.pose((12 * time, 0)), seed=time) for time in range(24)])
    assert all(match.found for match in matches[:11])
    assert not any(match.found for match in matches[17:])


def test_it_does_not_take_a_look_alike_for_the_covered_object():
    coins, box = samples.coins(), (132, 102, 46, 44)
    hidden = STAGE.cover(coins, (126, 94, 58, 60))
    matches = list(jg.Model(jg.Example(coins, box=box)).track([coins] * 5 + [hidden] * 6 + [coins]))
    assert [match.found for match in matches] == [True] * 5 + [False] * 6 + [True]
    assert overlap(matches[-1].box, box) > 0.95


def test_colour_tells_the_object_from_a_cover_of_the_same_brightness():
    photo, box = samples.astronaut()[:260, 100:360], (75, 70, 100, 110)
    recoloured = photo.copy()
    recoloured[60:190, 65:185] = photo[60:190, 65:185, ::-1]
    grey_loss, colour_loss = (
        -np.diff([match.score for match in jg.Model(jg.Example(first, box=box)).track([first, second])])[0]
        for first, second in ((photo[..., 1], recoloured[..., 1]), (photo, recoloured))
    )
    assert colour_loss > grey_loss + 0.05


def test_an_example_from_another_picture_is_found_once_it_appears():
    example = jg.Example(
        photograph("astronaut"), landmarks=[(204, 101), (246, 104), (224, 146)], box=(165, 60, 120, 132)
    )
    matches = list(jg.Model(example).track([STAGE.background(), *walk()]))
    truth = transform_points(STAGE.wander(33), (example.landmarks - (225, 125)) / 1.5 + STAGE.centre)
    assert [match.found for match in matches] == [False] + [True] * 12
    assert matches[-1].landmarks == pytest.approx(truth, abs=1)


def test_several_examples_make_one_bunch():
    frames, truth = bending_video(STAGE, range(0, 60, 5))
    examples = [jg.Example(frames[n], landmarks=truth[n]) for n in (11, 5)]
    matches = list(jg.Model(examples).track(frames))
    assert np.linalg.norm([match.landmarks for match in matches] - truth, axis=-1).mean() < 1


def test_lost_landmarks_have_no_confidence():
    frames, _ = covered_video(STAGE, hidden=range(2, 4))
    matches = list(jg.Model(jg.Example(frames[0], landmarks=[(146, 104), (174, 106)], box=STAGE.box)).track(frames))
    assert [bool(match.confidence.min() > 0.5) for match in matches[:5]] == [True, True, False, False, True]
    assert not matches[3].confidence.any()
    assert np.isfinite(matches[3].landmarks).all()


@pytest.mark.parametrize(("method", "parts"), [("elastic", True), ("wavelet-network", "regions")])
def test_parts_are_carried_along(method, parts):
    def disc(pose):
        return np.linalg.norm(transform_points(np.linalg.inv(pose), pixel_grid()) - STAGE.centre, axis=-1) < 22

    poses = [STAGE.wander(3 * time) for time in range(4)]
    frames = [np.where(disc(pose), 200 + frame // 5, frame // 2) for pose, frame in zip(poses, walk(), strict=False)]
    example = jg.Example(frames[0], box=STAGE.box, parts=disc(poses[0]).astype(int))
    *_, last, lost = jg.Model(example).track([*frames, photograph("gravel")[:240, :320]], method, parts)
    assert ((last.parts == 1) & disc(poses[-1])).sum() / ((last.parts == 1) | disc(poses[-1])).sum() > 0.8
    assert lost.parts.shape == (240, 320)
    assert not lost.parts.any()


def test_the_wavelet_network_follows_affine_motion():
    frames, corners = affine_video(STAGE, 15)
    example = jg.Example(frames[0], landmarks=corners[0], box=STAGE.box)
    matches = list(jg.Model(example).track(frames, method="wavelet-network"))
    assert np.linalg.norm([match.landmarks for match in matches] - corners, axis=-1).max() < 0.5


def test_the_wavelet_network_is_restarted_by_the_model():
    frames, box = covered_video(STAGE, hidden=range(2, 4))
    matches = track(frames[:5], method="wavelet-network")
    assert [match.found for match in matches] == [True, True, False, False, True]
    assert overlap(matches[-1].box, box) > 0.95


def test_a_video_file_gives_the_same_track_with_times(tmp_path):
    matches = list(model().track(write_video(tmp_path / "walk.mp4", walk())))
    assert boxes(matches) == pytest.approx(boxes(model().track(walk())), abs=0.75)
    assert [match.time for match in matches] == pytest.approx(np.arange(12) / 25)


def test_the_track_depends_on_neither_the_range_of_values_nor_the_threads(monkeypatch):
    frames = covered_video(STAGE, hidden=range(3, 5))[0]
    monkeypatch.setenv("JETGRAPH_THREADS", "1")
    single = boxes(track(frames))
    monkeypatch.setenv("JETGRAPH_THREADS", "3")
    assert np.array_equal(boxes(track(frames)), single)
    assert boxes(track([frame / 255 for frame in frames]))[-3:] == pytest.approx(single[-3:], abs=0.1)


def test_a_camera_may_fill_one_array_again_and_again():
    frames = [frame.astype(np.float32) for frame in covered_video(STAGE, hidden=range(3, 5))[0]]

    def camera(buffer):
        for buffer[:] in frames:
            yield buffer

    assert np.array_equal(boxes(model().track(camera(frames[0].copy()))), boxes(model().track(frames)))


def test_frames_are_read_one_at_a_time_and_not_kept():
    matches = model().track(frame.copy() for frame in cycle([*walk(), *walk()[::-1]]))
    tracemalloc.start()
    kept = list(islice(matches, 40))
    before = tracemalloc.get_traced_memory()[0]
    kept += islice(matches, 48)
    growth = tracemalloc.get_traced_memory()[0] - before
    tracemalloc.stop()
    assert growth < 20 * walk()[0].nbytes


def test_blank_and_tiny_frames_are_lost_not_errors():
    frames = [walk()[0], np.zeros((240, 320), np.uint8), walk()[0][:9, :9], walk()[0]]
    assert [match.found for match in model().track(frames)] == [True, False, False, True]


def test_bad_calls_are_refused_before_any_frame_is_read():
    with pytest.raises(jg.InputError, match="wavelet-network"):
        model().track(walk(), method="csrt")
    with pytest.raises(jg.InputError, match="no parts"):
        model().track(walk(), parts=True)
    with pytest.raises(jg.InputError, match="elastic"):
        jg.Model(model().examples, "diffusion").track(walk())


@pytest.mark.data
def test_david(data):
    with (data / "david" / "boxes.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    truth = np.array([row[1:] for row in rows], float)
    matches = jg.Model(jg.Example(data / "david" / rows[0][0], box=truth[0])).track(data / "david" / "frames")
    assert np.mean([match.found * overlap(match.box, box) for match, box in zip(matches, truth, strict=True)]) > 0.74
