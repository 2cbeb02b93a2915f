"""The coarse search over position, size and angle: rigid templates slide over a pyramid of jets."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, load, splat, sqrt, store, total
from ..runtime.parallel import imap
from ..warp import similarity_matrix, transform_points
from .phase_jets import SURROUND, WAVELETS, phase_jets, smooth
from .view import Scene, View, lattice_points

# Lattice steps across an object. Templates have a node at every second one.
STEPS = 20
# Sizes and angles this far apart leave the outer nodes less than a lattice step off.
SIZE_STEP = 2 ** (1 / 4)
ANGLE_STEP = 15.0
# Patch pixels to a lattice step.
STRIDE = 2
# Of each jet, the magnitudes and the odd responses of four orientations are compared; this is what each counts for.
EMPHASIS = np.array([1.4, 0] * 4 + [1.5] * 4 + [0] * 4, np.float32)
KEPT = np.flatnonzero(EMPHASIS)
PLANES = len(KEPT)
# Share of a neighbourhood's mean magnitudes that is removed: long edges are everywhere and would outvote the detail.
WHITENING = np.array([0.8] * 8 + [0] * 8, np.float32)
# Added to a window's energy, as a share of the template's, so that faint windows cannot score high.
FAINT = 0.1
# Lattice steps along a tile's side; it bounds the memory that a large picture needs.
TILE = 256
# Positions that the scan kernel scores at once.
RUN = 4 * LANES
# Node comparisons; below this, handing work to threads costs more than it saves.
THREADS_FROM = 4e6


@dataclass(frozen=True, eq=False)
class Template:
    """An object's coarse jets at one angle."""

    angle: float
    mirrored: bool
    nodes: np.ndarray
    """N×2 integer (x, y) lattice steps from the centre."""
    weights: np.ndarray
    """N×9: each node's jet times its coverage, then the coverage. The jets have unit length together."""
    energy: float
    steps: int = STEPS

    @classmethod
    def of(cls, views: Sequence[View], angle: float = 0.0, mirrored: bool = False, steps: int = STEPS) -> "Template":
        """The mean template of views that share their object coordinates. Time grows with the 4th power of `steps`."""
        half = 2 * math.ceil(math.hypot(*views[0].extent) * steps / 4) + 2
        side = 2 * half + 1
        unturn = np.linalg.inv(similarity_matrix(np.zeros(2), np.zeros(2), 1.0, angle, mirrored))
        nodes = lattice_points(side, side, 1.0)[::2, ::2]
        points = transform_points(unturn, nodes / steps)
        coverage = np.mean([view.coverage(points, 2 / steps) for view in views], axis=0)
        planes = np.mean([_planes(view.scene, view.pose @ unturn, side, side, 0, steps) for view in views], axis=0)
        used = coverage >= 0.2 * coverage.max()
        jets, coverage = planes[:PLANES, :side:2, :side:2][:, used].T, coverage[used][:, None]
        energy = float((coverage * jets**2).sum()) + 1e-12
        weights = np.hstack([jets * coverage / math.sqrt(energy), coverage])
        return cls(
            angle, mirrored, nodes[used].astype(np.int64), np.ascontiguousarray(weights, np.float32), energy, steps
        )


@dataclass(frozen=True, eq=False)
class Peak:
    """A place where a template fits better than around it."""

    score: float
    pose: np.ndarray


