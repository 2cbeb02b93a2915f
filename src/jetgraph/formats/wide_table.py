"""Tables with a row for each specimen: ours, and ml-morph's."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from .annotation import Annotation, check_total, distinct, numbered
from .locating import Locator, reference
from .long_table import specimen_cells, specimen_columns, specimen_number
from .notes import stated
from .numbers import optional, unless_zeros
from .tables import PICTURE_KEYS, Table, table_text
from .tps import flipped

# nose_x, nose.x, 1x, x_nose, x1
AXIS_LAST = re.compile(r"(?P<name>.+)[\s_.-](?P<axis>[xyz])|(?P<number>.*[0-9])(?P<after>[xyz])", re.I | re.DOTALL)
AXIS_FIRST = re.compile(r"(?P<axis>[xyz])(?:[\s_.-](?P<name>.+)|(?P<number>[0-9]+))", re.I | re.DOTALL)


def axes(header: list[str]) -> dict[str, dict[str, int]]:
    """The column of each landmark's x and y."""
    columns: dict[str, dict[str, int]] = defaultdict(dict)
    for column, title in enumerate(header):
        if found := AXIS_LAST.fullmatch(title) or AXIS_FIRST.fullmatch(title):
            axis, name = (found["axis"] or found["after"]).lower(), found["name"] or found["number"]
            columns[name]["twice" if axis in columns[name] else axis] = column
    return columns


def read(table: Table, locator: Locator) -> list[Annotation]:
    landmarks = {name: found for name, found in axes(table.header).items() if set(found) != {"z"}}
    for name, found in landmarks.items():
        if "z" in found:
            raise table.three_dimensional()
        if set(found) != {"x", "y"}:
            raise InputError(
                f"{table.path}: the landmark {name} needs one x column and one y column; check the header."
            )
    check_total(len(table), len(landmarks), table.path)
    shapes = table.coordinates([found[axis] for found in landmarks.values() for axis in "xy"])
    column = table.column(*PICTURE_KEYS, "id", "specimen", "name", "label", "")
    if column is None:
        raise InputError(f"{table.path}: no column names the pictures; add one called 'image'.")
    scales, reliability = table.values("unitsperpixel"), table.values("reliability")
    accepted, listed, is_y_up = table.flags("accepted"), table.texts("manual"), _is_ml_morph(table, column)
    annotations = []
    names, numbers = tuple(landmarks), table.texts("specimen") if table.keys[column] != "specimen" else None
    for row, name in enumerate(table.texts_in(column)):
        if not name:
            raise InputError(f"{table.where(row)}: the row names no picture; fill it in.")
        points = unless_zeros(shapes[row])
        if is_y_up:
            points = flipped(points, locator.height(name, table.path))
        manual = None if accepted[row] is None else _listed(listed[row], len(points))
        provenance = stated(points, manual, accepted[row], reliability=optional(reliability[row]))
        picture, scale = locator.path(name, table.path), optional(scales[row])
        number = numbers and specimen_number(numbers[row])
        annotations.append(Annotation(picture, points, names, (), None, scale, provenance, specimen=number or None))
    return annotations


def _listed(text: str, count: int) -> np.ndarray:
    return np.fromiter(map(set(text.split()).__contains__, numbered(count)), bool)


def _is_ml_morph(table: Table, picture_column: int) -> bool:
    """Its training table counts y up, as TPS does. Its predictions, which have a box_id, count down."""
    if table.keys[picture_column] != "id" or "boxid" in table.keys or "X1" not in table.header:
        return False
    if not re.fullmatch(r"id(,X[0-9]+,Y[0-9]+)+", ",".join(table.header)):
        raise InputError(
            f"{table.path}: it may be an edited table of ml-morph, whose y counts up; if so, keep only the columns "
            "id,X1,Y1,X2,Y2,…, and if y counts down, rename id to image."
        )
    return True


def write(annotations: Sequence[Annotation], folder: Path) -> str:
    extras = ["specimen"] * any(one.specimen for one in annotations) + specimen_columns(annotations)
    extras += ["manual"] * ("accepted" in extras)
    titles = [f"{name}_{axis}" for name in distinct(annotations[0].names) for axis in "xy"]
    rows = []
    for one in annotations:
        cells = specimen_cells(one) | {"manual": " ".join(map(str, np.flatnonzero(one.origin.manual) + 1))}
        rows.append([reference(one.path, folder), *one.landmarks.round(4).ravel(), *map(cells.get, extras)])
    return table_text([["image", *titles, *extras]], rows)
