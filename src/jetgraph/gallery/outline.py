"""Where in a picture any entry might be: every window of a coarse pyramid against every entry's outline.

An outline is an entry's coarsest description, 6 × 6 jets of one band, so that a window and an entry cost 288 products.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from ..elastic.jets import JetRecipe
from ..elastic.ranges import DEFAULT_SCALE, LARGEST_SIZE, SMALLEST_SIZE
from ..elastic.view import Scene, View, lattice_points
from ..gabor.filters import ORIENTATIONS
from ..runtime.kernels import kernel
from ..runtime.lanes import LANES, broadcast, if_greater, load, maximum, splat, store
from ..runtime.parallel import imap
from ..warp import similarity_matrix, transform_points

# A wide envelope tells orientations apart sharply, and forgives a window that is half a step off.
RECIPE = JetRecipe(wavelengths=(4.0,), stride=4, sigma=4.5, surround=2, damping=0.5, floor=0.01, centring=0.0)
# Window positions across an object.
STEPS = 12
NODES = 6
LENGTH = NODES * NODES * ORIENTATIONS
SIZE_STEP = 2 ** (1 / 4)
# A turn by one orientation only renumbers a jet's components. These three cover ±34°.
TURNS = (0, -1, 1)
TURN_ANGLE = 180 / ORIENTATIONS
# Share of a neighbourhood's mean jet, and then of a jet's own mean, that is removed: what all windows have in common.
WHITENING = 0.3
ISOTROPY = 0.4
USUAL_COMPONENT = 0.25
# Share of what runs along an outline's whole row or column that is removed: straight lines are in every background.
STRAIGHTNESS = 0.5
# Added to a window's squared length, so that faint windows cannot score high.
FAINT = 0.03
# A window's centre stays this share of its size inside the picture.
INSET = 0.3
# Objects below this share of the picture's size are not searched for, which bounds the work on a huge picture.
SMALLEST_SHARE = 1 / 160
# Window positions in the first pass, which cost less than judging it; and the growth from pass to pass.
FIRST_PASS, PASS_GROWTH = 6000, 4
# Window positions along a tile's side, and shared by two tiles. Tiles bound the memory.
TILE, OVERLAP = 320, 36
# Window positions; below this, handing work to threads costs more than it saves.
THREADS_FROM = 20_000
# Entries in one piece of work for a thread.
BATCH = 2048
RUN = 2 * LANES
FULL = 127

Sizes = list[tuple[float, np.ndarray]]
"""Object sizes in pixels, each with the entries that are searched for at it."""


class _Tile(NamedTuple):
    """Window positions for one object size."""

    size: float
    centre: np.ndarray
    rows: int
    columns: int


def outline_of(view: View) -> np.ndarray:
    nodes = _nodes(int(_shape_classes(np.array(view.extent))), 0)
    reach = abs(nodes).max(axis=0) + 2
    jets = _planes(view.scene, view.pose, 2 * reach[1] + 1, 2 * reach[0] + 1)
    coverage = view.coverage(nodes / STEPS, 2 / STEPS).reshape(NODES, NODES, 1)
    outline = jets[:, nodes[:, 1] + reach[1], nodes[:, 0] + reach[0]].T.reshape(NODES, NODES, -1) * coverage
    outline /= np.linalg.norm(outline) + 1e-9
    lines = outline.mean(axis=0) + outline.mean(axis=1, keepdims=True) - outline.mean(axis=(0, 1))
    outline -= STRAIGHTNESS * lines * coverage
    # A unit vector's components stay below a quarter.
    return np.round(np.clip(4 * outline, -1, 1) * FULL).astype(np.int8).reshape(-1)


def passes(shape: tuple[int, int], geometry: np.ndarray) -> Iterator[Sizes]:
    """The default range from large to small, in passes that each hold several times the windows of all before.

    An entry is searched at a size that is within range of its size in pixels or of its share. See `cards.GEOMETRY`.
    """
    frame = math.sqrt(shape[0] * shape[1])
    low, high = DEFAULT_SCALE[0] / SIZE_STEP**0.5, DEFAULT_SCALE[1] * SIZE_STEP**0.5
    size = frame * SIZE_STEP ** math.floor(math.log(LARGEST_SIZE, SIZE_STEP))
    sizes: Sizes = []
    windows, budget = 0.0, float(FIRST_PASS)
    while size >= max(SMALLEST_SIZE, SMALLEST_SHARE * frame):
        by_pixels, by_share = size / geometry["size"], size / frame / geometry["share"]
        members = np.flatnonzero((low < by_pixels) & (by_pixels < high) | (low < by_share) & (by_share < high))
        if len(members):
            windows += (STEPS * frame / size) ** 2
            if sizes and windows > budget:
                yield sizes
                sizes = []
            if not sizes:
                budget = max(budget, PASS_GROWTH * windows)
            sizes.append((size, members))
        size /= SIZE_STEP
    if sizes:
        yield sizes


def likely_places(
    scene: Scene, outlines: np.ndarray, geometry: np.ndarray, sizes: Sizes, count: int
) -> list[tuple[np.ndarray, int]]:
    """The `count` distinct poses that look most like some entry, each with that entry."""
    classes = _shape_classes(geometry["extent"])
    pieces = [(tile, members) for size, members in sizes for tile in _tiles(scene, size)]
    # Threads take either tiles or batches of entries, whichever there are more of.
    spread = (
        imap if len(outlines) <= BATCH and sum(tile.rows * tile.columns for tile, _ in pieces) > THREADS_FROM else map
    )
    found = list(spread(lambda piece: _best_windows(scene, outlines, piece[0], piece[1], classes, count), pieces))
    windows = np.concatenate(found)
    kept: list[list[float]] = []
    for window in windows[np.argsort(-windows[:, 0], kind="stable")].tolist():
        if not any(_is_repeat(window, other) for other in kept):
            kept.append(window)
            if len(kept) == count:
                break
    return [
        (similarity_matrix(np.zeros(2), np.array([x, y]), size, turn * TURN_ANGLE), int(entry))
        for _, x, y, size, turn, entry in kept
    ]


def _is_repeat(window: list[float], other: list[float]) -> bool:
    (_, x, y, size, turn, _), (_, other_x, other_y, other_size, other_turn, _) = window, other
    near = abs(x - other_x) + abs(y - other_y) < 0.25 * size
    return near and 1 / 1.3 < size / other_size < 1.3 and turn == other_turn


def _tiles(scene: Scene, size: float) -> Iterator[_Tile]:
    """Equal tiles that cover the picture and overlap by more than the longest window."""
    step, spans = size / STEPS, []
    for side in scene.shape:
        positions = max(1, round(side / step))
        count = max(1, math.ceil((positions - OVERLAP) / (TILE - OVERLAP)))
        length = math.ceil((positions - OVERLAP) / count) + OVERLAP
        centres = (side - 1) / 2 + step * (length - OVERLAP) * (np.arange(count) - (count - 1) / 2)
        spans.append([(centre, length) for centre in centres])
    return (_Tile(size, np.array([x, y]), rows, columns) for y, rows in spans[0] for x, columns in spans[1])


def _shape_classes(extents: np.ndarray) -> np.ndarray:
    """Width over height as a power of two. The entries of a class share their nodes."""
    return np.clip(np.round(np.log2(extents[..., 0] / extents[..., 1])), -3, 3).astype(int)


@cache
def _nodes(shape_class: int, turn: int) -> np.ndarray:
    """N×2 integer (x, y) steps from a window's centre."""
    stretch = 2 ** (shape_class / 2)
    points = lattice_points(NODES, NODES, STEPS / NODES).reshape(-1, 2) * (stretch, 1 / stretch)
    turned = transform_points(similarity_matrix(np.zeros(2), np.zeros(2), 1.0, turn * TURN_ANGLE), points)
    return np.round(turned).astype(np.intp)


