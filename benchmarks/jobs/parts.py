"""Parts from the same examples as landmarks. The truth is H×W labels."""

import numpy as np
from scipy.stats import spearmanr

from ..landmark_sets import example_rounds
from ..part_sets import labelled_pictures, mean_iou, picture_paths
from ..trials import Column, Protocol, Trial, column, percent, sample
from .landmarks import VARIANTS

SETS = ("fasseg", "cells", "smears", "cars", "horses")
SAMPLED_PICTURES = 8  # in each round
AVERAGE = np.median


def protocols(data, sampled=False):
    """The variant "regions" is one example and the 2002 paper's method."""
    paper = [] if sampled else [Protocol(name, "regions") for name in ("fasseg", "cells")]
    return [Protocol(name, variant) for name in SETS for variant in VARIANTS] + paper


def trials(data, protocol, sampled=False):
    labelled, paths = labelled_pictures(data, protocol.set), picture_paths(data, protocol.set)
    options = {"method": "regions"} if protocol.variant == "regions" else {}
    for turn, numbers in enumerate(example_rounds(len(labelled), 5 if protocol.variant == "five" else 1)):
        examples, others = tuple(labelled[n] for n in numbers), [n for n in range(len(labelled)) if n not in numbers]
        unmarked = tuple(labelled[n].picture for n in others if protocol.variant == "adapted")
        for n in sample(others, SAMPLED_PICTURES if sampled else None, turn):
            name = f"{paths[numbers[0]].name} > {paths[n].name}"
            yield Trial(name, examples, labelled[n].picture, labelled[n].parts, options, unmarked)


def prepare(trial):
    model = trial.model()
    return lambda picture: model.label(picture, **trial.options)


def judge(labeling, trial):
    """The labels count whether or not the match is found. The reliability is the match's where they have none."""
    if not labeling:
        return {"iou": 0.0, "found": False, "reliability": 0.0}
    return {
        "iou": mean_iou(labeling.parts, trial.truth),
        "found": labeling.match.found,
        "reliability": getattr(labeling, "reliability", labeling.match.reliability),
    }


def _correlation(row):
    reliability, iou = column(row, "reliability"), column(row, "iou")
    return spearmanr(reliability, iou).statistic if np.ptp(reliability) and np.ptp(iou) else np.nan


COLUMNS = (
    Column("IoU", ".3f", lambda row: column(row, "iou").mean()),
    Column("Not found, %", ".0f", lambda row: percent(~column(row, "found")), of_peer=False),
    Column("Rank correlation with reliability", ".2f", _correlation, of_peer=False),
)
