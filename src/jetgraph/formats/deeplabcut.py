"""DeepLabCut's table of one animal. A likelihood below 1 marks a machine's label, as in its own files."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np

from ..errors import InputError
from .annotation import Annotation, check_total, distinct
from .locating import Locator, reference
from .notes import stated
from .tables import Table, column_key, table_text

# The highest likelihood of a point that nobody has set or accepted.
SUREST = 0.9999


def read(table: Table, locator: Locator) -> list[Annotation]:
    above = {column_key(cells[0]): cells for cells in table.above}
    if "bodyparts" not in above or len(set(above.get("individuals", [])[1:]) - {""}) > 1:
        raise InputError(f"{table.path}: only DeepLabCut's single-animal tables are read; export one animal.")
    # A picture's path may be spread over the columns before the first point.
    first = next(column for column, key in enumerate(table.keys) if column and key)
    columns = {pair: column for column, pair in enumerate(zip(above["bodyparts"], table.keys, strict=False))}
    names = tuple(dict.fromkeys(name for name, key in columns if key in ("x", "y")))
    if any(key == "z" for _, key in columns):
        raise table.three_dimensional()
    if table.keys.count("x") != len(names) or any((name, axis) not in columns for name in names for axis in "xy"):
        raise InputError(f"{table.path}: each body part needs one x column and one y column; check the header.")
    check_total(len(table), len(names), table.path)
    shapes = table.coordinates([columns[name, axis] for name in names for axis in "xy"])
    has_likelihood = all((name, "likelihood") in columns for name in names)
    likelihoods = table.numbers([columns[name, "likelihood"] for name in names if has_likelihood])
    annotations = []
    paths = zip(*map(table.texts_in, range(first)), strict=True)
    for row, (cells, points, likelihood) in enumerate(zip(paths, shapes, likelihoods, strict=True)):
        if not (picture := "/".join(filter(None, cells))):
            raise InputError(f"{table.where(row)}: the row names no picture; fill it in.")
        provenance = stated(points, likelihood == 1, confidence=likelihood) if (likelihood < 1).any() else None
        annotations.append(Annotation(locator.path(picture, table.path), points, names, provenance=provenance))
    return annotations


def write(annotations: Sequence[Annotation], file: Path) -> str:
    names = distinct(annotations[0].names) if annotations else ()
    coords = ["x", "y"] + ["likelihood"] * any(not annotation.origin.accepted for annotation in annotations)
    scorer = file.stem.partition("CollectedData_")[2] or "jetgraph"
    rows = ([_index(one.path, file.parent), *_values(one)[:, : len(coords)].flat] for one in annotations)
    return table_text(header(scorer, names, coords), rows)


def header(scorer: str, names: Sequence[str], coords: Sequence[str], animals: Sequence[str] = ()) -> list[list[str]]:
    levels = {"scorer": [scorer], "individuals": animals, "bodyparts": names, "coords": coords}
    titles, values = zip(
        *((title, values) for title, values in levels.items() if values or title != "individuals"), strict=True
    )
    return [list(row) for row in zip(titles, *product(*values), strict=True)]


def _index(picture: Path, folder: Path) -> str:
    """Within a project, pictures are named from its root."""
    parts = picture.absolute().parts[-3:]
    return "/".join(parts) if parts[0] == "labeled-data" else reference(picture, folder)


def _values(annotation: Annotation) -> np.ndarray:
    origin = annotation.origin
    guessed = np.minimum(
        np.nan_to_num((origin.reliability or 0) if origin.confidence is None else origin.confidence), SUREST
    )
    return np.column_stack([annotation.landmarks, np.where(origin.manual | origin.accepted, 1, guessed)]).round(4)
