"""The pose search by votes: each of a picture's keypoints speaks for the objects that have the nearest jets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..runtime.kernels import kernel

# The nearest jets that get a keypoint's vote. The next one tells how near a jet comes by chance.
NEIGHBOURS = 8
# Up to this many jets are all compared. More are sorted into cells, of which a keypoint visits the nearest few.
COMPARED, VISITED = 2**14, 6
# Two votes agree if their turns and scales differ by less than the first share, and each puts the other's keypoint in
# its place to within the second share of their distance, plus so many steps of the keypoint's patch.
TURN_TOLERANCE, PLACE_TOLERANCE, SLACK = 0.5, 0.3, 2.0
# The best votes of an object that are compared with each other, and the poses that it may get.
VOTES, POSES = 256, 3
# In the object's units: votes that lie this near to each other say little of its stretch and shear.
RIGID = 0.05
# Jets that are compared at a time, which keeps their products in the processor's cache.
BATCH = 512


class Vote(NamedTuple):
    """The votes that agree on one pose of one object."""

    weight: float
    owner: int
    pose: np.ndarray
    """From the object's units to those of the picture's keypoints."""


class Index:
    """The `KEYPOINT`s of many objects, which are their `owners` and numbered from 0."""

    def __init__(self, objects: Sequence[np.ndarray]) -> None:
        keypoints, owners = np.concatenate(objects), np.repeat(np.arange(len(objects)), list(map(len, objects)))
        self._centres = _centres(keypoints, round(math.sqrt(len(keypoints))) if len(keypoints) > COMPARED else 1)
        cells = _nearest_cell(keypoints, self._centres)
        order = np.argsort(cells, kind="stable")
        self._keypoints, self._owners = keypoints[order], owners[order]
        self._scales = np.concatenate(
            [_scales(self._keypoints["jet"][n : n + COMPARED]) for n in range(0, len(order) + 1, COMPARED)]
        )
        self._starts = np.searchsorted(cells[order], np.arange(len(self._centres) + 1))

    def poses(self, keypoints: np.ndarray, count: int, hidden: Sequence[int] = ()) -> list[Vote]:
        """The `count` poses with the most votes, best first. The `hidden` objects take no part."""
        distances, nearest = self.nearest(keypoints, hidden)
        theirs, rank = np.nonzero(distances < distances[:, -1:])
        weights, mine = distances[theirs, -1] - distances[theirs, rank], nearest[theirs, rank]
        owners, found = self._owners[mine], []
        order = np.lexsort((-weights, owners))
        groups = np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(order) else []
        totals = np.bincount(owners, weights)[np.unique(owners)]
        for some in (groups[n][:VOTES] for n in np.argsort(-totals, kind="stable")[: 4 * count]):
            source, target, left = self._keypoints[mine[some]], keypoints[theirs[some]], weights[some]
            agree = agreeing(source, target)
            for _ in range(POSES):
                if (support := agree @ left).max() > 0:
                    members = agree[support.argmax()]
                    found.append((float(support.max()), int(owners[some[0]]), source, target, members * left))
                    left = left * (1 - members)
        found.sort(key=lambda one: -one[0])
        return [Vote(weight, owner, _pose(*votes)) for weight, owner, *votes in found[:count]]

    def nearest(self, keypoints: np.ndarray, hidden: Sequence[int] = ()) -> tuple[np.ndarray, np.ndarray]:
        """(keypoints, NEIGHBOURS + 1): the distances of the nearest jets in order, and their rows."""
        jets, shape = _units(keypoints), (len(keypoints), NEIGHBOURS + 1)
        best, nearest = np.full(shape, 0.5, np.float32), np.zeros(shape, np.intp)  # unrelated jets reach a half
        visits = np.argpartition(-jets @ self._centres.T, min(VISITED, len(self._centres)) - 1, axis=1)[:, :VISITED]
        order = np.argsort(visits, axis=None, kind="stable")
        cells, firsts = np.unique(visits.flat[order], return_index=True)
        for cell, visitors in zip(cells, np.split(order // visits.shape[1], firsts[1:]), strict=False):
            start, end = self._starts[cell : cell + 2]
            for first in range(start, end, BATCH):
                rows = slice(first, min(first + BATCH, end))
                known = self._keypoints["jet"][rows] * self._scales[rows]
                if len(hidden):
                    known[np.isin(self._owners[rows], hidden)] = 0
                _keep_best(jets[visitors] @ known.T, visitors, first, best, nearest)
        return np.sqrt(np.maximum(2 - 2 * best, 0)), nearest


def agreeing(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Float32 N×N: 1 for two pairs of keypoints that speak for about the same pose."""
    out, places = np.zeros((len(source),) * 2, np.float32), np.stack([source["place"], target["place"]])
    turns, slacks = target["axis"] / source["axis"], SLACK * abs(target["axis"])
    _agreeing(places, turns, slacks, TURN_TOLERANCE, PLACE_TOLERANCE, out)
    return out


