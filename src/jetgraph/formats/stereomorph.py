"""StereoMorph's shape files: one a picture, under the picture's name. They look like XML but are not."""

import math
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..example import check_point_count
from .annotation import Annotation, distinct, thinned
from .locating import Locator, escape, reference, unescape
from .notes import read_note, write_note
from .numbers import format_number, read_points, read_scale

TAG = re.compile(r"<(/?)\s*([^\s<>]+)(?:\s[^<>]*)?>")


def read(text: str, path: Path, locator: Locator) -> list[Annotation]:
    elements = _elements(text, path)

    def value(tag: str) -> str:
        return "".join(line for _, line in elements.get((tag,), []))

    if ("landmarks",) in elements:
        raise InputError(
            f"{path}: it has reconstructed 3-D landmarks; use the 2-D shape files that they were made from."
        )
    rows = [(where, line.rsplit(maxsplit=2)) for where, line in elements.get(("landmarks.pixel",), [])]
    check_point_count(len(rows), str(path))
    landmarks = read_points([(where, cells[-2:]) for where, cells in rows])
    names = distinct([unescape("".join(cells[:-2])) for _, cells in rows])
    curves = [
        read_points([(where, line.split()) for where, line in lines])
        for tags, lines in elements.items()
        if tags[0] == "curves.pixel"
    ]
    note = value("jetgraph.note")
    # StereoMorph itself goes by the file's name, and leaves image.name as it is when a file is copied.
    name = locator.current_name(unescape(value("image.name")), path, is_trusted=bool(note))
    scale, provenance = read_scale(value("scaling"), str(path)), read_note(note, landmarks)[1]
    picture = locator.path(name, path)
    return [Annotation(picture, landmarks, names or None, thinned(curves, len(rows)), None, scale, provenance)]


def _elements(text: str, path: Path) -> dict[tuple[str, ...], list[tuple[str, str]]]:
    """Each element's lines and where they are, by its tag and those around it within <shapes>."""
    elements = defaultdict(list)
    tags: list[str] = []
    for number, line in enumerate(text.splitlines(), 1):
        where, pieces = f"{path}, line {number}", TAG.split(line)
        for index in range(0, len(pieces), 3):
            if (content := pieces[index].strip()) and 1 < len(tags) < 4:
                elements[tuple(tags[1:])].append((where, content))
            if pieces[index + 1 : index + 2] == [""]:
                tags.append(pieces[index + 2])
            elif index + 1 < len(pieces) and (not tags or tags.pop() != pieces[index + 2]):
                raise InputError(f"{where}: </{pieces[index + 2]}> closes no element; save the file again.")
    if tags:
        raise InputError(f"{path}: it ends inside <{tags[-1]}>; check that the file is whole.")
    return elements


def write(annotation: Annotation, folder: Path) -> str:
    names = [f"{_escaped(name)}\t" for name in distinct(annotation.names)]
    lines = _value("image.name", _escaped(reference(annotation.path, folder)))
    lines += _value("jetgraph.note", write_note(annotation.provenance) or "jetgraph")
    factors = {"pixel": (1.0, 1.0)}
    if scale := annotation.units_per_pixel:
        lines += _value("scaling", repr(float(scale)), is_numeric=True)
        factors["scaled"] = scale, -scale  # scaled shapes have y up
    for kind, factor in factors.items():
        decimals = 4 + max(0, math.ceil(-math.log10(factor[0])))
        lines += _matrix(f"landmarks.{kind}", annotation.landmarks * factor, decimals, names)
        curves = [
            line
            for n, curve in enumerate(annotation.curves, 1)
            for line in _matrix(f"curve_{n}", curve * factor, decimals)
        ]
        lines += _element(f"curves.{kind}", "type=list", curves)
    return "".join(f"{line}\n" for line in _element("shapes", "type=list", lines))


def _escaped(text: str) -> str:
    return escape(text).replace("<", "%3C").replace(">", "%3E")


def _element(tag: str, attributes: str, lines: list[str]) -> list[str]:
    return [f"<{tag} {attributes}>", *(f"\t{line}" for line in lines), f"</{tag}>"] if lines else []


def _value(tag: str, text: str, is_numeric: bool = False) -> list[str]:
    return [f"<{tag} type=vector names=FALSE length=1 as.numeric={str(is_numeric).upper()} >{text}</{tag}>"]


def _matrix(tag: str, points: np.ndarray, decimals: int, names: list[str] | None = None) -> list[str]:
    attributes = (
        f"type=matrix rownames={str(bool(names)).upper()} colnames=FALSE nrow={len(points)} ncol=2 as.numeric=TRUE "
    )
    rows = ("\t".join(format_number(value, "NA", decimals) for value in point) for point in points)
    return _element(tag, attributes, [name + row for name, row in zip(names or [""] * len(points), rows, strict=True)])
