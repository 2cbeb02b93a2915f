"""Sizes, shapes, distances and angles from landmarks."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..example import Example
from ..files import PathLike, check_outputs
from ..formats import Annotation, read_shapes
from ..formats.annotation import distinct, specimen_numbers
from ..formats.tables import write_columns
from ..pictures import describe
from ..results import Match
from ..shapes import centroid_sizes, superimpose
from .outliers import OUTLYING, Outliers, find_outliers

# The table has the scores of this many components at most. The rest follow from the coordinates.
WRITTEN_COMPONENTS = 20

# A variance below this, of shapes of size 1, is rounding.
NO_VARIANCE = 1e-14

Named = Mapping[str, Sequence[str | int]]


@dataclass(frozen=True, eq=False)
class Measurements:
    """What `measure` returns. Arrays have a row for each specimen, in the order given, and NaN for what is unknown."""

    table: dict[str, Any] = field(repr=False)
    """The columns of `jetgraph measure` by name; `pandas.DataFrame` takes it as it is."""
    landmark_names: tuple[str, ...]
    """Of the N landmarks, which are those that any specimen has."""
    has_scale: bool
    """Whether lengths are in the scales' unit. They are in pixels only if no specimen has a scale."""
    centroid_sizes: np.ndarray = field(repr=False)
    """The root of the landmarks' summed squared distances from their centre."""
    coordinates: np.ndarray = field(repr=False)
    """(specimens, N, 2) Procrustes coordinates: centred, of size 1, of one hand, turned onto the mean; y is down."""
    mean_shape: np.ndarray = field(repr=False)
    """N×2, lying as the first whole specimen does."""
    components: np.ndarray = field(repr=False)
    """(K, N, 2): the principal components in the tangent space at the mean, each of length 1."""
    variances: np.ndarray = field(repr=False)
    """K, falling."""
    scores: np.ndarray = field(repr=False)
    """(specimens, K)."""

    def write(self, path: PathLike, *, force: bool = False) -> None:
        """Write the table as CSV.

        Parameters
        ----------
        path
            The file.
        force
            Replace it if it exists.
        """
        check_outputs([path], [], force)
        write_columns(path, self.table)


def measure(
    specimens: PathLike | Iterable[Match | Example | Annotation],
    distances: Named | None = None,
    angles: Named | None = None,
    semilandmarks: int | Sequence[int] | None = None,
) -> Measurements:
    """Measure size and shape, and look for outliers. The pictures are not needed.

    A specimen that lacks a landmark gets no size or shape. A doubtful one gets both, but has no part in the mean and
    the components.

    Parameters
    ----------
    specimens
        A landmark file or a folder of them; or matches or examples with the same landmarks.
    distances
        By name, two landmarks or a path through more: `{"length": ("snout", "tail")}`. A landmark is given by its name
        or its number, from 1.
    angles
        By name, three landmarks. The angle is at the second, from 0 to 180 degrees.
    semilandmarks
        How many points each curve adds to the landmarks, as for `Semilandmarks`. By default curves are passed over.

    Returns
    -------
    Measurements
    """
    is_file = isinstance(specimens, str | os.PathLike)
    marked = read_shapes(specimens) if is_file else list(map(Annotation.of, specimens))  # type: ignore[arg-type]
    marked = with_semilandmarks(marked, semilandmarks)
    shapes, names = stacked(marked)
    scales = np.array([one.units_per_pixel for one in marked], float)
    for index in np.flatnonzero(scales <= 0):
        raise InputError(f"{describe(marked[index].picture)}: its scale is {scales[index]}; give a positive number.")
    has_scale = not np.isnan(scales).all()
    units = scales if has_scale else np.ones(len(scales))
    named = [(name, units * _length(_pick(shapes, names, name, ends, 2))) for name, ends in (distances or {}).items()]
    named += [(name, _angle(_pick(shapes, names, name, ends, 3))) for name, ends in (angles or {}).items()]

    is_used = ~np.isnan(shapes[..., 0]).all(axis=0)
    shapes, names = shapes[:, is_used], tuple(np.array(names)[is_used].tolist())
    sizes, outliers = centroid_sizes(shapes), find_outliers(shapes)
    is_doubtful = np.array([one.provenance is not None and one.is_unusable for one in marked])
    shapes[outliers.mirrored, :, 0] *= -1
    space = _shape_space(shapes, (sizes > 0) & (len(names) > 2), ~is_doubtful)
    result = Measurements({}, names, has_scale, units * sizes, *space)

    columns = [
        ("image", [describe(one.picture) for one in marked]),
        ("specimen", specimen_numbers(marked)),
        ("centroid_size", result.centroid_sizes),
        *named,
        ("units_per_pixel", scales),
        ("reliability", np.array([one.provenance.reliability if one.provenance else 1 for one in marked], float)),
        ("source", list(map(_source, marked))),
        ("doubtful", is_doubtful),
        ("missing", np.isnan(shapes[..., 0]).sum(axis=1)),
        *_outlier_columns(outliers, names),
        *_shape_columns(result),
    ]
    titles = [title for title, _ in columns]
    for name in (name for name, _ in named if titles.count(name) > 1):
        raise InputError(f"The table already has a column {name!r}; give the distance or angle another name.")
    return replace(result, table=dict(columns))


