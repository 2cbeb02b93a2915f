"""Landmarks that come in left and right pairs, as those of a face or a skull do, also when seen from one side.

The mirrored points are bent onto the points themselves by annealed soft assignment. Turning the object about its axis
moves a point far across the axis, but hardly along it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..shapes import comparable, mirror_images
from .bunch import Bunch
from .crop import Crop
from .fitting import Fitter

# More points take too long.
MIN_POINTS, MAX_POINTS = 4, 200
# Fewer than so many often pair up by accident, as on a shell's outline. They must do so with no more than this bending
# for each, and in one way only, unlike a rectangle's corners.
FEW_POINTS, MAX_BENDING = 20, 3.0
# Directions of the axis that are tried.
AXES = 18
# Lengths are in the points' root mean square distance from their centre.
# How far across the axis a partner may be from where it is expected, from the first round to the last.
TOLERANCES = np.geomspace(0.5, 0.07, 14)
# Standard deviations of the bending across and along the axis and of a tilt, and the length over which bending changes.
BENDING, TILT, BENDING_LENGTH = (0.35, 0.05), 0.2, 0.7
# Shares of the points: more on the axis means that the shape was squashed onto it.
MAX_ON_AXIS, MIN_PAIRED = 0.5, 0.8
# The two halves must also look alike: a grid of points is symmetric on any picture, and scores below this.
MIN_LIKENESS = 0.32


def mirror_twins(crops: Sequence[Crop]) -> list[Crop]:
    """The examples with left and right exchanged, if the first one is symmetric."""
    first = crops[0]
    partners = mirror_partners(first.points)
    if partners is None:
        return []
    twins = [
        replace(crop, points=np.where(partners[:, None] < 0, np.nan, crop.points[partners]))
        for crop in crops
        if len(crop.points)
    ]
    pair = Bunch.of([first, twins[0]])
    twin, levels = pair.members[1].deformation, Fitter(replace(pair, members=pair.members[:1])).levels[:2]
    alike = np.mean([level.likeness(level.agreement(first.view.scene, twin)) for level in levels])
    return [one for one in twins if comparable(first.points, one.points)] if alike > MIN_LIKENESS else []


def mirror_partners(points: np.ndarray) -> np.ndarray | None:
    """For each of N×2 points the index of its partner, which on the axis is its own, or −1. None if few have one."""
    known = np.flatnonzero(~np.isnan(points[:, 0]))
    if not MIN_POINTS <= len(known) <= MAX_POINTS or not np.ptp(points[known], axis=0).any():
        return None
    centred = (points[known] - points[known].mean(axis=0)) @ (1, 1j)
    shares, costs = _assign(centred / centred.std())
    pairings: dict[tuple[int, ...], float] = {}
    for axis in np.argsort(costs):
        chosen, own = shares[axis].argmax(axis=1), np.arange(len(known))
        paired = chosen[chosen] == own
        is_sound = paired.mean() >= MIN_PAIRED and np.trace(shares[axis]) <= MAX_ON_AXIS * len(known) + 0.5
        if is_sound and mirror_images(points[known[chosen]][None], points[known])[0]:
            pairings.setdefault(tuple(np.where(paired, known[chosen], -1)), costs[axis] / len(known))
    best, second, *_ = *pairings.values(), np.inf, np.inf
    if not pairings or (len(known) < FEW_POINTS and not best < MAX_BENDING < second / 2):
        return None
    partners = np.full(len(points), -1)
    partners[known] = next(iter(pairings))
    return partners


def _assign(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For complex points and each axis: how far each point is each one's partner, and the bending that this takes."""
    turned = points * np.exp(1j * np.pi * np.arange(AXES) / AXES)[:, None]
    places = np.stack([turned.real, turned.imag])  # (across and along, axes, points)
    mirrored = places * np.array([-1, 1])[:, None, None]
    near = np.exp(-0.5 * (abs(points[:, None] - points) / BENDING_LENGTH) ** 2)
    linear = TILT**2 * (1 + (points[:, None] * points.conj()).real)
    priors, expected = [np.linalg.eigh(spread**2 * near + linear) for spread in BENDING], mirrored.copy()
    for across in TOLERANCES:
        tolerances = np.array([across, max(across / 3, TOLERANCES[-1] / 1.5)])
        misses = (((expected[..., None] - places[:, :, None]) / tolerances[:, None, None, None]) ** 2).sum(axis=0)
        shares = _balanced(np.exp(-np.minimum((misses + misses.swapaxes(1, 2)) / 4, 30)))
        shifts, costs = (shares @ places[..., None])[..., 0] - mirrored, np.zeros(AXES)
        for axis, (variances, vectors) in enumerate(priors):
            weights = shifts[axis] @ vectors / (variances + tolerances[axis] ** 2)
            expected[axis] = mirrored[axis] + weights * variances @ vectors.T
            costs += (weights * (shifts[axis] @ vectors)).sum(axis=1)
    return shares, costs


def _balanced(odds: np.ndarray) -> np.ndarray:
    """Symmetric matrices scaled until every row and column sums to about 1."""
    scales = np.ones((*odds.shape[:2], 1))
    for _ in range(10):
        scales = np.sqrt(scales / (odds @ scales))
    odds = odds * scales.swapaxes(1, 2)
    return odds / odds.sum(axis=2, keepdims=True)