def _planes(scene: Scene, pose: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(8, rows, columns) on a lattice with `STEPS` to the pose's unit."""
    jets = RECIPE.jets(scene, pose, rows, columns, 1 / STEPS)[0]
    planes = np.empty((ORIENTATIONS, rows, columns), np.float32)
    _whiten(jets, WHITENING, ISOTROPY, planes)
    return planes


def _best_windows(
    scene: Scene, outlines: np.ndarray, tile: _Tile, members: np.ndarray, classes: np.ndarray, count: int
) -> np.ndarray:
    """Rows (score, x, y, size, turn, entry) of the best windows of one tile."""
    size, middle, rows, columns = tile
    step, classes = size / STEPS, classes[members]
    jets = _planes(scene, similarity_matrix(np.zeros(2), middle, size), rows, columns)
    found = []
    for shape_class in np.unique(classes).tolist():
        margin = int(abs(_nodes(shape_class, 1)).max()) + 1
        inset = np.minimum(
            np.round(INSET * STEPS * 2 ** (np.array([1, -1]) * shape_class / 2)), [(columns - 1) // 2, (rows - 1) // 2]
        ).astype(int)
        # The margin on the right is the next row's on the left; spare rows keep the last run in bounds.
        width = columns + margin
        planes = np.zeros((ORIENTATIONS, rows + 2 * margin + 2 + RUN // width, width), np.float32)
        planes[:, margin : margin + rows, margin : margin + columns] = jets
        first, length = (margin + inset[1]) * width + margin, (rows - 2 * inset[1]) * width
        group = members[classes == shape_class]
        for turn in TURNS:
            nodes = _nodes(shape_class, turn) @ (1, width) + first
            channels = (np.arange(ORIENTATIONS) - turn) % ORIENTATIONS * planes[0].size
            offsets = (nodes[:, None] + channels).reshape(-1)
            scores, entries = _scan(planes, offsets, length, outlines, group)
            scores = scores.reshape(-1, width)[:, inset[0] : columns - inset[0]]
            best = np.argpartition(-scores, min(3 * count, scores.size - 1), axis=None)[: 3 * count]
            y, x = np.divmod(best, scores.shape[1])
            windows = np.empty((len(best), 6))
            windows[:, 0], windows[:, 3], windows[:, 4] = scores[y, x], size, turn
            windows[:, 1] = middle[0] + (x + inset[0] - (columns - 1) / 2) * step
            windows[:, 2] = middle[1] + (y + inset[1] - (rows - 1) / 2) * step
            windows[:, 5] = entries[y * width + x + inset[0]]
            found.append(windows)
    return np.concatenate(found)


def _scan(
    planes: np.ndarray, offsets: np.ndarray, length: int, outlines: np.ndarray, members: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For `length` consecutive windows, the highest cosine with a member's outline, and that member."""

    def scan(start: int) -> np.ndarray:
        best = np.empty((3, -(-length // RUN) * RUN), np.float32)
        _best_entries(planes, offsets, outlines, members[start : start + BATCH], best[0], best[1], best[2])
        best[1] += start
        return best[:, :length]

    batches = (imap if len(members) > BATCH else map)(scan, range(0, len(members), BATCH))
    best = next(batches)
    for batch in batches:
        best = np.where(batch[0] > best[0], batch, best)
    return best[0] / np.sqrt(best[2] + FAINT), members[best[1].astype(int)]


@kernel
def _whiten(jets: np.ndarray, whitening: float, isotropy: float, planes: np.ndarray) -> None:
    """Take away what is common: the neighbours' mean jet, then the mean over orientations and its usual value."""
    rows, columns = planes.shape[1:]
    jet = np.empty(ORIENTATIONS, np.float32)
    for i in range(rows):
        for j in range(columns):
            for k in range(ORIENTATIONS):
                jet[k] = jets[i, j, k]
            for y in range(3):
                for x in range(3):
                    weight = np.float32(whitening * (1 + y % 2) * (1 + x % 2) / 16)
                    near_y, near_x = min(max(i + 2 * y - 2, 0), rows - 1), min(max(j + 2 * x - 2, 0), columns - 1)
                    for k in range(ORIENTATIONS):
                        jet[k] -= weight * jets[near_y, near_x, k]
            mean = np.float32(0)
            for k in range(ORIENTATIONS):
                mean += jet[k] * np.float32(isotropy / ORIENTATIONS)
            for k in range(ORIENTATIONS):
                planes[k, i, j] = jet[k] - mean - np.float32((1 - isotropy) * (1 - whitening) * USUAL_COMPONENT)


@kernel
def _best_entries(
    planes: np.ndarray,
    offsets: np.ndarray,
    outlines: np.ndarray,
    members: np.ndarray,
    products: np.ndarray,
    winners: np.ndarray,
    energies: np.ndarray,
) -> None:
    """Four entries against two vectors of windows at a time. Window w holds `planes.flat[offsets + w]`."""
    weights = np.empty(4 * LENGTH, np.float32)
    for at in range(0, len(products), LANES):
        energy = splat(0)
        for d in range(LENGTH):
            value = load(planes, offsets[d] + at)
            energy += value * value
        store(energies, at, energy)
        store(products, at, splat(-np.inf))
        store(winners, at, splat(0))
    last = len(members) - 1
    for first in range(0, len(members), 4):
        for n in range(4):
            outline = outlines[members[min(first + n, last)]]
            for d in range(LENGTH):
                weights[n * LENGTH + d] = np.float32(outline[d]) * np.float32(0.25 / FULL)
        for run in range(0, len(products), RUN):
            a0 = b0 = c0 = d0 = a1 = b1 = c1 = d1 = splat(0)
            for d in range(LENGTH):
                left, right = load(planes, offsets[d] + run), load(planes, offsets[d] + run + LANES)
                weight = broadcast(weights, d)
                a0, a1 = a0 + weight * left, a1 + weight * right
                weight = broadcast(weights, LENGTH + d)
                b0, b1 = b0 + weight * left, b1 + weight * right
                weight = broadcast(weights, 2 * LENGTH + d)
                c0, c1 = c0 + weight * left, c1 + weight * right
                weight = broadcast(weights, 3 * LENGTH + d)
                d0, d1 = d0 + weight * left, d1 + weight * right
            for at, sums in ((run, (a0, b0, c0, d0)), (run + LANES, (a1, b1, c1, d1))):
                best, winner = load(products, at), load(winners, at)
                for n in range(4):
                    winner, best = if_greater(sums[n], best, splat(first + n), winner), maximum(sums[n], best)
                store(products, at, best)
                store(winners, at, winner)
