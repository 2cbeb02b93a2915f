"""Tracking on david beside CSRT, and on planted videos beside pyramidal Lucas-Kanade."""

import csv
import statistics
import time
from itertools import pairwise

import cv2
import numpy as np
from PIL import Image

import jetgraph as jg
from benchmarks.harness import Row, time_row
from tests.videos import OBJECTS, Stage, affine_video, bending_video, covered_video, overlap

COVERS = ("gravel", "coins", "brick", "astronaut", "grass")
HIDDEN = range(10, 30)


def clocked(results):
    """The results, and the milliseconds that each took to come."""
    values, times, start = [], [], time.perf_counter()
    for value in results:
        times.append(1000 * (time.perf_counter() - start))
        values.append(value)
        start = time.perf_counter()
    return values, times


def csrt(frames, box):
    tracker = cv2.TrackerCSRT.create()
    tracker.init(frames[0], tuple(round(value) for value in box))
    yield box
    for frame in frames[1:]:
        found, box = tracker.update(frame)
        yield box if found else None


def lucas_kanade(frames, points):
    points = points.astype(np.float32)
    yield points
    for before, after in pairwise(frames):
        points = cv2.calcOpticalFlowPyrLK(before, after, points, None)[0]
        yield points


def boxes(matches):
    return (match.box if match.found else None for match in matches)


def mean_overlap(found, truth):
    return np.mean([0 if box is None else overlap(box, true) for box, true in zip(found, truth, strict=True)])


def david(folder):
    with (folder / "boxes.csv").open() as file:
        rows = sorted(list(csv.reader(file))[1:])
    frames = [np.array(Image.open(folder / row[0]).convert("RGB")) for row in rows]
    truth = np.array([row[1:] for row in rows], float)
    model = jg.Model(jg.Example(frames[0], box=truth[0]))
    list(model.track([*frames[:2], frames[0][::-1]]))  # warms up the search too
    ours, our_times = clocked(boxes(model.track(frames)))
    theirs, their_times = clocked(csrt([frame[..., ::-1].copy() for frame in frames], truth[0]))
    yield Row("david, mean IoU", f"{mean_overlap(ours, truth):.3f}", f"CSRT {mean_overlap(theirs, truth):.3f}")
    for name, average in ("median", statistics.median), ("mean", statistics.mean):
        yield time_row(f"david, {name} time a frame", average(our_times), "CSRT", average(their_times))
    network = list(boxes(model.track(frames, method="wavelet-network")))
    yield Row("david, wavelet network, mean IoU", f"{mean_overlap(network, truth):.3f} (lost in {network.count(None)})")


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
        found.append(first(mean_overlap([one], [box]) > 0.5 for one in ours[HIDDEN.stop :]))
        false += sum(ours[time] is not None for time in HIDDEN)
        recovered += mean_overlap(list(csrt(frames, Stage(name).box))[-1:], [box]) > 0.5
    yield Row("Covered for 20 frames: lost in frame, at worst", f"{max(lost)}; {false} covered frames called found")
    yield Row(
        "Back somewhere else: found in frame, at worst", f"{max(found)}", f"CSRT finds {recovered} of {len(found)}"
    )


def first(flags):
    """The number, from 1, of the first true one."""
    return next((number for number, flag in enumerate(flags, 1) if flag), np.inf)


def in_pixels(errors):
    return f"{np.mean(errors):.2f} px (worst of {len(errors)} objects {max(errors):.2f})"


def run(data):
    yield from david(data / "david")
    yield from planted_affine()
    yield from planted_deformation()
    yield from planted_cover()
