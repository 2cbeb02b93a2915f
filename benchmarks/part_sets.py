"""The sets with part masks, and their figure."""

import numpy as np

import jetgraph as jg

from .trials import read_picture


def picture_paths(data, name):
    return sorted((data / name / "images").iterdir())


def labelled_pictures(data, name):
    masks = data / name / "masks"
    return [jg.Example(read_picture(path), parts=masks / f"{path.stem}.png") for path in picture_paths(data, name)]


def mean_iou(parts, truth):
    """Over the parts that the truth has, other than 0."""
    return np.mean([((parts == k) & (truth == k)).sum() / ((parts == k) | (truth == k)).sum() for k in _parts(truth)])


def _parts(truth):
    return np.flatnonzero(np.bincount(truth.ravel())[1:]) + 1