def _scales(jets: np.ndarray) -> np.ndarray:
    """N×1: what brings each to a length of 1."""
    return 1 / (np.sqrt(np.einsum("nk,nk->n", jets, jets, dtype=np.float32))[:, None] + np.float32(1e-6))


def _units(keypoints: np.ndarray) -> np.ndarray:
    return keypoints["jet"] * _scales(keypoints["jet"])


def _centres(keypoints: np.ndarray, count: int) -> np.ndarray:
    """Of cells that hold similar jets: three rounds of k-means on a sample."""
    sample = keypoints[:: max(len(keypoints) // (32 * count), 1)]
    centres = _units(sample[:: max(len(sample) // count, 1)][:count])
    for _ in range(3):
        np.add.at(centres, _nearest_cell(sample, centres), _units(sample))
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-6
    return centres


def _nearest_cell(keypoints: np.ndarray, centres: np.ndarray) -> np.ndarray:
    cells = np.empty(len(keypoints), np.intp)
    for first in range(0, len(keypoints), BATCH):
        cells[first : first + BATCH] = (_units(keypoints[first : first + BATCH]) @ centres.T).argmax(axis=1)
    return cells


def _pose(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The affine map that suits the votes' places and, where those lie too near each other, their sizes and angles."""
    weights = weights.astype(float) / weights.sum()
    start, end = weights @ source["place"], weights @ target["place"]
    a, b = source["place"] - start, target["place"] - end
    products = b * a.conj() + 9 * target["axis"] * source["axis"].conj()
    turn = weights @ products / (weights @ (abs(a) ** 2 + 9 * abs(source["axis"]) ** 2))
    points = np.stack([a.real, a.imag])
    bend = np.linalg.solve(points * weights @ points.T + RIGID**2 * np.eye(2), points * weights @ (b - turn * a))
    x, y = turn + bend[0], 1j * turn + bend[1]
    columns = np.array([x, y, end - x * start.real - y * start.imag])
    return np.array([columns.real, columns.imag, (0, 0, 1)])


@kernel
def _keep_best(products: np.ndarray, rows: np.ndarray, first: int, best: np.ndarray, nearest: np.ndarray) -> None:
    """Merge each row of products into one of the `rows` of `best`, which stay in falling order."""
    for n in range(len(rows)):
        own, top, where = products[n], best[rows[n]], nearest[rows[n]]
        least = top[-1]
        for m in range(len(own)):
            if own[m] > least:
                at = len(top) - 1
                while at and top[at - 1] < own[m]:
                    top[at], where[at], at = top[at - 1], where[at - 1], at - 1
                top[at], where[at] = own[m], first + m
                least = top[-1]


@kernel
def _agreeing(
    places: np.ndarray, turns: np.ndarray, slacks: np.ndarray, turn_share: float, place_share: float, out: np.ndarray
) -> None:
    for n in range(len(turns)):
        for m in range(n + 1):
            mean, change = (turns[n] + turns[m]) / 2, turns[n] - turns[m]
            if change.real**2 + change.imag**2 < turn_share**2 * (mean.real**2 + mean.imag**2):
                step = places[1, m] - places[1, n]
                miss = abs(step - mean * (places[0, m] - places[0, n]))
                out[n, m] = out[m, n] = miss < place_share * abs(step) + max(slacks[n], slacks[m])
