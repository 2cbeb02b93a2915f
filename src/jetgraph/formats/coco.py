"""COCO keypoints. Keys of our own hold curves, scale and provenance."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..example import box_around
from ..pictures import read_header
from .annotation import Annotation
from .documents import json_text, member, numbers, optional_flag, optional_number, plain, stated_size, texts
from .locating import Locator, reference
from .notes import stated

# A keypoint's third number: 0 is not labelled, 1 labelled but hidden, 2 visible.
VISIBLE = 2


def read(document: dict, path: Path, locator: Locator) -> list[Annotation]:
    where = str(path)
    images = _by_id(document, "images", where)
    categories = _by_id(document, "categories", where)
    annotations = []
    for number, entry in enumerate(member(document, "annotations", list, where, required=True), 1):
        where = f"{path}, annotation {number}"
        keypoints = numbers(member(entry, "keypoints", list, where), 3, "keypoints", where)
        if entry.get("iscrowd") in (1, "1"):
            continue
        if (image := images.get(str(entry.get("image_id")))) is None:
            raise InputError(f"{where}: no image has its image_id; add the image, or remove the annotation.")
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
        locator.check_size(picture, stated_size(image, ("width", "height"), where), path)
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
            images[path]["width"], images[path]["height"] = header.stored_size if unrotated else header.size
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
