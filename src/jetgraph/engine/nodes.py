"""The nodes of a bunch graph: each holds a small square of vectors from every example."""

import numpy as np

from ..gabor.filters import blur
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, load, load_first, splat, store_first

# Pixels between a node's vectors. Each describes a few pixels around it, so closer ones would add nothing.
STEP = 2
# An example's share of a node falls with this power of its squared difference from the picture. Examples that fit
# about equally are averaged, which cancels their marking errors. A node without neighbours has less to go by.
CHOICE, LONE_CHOICE = 2.0, 0.2
# Share of a vector's squared length that counts against it, so that nodes are not simply drawn to strong structure.
RESTRAINT = 0.15
# In a score, the user's examples have at least this share of each node beside teachers.
MARKED_SHARE = 0.4

_NEIGHBOURS = np.array([1, 4, 6, 4, 1], np.float32) / 16


class Nodes:
    """Rows and columns of nodes, each of `count` × `count` vectors.

    `vectors` is (examples, channels, rows · count, columns · count), and `weights` the same without the channels. A
    picture's lattice may lack the last channels. Nodes are `lone` if they do not lie side by side on the object. The
    last examples may be `teachers`.
    """

    def __init__(
        self, vectors: np.ndarray, weights: np.ndarray, count: int, lone: bool = False, teachers: int = 0
    ) -> None:
        self.count, self._lone, self._teachers = count, lone, teachers
        self.shape = weights.shape[1] // count, weights.shape[2] // count
        weights = weights.astype(np.float32) / count**2
        self._vectors, self._weights = vectors * weights[:, None], weights.mean(axis=0)
        self.weights = self._weights.reshape(self.shape[0], count, -1, count).sum(axis=(1, 3))

    def similarities(self, lattice: np.ndarray, pitch: int, reach: int) -> np.ndarray:
        """(rows, columns, side, side): each node's similarity at each shift.

        The lattice has a point at every pixel. In it the nodes are `pitch` apart, and each has a margin of `reach`.
        """
        side, (planes, rows, columns) = 2 * reach + 1, lattice.strides
        needed = (pitch * (n - 1) + STEP * (self.count - 1) + side for n in self.shape)
        has_room = 3 <= side <= LANES <= side + lattice[-1].size  # for the spare lanes of `_volume`
        if not has_room or tuple(needed) != lattice.shape[1:] or len(lattice) > self._vectors.shape[1] + 1:
            raise ValueError(f"A lattice of shape {lattice.shape} does not fit these nodes.")
        mine = self._vectors[0]
        if len(self._vectors) > 1:
            shape = len(lattice) - 1, self.shape[0], self.count, self.shape[1], self.count
            strides = planes, pitch * rows, STEP * rows, pitch * columns, STEP * columns
            unshifted = np.ndarray(shape, np.float32, lattice, reach * (rows + columns), strides)
            mine = self._chosen(np.ascontiguousarray(unshifted).reshape(-1, *self._weights.shape))
        volume = np.empty((*self.shape, side, side), np.float32)
        _volume(mine, self._weights, lattice, self.count, pitch, RESTRAINT, volume)
        return volume

    def agreement(self, lattice: np.ndarray, groups: np.ndarray, marked_share: float = MARKED_SHARE) -> np.ndarray:
        """(3, groups, rows, columns): the weighted sums of mine · theirs, mine² and theirs² in each group of channels.

        The lattice has a point for each of the nodes' vectors.
        """
        theirs = lattice[:-1]
        mine = self._chosen(theirs, marked_share) if len(self._vectors) > 1 else self._vectors[0]
        sums = np.zeros((3, groups[: len(theirs)].max() + 1, *self.shape), np.float32)
        _agreement(mine, self._weights, theirs, groups, self.count, sums)
        return sums

    def departure(self, lattice: np.ndarray) -> np.ndarray:
        """Such a lattice less the examples' mean one, scaled to a length that does not grow with its size."""
        departure = lattice[:-1] * self._weights - self._vectors[:, : len(lattice) - 1].mean(axis=0)
        return departure / np.sqrt(self._weights * self._weights.sum() + 1e-12)

    def _chosen(self, theirs: np.ndarray, marked_share: float = 0.0) -> np.ndarray:
        """The examples' vectors, mixed at each node in favour of those most like the picture there and around it."""
        misses = np.zeros((len(self._vectors), *self.shape), np.float32)
        _misses(self._vectors, self._weights, theirs, self.count, misses)
        misses = (misses if self._lone else blur(misses, _NEIGHBOURS, 1)) + np.float32(1e-12)
        first = -self._teachers if marked_share else 0
        if first:  # the nearest teacher may be this very picture, or its video's next frame
            misses[first + misses[first:].sum(axis=(1, 2)).argmin()] = np.inf
        shares = (misses.min(axis=0) / misses) ** np.float32(LONE_CHOICE if self._lone else CHOICE)
        if first:
            most = shares[:first].sum(axis=0) * (1 / marked_share - 1)
            shares[first:] *= np.minimum(most / (shares[first:].sum(axis=0) + 1e-30), 1)
        mixed = np.zeros_like(theirs)
        _mix(self._vectors, shares / shares.sum(axis=0), self.count, mixed)
        return mixed


