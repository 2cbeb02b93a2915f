"""One self-contained HTML page of a study's shapes: their space, their pictures, and what each component does."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import shared_length
from ..formats import Annotation
from ..formats.documents import plain
from ..morphometrics.measuring import Measurements, stacked
from ..morphometrics.outliers import find_outliers
from ..pictures import Picture, load_pixels
from ..runtime.parallel import imap
from .canvas import viewable
from .page import SIDE, SURROUNDINGS, embedded, write_page

COMPONENTS = 6

# Beyond this many specimens their pictures get smaller, down to this side, so that the page stays near 50 MB.
AT_FULL_SIZE, SMALLEST_SIDE = 1000, 160

# A deformation is shown this many standard deviations to each side, on a grid of this many cells along its longer side.
DEVIATIONS, CELLS = 3, 16

# The spline that bends the grid passes through this many landmarks at most.
MOST_KNOTS = 300

COLUMNS = ("image", "specimen", "source", "doubtful", "missing", "mirrored", "outlier", "outlier_landmark")
NUMBERS = ("centroid_size", "reliability", "procrustes_distance", "outlier_score")


def write_shape_report(
    path: Path, title: str, result: Measurements, specimens: Sequence[Annotation], named: Sequence[str]
) -> int:
    """`specimens` are the measured ones in their pictures' pixels. Returns how many pictures could not be shown."""
    table, count = result.table, min(COMPONENTS, len(result.variances))
    folders = [image.split("/")[:-1] for image in table["image"]]
    absent: list[int] = []
    study = {
        "columns": {name: np.array(table[name], object).tolist() for name in COLUMNS},
        "numbers": [(name, [_rounded(value) for value in table[name].tolist()]) for name in (*NUMBERS, *named)],
        "hasScale": result.has_scale,
        "folder": "/".join(folders[0][: shared_length(folders)]),
        "scores": [list(map(_rounded, scores)) for scores in result.scores.T[:count].tolist()],
        "shares": plain(result.variances[:count] / result.variances.sum()),
        "landmarks": result.landmark_names,
        "deformations": _deformations(result, count) if count else None,
    }
    write_page(path, "shape_space.html", title=title, study=study, views=_views(specimens, absent))
    return len(absent)


def _rounded(value: float) -> float | None:
    return float(f"{value:.5g}") if math.isfinite(value) else None


def _deformations(result: Measurements, count: int) -> dict[str, Any]:
    """The mean's landmarks and a grid around them, and how a thin-plate spline moves both along each component."""
    from scipy.interpolate import RBFInterpolator

    mean = result.mean_shape
    cell = np.ptp(mean, axis=0).max() / (CELLS - 2)
    cells = np.ceil(np.ptp(mean, axis=0) / cell - 1e-6).astype(int) + 2
    middle = (mean.min(axis=0) + mean.max(axis=0)) / 2
    lines = (centre + cell * np.linspace(-n / 2, n / 2, 2 * n + 1) for centre, n in zip(middle, cells, strict=True))
    grid = np.stack(np.meshgrid(*lines), axis=-1)
    moves = result.components[:count] * DEVIATIONS * np.sqrt(result.variances[:count, None, None])
    knots = np.linspace(0, len(mean) - 1, min(len(mean), MOST_KNOTS)).astype(int)
    bends = np.zeros((grid.size // 2, count, 2))
    with suppress(np.linalg.LinAlgError):  # landmarks on one line say nothing of the plane
        bends = RBFInterpolator(mean[knots], moves.swapaxes(0, 1)[knots], smoothing=1e-9)(grid.reshape(-1, 2))
    bends = bends.swapaxes(0, 1).reshape(count, *grid.shape)
    arrays = {"mean": mean, "grid": grid, "moves": moves, "bends": bends}
    return {name: plain(values) for name, values in arrays.items()} | {"deviations": DEVIATIONS}


def _views(specimens: Sequence[Annotation], absent: list[int]) -> Iterator[dict[str, Any]]:
    """Each specimen's close-up, with its points in that. The indices of those without a picture go to `absent`."""
    shapes = stacked(specimens)[0]
    shapes = shapes[:, ~np.isnan(shapes[..., 0]).all(axis=0)]
    points = np.concatenate([shapes, find_outliers(shapes).expected[:, None]], axis=1)
    side = max(SMALLEST_SIDE, round(SIDE * min(1, AT_FULL_SIZE / len(specimens)) ** 0.5))

    def of_picture(group: tuple[Picture, list[int]]) -> list[dict[str, Any]]:
        try:
            pixels = load_pixels(group[0])
        except InputError:
            pixels = None
            absent.extend(group[1])
        return [_view(points[row], pixels, side) for row in group[1]]

    rows = groupby(range(len(specimens)), lambda row: specimens[row].picture)
    for views in imap(of_picture, [(picture, list(own)) for picture, own in rows]):
        yield from views


def _view(points: np.ndarray, pixels: np.ndarray | None, side: int) -> dict[str, Any]:
    """The last of the points is where the worst landmark was expected."""
    marked = points[~np.isnan(points[:, 0])]
    low, high = (marked.min(axis=0), marked.max(axis=0)) if len(marked) else (np.zeros(2), np.full(2, 1e6))
    margin = SURROUNDINGS / 2 * (high - low).max() or 1
    start, stop = low - margin, high + margin
    if pixels is not None:
        corners = np.clip([start, stop + 1], 0, pixels.shape[1::-1]).astype(int)
        if np.diff(corners, axis=0).all():
            start, stop = corners - 0.5
            pixels = pixels[corners[0, 1] : corners[1, 1], corners[0, 0] : corners[1, 0]]
        else:
            pixels = None
    zoom = SIDE / (stop - start).max()
    width, height = np.maximum(1, (stop - start) * zoom * side / SIDE).round().astype(int).tolist()
    jpeg = None if pixels is None else embedded(viewable(pixels, (width, height)))
    return {"size": plain((stop - start) * zoom), "points": plain(((points - start) * zoom).round(1)), "jpeg": jpeg}
