"""Consecutive groups of subjects are enrolled, and everybody is a probe. The truth is a name, or None."""

import numpy as np

from ..identity_sets import SETS, named_examples, rounds
from ..part_sets import picture_paths
from ..trials import Column, Protocol, Trial, percent, read_picture, sample
from .identity import judge as judge
from .identity import prepare as prepare

SIZES = (1, 3, 10, 20)
INDIVIDUALS = ("wings", "snails", "heliconius")  # every picture shows another one
SAMPLED_GROUPS, SAMPLED_KNOWN, SAMPLED_STRANGERS = 10, 40, 60  # for each size
PEER_STRANGERS = 0.01  # the share of them that a peer's threshold lets through
AVERAGE = None


def protocols(data, sampled=False):
    return [Protocol(name) for name in (*SETS, *INDIVIDUALS)]


def trials(data, protocol, sampled=False):
    populations = _populations(data, protocol.set)
    for size in SIZES:
        groups = [
            (examples[first : first + size], pictures[first : first + size], pictures)
            for examples, pictures in populations
            for first in _starts(protocol.set, len(examples), size)
        ]
        every = [
            trial for group in sample(groups, SAMPLED_GROUPS if sampled else None, size) for trial in _probes(*group)
        ]
        if sampled:
            known = sample((trial for trial in every if trial.truth), SAMPLED_KNOWN, size)
            chosen = {*known, *sample((trial for trial in every if not trial.truth), SAMPLED_STRANGERS, size)}
            every = [trial for trial in every if trial in chosen]
        yield from every


def _populations(data, name):
    """Pairs of the subjects' examples and (file, subject, picture) for all pictures, the examples' own first."""
    if name in INDIVIDUALS:
        pictures = [(path.name, path.stem, read_picture(path)) for path in picture_paths(data, name)]
        return [(named_examples((subject, picture, None) for _, subject, picture in pictures), pictures)]
    populations = []
    for one in rounds(data, name)[: None if name == "omniglot" else 1]:
        files = zip(one.entry_files + one.probe_files, one.entries + one.probes, strict=True)
        populations.append((named_examples(one.entries), [(file, *named[:2]) for file, named in files]))
    return populations


def _starts(name, subjects, size):
    return (0, subjects // 2) if name in INDIVIDUALS else range(0, subjects - size + 1, size)


def _probes(examples, enrolled, pictures):
    files, members = [file for file, _, _ in enrolled], dict(examples)
    for file, subject, picture in pictures:
        if file not in files:
            name = f"{len(files)} from {files[0]} > {file}"
            yield Trial(name, examples, picture, subject if subject in members else None)


def with_best_thresholds(row):
    """A peer's judgements if it named nobody below a score, chosen for each size on these very strangers."""
    limits = {}
    for size in {one["entries"] for one in row}:
        scores = [one["score"] for one in row if one["stranger"] and one["entries"] == size]
        limits[size] = np.quantile(scores, 1 - PEER_STRANGERS, method="inverted_cdf") if scores else -np.inf
    unnamed = {"named_rightly": False, "named_wrongly": False}
    return [one if one["score"] > limits[one["entries"]] else one | unnamed for one in row]


def _by_size(key, stranger):
    return lambda row: [
        percent([one[key] for one in row if (one["entries"], one["stranger"]) == (size, stranger)]) for size in SIZES
    ]


COLUMNS = (
    Column("Named rightly in groups of 1/3/10/20, %", ".0f", _by_size("named_rightly", stranger=False)),
    Column("Strangers named", ".1f", _by_size("named_wrongly", stranger=True)),
)
