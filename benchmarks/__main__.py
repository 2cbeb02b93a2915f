"""Runs each suite in a process of its own, and prints its rows as a Markdown table."""

import argparse
import importlib
import multiprocessing
import pkgutil
import resource
import sys
import time
from pathlib import Path

SUITES = sorted(module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "suites")]))


def print_suite(name, data):
    start = time.perf_counter()
    print(f"\n### {name}\n\n| Measure | jetgraph | Peer |\n|---|---|---|", flush=True)
    for row in importlib.import_module(f"benchmarks.suites.{name}").run(data):
        print(f"| {row.measure} | {row.ours} | {row.peer} |", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"\nThe suite took {time.perf_counter() - start:.0f} s and peaked at {peak:.0f} MB, data and peers included.")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of evaluation sets")
    parser.add_argument("suites", nargs="*", metavar="suite", help=f"any of {', '.join(SUITES)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is called {', '.join(sorted(unknown))}")
    failed = False
    for name in arguments.suites or SUITES:
        process = multiprocessing.get_context("fork").Process(target=print_suite, args=(name, arguments.data))
        process.start()
        process.join()
        failed |= process.exitcode != 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
