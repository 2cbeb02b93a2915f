"""Landmark tables: long (a row a point), wide (a row a specimen), ImageJ's and DeepLabCut's; and boxes."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError
from .annotation import Annotation, Point, check_total, columns, distinct, merged_order, numbered
from .locating import Locator, reference
from .notes import stated
from .tables import Table, column_key, read_table, row_writer

PICTURE_KEYS = ("image", "picture", "filename", "file", "imagename", "imagepath", "path", "photo", "img")
NAME_KEYS = ("landmark", "landmarkname", "point", "keypoint", "bodypart", "lm")
SCALE_KEYS = ("unitsperpixel", "scale")

# As people type it, and as spreadsheets save it in their own language.
TRUE = ("true", "t", "1", "1.0", "yes", "y", "x", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar", "истина")

# nose_x, nose.x, 1x, x_nose, x1
AXIS_LAST = re.compile(r"(?P<name>.+)[\s_.-](?P<axis>[xyz])|(?P<number>.*[0-9])(?P<after>[xyz])", re.I | re.DOTALL)
AXIS_FIRST = re.compile(r"(?P<axis>[xyz])(?:[\s_.-](?P<name>.+)|(?P<number>[0-9]+))", re.I | re.DOTALL)

# ImageJ adds the selection's or the slice's name to a picture's label.
IMAGEJ_SELECTION = re.compile(r"((?<=.\.[A-Za-z]{3})|(?<=.\.[A-Za-z]{4})):.*", re.DOTALL)


@dataclass
class _Specimen:
    points: dict[str, Point] = field(default_factory=dict)
    curves: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    units_per_pixel: float | None = None
    reliability: float | None = None
    accepted: bool | None = None
    manual_curves: bool | None = None


def read(path: Path, locator: Locator) -> list[Annotation]:
    table = read_table(path, _is_header, "such as image,landmark,x,y or image,x1,y1,x2,y2")
    if table.keys[0] == "coords":
        return _read_wide(_flatten_deeplabcut(table), locator)
    keys = set(table.keys)
    # ImageJ measures a point's width and height too, beside BX and BY.
    if {"x", "y", "width", "height"} <= keys and keys.isdisjoint([*NAME_KEYS, "bx"]):
        return _read_boxes(table, locator)
    return _read_long(table, locator) if {"x", "y"} <= keys else _read_wide(table, locator)


def listed_scales(path: Path) -> list[tuple[str, str, float]]:
    """(where, picture, units per pixel) from a table with the columns `image` and `units_per_pixel`."""
    table = read_table(
        path, lambda cells: _has(cells, PICTURE_KEYS) and _has(cells, SCALE_KEYS), "image,units_per_pixel"
    )
    places = (table.where(line) for line, _ in table.rows)
    return list(zip(places, _texts(table, *PICTURE_KEYS), _values(table, *SCALE_KEYS).tolist(), strict=True))


def _has(cells: list[str], keys: Iterable[str]) -> bool:
    return not set(keys).isdisjoint(map(column_key, cells))


def _is_header(cells: list[str]) -> bool:
    return (_has(cells, "x") and _has(cells, "y")) or any({"x", "y"} <= set(axes) for axes in _axes(cells).values())


def _axes(header: list[str]) -> dict[str, dict[str, int]]:
    """The column of each landmark's x and y in a wide header."""
    axes: dict[str, dict[str, int]] = defaultdict(dict)
    for column, title in enumerate(header):
        if found := AXIS_LAST.fullmatch(title) or AXIS_FIRST.fullmatch(title):
            axis, name = (found["axis"] or found["after"]).lower(), found["name"] or found["number"]
            axes[name]["twice" if axis in axes[name] else axis] = column
    return axes


def _texts(table: Table, *keys: str) -> list[str]:
    column = table.column(*keys)
    return ["" if column is None else cells[column] for _, cells in table.rows]


def _values(table: Table, *keys: str) -> np.ndarray:
    column = table.column(*keys)
    return np.full(len(table.rows), np.nan) if column is None else table.numbers([column])[:, 0]


def _flags(table: Table, key: str) -> list[bool | None]:
    return [text.casefold() in TRUE if text else None for text in _texts(table, key)]


