"""The pose search: rigid templates, of one graph or of many, slide over the picture at each size."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..gabor.filters import BINOMIAL, blur
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, if_greater, load, load_first, maximum, splat, sqrt, store, store_first
from ..runtime.parallel import imap
from ..warp import similarity_matrix, transform_points
from .descriptor import Stack, add_lengths
from .ranges import ANGLE_STEP, TURNS, SearchRange, Turns
from .scene import Patch, Scene, View, lattice_points

# Lattice steps across an object, for a thorough search and for one that is eight times quicker. Templates have a node
# at every second step.
STEPS, QUICK_STEPS = 20, 12
# Patch pixels to a lattice step.
STRIDE = 2
# Share of a neighbourhood's mean vector that is removed: long edges are everywhere and would outvote the detail.
WHITENING = 0.8
# Added to a window's energy, as a share of the template's, so that faint windows cannot score high.
FAINT = 0.1
# Lattice steps along a tile's side; it bounds the memory that a large picture needs.
TILE = 256
# Positions that the kernel scores at once.
RUN = 4 * LANES
# Node comparisons; below this, handing work to threads costs more than it saves.
THREADS_FROM = 2e6
# Enough for every angle, mirrored or not, at both numbers of steps, and a few ranges of the user's.
KEPT_TEMPLATES = 96
FULL = 127
# A peak repeats another within this share of its size, and this factor.
NEAR_PLACE, NEAR_SIZE = 0.25, 1.3
# Peaks are sorted into so many cells along size and either side, which repeat across a large picture.
OCTAVES, CELLS = 4, 64


@cache
def template_type(nodes: int, channels: int) -> np.dtype:
    """A template is a graph at three neighbouring angles, which share their nodes: (x, y) in steps from the centre.

    Each node has, for each angle, its coverage and then its vector. Nodes without any coverage come last.
    """
    return np.dtype(
        [
            ("angles", "<f4", TURNS),
            ("mirrored", "?"),
            ("nodes", "i1", (nodes, 2)),
            ("values", "i1", (nodes, channels + 1, TURNS)),
        ]
    )


def template_of(views: Sequence[View], stack: Stack, turns: Turns, steps: int, nodes: int) -> np.ndarray:
    """The mean template of views that share their object coordinates, with the `nodes` that are covered best."""
    half = min(
        2 * math.ceil(math.hypot(*views[0].extent) * np.linalg.norm(turns.foreshortening, 2) * steps / 4) + 2, FULL - 1
    )
    lattice = lattice_points(half + 1, half + 1, 2.0).reshape(-1, 2)
    values = np.zeros((len(lattice), stack.length + 1, TURNS), np.float32)
    for turn, angle in enumerate(turns.angles):
        unturn = np.linalg.inv(
            similarity_matrix(np.zeros(2), np.zeros(2), 1.0, angle, turns.mirrored) @ turns.foreshortening
        )
        for view in views:
            planes = _planes(view.scene, stack, view.pose @ unturn, (2 * half + 1,) * 2, 0, steps)
            vectors = planes[:-1, : 2 * half + 1 : 2, ::2].reshape(len(planes) - 1, -1)
            values[:, 0, turn] += view.coverage(transform_points(unturn, lattice / steps), 2 / steps)
            values[:, 1 : len(planes), turn] += vectors.T
    values[:, 0] *= values[:, 0] >= 0.2 * values[:, 0].max()
    values[:, 0] /= values[:, 0].max() + 1e-12
    values[:, 1:] /= len(views)
    kept = np.argsort(-values[:, 0].sum(axis=1), kind="stable")[:nodes]
    template = np.zeros((), template_type(nodes, stack.length))
    template["angles"], template["mirrored"] = turns[:2]
    template["nodes"][: len(kept)] = lattice[kept] * values[kept, 0].any(axis=1, keepdims=True)
    template["values"][: len(kept)] = np.round(values[kept].clip(-1, 1) * FULL)
    return template


class Peak(NamedTuple):
    """A place where a template fits better than around it."""

    score: float
    pose: np.ndarray
    template: int


class PoseSearch:
    """For one graph, whose templates are made when first needed."""

    def __init__(self, views: Sequence[View], stack: Stack) -> None:
        self._views, self._stack = views, stack.on(*(view.scene for view in views))
        self._templates: dict[tuple[Turns, int], np.ndarray] = {}

    def __reduce__(self) -> tuple:
        return PoseSearch, (self._views, self._stack)

    def peaks(self, scene: Scene, search: SearchRange, count: int) -> list[Peak]:
        """The best distinct poses, best first."""
        peaks, sizes, turns = [], search.size_steps(scene.shape), search.turns()
        for steps, quick in (STEPS, False), (QUICK_STEPS, True):
            if some := [(size, None) for size in sizes if (size < search.quick_below) == quick]:
                templates = np.stack([self._template(one, steps) for one in turns])
                views = np.array([one.foreshortening for one in turns])
                peaks += find_peaks(scene, self._stack, templates, steps, some, count, views)
        return sorted(peaks, key=lambda peak: -peak.score)[:count]

    def _template(self, turns: Turns, steps: int) -> np.ndarray:
        if (template := self._templates.get((turns, steps))) is None:
            if len(self._templates) >= KEPT_TEMPLATES:
                self._templates = {}
            nodes = math.ceil((math.hypot(*self._views[0].extent) * steps / 2 + 1) * (steps / 2 + 2))
            template = self._templates[turns, steps] = template_of(self._views, self._stack, turns, steps, nodes)
        return template


class _Tile(NamedTuple):
    size: float
    centre: np.ndarray
    shape: tuple[int, int]
    core: tuple[int, int, int, int]
    """Top, bottom, left and right, within which it reports peaks."""
    members: np.ndarray | None


def find_peaks(
    scene: Scene,
    stack: Stack,
    templates: np.ndarray,
    steps: int,
    sizes: Sequence[tuple[float, np.ndarray | None]],
    count: int,
    foreshortenings: np.ndarray | None = None,
) -> list[Peak]:
    """The `count` best distinct poses, best first.

    Each of the object `sizes` in pixels comes with the templates that compete for a place at that size, as a gallery's
    entries do. With None, all are tried and each has its own peaks, as one graph's angles have.
    """
    records, everyone = templates.view(np.int8).reshape(len(templates), -1), np.arange(len(templates))
    (nodes, channels), start = templates["values"].shape[1:3], templates.dtype["angles"].itemsize + 1
    reach = int(abs(templates["nodes"]).max())

    def scan(tile: _Tile) -> np.ndarray:
        planes = _planes(scene, stack, similarity_matrix(np.zeros(2), tile.centre, tile.size), tile.shape, reach, steps)
        members, compete = everyone if tile.members is None else tile.members, tile.members is not None
        peaks = _scan(planes, reach, tile.core, records, (start, nodes, channels), members, compete, FAINT)
        if len(peaks) > 4 * count:  # most repeat a better one at the next size or angle
            peaks = peaks[np.argpartition(-peaks[:, 0], 4 * count)[: 4 * count]]
        peaks[:, 1:3] = (peaks[:, 1:3] - ((tile.shape[1] - 1) / 2, (tile.shape[0] - 1) / 2)) * (
            tile.size / steps
        ) + tile.centre
        peaks[:, 3] = tile.size
        return peaks

    tiles = [tile for size, members in sizes for tile in _tiles(scene.shape, size, members, reach, steps)]
    work = sum(math.prod(tile.shape) for tile in tiles) * len(templates) * nodes
    peaks = np.concatenate(list((imap if work > THREADS_FROM else map)(scan, tiles)))
    peaks = peaks[np.argsort(-peaks[:, 0], kind="stable")]
    index, turn = np.divmod(peaks[:, 6].astype(int), TURNS)
    peaks[:, 4], peaks[:, 5] = templates["angles"][index, turn], templates["mirrored"][index]
    scores, x, y, size, angle, mirrored, which = peaks[: _distinct(peaks, count, 1.5 * ANGLE_STEP)].T
    index, turns, flips = which.astype(int) // TURNS, size * np.exp(1j * np.radians(angle)), 1 - 2 * mirrored
    entries = turns.real * flips, turns.imag, x, -turns.imag * flips, turns.real, y, 0 * x, 0 * x, np.ones_like(x)
    poses = np.column_stack(entries).reshape(-1, 3, 3)  # as `similarity_matrix`, for thousands at once
    if foreshortenings is not None:
        poses = poses @ foreshortenings[index]
    return list(map(Peak, scores.tolist(), poses, index.tolist(), strict=True))


def _tiles(shape: tuple[int, int], size: float, members: np.ndarray | None, reach: int, steps: int) -> Iterator[_Tile]:
    step, overlap = size / steps, reach + 12  # as far as a vector's surround reaches
    rows, columns = (max(1, round(side / step)) for side in shape)
    for top in range(0, rows, TILE):
        for left in range(0, columns, TILE):
            bottom, right = min(top + TILE, rows), min(left + TILE, columns)
            y0, y1 = max(top - overlap, 0), min(bottom + overlap, rows)
            x0, x1 = max(left - overlap, 0), min(right + overlap, columns)
            centre = np.array([shape[1] - 1 + (x0 + x1 - columns) * step, shape[0] - 1 + (y0 + y1 - rows) * step]) / 2
            yield _Tile(size, centre, (y1 - y0, x1 - x0), (top - y0, bottom - y0, left - x0, right - x0), members)


def smoothed_lattice(scene: Scene, stack: Stack, pose: np.ndarray, shape: tuple[int, int], steps: int) -> np.ndarray:
    """(channels, rows, columns) with `steps` to the pose's unit, smoothed to forgive a window that is a step off."""
    return blur(stack.lattice(Patch.at(scene, pose, shape, 1 / steps, STRIDE, stack.radius))[:-1], BINOMIAL, 1)