def with_semilandmarks(marked: list[Annotation], counts: int | Sequence[int] | None) -> list[Annotation]:
    if counts is None or not marked:
        return marked
    from .curves import Semilandmarks  # SciPy takes long to load

    return list(map(Semilandmarks(marked, counts).add, marked))


def stacked(marked: Sequence[Annotation]) -> tuple[np.ndarray, tuple[str, ...]]:
    """(specimens, N, 2) landmarks and their names. A specimen that is not yet marked has all of them missing."""
    first = next((one for one in marked if not np.isnan(one.landmarks).all()), None)
    if first is None:
        raise InputError("There are no landmarks to measure; mark some, or give the file that `landmarks` wrote.")
    shapes = np.full((len(marked), *first.landmarks.shape), np.nan)
    for row, one in enumerate(marked):
        if len(one.landmarks) == len(first.landmarks) and (one.names == first.names or not one.landmark_names):
            shapes[row] = one.landmarks
        elif not np.isnan(one.landmarks).all():
            raise InputError(
                f"{describe(one.picture)} has other landmarks ({len(one.landmarks)}) than {describe(first.picture)} "
                f"({len(first.landmarks)}); give all the same ones in the same order, some as missing."
            )
    return shapes, distinct(first.names)


def _pick(
    shapes: np.ndarray, names: tuple[str, ...], title: str, wanted: Sequence[str | int], count: int
) -> np.ndarray:
    """The landmarks of a distance, which takes `count` = 2 or more, or of an angle."""
    if isinstance(wanted, str) or len(wanted) < count or (count == 3 and len(wanted) > count):
        kind = "An angle takes three landmarks" if count == 3 else "A distance takes two landmarks or more"
        raise InputError(f"{kind}; {title} has {wanted!r}.")
    places = {str(index + 1): index for index in range(len(names))} | {name: n for n, name in enumerate(names)}
    for name in (name for name in map(str, wanted) if name not in places):
        listed = ", ".join(names[:30]) + ", …" * (len(names) > 30)
        raise InputError(f"{title}: there is no landmark {name!r}; give a number from 1, or one of {listed}.")
    return shapes[:, [places[str(name)] for name in wanted]]


def _length(paths: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(axis=1)


def _angle(corners: np.ndarray) -> np.ndarray:
    first, second = ((corners[:, [0, 2]] - corners[:, [1]]) @ (1, 1j)).T
    return np.where(first * second == 0, np.nan, abs(np.angle(first * second.conj(), deg=True)))


def _shape_space(shapes: np.ndarray, is_whole: np.ndarray, is_trusted: np.ndarray) -> tuple[np.ndarray, ...]:
    """Coordinates, mean, components, variances and scores."""
    coordinates = np.full_like(shapes, np.nan)
    if not is_whole.any():
        return coordinates, coordinates[0], coordinates[:0], np.empty(0), np.empty((len(shapes), 0))
    counted = is_whole & is_trusted if (is_whole & is_trusted).any() else is_whole
    coordinates[is_whole], mean = superimpose(shapes[is_whole], counted[is_whole])
    tangent = coordinates.reshape(len(shapes), -1)
    tangent = tangent - np.outer(tangent @ mean.ravel(), mean)
    tangent -= tangent[counted].mean(axis=0)
    sample = tangent[counted] / np.sqrt(max(1, counted.sum() - 1))
    if len(sample) > mean.size:
        variances, axes = np.linalg.eigh(sample.T @ sample)
        variances, axes = variances[::-1], axes.T[::-1]
    else:
        _, spreads, axes = np.linalg.svd(sample, full_matrices=False)
        variances = spreads**2
    axes = axes[variances > NO_VARIANCE]
    axes *= np.sign(np.take_along_axis(axes, abs(axes).argmax(axis=1)[:, None], axis=1))  # the same on every machine
    return coordinates, mean, axes.reshape(-1, *mean.shape), variances[: len(axes)], tangent @ axes.T


def _source(specimen: Annotation) -> str:
    origin = specimen.provenance
    if origin is None or origin.manual.all():
        return "marked"
    return "accepted" if origin.accepted else "guess" if specimen.is_guess else "predicted"


def _outlier_columns(outliers: Outliers, names: tuple[str, ...]) -> list[tuple[str, Any]]:
    is_outlier = outliers.scores >= OUTLYING
    return [
        ("mirrored", outliers.mirrored),
        ("outlier", is_outlier),
        ("outlier_score", outliers.scores),
        (
            "outlier_landmark",
            [names[n] if odd else None for n, odd in zip(outliers.landmarks, is_outlier, strict=True)],
        ),
    ]


def _shape_columns(result: Measurements) -> list[tuple[str, Any]]:
    titles = (f"{axis}_{name}" for name in result.landmark_names for axis in "xy")
    return [
        ("procrustes_distance", np.linalg.norm(result.coordinates - result.mean_shape, axis=(1, 2))),
        *((f"pc{n}", scores) for n, scores in enumerate(result.scores.T[:WRITTEN_COMPONENTS], 1)),
        *zip(titles, result.coordinates.reshape(len(result.coordinates), -1).T, strict=True),
    ]
