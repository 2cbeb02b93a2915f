"""Prints every job on every set as Markdown, beside the peers and an earlier run."""

import json
import time
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path

import numpy as np

from .jobs import JOBS
from .measuring import figures, mean_figures, run_trials

# The quick form has these variants, and every so many trials of their samples.
PLAIN, QUICK_STEP = ("", "one", "clips"), 4


@dataclass
class Scoreboard:
    data: Path
    form: str = "full"
    """Or "sample", a fixed one of every set; or "quick", a part of that for the plain rows."""
    peers: bool = True
    cpu: bool = False
    """Whether CPU time is printed too."""
    earlier: dict = field(default_factory=dict)
    """The `jobs` of a saved run."""
    path: Path | None = None
    """Where this run is saved, after each row."""
    features: str | None = None
    """For every model and gallery but the trackers'."""
    jobs: dict = field(default_factory=dict)
    """For each job and row: `figures`, `trials`, and under `peer` its `name` and the same two."""

    def print(self, chosen):
        """Measures the protocols that `choose` gave."""
        print(f"## Scoreboard, {self.form}{f', with {self.features}' * bool(self.features)}")
        if self.peers:
            print(f"\nThe peers are from OpenCV {_peers().VERSION}.")
        if self.earlier:
            print("\nThe earlier run is in brackets.")
        for name, protocols in chosen.items():
            wall, cpu = time.perf_counter(), time.process_time()
            self._print_job(name, protocols)
            print(f"\nThis took {time.perf_counter() - wall:.0f} s, and {time.process_time() - cpu:.0f} s of CPU time.")

    def _print_job(self, name, protocols):
        job, rows, earlier = JOBS[name], self.jobs.setdefault(name, {}), self.earlier.get(name, {})
        titles = ["Set", *self._formats(job), *["Peer"] * self.peers]
        print(f"\n### {name.capitalize()}\n\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|", flush=True)
        variants = {}
        for protocol in protocols:
            label = str(protocol)
            rows[label] = row = self._measure(name, protocol)
            variants.setdefault(protocol.variant, []).append(label)
            refusals = sum(judgement["refused"] for judgement in row["trials"])
            self._print_row(job, label + f" ({refusals} refused)" * bool(refusals), row, earlier.get(label))
            if self.path:
                self.path.write_text(json.dumps({"form": self.form, "jobs": self.jobs}, default=np.generic.item))
        for variant, labels in variants.items():
            if len(labels) > 1:
                title = f"**Mean{f', {variant}' * bool(variant)}**"
                self._print_row(job, title, *(_mean_row(job, [run.get(k) for k in labels]) for run in (rows, earlier)))

    def _measure(self, name, protocol):
        job = JOBS[name]
        settings = {"features": self.features} if self.features else {}
        sampled, step = self.form != "full", QUICK_STEP if self.form == "quick" else 1
        trials = [replace(trial, settings=settings) for trial in job.trials(self.data, protocol, sampled)][::step]
        parallel = sampled or job.AVERAGE is None
        row = _row(job, run_trials(job.prepare, job.judge, trials, parallel))
        if peer := self.peers and _peers().peer_of(name, protocol):
            judgements = peer.revise(run_trials(peer.prepare, job.judge, trials, parallel))
            row["peer"] = {"name": peer.name, **_row(job, judgements)}
        return row

    def _times(self, job):
        return ["ms"] * bool(job.AVERAGE) + ["CPU ms"] * self.cpu

    def _formats(self, job):
        return {one.title: one.format for one in job.COLUMNS} | dict.fromkeys(self._times(job), ".1f")

    def _print_row(self, job, label, row, earlier):
        cells = [label]
        for title, form in self._formats(job).items():
            before = f" ({_text(earlier['figures'].get(title, np.nan), form)})" if earlier else ""
            cells.append(_text(row["figures"][title], form) + before)
        if self.peers:
            cells.append(self._peer_text(job, row["peer"]) if row.get("peer") else "")
        print(f"| {' | '.join(cells)} |", flush=True)

    def _peer_text(self, job, peer):
        texts = [_text(peer["figures"][one.title], one.format) for one in job.COLUMNS if one.of_peer]
        times = [f"{peer['figures'][title]:.1f} {title}" for title in self._times(job)]
        return f"{peer['name']} {'; '.join(texts + times)}".strip()


def choose(data, only=(), form="full"):
    """Each job's protocols. Of the jobs, sets and variants in `only`, a row must have one of each kind named."""
    rows = [(name, one, _words(name, one)) for name, job in JOBS.items() for one in job.protocols(data, form != "full")]
    rows = [row for row in rows if form != "quick" or row[1].variant in PLAIN]
    kinds = [set().union(*words) for words in zip(*(words for _, _, words in rows), strict=True)]
    if unknown := set(only).difference(*kinds):
        raise LookupError(f"no job, set or variant is called {', '.join(sorted(unknown))}")
    chosen = {}
    for name, protocol, words in rows:
        if all(own & set(only) or kind.isdisjoint(only) for own, kind in zip(words, kinds, strict=True)):
            chosen.setdefault(name, []).append(protocol)
    if not chosen:
        raise LookupError(f"no row has all of {', '.join(only)}")
    return chosen


def _words(job, protocol):
    """A row's names as a job, a set and a variant. The clips are one set, and each is a set too."""
    own, variant = {protocol.set}, {protocol.variant}
    return ({job}, own | variant, set()) if protocol.variant == "clips" else ({job}, own, variant)


def _peers():
    return import_module(".peers", __package__)  # only they need OpenCV


def _row(job, judgements):
    return {"figures": figures(job, judgements), "trials": judgements}


def _mean_row(job, rows):
    """None unless every row is there, so that means are always over the same sets."""
    if not all(rows):
        return None
    peer = _mean_row(job, [row.get("peer") for row in rows])
    return {"figures": mean_figures(job, [row["trials"] for row in rows]), "peer": peer and {"name": "", **peer}}


def _text(value, form):
    return "/".join("–" if np.isnan(number) else format(number, form) for number in np.ravel(value))