def find_peaks(
    scene: Scene, searches: Sequence[Sequence[Template]], sizes: Sequence[float], count: int
) -> list[list[Peak]]:
    """For each list of templates, its `count` best distinct poses at these object sizes in pixels, best first.

    All templates have the same `steps`.
    """
    templates = [template for search in searches for template in search]
    owners = np.repeat(np.arange(len(searches)), [len(search) for search in searches])
    nodes, weights = np.vstack([t.nodes for t in templates]), np.vstack([t.weights for t in templates])
    starts = np.cumsum([0] + [len(template.nodes) for template in templates])
    faint = np.array([FAINT * template.energy for template in templates], np.float32)
    reach = int(abs(nodes).max())
    steps = templates[0].steps
    kept = 4 * count  # most peaks repeat a better one at the next size or angle

    def scan(tile: tuple[float, np.ndarray, int, int, tuple[int, int, int, int]]) -> np.ndarray:
        size, centre, rows, columns, core = tile
        planes = _planes(scene, similarity_matrix(np.zeros(2), centre, size), rows, columns, reach, steps)
        peaks = np.full((len(searches), kept, 5), -np.inf)
        _scan(planes, reach, core, nodes, weights, starts, faint, owners, peaks)
        peaks[..., 1:3] = (peaks[..., 1:3] - ((columns - 1) / 2, (rows - 1) / 2)) * size / steps + centre
        peaks[..., 4] = size
        return peaks

    tiles = [tile for size in sizes for tile in _tiles(scene.shape, size, reach, steps)]
    work = sum(tile[2] * tile[3] for tile in tiles) * len(nodes)
    found = np.concatenate(list((imap if work > THREADS_FROM else map)(scan, tiles)), axis=1)
    return [_distinct(peaks, templates, count) for peaks in found]


def _tiles(shape: tuple[int, int], size: float, reach: int, steps: int) -> Iterator[tuple]:
    """Size, centre, rows, columns and the (top, bottom, left, right) within which a tile reports peaks."""
    step = size / steps
    rows, columns = (max(1, round(side / step)) for side in shape)
    overlap = reach + 2 * SURROUND
    for top in range(0, rows, TILE):
        for left in range(0, columns, TILE):
            bottom, right = min(top + TILE, rows), min(left + TILE, columns)
            y0, y1, x0, x1 = (
                max(top - overlap, 0),
                min(bottom + overlap, rows),
                max(left - overlap, 0),
                min(right + overlap, columns),
            )
            centre = np.array([shape[1] - 1 + (x0 + x1 - columns) * step, shape[0] - 1 + (y0 + y1 - rows) * step]) / 2
            yield size, centre, y1 - y0, x1 - x0, (top - y0, bottom - y0, left - x0, right - x0)


