"""Several specimens in one picture."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from ..engine.ranges import Range
from ..formats import Annotation
from ..model import Model
from ..pictures import Picture, load_matchable
from ..results import RELIABLE, Match
from .curves import diagonal

# Two sets of points mark one specimen if on average they lie within this share of its diagonal of each other.
SAME_PLACE = 0.2

# A mirror image must score this much better to be taken for one.
TIE = 0.02


def find_specimens(
    model: Model, picture: Picture, scale: Range | None = None, angle: Range | None = None, mirror: bool = True
) -> list[Match]:
    """Every specimen in a picture, left and right ones together, in reading order.

    Parameters
    ----------
    model
        With landmarks or curves.
    picture
        A path, a PIL image or an array.
    scale, angle
        The search ranges, as for `Model.match`: (low, high) as factors and in degrees.
    mirror
        False finds only those of the examples' hand: one half of each leaf, say, and not the other half too.

    Returns
    -------
    list of Match
        Row by row from the top, and from left to right. Empty if none is found.
    """
    pixels = load_matchable(picture)
    matches = list(model.find_all(pixels, scale, angle, mirror))
    if mirror and any(match.mirrored for match in matches):
        # A symmetric specimen fits its mirror image too, which would exchange its left and right landmarks.
        plain = [match for match in model.find_all(pixels, scale, angle) if not match.mirrored]
        for index, twin in paired(list(map(_points, matches)), list(map(_points, plain))).items():
            is_sure = plain[twin].measurements["presence"] >= RELIABLE
            is_as_good = is_sure or plain[twin].score > matches[index].score - TIE
            if matches[index].mirrored and is_as_good:
                matches[index] = plain[twin]
    return [replace(matches[index], picture=picture) for index in reading_order(list(map(_points, matches)))]


def reading_order(shapes: Sequence[np.ndarray]) -> list[int]:
    """Indices of sets of N×2 points, by rows. A row has those whose middles are level with its highest member."""
    middles = [(shape.min(axis=0) + shape.max(axis=0)) / 2 for shape in shapes]
    rows: list[list[int]] = []
    for index in sorted(range(len(shapes)), key=lambda index: middles[index][1]):
        # Points along a line have no height, but their specimens do.
        top = rows[-1][0] if rows else index
        reach = max(np.ptp(shapes[top][:, 1]) / 2, diagonal(shapes[top]) / 8)
        if not rows or middles[index][1] > middles[top][1] + reach:
            rows.append([])
        rows[-1].append(index)
    return [index for row in rows for index in sorted(row, key=lambda index: middles[index][0])]


def with_marked(placed: Sequence[Annotation], marked: Sequence[Annotation]) -> list[tuple[int | None, Annotation]]:
    """One picture's placed and marked specimens, each once, numbered in reading order. What a person set stays.

    Each comes with its index in `placed`, or with None if only a person has found it.
    """
    pairs = paired([one.points for one in placed], [one.points for one in marked])
    merged: list[tuple[int | None, Annotation]]
    merged = [(n, one.under(marked[pairs[n]]) if n in pairs else one) for n, one in enumerate(placed)]
    merged += [(None, one) for n, one in enumerate(marked) if n not in pairs.values() and _is_manual(one)]
    ordered = (merged[index] for index in reading_order([one.points for _, one in merged]))
    return [(index, replace(one, specimen=number)) for number, (index, one) in enumerate(ordered, 1)]


def _is_manual(specimen: Annotation) -> bool:
    return len(specimen.points) > 0 and (specimen.origin.accepted or bool(specimen.origin.manual.any()))


def _points(match: Match) -> np.ndarray:
    points = Annotation.from_match(match, "").points
    return points if len(points) else match.corners


def paired(first: Sequence[np.ndarray], second: Sequence[np.ndarray]) -> dict[int, int]:
    """For each of the first sets of points, the second one that is of the same specimen, if there is one."""
    gaps = np.array([[_gap(a, b) for b in second] for a in first]).reshape(len(first), len(second))
    pairs = zip(*linear_sum_assignment(gaps), strict=True)
    return {int(a): int(b) for a, b in pairs if gaps[a, b] < SAME_PLACE}


def _gap(first: np.ndarray, second: np.ndarray) -> float:
    """How far the second set's points lie from the nearest of the first. Points may be missing, or exchanged."""
    if not (len(first) and len(second)):
        return SAME_PLACE
    nearest = KDTree(first).query(second)[0].mean()
    return min(SAME_PLACE, nearest / max(diagonal(first), 1))
