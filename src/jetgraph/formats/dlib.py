"""dlib's XML, as imglab and ml-morph write it. It holds whole pixels only."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np

from ..errors import InputError
from ..example import Box, box_around
from ..files import read_bytes
from .annotation import Annotation, Point, check_total, columns, distinct, merged_order
from .locating import Locator, escape, reference, unescape
from .notes import read_note, write_note
from .numbers import NumberReader

BOX_KEYS = ("left", "top", "width", "height")

# dlib decodes no entities, so a picture's name has its & bare, which XML does not allow.
BARE_AMPERSAND = r"&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);)"


def read(path: Path, locator: Locator) -> list[Annotation]:
    contents = read_bytes(path)
    if re.search(rb"<!ENTITY", contents.replace(b"\0", b"")):
        raise InputError(f"{path}: it defines XML entities, which dlib's format has not; remove them.")
    try:
        root = ElementTree.fromstring(re.sub(BARE_AMPERSAND.encode(), b"&amp;", contents.lstrip()))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path}: it is not well-formed XML ({error}); correct it or export it again.") from error
    images = root.find("{*}images")
    if images is None:
        raise InputError(f"{path}: it is not dlib's XML, which has <dataset><images>; export it in that format.")
    listed = [unescape(name) for name in images.get("landmarks", "").split(",") if name]
    unpadded = dict(zip(_padded(listed), listed, strict=True))
    specimens: list[tuple[str, Box | None, dict[str, Point], str]] = []
    for image in images.iterfind("{*}image"):
        if not (name := image.get("file")):
            raise InputError(f"{path}: an <image> names no picture; give it a file attribute.")
        where = f"{path}, picture {name}"
        boxes = [box for box in image.iterfind("{*}box") if box.get("ignore") != "1"]
        specimens += [
            (name, _box(box, where), _points(box, unpadded, where), box.get("note", "")) for box in boxes
        ] or [(name, None, {}, "")]
    order = merged_order([listed, *(points for _, _, points, _ in specimens)], path)
    check_total(len(specimens), len(order), path)
    annotations = []
    for name, box, points, note in specimens:
        read = Annotation(locator.path(name, path), box=box, **columns(points, order))
        annotations.append(replace(read, provenance=read_note(note, read.landmarks)[1] or read.provenance))
    return annotations


def _numbers(element: ElementTree.Element, keys: Sequence[str], where: str) -> list[float]:
    values = [NumberReader([], None)(element.get(key, ""), where) for key in keys]
    if np.isnan(values).any():
        raise InputError(f"{where}: a <{element.tag}> needs {', '.join(keys)}; add what is missing.")
    return values


def _box(box: ElementTree.Element, where: str) -> Box:
    left, top, width, height = _numbers(box, BOX_KEYS, where)
    return left, top, width, height


def _points(box: ElementTree.Element, unpadded: dict[str, str], where: str) -> dict[str, Point]:
    points = {}
    for part in box.iterfind("{*}part"):
        name, (x, y) = unescape(part.get("name", "")), _numbers(part, "xy", where)
        name = unpadded.get(name, name)
        if not name or name in points:
            raise InputError(f"{where}: the name {name!r} does not tell one <part> from the others; rename it.")
        points[name] = Point(x, y, manual={"0": False, "1": True}.get(part.get("manual", "")))
    return points


def _padded(names: Sequence[str]) -> Sequence[str]:
    """dlib sorts parts by name, so numbers get zeros in front."""
    width = max(map(len, names), default=0)
    padded = [name.zfill(width) for name in names] if all(map(str.isdecimal, names)) else names
    return padded if len(set(padded)) == len(names) else names


def write(annotations: Sequence[Annotation], folder: Path) -> str:
    names = distinct(annotations[0].names) if annotations else ()
    padded = _padded(names)
    root = ElementTree.Element("dataset")
    # The full list keeps the place of a landmark that is missing in every picture. dlib passes over it.
    listed = ",".join(quote(name, safe="", errors="surrogateescape") for name in names)
    images = ElementTree.SubElement(root, "images", landmarks=listed)
    image = None
    for annotation in annotations:
        name = escape(reference(annotation.path, folder))
        if image is None or image.get("file") != name or not len(image) or not len(annotation.points):
            image = ElementTree.SubElement(images, "image", file=name)
        if annotation.box is None and np.isnan(annotation.landmarks).all():
            continue
        sides = annotation.box or box_around(annotation.landmarks.round())
        box = ElementTree.SubElement(
            image, "box", {key: str(round(side)) for key, side in zip(BOX_KEYS, sides, strict=True)}
        )
        if note := write_note(annotation.provenance):
            box.set("note", note)
        for n in np.flatnonzero(~np.isnan(annotation.landmarks[:, 0])).tolist():
            x, y = (str(round(value)) for value in annotation.landmarks[n])
            flags = {"manual": str(int(annotation.provenance.manual[n]))} if annotation.provenance else {}
            ElementTree.SubElement(box, "part", {"name": escape(padded[n]), "x": x, "y": y, **flags})
    ElementTree.indent(root)
    text = re.sub(BARE_AMPERSAND.replace("&", "&amp;", 1), "&", ElementTree.tostring(root, "unicode"))
    return f"<?xml version='1.0' encoding='UTF-8'?>\n{text}\n"
