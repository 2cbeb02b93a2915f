"""The model and the truth of the 2002 paper's experiment, from FASSEG's painted faces."""

import numpy as np

import jetgraph as jg

from .part_sets import labelled_pictures

PAINTED_BROW, PAINTED_EYE = 1, 3
BROW, EYE, SKIN = 1, 2, 3
# The eye area, in eye widths from the eye's centre.
HALF_WIDTH, ABOVE, BELOW = 0.85, 1.15, 0.55


def eye_examples(data):
    """For each face: an example with its box and the parts around one eye, and the truth."""
    for face in labelled_pictures(data, "fasseg"):
        box = face.locate(face.picture)[0]
        truth = np.select([face.parts == PAINTED_BROW, face.parts == PAINTED_EYE], [BROW, EYE], SKIN)
        yield jg.Example(face.picture, box=box, parts=eye_parts(truth)), truth


def eye_parts(truth):
    """Eight parts, as in the paper: the brow, the eye, and the skin in three rows of two. The truth has one skin."""
    eyes = np.argwhere(truth == EYE)
    eye = eyes[eyes[:, 1] < eyes[:, 1].mean()]
    y, x = (np.indices(truth.shape) - eye.mean(axis=0)[:, None, None]) / np.ptp(eye[:, 1])
    inside = (abs(x) < HALF_WIDTH) & (y > -ABOVE) & (y < BELOW)
    rows = np.digitize(y, (np.median(y[inside & (truth == BROW)]), 0))
    return np.where(truth == SKIN, SKIN + 2 * rows + (x > 0), truth) * inside
