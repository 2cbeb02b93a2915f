"""What every suite shares: result rows, timing and peak memory."""

import statistics
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """One line of a suite's table."""

    measure: str
    ours: str
    peer: str = ""


def timed(function, items):
    """Results of `function` on each item, and its median time in milliseconds after a warm-up."""
    items = list(items)
    function(items[0])
    results, seconds = [], []
    for item in items:
        start = time.perf_counter()
        results.append(function(item))
        seconds.append(time.perf_counter() - start)
    return results, 1000 * statistics.median(seconds)


def time_row(measure, ours_ms, peer, peer_ms):
    ratio = f"{peer_ms / ours_ms:.1f}× faster" if ours_ms <= peer_ms else f"{ours_ms / peer_ms:.1f}× slower"
    return Row(measure, f"{ours_ms:.3g} ms ({ratio})", f"{peer} {peer_ms:.3g} ms")


# A child's peak memory starts from its parent's, so a small Python stands between this process and the command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_process(command, env=None):
    """Seconds and peak resident megabytes of a command."""
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True, env=env
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = done.stdout.split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)