def _planes(
    scene: Scene, stack: Stack, pose: np.ndarray, shape: tuple[int, int], margin: int, steps: int
) -> np.ndarray:
    """The smoothed and whitened lattice, inside `margin` empty rows and columns.

    The margin on the right is the next row's on the left, and spare rows below keep the scan's last run in bounds.
    """
    vectors = smoothed_lattice(scene, stack, pose, shape, steps)
    width = shape[1] + margin
    planes = np.zeros((len(vectors) + 1, shape[0] + 2 * margin + 3 + RUN // width, width), np.float32)
    _whiten(vectors, blur(vectors, BINOMIAL, 3), WHITENING, margin, planes)
    return planes


@kernel
def _whiten(vectors: np.ndarray, around: np.ndarray, share: float, margin: int, planes: np.ndarray) -> None:
    count, rows, columns = vectors.shape
    for k in range(count):
        for i in range(rows):
            source, target = (k * rows + i) * columns, (k * planes.shape[1] + i + margin) * planes.shape[2] + margin
            for j in range(0, columns, LANES):
                own, near = load_first(vectors, source + j, columns - j), load_first(around, source + j, columns - j)
                store_first(planes, target + j, own - splat(share) * near, columns - j)
    add_lengths(planes.reshape(len(planes), -1))


@kernel
def _weights(
    record: np.ndarray, layout: tuple[int, int, int], planes: np.ndarray, offsets: np.ndarray, weights: np.ndarray
) -> int:
    """Unpack a template for these planes, such that its own window scores 1. Returns the number of its nodes."""
    (start, nodes, channels), used, count = layout, len(planes) - 1, 0
    energies = np.full(TURNS, 1e-12, np.float32)
    for n in range(nodes):
        values = record[start + 2 * nodes + n * channels * TURNS :]
        if values[0] == values[1] == values[2] == 0:
            break
        offsets[n], count = record[start + 2 * n + 1] * planes.shape[2] + record[start + 2 * n], n + 1
        for turn in range(TURNS):
            coverage, squares = np.float32(values[turn]), np.float32(0)
            for k in range(used):
                value = np.float32(values[(k + 1) * TURNS + turn]) * np.float32(1 / FULL)
                weights[n, k, turn], squares = coverage * value, squares + value * value
            weights[n, used, turn] = coverage
            energies[turn] += coverage * squares
    for turn in range(TURNS):
        weights[nodes, 0, turn] = 1 / energies[turn]
    return count


@kernel
def _products(planes: np.ndarray, first: int, count: int, at: int, offsets: np.ndarray, weights: np.ndarray) -> tuple:
    """Over `count` planes from `first` on: for each angle, the weighted sums of the windows at `at` and the next."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = splat(0)
    plane = planes.shape[1] * planes.shape[2]
    for n in range(len(offsets)):
        place, own = at + offsets[n] + first * plane, (n * len(planes) + first) * TURNS
        for _ in range(count):
            a, b, c = broadcast(weights, own), broadcast(weights, own + 1), broadcast(weights, own + 2)
            x = load(planes, place)
            a0, b0, c0 = a0 + a * x, b0 + b * x, c0 + c * x
            x = load(planes, place + LANES)
            a1, b1, c1 = a1 + a * x, b1 + b * x, c1 + c * x
            x = load(planes, place + 2 * LANES)
            a2, b2, c2 = a2 + a * x, b2 + b * x, c2 + c * x
            x = load(planes, place + 3 * LANES)
            a3, b3, c3 = a3 + a * x, b3 + b * x, c3 + c * x
            place, own = place + plane, own + TURNS
    return a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3


@kernel
def _scan(
    planes: np.ndarray,
    margin: int,
    core: tuple[int, int, int, int],
    records: np.ndarray,
    layout: tuple[int, int, int],
    members: np.ndarray,
    compete: bool,
    faint: float,
) -> np.ndarray:
    """Local maxima of the cosine between template and window, as rows (score, x, y, 0, 0, 0, template and angle)."""
    (top, bottom, left, right), (channels, height, width), nodes = core, planes.shape, layout[1]
    first_row, end_row = max(top - 1, 0), min(bottom + 1, height - 2 * margin - 3 - RUN // width)
    length, first = -(-(end_row - first_row) * width // RUN) * RUN, (first_row + margin) * width + margin
    scores, winners = np.empty(length, np.float32), np.empty(length, np.float32)
    offsets, weights = np.empty(nodes, np.intp), np.empty((nodes + 1, channels, TURNS), np.float32)
    peaks = np.empty(((1 if compete else len(members)) * ((bottom - top + 1) // 2) * ((right - left + 1) // 2), 7))
    count, least = 0, -np.inf
    for number in range(len(members)):
        used = offsets[: _weights(records[members[number]], layout, planes, offsets, weights)]
        if number == 0 or not compete:
            for n in range(length):
                scores[n] = -np.inf
        for run in range(0, length, RUN):
            products = _products(planes, 0, channels - 1, first + run, used, weights)
            energies = _products(planes, channels - 1, 1, first + run, used, weights)
            for n in range(len(products)):
                at, unit = run + n % 4 * LANES, splat(weights[nodes, 0, n // 4])
                score, best = products[n] * unit / sqrt(energies[n] * unit + splat(faint)), load(scores, at)
                store(winners, at, if_greater(score, best, splat(members[number] * TURNS + n // 4), load(winners, at)))
                store(scores, at, maximum(score, best))
        if compete and number < len(members) - 1:
            continue
        for i in range(top, bottom):
            for j in range(left, right):
                at = (i - first_row) * width + j
                is_peak = scores[at] > least
                for y in range(max(i - 1, first_row), min(i + 2, end_row) if is_peak else 0):
                    for x in range(max(j - 1, 0), min(j + 2, width - margin)):
                        other = (y - first_row) * width + x
                        is_peak &= scores[other] < scores[at] or (scores[other] == scores[at] and other >= at)
                if is_peak:
                    peaks[count, 0], peaks[count, 1], peaks[count, 2], peaks[count, 6] = scores[at], j, i, winners[at]
                    count, least = count + 1, max(least, min(scores[at], scores[at] / 4))
    return peaks[:count]


@kernel
def _distinct(peaks: np.ndarray, count: int, angle: float) -> int:
    """Move up to `count` rows (score, x, y, size, angle, mirrored) that repeat no earlier one to the top."""
    # The kept rows are chained in a cell of their octave of size, so that a crowd of instances takes linear time.
    latest, before, kept = np.full((OCTAVES, CELLS, CELLS), -1, np.int32), np.empty(len(peaks), np.int32), 0
    for n in range(len(peaks)):
        peak, is_new = peaks[n], True
        for octave in range(_octave(peak[3] / NEAR_SIZE), _octave(peak[3] * NEAR_SIZE) + 1):
            row, column = int(peak[2] // 2.0**octave), int(peak[1] // 2.0**octave)
            for around in range(9):
                m = latest[octave % OCTAVES, (row + around // 3 - 1) % CELLS, (column + around % 3 - 1) % CELLS]
                while m >= 0 and is_new:
                    other, m = peaks[m], before[m]
                    is_near = abs(peak[1] - other[1]) + abs(peak[2] - other[2]) < NEAR_PLACE * peak[3]
                    if is_near and 1 / NEAR_SIZE < peak[3] / other[3] < NEAR_SIZE and peak[5] == other[5]:
                        is_new = abs((peak[4] - other[4] + 180) % 360 - 180) >= angle
        if is_new:
            for k in range(len(peak)):
                peaks[kept, k] = peak[k]
            octave = _octave(peak[3])
            cell = octave % OCTAVES, int(peak[2] // 2.0**octave) % CELLS, int(peak[1] // 2.0**octave) % CELLS
            before[kept], latest[cell], kept = latest[cell], kept, kept + 1
            if kept == count:
                break
    return kept


@kernel
def _octave(size: float) -> int:
    """The power of two that is a cell's side: no peak from further off repeats one of this size."""
    return math.ceil(math.log2(NEAR_PLACE * NEAR_SIZE * size))
