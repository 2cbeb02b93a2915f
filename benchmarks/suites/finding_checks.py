"""Patches of photographs: found at any angle and at 0.5 to 2 times their size, and not found where they are absent."""

import math
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import jetgraph as jg
from benchmarks.harness import Row, run_process, time_row, timed
from benchmarks.jobs import finding
from benchmarks.peers.templates import SEARCHES
from benchmarks.planting import photograph, trial
from benchmarks.trials import Protocol
from jetgraph.runtime.parallel import parallel_map
from jetgraph.warp import size_and_angle

TRIALS = 200
ABSENT_TRIALS = 100
TIMED_TRIALS = 20
SIFT_INLIERS = 5
FIXED = {"scale": (1, 1), "angle": (0, 0)}


def ours(case, picture):
    """The found centre, scale and angle, or None."""
    match = jg.Model(jg.Example(case.example, box=case.box)).match(picture)
    return (match.corners.mean(axis=0), match.scale, match.angle) if match.found else None


def sift(case, picture):
    """The peer: SIFT key points, Lowe's ratio test, and a similarity by RANSAC."""
    x, y, width, height = case.box
    detector = cv2.SIFT_create(enable_precise_upscale=True)
    patch_points, patch_codes = detector.detectAndCompute(case.example[y : y + height, x : x + width], None)
    points, codes = detector.detectAndCompute(picture, None)
    if min(len(patch_points), len(points)) < 2:
        return None
    pairs = [a for a, b in cv2.BFMatcher().knnMatch(patch_codes, codes, k=2) if a.distance < 0.8 * b.distance]
    if len(pairs) < SIFT_INLIERS:
        return None
    ends = np.array([(patch_points[pair.queryIdx].pt, points[pair.trainIdx].pt) for pair in pairs], np.float32)
    matrix, inliers = cv2.estimateAffinePartial2D(ends[:, 0].copy(), ends[:, 1].copy())
    if matrix is None or inliers.sum() < SIFT_INLIERS or np.linalg.det(matrix[:, :2]) < 0.01:
        return None
    return matrix @ ((width - 1) / 2, (height - 1) / 2, 1), *size_and_angle(matrix)[:2]


def is_exact(pose, case):
    if pose is None:
        return False
    centre, scale, angle = pose
    turn = abs((angle - case.angle + 180) % 360 - 180)
    return np.linalg.norm(centre - case.centre) <= 1 and abs(scale / case.scale - 1) <= 0.02 and turn <= 1


def mosaic():
    """24 megapixels of photographs, without the astronaut."""
    picture = Image.new("RGB", (6000, 4000))
    for n, name in enumerate(("coffee", "chelsea", "rocket", "stereo_motorcycle", "camera", "immunohistochemistry")):
        picture.paste(Image.fromarray(photograph(name)).resize((2000, 2000)), (n % 3 * 2000, n // 3 * 2000))
    return picture


def large_picture_rows():
    large = mosaic()
    with tempfile.TemporaryDirectory() as name:
        example, absent, present = (Path(name) / file for file in ("example.png", "absent.jpg", "present.jpg"))
        astronaut = Image.fromarray(photograph("astronaut")).resize((1536, 1536))
        astronaut.save(example)
        large.save(absent)
        large.paste(astronaut.rotate(20), (3100, 1300))
        large.save(present)
        for title, picture in ("present", present), ("absent, so every range is searched", absent):
            command = [sys.executable, "-m", "jetgraph", "find", example, picture, "--box", "450,150,450,520"]
            seconds, megabytes = run_process(command)
            yield Row(f"`find` in 24 megapixels, object {title}", f"{megabytes:.0f} MB, {seconds:.1f} s")


def crowd(count):
    """An example, and a picture with so many turned copies of it on a grid."""
    example, side, rng = photograph("astronaut")[90:150, 190:250], math.isqrt(count - 1) + 1, np.random.default_rng(0)
    picture = Image.new("RGB", (80 * side, 80 * side), "grey")
    for n in range(count):
        copy = Image.fromarray(example).convert("RGBA").rotate(rng.uniform(-15, 15), Image.Resampling.BICUBIC, True)
        picture.paste(copy, (n % side * 80, n // side * 80), copy)
    return example, np.array(picture)


def speed_rows(data):
    times = []
    for count in 100, 1000:
        example, picture = crowd(count)
        (matches,), milliseconds = timed(jg.Model(example).find_all, [picture])
        times.append(milliseconds)
        yield Row(f"`find_all`, {count:,} instances", f"{len(matches):,} in {milliseconds:.0f} ms")
    yield Row("1,000 instances against 100", f"{times[1] / times[0]:.1f} times as long")
    large = np.array(mosaic())
    large[1300:1360, 3100:3160] = example
    for title, ranges in ("", {}), (", with size and angle given", FIXED):
        (match,), milliseconds = timed(partial(jg.Model(example).match, **ranges), [large])
        yield Row(
            f"A 60 px example in 24 megapixels{title}",
            f"{'found' if match.found else 'missed'} in {milliseconds:.0f} ms",
        )
    glyphs = list(finding.trials(data, Protocol("glyphs")))
    calls = [
        {one: partial(one.model().find_all, **FIXED) for one in glyphs},
        {one: SEARCHES["glyphs"](one.examples[0].picture, finding.box_of(one.examples[0])) for one in glyphs},
    ]
    ours_ms, peer_ms = (timed(lambda one, call=call: call[one](one.picture), glyphs)[1] for call in calls)
    yield time_row("`find_all` on glyphs, with size and angle given", ours_ms, "matchTemplate", peer_ms)


def run(data):
    def planted(seed):
        case = trial(seed)
        return [is_exact(method(case, case.picture), case) for method in (ours, sift)]

    def absent(seed):
        case = trial(seed)
        return [method(case, case.stranger) is not None for method in (ours, sift)]

    for title, test, count in (
        ("Planted patches found within 1 px, 2% and 1°", planted, TRIALS),
        ("Patches of another photograph found", absent, ABSENT_TRIALS),
    ):
        share, peer_share = np.mean(parallel_map(test, range(count)), axis=0)
        yield Row(f"{title}, of {count}", f"{share:.1%}", f"SIFT + RANSAC {peer_share:.1%}")
    cases = [trial(seed) for seed in range(TIMED_TRIALS)]
    ours_ms = timed(lambda case: ours(case, case.picture), cases)[1]
    peer_ms = timed(lambda case: sift(case, case.picture), cases)[1]
    yield time_row("Time for a planted patch, with building the model", ours_ms, "SIFT + RANSAC", peer_ms)
    yield from large_picture_rows()
    yield from speed_rows(data)
