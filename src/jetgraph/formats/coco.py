"""COCO keypoints, and polygons as parts. Keys of our own hold curves, scale and provenance."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..example import box_around
from ..files import match_names
from ..pictures import Header, PartMap, read_header
from .annotation import Annotation
from .areas import Area, paint
from .documents import json_text, member, numbers, optional_flag, optional_number, plain, stated_size, texts
from .locating import Locator, marked_size, reference
from .notes import stated

# A keypoint's third number: 0 is not labelled, 1 labelled but hidden, 2 visible.
VISIBLE = 2

SIZE_KEYS = ("width", "height")

# Of all the maps of parts from one file. A data set past this gives only its boxes, and needs no memory for maps.
MAX_PART_PIXELS = 250_000_000


def read(document: dict, path: Path, locator: Locator) -> list[Annotation]:
    """Without keypoints, polygons are parts. Those of several categories in a picture make up one specimen."""
    annotations = _specimens(document, path, locator)
    if any(len(annotation.landmarks) for annotation in annotations) or not (areas := _areas(document, path)):
        return annotations
    labels = {area.label for outlines in areas for area in outlines}
    groups = defaultdict(list)
    for number, annotation in enumerate(annotations):
        groups[annotation.path, number if len(labels) == 1 else 0].append(number)
    sizes = {picture: locator.size(picture) for picture, _ in groups}
    if sum(np.prod(sizes[picture] or 0) for picture, _ in groups) > MAX_PART_PIXELS:
        return annotations
    specimens = []
    for (picture, _), members in groups.items():
        specimen, outlines = annotations[members[0]], [area for number in members for area in areas[number]]
        if not (sizes[picture] and outlines):
            specimens += [annotations[number] for number in members]
            continue
        header = read_header(picture, str(picture))
        part_map = _paint(outlines, labels, header if locator.unrotated else Header(header.size), path)
        specimens.append(replace(specimen, box=specimen.box if len(members) == 1 else None, part_map=part_map))
    return specimens


def read_parts(document: dict, path: Path, picture: Path | None) -> PartMap:
    """The polygons of this picture, or of the only one that the file has."""
    by_picture: dict[tuple[str, tuple[int, int] | None], list[Area]] = defaultdict(list)
    if not (areas := _areas(document, path)):
        raise InputError(f"{path}: its areas are missing or run-length coded; export them as polygons.")
    for (_, image, where), outlines in zip(_entries(document, path), areas, strict=True):
        by_picture[member(image, "file_name", str, where, required=True), stated_size(image, SIZE_KEYS, where)] += (
            outlines
        )
    meant = match_names((name for name, _ in by_picture), path.parent, [picture] if picture else [])
    keys = [key for key in by_picture if meant[key[0]] or len(by_picture) == 1]
    if len(keys) != 1:
        raise InputError(f"{path}: {len(keys)} of its images are called {picture}; give a picture that it names once.")
    if not (size := keys[0][1]):
        raise InputError(f"{path}: the image {keys[0][0]} has no size; add its width and height.")
    return _paint(by_picture[keys[0]], {area.label for outlines in areas for area in outlines}, Header(size), path)


def _entries(document: dict, path: Path) -> list[tuple[dict, dict, str]]:
    """The annotations of single objects, each with its image and its place in the file."""
    images, entries = _by_id(document, "images", str(path)), []
    for number, entry in enumerate(member(document, "annotations", list, str(path), required=True), 1):
        where = f"{path}, annotation {number}"
        if not isinstance(entry, dict) or str(entry.get("image_id")) not in images:
            raise InputError(f"{where}: no image has its image_id; add the image, or remove the annotation.")
        if entry.get("iscrowd") not in (1, "1"):
            entries.append((entry, images[str(entry.get("image_id"))], where))
    return entries


def _areas(document: dict, path: Path) -> list[list[Area]]:
    """Each entry's polygons. Nothing if there are none, or if a run-length coded area would be left out."""
    categories, areas = _by_id(document, "categories", str(path)), []
    for entry, _, where in _entries(document, path):
        category, polygons = str(entry.get("category_id")), entry.get("segmentation") or []
        if not isinstance(polygons, list):
            return []
        label = str(categories.get(category, {}).get("name") or category)
        rings = (ring for ring in polygons if isinstance(ring, list) and ring)
        areas.append([Area(label, numbers(ring, 2, "segmentation", where)) for ring in rings])
    return areas if any(areas) else []