@kernel
def _add_by_node(values: np.ndarray, count: int, out: np.ndarray) -> None:
    at = 0
    for y in range(len(out) * count):
        row = out[y // count]
        for j in range(len(row)):
            for _ in range(count):
                row[j] += values[at]
                at += 1


@kernel
def _misses(bunch: np.ndarray, weights: np.ndarray, theirs: np.ndarray, count: int, out: np.ndarray) -> None:
    flat = weights.reshape(-1)
    for example in range(len(bunch)):
        squares = np.zeros(len(flat), np.float32)
        for k in range(len(theirs)):
            mine, other = bunch[example, k].reshape(-1), theirs[k].reshape(-1)
            for n in range(len(flat)):
                squares[n] += (mine[n] - flat[n] * other[n]) ** 2
        _add_by_node(squares, count, out[example])


@kernel
def _mix(bunch: np.ndarray, shares: np.ndarray, count: int, out: np.ndarray) -> None:
    spread = np.empty(out[0].size, np.float32)
    for example in range(len(bunch)):
        at = 0
        for y in range(out.shape[1]):
            for share in shares[example, y // count]:
                for _ in range(count):
                    spread[at] = share
                    at += 1
        for k in range(len(out)):
            mine, mixed = bunch[example, k].reshape(-1), out[k].reshape(-1)
            for n in range(len(spread)):
                mixed[n] += spread[n] * mine[n]


@kernel
def _agreement(
    graph: np.ndarray, weights: np.ndarray, theirs: np.ndarray, groups: np.ndarray, count: int, out: np.ndarray
) -> None:
    flat, sums = weights.reshape(-1), np.zeros((3, out.shape[1], weights.size), np.float32)
    for k in range(len(theirs)):
        mine, other = graph[k].reshape(-1), theirs[k].reshape(-1)
        both, own, its = sums[0, groups[k]], sums[1, groups[k]], sums[2, groups[k]]
        for n in range(len(flat)):
            both[n] += mine[n] * other[n]
            own[n] += mine[n] * mine[n] / (flat[n] + np.float32(1e-12))
            its[n] += other[n] * other[n] * flat[n]
    for kind in range(3):
        for group in range(out.shape[1]):
            _add_by_node(sums[kind, group], count, out[kind, group])


@kernel
def _volume(
    graph: np.ndarray,
    weights: np.ndarray,
    lattice: np.ndarray,
    count: int,
    pitch: int,
    restraint: float,
    out: np.ndarray,
) -> None:
    """A vector holds a row of shifts, and three rows are summed at a time. Its spare lanes read on into the lengths."""
    (rows, columns, side, _), (channels, height, width) = out.shape, lattice.shape
    for i in range(rows):
        for j in range(columns):
            for first in range(0, side, 3):
                y = min(first, side - 3)
                a = b = c = splat(0)
                for m in range(count):
                    for n in range(count):
                        mine = (i * count + m) * columns * count + j * count + n
                        at, cost = (i * pitch + y + STEP * m) * width + j * pitch + STEP * n, broadcast(weights, mine)
                        for _ in range(channels - 1):
                            value = broadcast(graph, mine)
                            a += value * load(lattice, at)
                            b += value * load(lattice, at + width)
                            c += value * load(lattice, at + 2 * width)
                            mine, at = mine + weights.size, at + height * width
                        cost *= splat(restraint)
                        a -= cost * load_first(lattice, at, side)
                        b -= cost * load_first(lattice, at + width, side)
                        c -= cost * load_first(lattice, at + 2 * width, side)
                at = ((i * columns + j) * side + y) * side
                store_first(out, at, a, side)
                store_first(out, at + side, b, side)
                store_first(out, at + 2 * side, c, side)
