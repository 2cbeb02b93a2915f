"""The command as a user starts it: start-up, a large folder, memory, and small and large pictures."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from jetgraph import compare
from jetgraph.pictures import find_pictures

from ..harness import Row, run_process
from ..portraits import BOX, FOLDER_SIZES, jetgraph, write_pictures


def fastest(measure, repeats=3):
    return min(measure() for _ in range(repeats))


def run(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pictures(folder)
        yield from starts(folder)
        yield from folders(folder)
    yield from comparisons(data)


def starts(folder):
    seconds, _ = fastest(lambda: run_process([sys.executable, "-c", "import jetgraph"]))
    yield Row("`import jetgraph`", f"{seconds:.2f} s")
    yield Row("`jetgraph --help`", f"{fastest(lambda: jetgraph('--help'))[0]:.2f} s")
    face, probe, gallery = folder / "face.jpg", folder / "100/0.jpg", folder / "gallery.db"
    jetgraph("enroll", gallery, face, *BOX)
    calls = {
        "`find`, 128 px": ("find", face, probe, *BOX),
        "`identify`, 128 px": ("identify", gallery, probe),
        "`demo` (every job)": ("demo", "-o", folder / "demo"),
    }
    for label, call in calls.items():
        cache = {"NUMBA_CACHE_DIR": str(folder / f"cache of {call[0]}")}
        first, _ = jetgraph(*call, **cache)
        second, peak = fastest(lambda: jetgraph(*call, **cache), 1 if call[0] == "demo" else 3)  # noqa: B023
        yield Row(f"{label}: very first start; second", f"{first:.1f} s; {second:.2f} s and {peak:.0f} MB")


def folders(folder):
    small, large = (folder / "face.jpg", *BOX), (folder / "large.jpg", "--box", "3400,1100,1300,1460")

    def find(path, threads, example=small):
        cache = str(folder / "cache of find")
        call = "find", *example, folder / path
        return jetgraph(*call, JETGRAPH_THREADS=str(threads), NUMBA_CACHE_DIR=cache, XDG_CACHE_HOME=cache)

    for label, example in ("128 px", small), ("24 megapixels", large):
        seconds, peak = find("large.jpg", 2, example)
        yield Row(f"`find` in 24 megapixels, from an example in {label}", f"{seconds:.2f} s and {peak:.0f} MB")
    few, many = map(str, FOLDER_SIZES)
    (one, _), (two, peak), (_, low_peak) = find(many, 1), find(many, 2), find(few, 2)
    yield Row(f"`find`, {many} pictures of 128 px: one thread; two", f"{one:.1f} s; {two:.1f} s ({one / two:.2f}×)")
    yield Row(f"Peak memory of the largest process: {few} pictures; {many}", f"{low_peak:.0f} MB; {peak:.0f} MB")


def comparisons(data):
    pictures = find_pictures(data / "orl")
    subjects = np.array([picture.parent.name for picture in pictures])
    for measure, sign in ("elastic", 1), ("gabor-jet", -1):
        compare(pictures[:2], measure)
        start = time.perf_counter()
        scores = sign * compare(pictures, measure)
        seconds = time.perf_counter() - start
        np.fill_diagonal(scores, -np.inf)
        right = np.mean(subjects[scores.argmax(axis=1)] == subjects)
        yield Row(f"`compare` on orl, {measure}: time; nearest is the same person", f"{seconds:.1f} s; {right:.1%}")
