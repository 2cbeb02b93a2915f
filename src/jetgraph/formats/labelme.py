"""LabelMe: one JSON file a picture. Points are landmarks, lines are curves, and areas are parts or the box."""

import base64
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..example import box_around, box_corners, check_point_count
from ..pictures import Header, PartMap, Picture, decode, load_mask, picture_header, read_header
from .annotation import Annotation, Point, columns, distinct, merged_order
from .areas import FARTHEST, Area, paint
from .documents import json_text, member, numbers, optional_flag, optional_number, plain, stated_size, texts
from .locating import Locator, marked_size, reference
from .notes import read_note, write_note

POINTS, LINES = ("point", "points"), ("line", "linestrip")
AREAS = ("polygon", "rectangle", "oriented_rectangle", "circle", "mask")

SIZE_KEYS = ("imageWidth", "imageHeight")


@dataclass(frozen=True)
class _Shape:
    kind: str
    label: str
    group: str
    points: np.ndarray
    entry: dict


def read(document: dict, path: Path, locator: Locator) -> list[Annotation]:
    where = str(path)
    shapes = [_shape(entry, where) for entry in member(document, "shapes", list, where, required=True)]
    check_point_count(sum(len(shape.points) for shape in shapes if shape.kind not in AREAS), where)
    picture = _picture(document, path, locator)
    locator.check_size(picture, stated_size(document, SIZE_KEYS, str(path)), path)
    areas = [shape for shape in shapes if shape.kind in AREAS]
    groups = defaultdict(list)
    for shape in shapes:
        if shape.kind not in AREAS:
            groups[shape.group].append(shape)
    # Rectangles are boxes where there is one a specimen; among other areas they are parts.
    boxes = {shape.group if len(areas) > 1 else next(iter(groups), "None"): shape for shape in areas}
    are_boxes = all(shape.kind == "rectangle" for shape in areas) and len(boxes) == len(areas)
    if not are_boxes or (len(areas) > 1 and set(boxes) != set(groups)):
        boxes = {}
    part_map = None
    if areas and not boxes:
        header = picture_header(picture)
        part_map = _draw(areas, header if locator.unrotated else Header(header.size), path)
    points = {group: _landmarks(members, where) for group, members in (groups or {"None": []}).items()}
    # Our own list keeps the place of missing landmarks, unless the points have been renamed since.
    listed = texts(document, "landmarkNames", where)
    is_current = all(set(marked) <= set(listed) for marked in points.values())
    order = listed if is_current else merged_order(points.values(), path)
    annotations = {
        group: Annotation(
            picture,
            **columns(marked, order),
            curves=tuple(shape.points for shape in groups[group] if shape.kind in LINES),
            box=box_around(boxes[group].points) if group in boxes else None,
            units_per_pixel=optional_number(document, "unitsPerPixel", where),
            part_map=part_map,
        )
        for group, marked in points.items()
    }
    return [_with_note(annotation, group, document, where) for group, annotation in annotations.items()]


def _with_note(annotation: Annotation, group: str, document: dict, where: str) -> Annotation:
    """The note has what shapes cannot say. A person can overrule it by ticking the picture's flag `accepted`."""
    note = member(member(document, "notes", dict, where), group, str, where)
    if (noted := read_note(note, annotation.landmarks)[1]) is None:
        return annotation
    manual = np.where(np.isnan(annotation.landmarks[:, 0]), noted.manual, annotation.origin.manual)
    is_ticked = bool(optional_flag(member(document, "flags", dict, where), "accepted"))
    return replace(annotation, provenance=replace(noted, manual=manual, accepted=noted.accepted or is_ticked))


def read_parts(document: Any, path: Path) -> PartMap:
    """Every area as a part, a lone rectangle too. The picture is not needed."""
    shapes = [_shape(entry, str(path)) for entry in member(document, "shapes", list, str(path), required=True)]
    areas = [shape for shape in shapes if shape.kind in AREAS]
    if not areas:
        raise InputError(f"{path}: it has no polygons or other areas; draw one around each part.")
    size = stated_size(document, SIZE_KEYS, str(path))
    return _draw(areas, Header(size or picture_header(_picture(document, path, Locator(path, None, False))).size), path)


