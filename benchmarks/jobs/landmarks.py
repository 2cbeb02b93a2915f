"""Landmarks from one example or five. The truth is N×2 points, NaN where missing."""

import numpy as np
from skimage import transform

import jetgraph as jg

from ..landmark_sets import MarkedSet, error
from ..trials import RELIABLE, Column, Protocol, Trial, column, percent, sample

SETS = (
    *("wings", "imm", "snails", "leaves", "mouse-field", "mouse-reach"),
    *("heliconius", "fish", "salamanders", "cats", "trilobites"),
)
# The variant "adapted" is one example after `adapt`, in the versions that have it.
VARIANTS = ("one", "five", "adapted") if hasattr(jg.Model, "adapt") else ("one", "five")
SAMPLED_PICTURES = 10  # in each round
GOOD, FAR_OFF = 3.0, 10.0  # errors in % of the diagonal
AVERAGE = np.median


def protocols(data, sampled=False):
    return [Protocol(name, variant) for name in SETS for variant in VARIANTS + ("turned",) * (name == "wings")]


def trials(data, protocol, sampled=False):
    marked, rng = MarkedSet.read(data, protocol.set), np.random.default_rng(0)
    for turn, numbers in enumerate(marked.rounds(5 if protocol.variant == "five" else 1)):
        examples, others = marked.examples(numbers), marked.others(numbers)
        unmarked = tuple(marked.pictures[n] for n in others if protocol.variant == "adapted")
        poses = {n: (0.7 * 2 ** rng.random(), rng.uniform(-np.pi, np.pi)) for n in others}
        for n in sample(others, SAMPLED_PICTURES if sampled else None, turn):
            name, test = f"{marked.files[numbers[0]]} > {marked.files[n]}", (marked.pictures[n], marked.points[n])
            if protocol.variant == "turned":
                yield Trial(name, examples, *turned(*test, *poses[n]), {"angle": (-180, 180)})
            else:
                yield Trial(name, examples, *test, unmarked=unmarked)


def turned(picture, points, scale, radians):
    move = transform.SimilarityTransform(scale=scale, rotation=radians)
    height, width = picture.shape[:2]
    corners = move([(0, 0), (width, 0), (0, height), (width, height)])
    move += transform.SimilarityTransform(translation=-corners.min(axis=0))
    shape = np.ceil(np.ptp(corners, axis=0))[::-1].astype(int)
    moved = transform.warp(picture, move.inverse, output_shape=shape, mode="edge", preserve_range=True)
    return np.rint(moved).astype(np.uint8), move(points)


def prepare(trial):
    model = trial.model()
    return lambda picture: model.match(picture, **trial.options)


def judge(match, trial):
    """A point that no example has is left out. `guess_error` is the error of the best guess, found or not."""
    taught = ~np.isnan([example.landmarks[:, 0] for example in trial.examples]).all(axis=0)
    points = match.landmarks if match else np.full_like(trial.truth, np.nan)
    found = bool(match and match.found)
    return {
        "error": error(points, trial.truth, found, taught),
        "guess_error": error(points, trial.truth, True, taught),
        "found": found,
        "reliability": match.reliability if match else 0.0,
    }


def _confident(row):
    return column(row, "found") & (column(row, "reliability") >= RELIABLE)


def _confidently_off(row):
    return percent(column(row, "error")[_confident(row)] > FAR_OFF)


def _doubted(row):
    return percent(~_confident(row)[column(row, "error") <= GOOD])


COLUMNS = (
    Column("Error, % of the diagonal", ".2f", lambda row: column(row, "error").mean()),
    Column("Not found, %", ".0f", lambda row: percent(~column(row, "found")), of_peer=False),
    Column("Confident", ".0f", lambda row: percent(_confident(row)), of_peer=False),
    Column("Of those, over 10% off", ".1f", _confidently_off, pooled=True, of_peer=False),
    Column("Within 3% but doubted", ".1f", _doubted, pooled=True, of_peer=False),
)
