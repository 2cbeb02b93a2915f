"""Tables with a row for each point: ours, and ImageJ's results."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..errors import InputError
from .annotation import Annotation, Point, check_total, columns, distinct, merged_order
from .locating import Locator, reference
from .numbers import optional
from .tables import PICTURE_KEYS, Table, table_text

NAME_KEYS = ("landmark", "landmarkname", "point", "keypoint", "bodypart", "lm")

# ImageJ adds the selection's or the slice's name to a picture's label.
IMAGEJ_SELECTION = re.compile(r"((?<=.\.[A-Za-z]{3})|(?<=.\.[A-Za-z]{4})):.*", re.DOTALL)

# Inches and centimetres, read as pixels, stay within this share of a picture of 72 dots an inch or more.
CORNER = 1 / 28


@dataclass
class _Specimen:
    points: dict[str, Point] = field(default_factory=dict)
    curves: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))
    units_per_pixel: float | None = None
    stated: dict[str, object] = field(default_factory=dict)
    """Its provenance, as far as that is not a point's."""


def read(table: Table, locator: Locator) -> list[Annotation]:
    if len(set(table.texts("z")) - {""}) > 1:
        raise table.three_dimensional()
    pictures, names = row_keys(table, locator)
    points = table.coordinates([table.column(axis) or 0 for axis in "xy"])[:, 0]
    confidence, reliability, scales = map(table.values, ("confidence", "reliability", "unitsperpixel"))
    curves, manual, accepted = table.texts("curve"), table.flags("manual"), table.flags("accepted")
    specimens: dict[tuple[str, str], _Specimen] = defaultdict(_Specimen)
    for row, key in enumerate(zip(pictures, table.texts("specimen", "slice"), strict=True)):
        specimen, where = specimens[key], table.where(table.rows[row][0])
        specimen.units_per_pixel = specimen.units_per_pixel or optional(scales[row])
        specimen.stated["reliability"] = optional(reliability[row])
        if accepted[row] is not None and specimen.stated.setdefault("accepted", accepted[row]) != accepted[row]:
            raise InputError(f"{where}: {key[0]} is accepted in some of its rows only; make them agree.")
        name = str(len(specimen.points) + 1) if names is None else names[row]
        if not key[0] or not name:
            raise InputError(f"{where}: the row names no {'landmark' if key[0] else 'picture'}; fill it in.")
        if curves[row]:
            specimen.curves[curves[row]].append(points[row])
            specimen.stated["manual_curves"] = manual[row]
        elif name in specimen.points:
            raise InputError(f"{where}: {key[0]} has {name} twice; remove one, or add a column 'specimen'.")
        else:
            specimen.points[name] = Point(points[row, 0], points[row, 1], confidence[row], manual[row])
    order = merged_order((specimen.points for specimen in specimens.values()), table.path)
    check_total(len(specimens), len(order), table.path)
    annotations = [
        Annotation(
            locator.path(picture, table.path),
            # Without names a short list does not say which points it lacks, so it stays short and is refused later.
            **columns(specimen.points, list(specimen.points) if names is None else order, **specimen.stated),
            curves=tuple(map(np.array, specimen.curves.values())),
            units_per_pixel=specimen.units_per_pixel,
        )
        for (picture, _), specimen in specimens.items()
    ]
    if "X" in table.header and names is None:
        for annotation in annotations:
            _check_pixels(annotation, table.path, locator)
    return annotations


def row_keys(table: Table, locator: Locator) -> tuple[list[str], list[str] | None]:
    """Each row's picture and, if the table has them, its landmark's name."""
    labels = table.texts("label")
    name_keys = [*NAME_KEYS, "name", "label"]
    if table.column(*PICTURE_KEYS) is not None:
        pictures = table.texts(*PICTURE_KEYS)
    elif any(IMAGEJ_SELECTION.search(f"{label}:") for label in labels) or (any(labels) and not table.keys[0]):
        is_ours = "landmark" in table.keys
        pictures = [label if is_ours else IMAGEJ_SELECTION.sub("", label) for label in labels]
        name_keys.remove("label")
    else:
        pictures = [table.path.stem] * len(table.rows)
    return locator.current_names(pictures, table.path), None if table.column(*name_keys) is None else table.texts(
        *name_keys
    )


