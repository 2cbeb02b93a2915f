"""Which of a picture's slots hold a specimen, and their numbers."""

from collections.abc import Sequence

import numpy as np

from ..morphometrics.specimens import reading_order
from .marks import Specimen


def numbers_of(slots: Sequence[Specimen]) -> dict[int, int]:
    """By slot, in reading order. A picture with no specimen is stood for by its first slot."""
    if len(slots) == 1:
        return {0: 1}
    shapes = {}
    for one in slots:
        points = one.marks.points if one.shape is None and one.marks else one.shape
        if points is not None and not np.isnan(points).all():
            shapes[one.slot] = points[~np.isnan(points[:, 0])]
    order = reading_order(list(shapes.values()))
    return {list(shapes)[index]: number for number, index in enumerate(order, 1)} or {0: 1}