def _paint(areas: list[Area], labels: set[str], header: Header, path: Path) -> PartMap:
    """COCO has no order of drawing, so small polygons lie on top of large ones."""
    return paint(sorted(areas, key=lambda area: -np.ptp(area.points, axis=0).prod()), labels, header, path)


def _specimens(document: dict, path: Path, locator: Locator) -> list[Annotation]:
    categories, annotations = _by_id(document, "categories", str(path)), []
    for entry, image, where in _entries(document, path):
        keypoints = numbers(member(entry, "keypoints", list, where), 3, "keypoints", where)
        names = texts(categories.get(str(entry.get("category_id")), {}), "keypoints", where)
        if names and len(keypoints) not in (0, len(names)):
            raise InputError(f"{where}: it has {len(keypoints)} keypoints for {len(names)} names; correct one list.")
        boxes = numbers(member(entry, "bbox", list, where), 4, "bbox", where).tolist()
        confidence, manual = (_per_point(entry, key, len(keypoints), where) for key in ("confidence", "manual"))
        is_missing = ~(keypoints[:, 2:] > 0) | np.isnan(keypoints).any(axis=1, keepdims=True)
        landmarks = np.where(is_missing, np.nan, keypoints[:, :2])
        provenance = stated(
            landmarks,
            None if manual is None else manual > 0,
            optional_flag(entry, "accepted"),
            confidence,
            optional_number(entry, "score", where),
            optional_flag(entry, "manual_curves"),
        )
        picture = locator.path(member(image, "file_name", str, where, required=True), path)
        locator.check_size(picture, stated_size(image, SIZE_KEYS, where), path)
        annotations.append(
            Annotation(
                picture,
                landmarks,
                tuple(names) if names and len(keypoints) else None,
                tuple(numbers(curve, 2, "curves", where) for curve in member(entry, "curves", list, where)),
                tuple(boxes[0]) if boxes and any(boxes[0]) and not np.isnan(boxes).any() else None,
                optional_number(entry, "units_per_pixel", where),
                provenance,
            )
        )
    return annotations


def _by_id(document: dict, key: str, where: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for entry in member(document, key, list, where):
        if not isinstance(entry, dict) or entries.setdefault(str(entry.get("id")), entry) != entry:
            raise InputError(f"{where}: each of its {key} must be an object with an id of its own; correct them.")
    return entries


def _per_point(entry: dict, key: str, count: int, where: str) -> np.ndarray | None:
    values = entry.get(key)
    return numbers(values, 1, key, where)[:, 0] if isinstance(values, list) and len(values) == count else None


def write(annotations: Sequence[Annotation], folder: Path, unrotated: bool) -> str:
    images: dict[Path, dict[str, Any]] = {}
    for path in dict.fromkeys(annotation.path for annotation in annotations):
        images[path] = {"id": len(images) + 1, "file_name": reference(path, folder)}
        if path.is_file():
            header = read_header(path, str(path))
            images[path]["width"], images[path]["height"] = marked_size(header, unrotated)
    entries = [
        {"id": number, "image_id": images[annotation.path]["id"], "category_id": 1, **_entry(annotation)}
        for number, annotation in enumerate(annotations, 1)
    ]
    category = {"id": 1, "name": "object", "keypoints": annotations[0].names, "skeleton": []}
    return json_text({"info": {}, "images": list(images.values()), "annotations": entries, "categories": [category]})


def _entry(annotation: Annotation) -> dict[str, Any]:
    box = annotation.box or (box_around(annotation.points) if len(annotation.points) else (0, 0, 0, 0))
    points = plain(annotation.landmarks)
    optional: dict[str, Any] = {
        "curves": [plain(curve) for curve in annotation.curves] or None,
        "units_per_pixel": annotation.units_per_pixel,
    }
    if origin := annotation.provenance:
        optional |= {
            "confidence": None if origin.confidence is None else plain(origin.confidence),
            "manual": origin.manual.tolist(),
            "manual_curves": origin.manual_curves if annotation.curves else None,
            "accepted": origin.accepted,
            "score": None if origin.reliability is None else float(origin.reliability),
        }
    return {
        "keypoints": [value for x, y in points for value in ((0, 0, 0) if x is None else (x, y, VISIBLE))],
        "num_keypoints": sum(x is not None for x, _ in points),
        "bbox": plain(box),
        "area": round(box[2] * box[3], 4),
        "iscrowd": 0,
        **{key: value for key, value in optional.items() if value is not None},
    }
