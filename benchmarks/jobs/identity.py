"""Each subject's first picture is enrolled, and all others are probes. The truth is the subject's name."""

import numpy as np

import jetgraph as jg

from ..identity_sets import SETS, named_examples, rounds
from ..trials import Column, Protocol, Trial, column, percent, sample

SAMPLED_PROBES = {"orl": 40, "yaleb": 200, "caltech": 100}  # in each round; of the other sets, all
AVERAGE = np.median


def protocols(data, sampled=False):
    return [Protocol(name) for name in SETS]


def trials(data, protocol, sampled=False):
    count = SAMPLED_PROBES.get(protocol.set) if sampled else None
    for turn, one in enumerate(rounds(data, protocol.set)):
        examples = named_examples(one.entries)
        for file, (name, picture) in sample(zip(one.probe_files, one.probes, strict=True), count, turn):
            yield Trial(f"{one.entry_files[0]} > {file}", examples, picture, name)


def prepare(trial):
    gallery = jg.Gallery(**trial.settings)
    gallery.enroll_many(trial.examples)
    return gallery.identify


def judge(answer, trial):
    first, score = answer.ranking[0] if answer and answer.ranking else (None, np.nan)
    name = answer and answer.name
    return {
        "entries": len(trial.examples),
        "stranger": trial.truth is None,
        "first_right": first is not None and first == trial.truth,
        "named_rightly": name is not None and name == trial.truth,
        "named_wrongly": name not in (None, trial.truth),
        "score": score,
        "reliability": answer.match.reliability if answer and answer.match else np.nan,
    }


COLUMNS = (
    Column("First rank right, %", ".1f", lambda row: percent(column(row, "first_right"))),
    Column("Named rightly", ".1f", lambda row: percent(column(row, "named_rightly")), of_peer=False),
    Column("Named wrongly", ".1f", lambda row: percent(column(row, "named_wrongly")), of_peer=False),
)
