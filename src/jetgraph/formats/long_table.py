"""Tables with a row for each point: ours, and ImageJ's results."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .annotation import Annotation, arranged, check_total, distinct, merged_order, numbered
from .locating import Locator, reference
from .numbers import optional
from .tables import PICTURE_KEYS, Table, table_text

NAME_KEYS = ("landmark", "landmarkname", "point", "keypoint", "bodypart", "lm")

# ImageJ adds the selection's or the slice's name to a picture's label.
IMAGEJ_SELECTION = re.compile(r"((?<=.\.[A-Za-z]{3})|(?<=.\.[A-Za-z]{4})):.*", re.DOTALL)

# Inches and centimetres, read as pixels, stay within this share of a picture of 72 dots an inch or more.
CORNER = 1 / 28


def read(table: Table, locator: Locator) -> list[Annotation]:
    if len(set(table.texts("z")) - {""}) > 1:
        raise table.three_dimensional()
    pictures, names = row_keys(table, locator)
    for what, texts in ("picture", pictures), ("landmark", names or []):
        if "" in texts:
            raise InputError(f"{table.where(texts.index(''))}: the row names no {what}; fill it in.")
    points = table.coordinates([table.column(axis) or 0 for axis in "xy"])[:, 0]
    points = np.column_stack([points, table.values("confidence"), np.array(table.flags("manual"), float)])
    reliability, scales = table.values("reliability"), table.values("unitsperpixel")
    curves, accepted = table.texts("curve"), table.flags("accepted")
    specimens = _grouped(zip(pictures, table.texts("specimen", "slice"), strict=True))
    marks = list(specimens.values())
    if any(curves):
        marks = [[row for row in rows if not curves[row]] for rows in marks]
    own = [numbered(len(rows)) if names is None else tuple(map(names.__getitem__, rows)) for rows in marks]
    order = merged_order(own, table.path)
    check_total(len(specimens), len(order), table.path)
    annotations = []
    for ((picture, number), rows), marked, own_names in zip(specimens.items(), marks, own, strict=True):
        if own_names != order and len(set(own_names)) < len(own_names):
            second = min(found[1] for found in _grouped(own_names).values() if len(found) > 1)
            where, name = table.where(marked[second]), own_names[second]
            raise InputError(f"{where}: {picture} has {name} twice; remove one, or add a column 'specimen'.")
        if len(said := set(map(accepted.__getitem__, rows)) - {None}) > 1:
            where = table.where(rows[-1])
            raise InputError(f"{where}: {picture} is accepted in some of its rows only; make them agree.")
        drawn = [row for row in rows if curves[row]] if len(marked) < len(rows) else []
        stated: dict[str, Any] = {"accepted": next(iter(said), None), "reliability": optional(reliability[rows[-1]])}
        if drawn and not np.isnan(points[drawn[-1], 3]):
            stated["manual_curves"] = bool(points[drawn[-1], 3])
        lines = _grouped(curves[row] for row in drawn).values()
        annotations.append(
            Annotation(
                locator.path(picture, table.path),
                # Without names a short list does not say which points it lacks, so it stays short and is refused later.
                **arranged(own_names, points[marked], own_names if names is None else order, **stated),
                curves=tuple(points[np.take(drawn, line), :2] for line in lines),
                units_per_pixel=next(iter(scales[rows][abs(scales[rows]) > 0].tolist()), None),
                specimen=specimen_number(number),
            )
        )
    if "X" in table.header and names is None:
        for annotation in annotations:
            _check_pixels(annotation, table.path, locator)
    return annotations


def _grouped[Key](keys: Iterable[Key]) -> dict[Key, Sequence[int]]:
    """The indices at which each key occurs."""
    groups: dict[Key, array] = defaultdict(lambda: array("i"))
    for index, key in enumerate(keys):
        groups[key].append(index)
    return dict(groups)


def specimen_number(text: str) -> int | None:
    return int(text) or None if text.isdecimal() and len(text) < 10 else None


def row_keys(table: Table, locator: Locator) -> tuple[list[str], list[str] | None]:
    """Each row's picture and, if the table has them, its landmark's name."""
    labels = table.texts("label")
    name_keys = [*NAME_KEYS, "name", "label"]
    if table.column(*PICTURE_KEYS) is not None:
        pictures = table.texts(*PICTURE_KEYS)
    elif any(IMAGEJ_SELECTION.search(f"{label}:") for label in set(labels)) or (any(labels) and not table.keys[0]):
        is_ours = "landmark" in table.keys
        pictures = labels if is_ours else [IMAGEJ_SELECTION.sub("", label) for label in labels]
        name_keys.remove("label")
    else:
        pictures = [table.path.stem] * len(table)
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
        "specimen": any(annotation.specimen for annotation in annotations),
    }
    header = ["image", "landmark", "x", "y", *filter(wanted.get, wanted), *specimen_columns(annotations)]
    return table_text([header], (map(row.get, header) for row in _rows(annotations, pictures)))


def write_imagej(annotations: Sequence[Annotation], folder: Path) -> str:
    """A results table, as Analyze > Measure makes it with "Display label" on."""
    keys = ["x", "y", "specimen", "landmark"]
    keys += ["manual", "reliability", "accepted"] * any(annotation.provenance for annotation in annotations)
    keys += ["guess"] * any(annotation.is_guess for annotation in annotations)
    rows = _rows(annotations, [reference(annotation.path, folder) for annotation in annotations])
    landmarks = (row for row in rows if "curve" not in row)
    cells = ([number, row["image"], *map(row.get, keys)] for number, row in enumerate(landmarks, 1))
    return table_text([["", "Label", *map(str.capitalize, keys)]], cells)


def _rows(annotations: Sequence[Annotation], pictures: list[str]) -> Iterator[dict[str, object]]:
    for annotation, picture in zip(annotations, pictures, strict=True):
        origin = annotation.origin
        shared = {"image": picture, **specimen_cells(annotation)}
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
        "specimen": annotation.specimen or 1,
        "guess": annotation.is_guess,
        "reliability": origin.reliability,
        "units_per_pixel": annotation.units_per_pixel,
        "accepted": origin.accepted,
    }


def specimen_columns(annotations: Sequence[Annotation]) -> list[str]:
    """Those of `specimen_cells` that these specimens need."""
    has_provenance, has_scale = any(a.provenance for a in annotations), any(a.units_per_pixel for a in annotations)
    guess = ["guess"] * any(annotation.is_guess for annotation in annotations)
    return ["reliability"] * has_provenance + ["units_per_pixel"] * has_scale + ["accepted"] * has_provenance + guess
