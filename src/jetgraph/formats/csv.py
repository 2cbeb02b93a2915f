"""Tables of landmarks or boxes: which layout a file has, by its header."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from . import deeplabcut, long_table, plain_points, wide_table
from .annotation import Annotation
from .locating import Locator
from .tables import PICTURE_KEYS, Table, column_key, read_table, read_text

SCALE_KEYS = ("unitsperpixel", "scale")


def read(path: Path, locator: Locator) -> list[Annotation]:
    if plain_points.is_plain(text := read_text(path)):
        return plain_points.read(text, path, locator)
    table = read_table(
        text, path, _is_header, "such as image,landmark,x,y or image,x1,y1,x2,y2, or only an x and a y on each line"
    )
    del text  # it may be a fifth of the memory
    keys = set(table.keys)
    if table.keys[0] == "coords":
        return deeplabcut.read(table, locator)
    if "axis0" in keys:
        return long_table.read(_from_napari(table), locator)
    # ImageJ measures a point's width and height too, beside BX and BY.
    if {"x", "y", "width", "height"} <= keys and keys.isdisjoint([*long_table.NAME_KEYS, "bx"]):
        return _read_boxes(table, locator)
    return (long_table if {"x", "y"} <= keys else wide_table).read(table, locator)


def listed_scales(path: Path) -> list[tuple[str, str, float]]:
    """(where, picture, units per pixel) from a table with the columns `image` and `units_per_pixel`."""
    table = read_table(
        read_text(path),
        path,
        lambda cells: _has(cells, PICTURE_KEYS) and _has(cells, SCALE_KEYS),
        "image,units_per_pixel",
    )
    places = map(table.where, range(len(table)))
    return list(zip(places, table.texts(*PICTURE_KEYS), table.values(*SCALE_KEYS).tolist(), strict=True))


def _has(cells: list[str], keys: Iterable[str]) -> bool:
    return not set(keys).isdisjoint(map(column_key, cells))


def _is_header(cells: list[str]) -> bool:
    keys = set(map(column_key, cells))
    if column_key(cells[0]) == "bodyparts":  # DeepLabCut's header is the row below
        return False
    is_wide = any({"x", "y"} <= set(axes) for axes in wide_table.axes(cells).values())
    return is_wide or {"x", "y"} <= keys or {"axis0", "axis1"} <= keys


def _from_napari(table: Table) -> Table:
    """A points layer's last two axes are row and column. Any before them choose a slice."""
    if "shapetype" in table.keys:
        raise InputError(f"{table.path}: it is a shapes layer of napari; save a points layer.")
    *slices, row, column = sorted(key for key in table.keys if re.fullmatch("axis[0-9]", key))
    if any(len(set(table.texts(key))) > 1 for key in slices):
        raise table.three_dimensional()
    for unnumbered in np.flatnonzero(np.isnan(table.values("index"))) if "index" in table.keys else ():
        raise InputError(f"{table.where(unnumbered)}: the row has no index, so it is no point; remove it.")
    titles = {row: "y", column: "x"}
    return replace(table, header=[titles.get(key, key) for key in table.keys])


def _read_boxes(table: Table, locator: Locator) -> list[Annotation]:
    boxes = table.numbers([table.column(key) or 0 for key in ("x", "y", "width", "height")])
    for row in np.flatnonzero(np.isnan(boxes).sum(axis=1) % 4):
        raise InputError(f"{table.where(row)}: the box lacks a number; give all four or none.")
    return [
        Annotation(locator.path(picture, table.path), box=None if np.isnan(box).all() else tuple(box))
        for picture, box in zip(long_table.row_keys(table, locator)[0], boxes, strict=True)
    ]
