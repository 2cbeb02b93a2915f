"""Prints the scoreboard of all jobs beside the peers, or the named suites, as Markdown tables."""

import argparse
import importlib
import json
import multiprocessing
import pkgutil
import resource
import sys
import time
from pathlib import Path

from .scoreboard import Scoreboard, choose

SUITES = sorted(module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "suites")]))


def print_suite(name, data):
    start = time.perf_counter()
    print(f"\n### {name}\n\n| Measure | jetgraph | Peer |\n|---|---|---|", flush=True)
    for row in importlib.import_module(f"benchmarks.suites.{name}").run(data):
        print(f"| {row.measure} | {row.ours} | {row.peer} |", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"\nThe suite took {time.perf_counter() - start:.0f} s and peaked at {peak:.0f} MB, data and peers included.")


def print_suites(names, data):
    """Each in a process of its own, so that its peak memory is its own. True if all ran to their end."""
    processes = [multiprocessing.get_context("fork").Process(target=print_suite, args=(name, data)) for name in names]
    for process in processes:
        process.start()
        process.join()
    return not any(process.exitcode for process in processes)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder of evaluation sets")
    add("suites", nargs="*", metavar="suite", help=f"in place of the scoreboard, any of {', '.join(SUITES)}")
    for form, text in ("sample", "a fixed sample of every row"), ("quick", "a quarter of that, from one example"):
        add(f"--{form}", dest="form", action="store_const", const=form, default="full", help=text)
    add("--only", nargs="+", default=(), metavar="NAME", help="jobs, sets or variants, as in: landmarks leaves one")
    add("--no-peers", action="store_true", help="measure jetgraph alone")
    add("--features", metavar="NAME", help="as for the commands, such as dinov2")
    add("--cpu", action="store_true", help="print the mean CPU time of a picture too")
    add("--json", type=Path, metavar="FILE", help="save the figures, and the judgement of every picture")
    add("--against", type=Path, metavar="FILE", help="print a saved run beside this one")
    given = parser.parse_args()
    if not given.data.is_dir():
        parser.error(f"{given.data} is no folder")
    if unknown := set(given.suites) - set(SUITES):
        parser.error(f"no suite is called {', '.join(sorted(unknown))}; name the scoreboard's jobs after --only")
    if given.suites:
        options = given.only, given.no_peers, given.cpu, given.features, given.json, given.against
        if given.form != "full" or any(options):
            parser.error("the options belong to the scoreboard; leave them or the suites out")
        sys.exit(not print_suites(given.suites, given.data))
    try:
        chosen = choose(given.data, given.only, given.form)
        earlier = json.loads(given.against.read_text()) if given.against else {"form": given.form, "jobs": {}}
    except (LookupError, OSError, ValueError) as error:
        parser.error(str(error))
    if earlier.get("form") != given.form:
        parser.error(f"{given.against} holds no run of the {given.form} form; compare like with like")
    board = Scoreboard(
        given.data, given.form, not given.no_peers, given.cpu, earlier["jobs"], given.json, given.features
    )
    board.print(chosen)


if __name__ == "__main__":
    main()
