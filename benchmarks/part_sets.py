"""The sets with part masks, and their figure."""

import numpy as np

import jetgraph as jg
from jetgraph.pictures import load_pixels


def labelled_pictures(data, name):
    paths = sorted((data / name / "images").iterdir())
    return [jg.Example(load_pixels(path), parts=data / name / "masks" / path.name) for path in paths]


def mean_iou(parts, truth):
    """Over the parts that the truth has, other than 0."""
    return np.mean([((parts == k) & (truth == k)).sum() / ((parts == k) | (truth == k)).sum() for k in _parts(truth)])


def _parts(truth):
    return np.flatnonzero(np.bincount(truth.ravel())[1:]) + 1