def _planes(scene: Scene, pose: np.ndarray, rows: int, columns: int, margin: int, steps: int) -> np.ndarray:
    """Smoothed jets as planes, then their energy, inside `margin` empty rows and columns.

    The margin on the right is the next row's on the left, and spare rows below keep the scan's last run in bounds.
    """
    shape = WAVELETS.input_shape(rows, columns, STRIDE)
    from_patch = similarity_matrix((np.array(shape[::-1]) - 1) / 2, np.zeros(2), 1 / (STRIDE * steps))
    jets = smooth(phase_jets(scene.sample(pose @ from_patch, shape), scene.contrast, STRIDE), 1)
    width = columns + margin
    planes = np.zeros((PLANES + 1, rows + 2 * margin + 2 + RUN // width, width), np.float32)
    _fill_planes(jets, smooth(jets, 3), WHITENING, EMPHASIS, margin, planes)
    return planes


def _distinct(peaks: np.ndarray, templates: Sequence[Template], count: int) -> list[Peak]:
    peaks = peaks[peaks[:, 0] > -np.inf]
    turns = np.array([(template.angle, template.mirrored) for template in templates])[peaks[:, 3].astype(int)]
    left = np.hstack([peaks, turns])[np.argsort(-peaks[:, 0], kind="stable")].T
    kept: list[Peak] = []
    while left.size and len(kept) < count:
        score, x, y, _, size, angle, mirrored = left[:, 0].tolist()
        kept.append(Peak(score, similarity_matrix(np.zeros(2), np.array([x, y]), size, angle, bool(mirrored))))
        _, xs, ys, _, sizes, angles, mirrors = left
        near = (abs(xs - x) + abs(ys - y) < 0.25 * sizes) & (sizes < 1.3 * size) & (size < 1.3 * sizes)
        left = left[:, ~(near & (abs((angles - angle + 180) % 360 - 180) < 1.5 * ANGLE_STEP) & (mirrors == mirrored))]
    return kept


@kernel
def _fill_planes(
    jets: np.ndarray, around: np.ndarray, whitening: np.ndarray, emphasis: np.ndarray, margin: int, planes: np.ndarray
) -> None:
    """Overwrites `around`."""
    rows, columns = jets.shape[:2]
    for i in range(rows):
        for j in range(columns):
            at = (i * columns + j) * LANES
            jet = (load(jets, at) - load(whitening, 0) * load(around, at)) * load(emphasis, 0)
            store(around, at, jet)
            planes[PLANES, i + margin, j + margin] = total(jet * jet)
        for k in range(PLANES):
            line = planes[k, i + margin, margin:]
            for j in range(columns):
                line[j] = around[i, j, KEPT[k]]


@kernel
def _correlate(
    planes: np.ndarray, first: int, nodes: np.ndarray, weights: np.ndarray, faint: float, out: np.ndarray
) -> None:
    """The cosine between one template and the windows centred on the flat indices from `first` on."""
    width, plane = planes.shape[2], planes.shape[1] * planes.shape[2]
    for run in range(0, len(out), RUN):
        a = b = c = d = splat(0)
        a_energy = b_energy = c_energy = d_energy = splat(faint)
        for n in range(len(nodes)):
            at = first + run + nodes[n, 1] * width + nodes[n, 0]
            for k in range(PLANES):
                weight = broadcast(weights, n * (PLANES + 1) + k)
                a += weight * load(planes, at)
                b += weight * load(planes, at + LANES)
                c += weight * load(planes, at + 2 * LANES)
                d += weight * load(planes, at + 3 * LANES)
                at += plane
            weight = broadcast(weights, n * (PLANES + 1) + PLANES)
            a_energy += weight * load(planes, at)
            b_energy += weight * load(planes, at + LANES)
            c_energy += weight * load(planes, at + 2 * LANES)
            d_energy += weight * load(planes, at + 3 * LANES)
        store(out, run, a / sqrt(a_energy))
        store(out, run + LANES, b / sqrt(b_energy))
        store(out, run + 2 * LANES, c / sqrt(c_energy))
        store(out, run + 3 * LANES, d / sqrt(d_energy))


@kernel
def _scan(
    planes: np.ndarray,
    margin: int,
    core: tuple[int, int, int, int],
    nodes: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    faint: np.ndarray,
    owners: np.ndarray,
    peaks: np.ndarray,
) -> None:
    """Keep each owner's highest local maxima as rows (score, x, y, template)."""
    top, bottom, left, right = core
    width = planes.shape[2]
    columns = width - margin
    first_row, end_row = max(top - 1, 0), min(bottom + 1, planes.shape[1] - 2 * margin - 2 - RUN // width)
    scores = np.empty(-(-(end_row - first_row) * width // RUN) * RUN, np.float32)
    for t in range(len(owners)):
        own = slice(starts[t], starts[t + 1])
        _correlate(planes, (first_row + margin) * width + margin, nodes[own], weights[own], faint[t], scores)
        best, weakest = peaks[owners[t]], 0
        for n in range(len(best)):
            weakest = n if best[n, 0] < best[weakest, 0] else weakest
        for i in range(top, bottom):
            for j in range(left, right):
                score = scores[(i - first_row) * width + j]
                if score <= best[weakest, 0]:
                    continue
                highest = True
                for y in range(max(i - 1, first_row), min(i + 2, end_row)):
                    for x in range(max(j - 1, 0), min(j + 2, columns)):
                        highest &= scores[(y - first_row) * width + x] <= score
                if highest:
                    best[weakest, 0], best[weakest, 1], best[weakest, 2], best[weakest, 3] = score, j, i, t
                    for n in range(len(best)):
                        weakest = n if best[n, 0] < best[weakest, 0] else weakest
