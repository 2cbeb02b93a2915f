"""What the scoreboard's tracking leaves out: the wavelet network, and planted videos with landmarks or a cover."""

import statistics
import tempfile
import time
from itertools import pairwise

import cv2
import numpy as np

import jetgraph as jg
from benchmarks.harness import Row, time_row
from benchmarks.jobs import tracking
from benchmarks.peers import csrt
from benchmarks.trials import Protocol, overlap, read_picture
from jetgraph.warp import transform_points
from tests.videos import OBJECTS, Stage, affine_video, bending_video, box_about, covered_video, cut_outs, write_video

COVERS = ("gravel", "coins", "brick", "astronaut", "grass")
HIDDEN = range(10, 30)


def clocked(results):
    """The results, and the milliseconds of CPU time that each took to come."""
    values, times, start = [], [], time.process_time()
    for value in results:
        times.append(1000 * (time.process_time() - start))
        values.append(value)
        start = time.process_time()
    return values, times


def lucas_kanade(frames, points):
    points = points.astype(np.float32)
    yield points
    for before, after in pairwise(frames):
        points = cv2.calcOpticalFlowPyrLK(before, after, points, None)[0]
        yield points


def boxes(matches):
    return (match.box if match.found else None for match in matches)


def is_on(box, true):
    return box is not None and overlap(box, true) > 0.5


def david(data):
    (trial,) = tracking.trials(data, Protocol("david"))
    frames, box = trial.picture, trial.truth[0]
    model = jg.Model(jg.Example(frames[0], box=box))
    runs = model.track(frames), model.track(frames), csrt.track(frames, box)
    _, ours, theirs = (statistics.mean(clocked(run)[1]) for run in runs)
    yield time_row("david, mean time a frame", ours, "CSRT", theirs)
    network = tracking.judge(list(model.track(frames, method="wavelet-network")), trial)
    lost = network["found"].count(False)
    yield Row("david, wavelet network, mean IoU", f"{np.mean(network['iou']):.3f} (lost in {lost})")


def planted_affine():
    errors = []
    for name in OBJECTS:
        frames, corners = affine_video(Stage(name), 50)
        matches = jg.Model(jg.Example(frames[0], box=Stage(name).box)).track(frames, method="wavelet-network")
        errors.append(np.linalg.norm([match.corners for match in matches] - corners, axis=-1).mean())
    yield Row("Wavelet network, planted affine motion, the box's corners", in_pixels(errors))


def planted_deformation():
    ours, theirs, times = [], [], []
    for name in OBJECTS:
        frames, truth = bending_video(Stage(name), range(301))
        model = jg.Model(jg.Example(frames[0], landmarks=truth[0], box=Stage(name).box))
        points, taken = clocked(match.landmarks for match in model.track(frames))
        ours.append(np.linalg.norm(points - truth, axis=-1).mean(axis=1))
        theirs.append(np.linalg.norm(list(lucas_kanade(frames, truth[0])) - truth, axis=-1).mean(axis=1))
        times += taken
    for measure, frames in ("after 300 frames", np.s_[-1:]), ("over all frames", np.s_[:]):
        our_errors, their_errors = (np.array(errors)[:, frames].mean(axis=1) for errors in (ours, theirs))
        yield Row(
            f"Landmarks, planted deformation, {measure}",
            in_pixels(our_errors),
            f"Lucas-Kanade {in_pixels(their_errors)}",
        )
    yield Row("Time a frame with 16 landmarks", f"{statistics.median(times):.3g} ms")


def planted_cover():
    lost, found, false, recovered = [], [], 0, 0
    for name, cover in zip(OBJECTS, COVERS, strict=True):
        frames, box = covered_video(Stage(name), cover, HIDDEN)
        ours = list(boxes(jg.Model(jg.Example(frames[0], box=Stage(name).box)).track(frames)))
        lost.append(first(ours[time] is None for time in HIDDEN))
        found.append(first(is_on(one, box) for one in ours[HIDDEN.stop :]))
        false += sum(ours[time] is not None for time in HIDDEN)
        recovered += is_on(list(csrt.track(frames, Stage(name).box))[-1], box)
    yield Row("Covered for 20 frames: lost in frame, at worst", f"{max(lost)}; {false} covered frames called found")
    yield Row(
        "Back somewhere else: found in frame, at worst", f"{max(found)}", f"CSRT finds {recovered} of {len(found)}"
    )


def turning_mouse(data):
    """Two full turns about the middle of the landmarks, for every tenth picture."""
    errors = []
    for example in jg.read_examples(data / "mouse-field" / "points.csv")[::10]:
        picture, points = read_picture(example.picture), example.landmarks
        turns = [cv2.getRotationMatrix2D(points.mean(axis=0), 10 * time, 1) for time in range(73)]
        frames = [cv2.warpAffine(picture, turn, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT) for turn in turns]
        found = [match.landmarks for match in jg.Model(jg.Example(frames[0], points)).track(frames)]
        misses = np.linalg.norm(np.subtract(found, [transform_points(turn, points) for turn in turns]), axis=-1)
        errors.append(100 * misses.mean(axis=1) / np.hypot(*np.ptp(points, axis=0)))
    yield Row(
        "A mouse turned by 10° a frame: landmark error", f"{np.mean(errors):.2f}% (worst frame {np.max(errors):.2f}%)"
    )


def ten_objects():
    """From a file, so that decoding counts."""
    places = np.array([(40 + 60 * (n % 5), 70 + 100 * (n // 5)) for n in range(10)])
    frames = [cut_outs(places + 8 * np.sin(time / 7), [*OBJECTS] * 2, seed=time) for time in range(40)]
    for zoom in 2, 6:
        with tempfile.TemporaryDirectory() as folder:
            large = [cv2.resize(frame, None, fx=zoom, fy=zoom)[..., None] * (1, 0.9, 0.7) for frame in frames]
            video = write_video(f"{folder}/ten.mp4", [frame.astype(np.uint8) for frame in large])
            start = next(jg.read_frames(video)).pixels
            models = [jg.Model(jg.Example(start, box=box_about(zoom * place, zoom * 40))) for place in places]
            runs = [[clocked(jg.track_together(models[:count], video))[1][1:] for count in (1, 10)] for _ in range(5)]
        one, ten = np.median(np.mean(runs, axis=2), axis=0)
        yield Row(
            f"Ten objects in {320 * zoom} × {240 * zoom} pixels, time a frame",
            f"{ten:.3g} ms ({ten / one:.1f} times one's)",
        )


def first(flags):
    """The number, from 1, of the first true one."""
    return next((number for number, flag in enumerate(flags, 1) if flag), np.inf)


def in_pixels(errors):
    return f"{np.mean(errors):.2f} px (worst of {len(errors)} objects {max(errors):.2f})"


def run(data):
    yield from david(data)
    yield from planted_affine()
    yield from planted_deformation()
    yield from planted_cover()
    yield from turning_mouse(data)
    yield from ten_objects()