def _shape(entry: Any, where: str) -> _Shape:
    kind = member(entry, "shape_type", str, where) or "polygon"
    points = numbers(member(entry, "points", list, where, required=True), 2, "points", where)
    label = str(entry.get("label") or "")
    if kind not in (*POINTS, *LINES, *AREAS):
        raise InputError(f"{where}: the shape {label!r} is of the unknown type {kind!r}; redraw it as a polygon.")
    if len(points) < (1 if kind not in AREAS else 2) or not (np.abs(points) < FARTHEST).all():
        raise InputError(f"{where}: the {kind} {label!r} lacks points, or has impossible ones; redraw it.")
    return _Shape(kind, label, str(entry.get("group_id")), points, entry)


def _landmarks(shapes: list[_Shape], where: str) -> dict[str, Point]:
    marks = [(shape, point) for shape in shapes if shape.kind in POINTS for point in shape.points]
    flags = [member(shape.entry, "flags", dict, where).get("manual") for shape, _ in marks]
    return {
        name: Point(x, y, manual=flag if isinstance(flag, bool) else None)
        for name, (_, (x, y)), flag in zip(distinct([shape.label for shape, _ in marks]), marks, flags, strict=True)
    }


def _embedded(parent: dict, key: str, where: str) -> np.ndarray:
    try:
        contents = base64.b64decode(member(parent, key, str, where))
    except ValueError as error:
        raise InputError(f"{where}: its {key!r} is damaged; save the file again in LabelMe.") from error
    return decode(contents, f"{where} ({key})").pixels


def _picture(document: dict, path: Path, locator: Locator) -> Picture:
    name = locator.current_name(member(document, "imagePath", str, str(path)), path, "landmarkNames" in document)
    if found := locator.find(name, path):
        return found
    return _embedded(document, "imageData", str(path)) if document.get("imageData") else locator.path(name, path)


def _draw(shapes: list[_Shape], header: Header, path: Path) -> PartMap:
    masks = (load_mask(_embedded(one.entry, "mask", str(path))) if one.kind == "mask" else None for one in shapes)
    areas = [Area(shape.label, shape.points, shape.kind, mask) for shape, mask in zip(shapes, masks, strict=True)]
    return paint(areas, (area.label for area in areas), header, path)


def write(annotations: list[Annotation], folder: Path, unrotated: bool) -> str:
    """One picture's specimens."""
    path, names = annotations[0].path, distinct(annotations[0].names)
    header = read_header(path, str(path))
    shapes, notes = [], {}
    for number, annotation in enumerate(annotations, 1):
        group = number if len(annotations) > 1 else None
        if annotation.provenance:
            notes[str(group)] = write_note(annotation.provenance)
        for n in np.flatnonzero(~np.isnan(annotation.landmarks[:, 0])).tolist():
            flags = {"manual": bool(annotation.provenance.manual[n])} if annotation.provenance else {}
            shapes.append(_entry("point", names[n], annotation.landmarks[n : n + 1], group, flags))
        for n, curve in enumerate(annotation.curves, 1):
            if len(marked := curve[~np.isnan(curve[:, 0])]):
                shapes.append(_entry("linestrip", f"curve {n}", marked, group, {}))
        if annotation.box:
            shapes.append(_entry("rectangle", "object", box_corners(annotation.box), group, {}))
    width, height = marked_size(header, unrotated)
    document: dict[str, Any] = {"version": "5.0.0", "flags": {}, "shapes": shapes, "imagePath": reference(path, folder)}
    document |= {"imageData": None, "imageHeight": height, "imageWidth": width, "landmarkNames": names}
    if not all(annotation.origin.accepted for annotation in annotations):
        document["flags"] = {"accepted": False, "doubtful": any(one.is_unusable for one in annotations)}
    optional = {"unitsPerPixel": annotations[0].units_per_pixel, "notes": notes}
    return json_text(document | {key: value for key, value in optional.items() if value})


def _entry(kind: str, label: str, points: np.ndarray, group: int | None, flags: dict[str, bool]) -> dict[str, Any]:
    return {"label": label, "points": plain(points), "group_id": group, "shape_type": kind, "flags": flags}