def _optional(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _coordinates(table: Table, pairs: Sequence[int]) -> np.ndarray:
    """(rows, points, 2) from the columns x, y, x, y, ..."""
    points = table.numbers(pairs).reshape(len(table.rows), len(pairs) // 2, 2)
    for row in np.flatnonzero((np.isnan(points).sum(axis=2) == 1).any(axis=1)):
        raise InputError(f"{table.where(table.rows[row][0])}: a point has only one of x and y; give both or neither.")
    return points


def _three_dimensional(table: Table) -> InputError:
    return InputError(f"{table.path}: its landmarks are 3-D; give x and y in the pixels of a picture, without z.")


def _read_long(table: Table, locator: Locator) -> list[Annotation]:
    if len(set(_texts(table, "z")) - {""}) > 1:
        raise _three_dimensional(table)
    pictures, names = _long_keys(table)
    points = _coordinates(table, [table.column(axis) or 0 for axis in "xy"])[:, 0]
    confidence, reliability = _values(table, "confidence"), _values(table, "reliability")
    scales, curves, manual = _values(table, "unitsperpixel"), _texts(table, "curve"), _flags(table, "manual")
    accepted = _flags(table, "accepted")
    specimens: dict[tuple[str, str], _Specimen] = defaultdict(_Specimen)
    for row, key in enumerate(zip(pictures, _texts(table, "specimen", "slice"), strict=True)):
        specimen, where = specimens[key], table.where(table.rows[row][0])
        specimen.units_per_pixel = specimen.units_per_pixel or _optional(scales[row])
        specimen.reliability = _optional(reliability[row])
        specimen.accepted = specimen.accepted if specimen.accepted or accepted[row] is None else accepted[row]
        name = str(len(specimen.points) + 1) if names is None else names[row]
        if not key[0] or not name:
            raise InputError(f"{where}: the row names no {'landmark' if key[0] else 'picture'}; fill it in.")
        if curves[row]:
            specimen.curves[curves[row]].append(points[row])
            specimen.manual_curves = manual[row]
        elif name in specimen.points:
            raise InputError(f"{where}: {key[0]} has {name} twice; remove one, or add a column 'specimen'.")
        else:
            specimen.points[name] = Point(points[row, 0], points[row, 1], confidence[row], manual[row])
    order = merged_order((specimen.points for specimen in specimens.values()), table.path)
    check_total(len(specimens), len(order), table.path)
    return [
        Annotation(
            locator.path(picture, table.path),
            # Without names a short list does not say which points it lacks, so it stays short and is refused later.
            **columns(
                specimen.points,
                list(specimen.points) if names is None else order,
                accepted=specimen.accepted,
                reliability=specimen.reliability,
                manual_curves=specimen.manual_curves,
            ),
            curves=tuple(map(np.array, specimen.curves.values())),
            units_per_pixel=specimen.units_per_pixel,
        )
        for (picture, _), specimen in specimens.items()
    ]


def _read_boxes(table: Table, locator: Locator) -> list[Annotation]:
    boxes = table.numbers([table.column(key) or 0 for key in ("x", "y", "width", "height")])
    for row in np.flatnonzero(np.isnan(boxes).sum(axis=1) % 4):
        raise InputError(f"{table.where(table.rows[row][0])}: the box lacks a number; give all four or none.")
    return [
        Annotation(locator.path(picture, table.path), box=None if np.isnan(box).all() else tuple(box))
        for picture, box in zip(_long_keys(table)[0], boxes, strict=True)
    ]


def _long_keys(table: Table) -> tuple[list[str], list[str] | None]:
    """Each row's picture and, if the table has them, its landmark's name."""
    labels = _texts(table, "label")
    name_keys = [*NAME_KEYS, "name", "label"]
    if table.column(*PICTURE_KEYS) is not None:
        pictures = _texts(table, *PICTURE_KEYS)
    elif any(IMAGEJ_SELECTION.search(f"{label}:") for label in labels) or (any(labels) and not table.keys[0]):
        is_ours = "landmark" in table.keys
        pictures = [label if is_ours else IMAGEJ_SELECTION.sub("", label) for label in labels]
        name_keys.remove("label")
    else:
        pictures = [table.path.stem] * len(table.rows)
    return pictures, None if table.column(*name_keys) is None else _texts(table, *name_keys)


def _read_wide(table: Table, locator: Locator) -> list[Annotation]:
    axes = {name: found for name, found in _axes(table.header).items() if set(found) != {"z"}}
    for name, found in axes.items():
        if "z" in found:
            raise _three_dimensional(table)
        if set(found) != {"x", "y"}:
            raise InputError(
                f"{table.path}: the landmark {name} needs one x column and one y column; check the header."
            )
    check_total(len(table.rows), len(axes), table.path)
    points = _coordinates(table, [found[axis] for found in axes.values() for axis in "xy"])
    column = table.column(*PICTURE_KEYS, "id", "specimen", "name", "label", "")
    if column is None:
        raise InputError(f"{table.path}: no column names the pictures; add one called 'image'.")
    annotations = []
    scales, reliability = _values(table, "unitsperpixel"), _values(table, "reliability")
    accepted, listed = _flags(table, "accepted"), _texts(table, "manual")
    for row, (line, cells) in enumerate(table.rows):
        if not cells[column]:
            raise InputError(f"{table.where(line)}: the row names no picture; fill it in.")
        manual = None if accepted[row] is None else np.isin(numbered(len(axes)), listed[row].split())
        provenance = stated(points[row], manual, accepted[row], reliability=_optional(reliability[row]))
        picture, scale = locator.path(cells[column], table.path), _optional(scales[row])
        annotations.append(Annotation(picture, points[row], tuple(axes), units_per_pixel=scale, provenance=provenance))
    return annotations


def _flatten_deeplabcut(table: Table) -> Table:
    """One header row for DeepLabCut's three, and one cell for a path that it spread over several."""
    above = {column_key(cells[0]): cells for cells in table.above}
    if "bodyparts" not in above or len(set(above.get("individuals", [])[1:]) - {""}) > 1:
        raise InputError(f"{table.path}: only DeepLabCut's single-animal tables are read; export one animal.")
    first = table.keys.index("x") if "x" in table.keys else 1
    titles = [f"{name}_{axis}" for name, axis in zip(above["bodyparts"][first:], table.header[first:], strict=False)]
    rows = [(line, ["/".join(filter(None, cells[:first])), *cells[first:]]) for line, cells in table.rows]
    return Table(table.path, ["image", *titles], rows, [], table.delimiter)


def write_long(annotations: Sequence[Annotation], folder: Path) -> str:
    pictures = [reference(annotation.path, folder) for annotation in annotations]
    has_provenance = any(annotation.provenance for annotation in annotations)
    wanted = {
        "confidence": has_provenance,
        "manual": has_provenance,
        "curve": any(annotation.curves for annotation in annotations),
        "specimen": len(set(pictures)) < len(pictures),
    }
    header = ["image", "landmark", "x", "y", *filter(wanted.get, wanted), *_specimen_columns(annotations)]
    return _text(header, ([row.get(key) for key in header] for row in _long_rows(annotations, pictures)))


def _long_rows(annotations: Sequence[Annotation], pictures: list[str]) -> Iterator[dict[str, object]]:
    seen: Counter[str] = Counter()
    for annotation, picture in zip(annotations, pictures, strict=True):
        seen[picture] += 1
        origin = annotation.origin
        shared = {"image": picture, "specimen": seen[picture], **_specimen_cells(annotation)}
        for n, (name, (x, y)) in enumerate(zip(distinct(annotation.names), annotation.landmarks.round(4), strict=True)):
            confidence = None if origin.confidence is None else round(float(origin.confidence[n]), 4)
            yield shared | {"landmark": name, "x": x, "y": y, "confidence": confidence, "manual": origin.manual[n]}
        for number, curve in enumerate(annotation.curves, 1):
            shared |= {"curve": number, "manual": origin.manual_curves}
            for n, (x, y) in enumerate(curve.round(4), 1):
                yield shared | {"landmark": f"curve {number} point {n}", "x": x, "y": y}


def write_wide(annotations: Sequence[Annotation], folder: Path) -> str:
    extras = _specimen_columns(annotations)
    extras += ["manual"] * ("accepted" in extras)
    titles = [f"{name}_{axis}" for name in distinct(annotations[0].names) for axis in "xy"]
    rows = []
    for one in annotations:
        cells = _specimen_cells(one) | {"manual": " ".join(map(str, np.flatnonzero(one.origin.manual) + 1))}
        rows.append([reference(one.path, folder), *one.landmarks.round(4).ravel(), *map(cells.get, extras)])
    return _text(["image", *titles, *extras], rows)


def write_imagej(annotations: Sequence[Annotation], folder: Path) -> str:
    """A results table, as Analyze > Measure makes it with "Display label" on."""
    keys = ["x", "y", "specimen", "landmark"]
    keys += ["manual", "reliability", "accepted"] * any(annotation.provenance for annotation in annotations)
    rows = _long_rows(annotations, [reference(annotation.path, folder) for annotation in annotations])
    landmarks = (row for row in rows if "curve" not in row)
    cells = ([number, row["image"], *map(row.get, keys)] for number, row in enumerate(landmarks, 1))
    return _text(["", "Label", *map(str.capitalize, keys)], cells)


def _specimen_cells(annotation: Annotation) -> dict[str, object]:
    origin = annotation.origin
    return {
        "reliability": origin.reliability,
        "accepted": origin.accepted,
        "units_per_pixel": annotation.units_per_pixel,
    }


def _specimen_columns(annotations: Sequence[Annotation]) -> list[str]:
    has_provenance, has_scale = any(a.provenance for a in annotations), any(a.units_per_pixel for a in annotations)
    return ["reliability"] * has_provenance + ["units_per_pixel"] * has_scale + ["accepted"] * has_provenance


def _text(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO(newline="")
    write = row_writer(text)
    write(header)
    for row in rows:
        write(row)
    return text.getvalue()
