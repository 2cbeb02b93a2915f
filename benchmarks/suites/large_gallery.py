"""The first pictures of orl and caltech among 10,000 and 100,000 entries, padded with crops of other pictures."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import jetgraph as jg

from ..harness import Row, run_process, time_row, timed
from ..identity_sets import gallery_of, rounds
from ..padding import padding
from ..peers.lbph import Lbph

# Prints the median time of a probe. The first is left out, since it opens the gallery.
PROBING = """
import statistics, sys, time, jetgraph as jg
gallery, times = jg.Gallery(sys.argv[1]), []
for picture in sys.argv[2:]:
    start = time.perf_counter()
    gallery.identify(picture)
    times.append(time.perf_counter() - start)
print(1000 * statistics.median(times[1:]))
"""


def run(data):
    orl, caltech = rounds(data, "orl")[0], rounds(data, "caltech")[0]
    real = len(orl.entries) + len(caltech.entries)
    files = sorted((data / "orl").glob("*/02.*"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.db")
        extras = list(padding(data, 10_000 - real))
        start = time.perf_counter()
        jg.Gallery(path).enroll_many(extras)
        yield Row("Enrolling into a file", f"{len(extras) / (time.perf_counter() - start):.0f} pictures a second")
        gallery = gallery_of(orl.entries + caltech.entries, path)
        yield from against_the_peer(gallery, orl, extras)
        yield from in_clutter(gallery, caltech.probes[::10])
        small = opening(path, files)
        gallery.enroll_many(padding(data, 90_000, start=10_000))
        large = opening(path, files)
    million = [after + 10 * (after - before) for before, after in zip(small, large, strict=True)]
    for size, figures in ("10,000 entries", small), ("100,000 entries", large), ("A million, projected", million):
        text = "{:.1f} s to start and answer, then {:.0f} ms a probe; {:.0f} MB resident, {:.0f} MB on disk"
        yield Row(size, text.format(*figures))


def against_the_peer(gallery, orl, extras):
    truth, probes = zip(*orl.probes, strict=True)
    short, short_time = timed(gallery.identify, probes)
    full, full_time = timed(lambda probe: gallery.identify(probe, exhaustive=True).ranking[0][0], probes)
    peer = Lbph(orl.entries + [(name, picture, None) for name, picture in extras])
    guesses, peer_time = timed(peer.name, probes[::9])
    first = np.array([answer.ranking[0][0] for answer in short])
    yield time_row("`identify`, 10,000 entries", short_time, "LBPH", peer_time)
    yield time_row("Exhaustive search, 10,000 entries", full_time, "LBPH", peer_time)
    yield Row("First rank as in exhaustive search", f"{np.mean(first == full):.1%}")
    peer_right = np.mean(np.array(guesses) == truth[::9])
    yield Row("First rank right", f"{np.mean(first == truth):.1%}", f"LBPH {peer_right:.1%} (every ninth probe)")
    yield Row("Named rightly; wrongly", naming(short, truth))


def in_clutter(gallery, probes):
    truth, pictures = zip(*probes, strict=True)
    answers, milliseconds = timed(gallery.identify, pictures)
    measure = f"{len(probes)} caltech probes in clutter, 10,000 entries: named rightly; wrongly"
    yield Row(measure, f"{naming(answers, truth)} at {milliseconds:.0f} ms")


def naming(answers, truth):
    right = np.mean([answer.name == name for answer, name in zip(answers, truth, strict=True)])
    wrong = np.mean([answer.name not in (name, None) for answer, name in zip(answers, truth, strict=True)])
    return f"{right:.1%}; {wrong:.1%}"


def opening(path, files):
    """Seconds for a command with one probe, milliseconds a further probe, resident and stored megabytes."""
    seconds, _ = run_process([sys.executable, "-m", "jetgraph", "identify", path, files[0]])
    probing = [sys.executable, "-c", PROBING, path, *files]
    milliseconds = float(subprocess.run(probing, capture_output=True, check=True).stdout)
    return seconds, milliseconds, run_process(probing)[1], path.stat().st_size / 2**20
