"""The nodes of a bunch graph: each holds a small square of jets from every example."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, load, splat, store, total
from .phase_jets import smooth

# Pixels between a node's jets. Each describes a few pixels around it, so closer ones would add nothing.
JET_STEP = 2
# An example's share of a node falls with this power of its squared difference from the picture. Examples that fit
# about equally are averaged, which cancels their marking errors.
# A node that chooses without its neighbours has less to go by.
CHOICE, LONE_CHOICE = 2.0, 0.2
# Share of a jet's squared length that counts against it, so that nodes are not simply drawn to strong structure.
RESTRAINT = 0.15


class Nodes:
    """A rows × columns arrangement of nodes of `count` × `count` jets, compared with a picture's jets.

    In the picture's jets, neighbouring nodes are `pitch` apart and each has a margin of `reach`. `jets` holds that
    array for each example, and `weights` what each example's (rows · count, columns · count) node jets count for.
    """

    def __init__(
        self, jets: Iterable[np.ndarray], weights: Sequence[np.ndarray], count: int, pitch: int, reach: int
    ) -> None:
        self.count, self.pitch, self.reach = count, pitch, reach
        self.shape = weights[0].shape[0] // count, weights[0].shape[1] // count
        ys, xs = (reach + (pitch * np.arange(n)[:, None] + JET_STEP * np.arange(count)).ravel() for n in self.shape)
        self._at = ys[:, None], xs
        self._weights = (np.mean(weights, axis=0) / count**2).astype(np.float32)
        self.weights = self._weights.reshape(self.shape[0], count, -1, count).sum(axis=(1, 3))
        self._jets = np.empty((len(weights), *self._weights.shape, LANES), np.float32)
        for mine, given, weight in zip(self._jets, jets, weights, strict=True):
            mine[:] = given[self._at] * (weight[..., None] / count**2)

    def chosen(self, jets: np.ndarray, neighbourly: bool) -> np.ndarray:
        """The examples' jets, mixed at each node in favour of those most like the picture there, or also around it."""
        if len(self._jets) == 1:
            return self._jets[0]
        misses = np.zeros((*self.shape, -(-len(self._jets) // LANES) * LANES), np.float32)
        _misses(self._jets, self._weights, jets, self.count, self.pitch, self.reach, misses)
        misses = (smooth(smooth(misses, 1), 1) if neighbourly else misses)[..., : len(self._jets)] + np.float32(1e-12)
        shares = (misses.min(axis=-1, keepdims=True) / misses) ** np.float32(CHOICE if neighbourly else LONE_CHOICE)
        mixed = np.empty(self._jets.shape[1:], np.float32)
        _mix(self._jets, shares / shares.sum(axis=-1, keepdims=True), self.count, mixed)
        return mixed

    def similarities(self, mine: np.ndarray, jets: np.ndarray) -> np.ndarray:
        """(rows, columns, places): each node's similarity at each shift, row by row, padded to whole vectors."""
        side = 2 * self.reach + 1
        volume = np.zeros((*self.shape, -(-side * side // LANES) * LANES), np.float32)
        _volume(mine, self._weights, jets, self.count, self.pitch, side, RESTRAINT, volume)
        return volume

    def agreement(self, mine: np.ndarray, jets: np.ndarray) -> np.ndarray:
        """(3, rows, columns, 16), with no shift: the weighted sums of mine · theirs, mine² and theirs²."""
        sums = np.zeros((3, *self.shape, LANES), np.float32)
        _agreement(mine, self._weights, jets, self.count, self.pitch, self.reach, sums)
        return sums

    def departure(self, jets: np.ndarray) -> np.ndarray:
        """The picture's jets less the examples' mean ones, scaled to a length that does not grow with their number."""
        weights = self._weights[..., None]
        return (jets[self._at] * weights - self._jets.mean(axis=0)) / np.sqrt(weights * weights.sum() + 1e-12)


@kernel
def _misses(
    bunch: np.ndarray, weights: np.ndarray, jets: np.ndarray, count: int, pitch: int, reach: int, out: np.ndarray
) -> None:
    width = bunch.shape[2]
    for e in range(len(bunch)):
        for i in range(out.shape[0]):
            for j in range(out.shape[1]):
                squares = splat(0)
                for m in range(count):
                    mine = (i * count + m) * width + j * count
                    theirs = (i * pitch + reach + JET_STEP * m) * jets.shape[1] + j * pitch + reach
                    for n in range(count):
                        weight = broadcast(weights, mine + n)
                        miss = load(bunch, (e * weights.size + mine + n) * LANES)
                        miss -= weight * load(jets, (theirs + JET_STEP * n) * LANES)
                        squares += miss * miss
                out[i, j, e] = total(squares)


@kernel
def _mix(bunch: np.ndarray, shares: np.ndarray, count: int, out: np.ndarray) -> None:
    height, width = out.shape[:2]
    for y in range(height):
        for x in range(width):
            jet, at, node = splat(0), (y * width + x) * LANES, y // count * shares.shape[1] + x // count
            for e in range(len(bunch)):
                jet += broadcast(shares, node * len(bunch) + e) * load(bunch, e * out.size + at)
            store(out, at, jet)


@kernel
def _volume(
    graph: np.ndarray,
    weights: np.ndarray,
    jets: np.ndarray,
    count: int,
    pitch: int,
    side: int,
    restraint: float,
    out: np.ndarray,
) -> None:
    """Three shifts at a time, so `side` is 3 or more."""
    width = graph.shape[1]
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for y in range(side):
                for group in range(0, side, 3):
                    x = min(group, side - 3)
                    a = b = c = splat(0)
                    for m in range(count):
                        mine = (i * count + m) * width + j * count
                        theirs = ((i * pitch + y + JET_STEP * m) * jets.shape[1] + j * pitch + x) * LANES
                        for n in range(count):
                            jet = load(graph, (mine + n) * LANES)
                            cost = broadcast(weights, mine + n) * splat(restraint)
                            p, q, r = load(jets, theirs), load(jets, theirs + LANES), load(jets, theirs + 2 * LANES)
                            a += (jet - cost * p) * p
                            b += (jet - cost * q) * q
                            c += (jet - cost * r) * r
                            theirs += JET_STEP * LANES
                    at = y * side + x
                    out[i, j, at], out[i, j, at + 1], out[i, j, at + 2] = total(a), total(b), total(c)


@kernel
def _agreement(
    graph: np.ndarray, weights: np.ndarray, jets: np.ndarray, count: int, pitch: int, reach: int, out: np.ndarray
) -> None:
    rows, columns = out.shape[1:3]
    for i in range(rows):
        for j in range(columns):
            both = own = other = splat(0)
            for m in range(count):
                for n in range(count):
                    at = (i * count + m) * graph.shape[1] + j * count + n
                    mine, weight = load(graph, at * LANES), broadcast(weights, at)
                    y, x = i * pitch + reach + JET_STEP * m, j * pitch + reach + JET_STEP * n
                    theirs = load(jets, (y * jets.shape[1] + x) * LANES)
                    both += mine * theirs
                    own += mine * mine / (weight + splat(1e-12))
                    other += theirs * theirs * weight
            store(out, (i * columns + j) * LANES, both)
            store(out, ((rows + i) * columns + j) * LANES, own)
            store(out, ((2 * rows + i) * columns + j) * LANES, other)