def _check_pixels(annotation: Annotation, path: Path, locator: Locator) -> None:
    """ImageJ measures in the unit of the picture's file, if that has one, and its table does not say so."""
    points, size = annotation.points, locator.size(annotation.path)
    if size and len(points) > 1 and (points % 1).any() and (points <= CORNER * np.array(size)).all():
        raise InputError(
            f"{path}: all points lie in a corner of {annotation.path}, as inches or centimetres would; in ImageJ, "
            "remove the scale (Analyze > Set Scale) and measure again. If they are pixels, call the column 'X (px)'."
        )


def write(annotations: Sequence[Annotation], folder: Path) -> str:
    pictures = [reference(annotation.path, folder) for annotation in annotations]
    has_provenance = any(annotation.provenance for annotation in annotations)
    wanted = {
        "confidence": has_provenance,
        "manual": has_provenance,
        "curve": any(annotation.curves for annotation in annotations),
        "specimen": len(set(pictures)) < len(pictures),
    }
    header = ["image", "landmark", "x", "y", *filter(wanted.get, wanted), *specimen_columns(annotations)]
    return table_text([header], (map(row.get, header) for row in _rows(annotations, pictures)))


def write_imagej(annotations: Sequence[Annotation], folder: Path) -> str:
    """A results table, as Analyze > Measure makes it with "Display label" on."""
    keys = ["x", "y", "specimen", "landmark"]
    keys += ["manual", "reliability", "accepted"] * any(annotation.provenance for annotation in annotations)
    rows = _rows(annotations, [reference(annotation.path, folder) for annotation in annotations])
    landmarks = (row for row in rows if "curve" not in row)
    cells = ([number, row["image"], *map(row.get, keys)] for number, row in enumerate(landmarks, 1))
    return table_text([["", "Label", *map(str.capitalize, keys)]], cells)


def _rows(annotations: Sequence[Annotation], pictures: list[str]) -> Iterator[dict[str, object]]:
    seen: Counter[str] = Counter()
    for annotation, picture in zip(annotations, pictures, strict=True):
        seen[picture] += 1
        origin = annotation.origin
        shared = {"image": picture, "specimen": seen[picture], **specimen_cells(annotation)}
        for n, (name, (x, y)) in enumerate(zip(distinct(annotation.names), annotation.landmarks.round(4), strict=True)):
            confidence = None if origin.confidence is None else round(float(origin.confidence[n]), 4)
            yield shared | {"landmark": name, "x": x, "y": y, "confidence": confidence, "manual": origin.manual[n]}
        for number, curve in enumerate(annotation.curves, 1):
            shared |= {"curve": number, "manual": origin.manual_curves}
            for n, (x, y) in enumerate(curve.round(4), 1):
                yield shared | {"landmark": f"curve {number} point {n}", "x": x, "y": y}


def specimen_cells(annotation: Annotation) -> dict[str, object]:
    """What a table says of a specimen as a whole, by column."""
    origin = annotation.origin
    return {
        "reliability": origin.reliability,
        "units_per_pixel": annotation.units_per_pixel,
        "accepted": origin.accepted,
    }


def specimen_columns(annotations: Sequence[Annotation]) -> list[str]:
    """Those of `specimen_cells` that these specimens need."""
    has_provenance, has_scale = any(a.provenance for a in annotations), any(a.units_per_pixel for a in annotations)
    return ["reliability"] * has_provenance + ["units_per_pixel"] * has_scale + ["accepted"] * has_provenance
