"""Examples from any annotation format."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..example import Example, box_around, box_corners, check_orientation
from ..files import PathLike, read_bytes
from ..pictures import PartMap, describe, load_parts, picture_header
from ..pictures.folders import walk
from . import coco, csv, dlib, labelme, pts, stereomorph, tps
from .annotation import Annotation, check_total, merged_order
from .documents import read_json
from .locating import Locator, OptionalLocator, ShapeLocator, is_picture_file
from .tables import read_text

# A box this close to the points' own extent, in pixels, was computed from them and says nothing more.
DERIVED_BOX = 1.5

# 7, or LM7
NUMBERED = re.compile(r"([^0-9]*)([0-9]{1,9})")


def _read_json(path: Path, locator: Locator) -> list[Annotation]:
    document = read_json(path)
    if isinstance(document, dict) and "shapes" in document:
        return labelme.read(document, path, locator)
    if isinstance(document, dict) and "annotations" in document:
        return coco.read(document, path, locator)
    raise InputError(f"{path}: it is neither LabelMe ('shapes') nor COCO ('annotations'); export it as one of them.")


def _read_txt(path: Path, locator: Locator) -> list[Annotation]:
    start = read_bytes(path).removeprefix(BOM_UTF8).lstrip()
    if start.startswith(b"<shapes"):
        return stereomorph.read(read_text(path), path, locator)
    return (tps if re.match(rb"(?i)LM3?\s*=", start) else csv).read(path, locator)


READERS: dict[str, Callable[[Path, Locator], list[Annotation]]] = {
    ".tps": tps.read,
    ".csv": csv.read,
    ".tsv": csv.read,
    ".json": _read_json,
    ".xml": dlib.read,
    ".pts": pts.read,
    ".txt": _read_txt,
}


def read_examples(
    path: PathLike, pictures: PathLike | None = None, *, unrotated: bool = False, require_pictures: bool = False
) -> list[Example]:
    """Read the marked specimens in an annotation file, or in a folder of them.

    Parameters
    ----------
    path
        In any format of the manual. The suffix and the contents tell which.
    pictures
        The folder of the pictures. By default they are looked for beside the file and below it.
    unrotated
        The points were marked on the stored pixels, by a program that ignores EXIF orientation.
    require_pictures
        Report missing pictures now, and not when they are needed.

    Returns
    -------
    list of Example
        In the file's order and in the pixels of the upright pictures, which are not yet loaded. Specimens that a
        program placed are among them with `accepted` false; a `Model` passes over those.
    """
    annotations = read_annotations(path, pictures, unrotated=unrotated, require_pictures=require_pictures)
    marked = [annotation for annotation in annotations if len(annotation.points) or annotation.part_map]
    marked = marked or [replace(one, landmarks=np.empty((0, 2)), curves=()) for one in annotations if one.box]
    if not marked:
        raise InputError(f"{path}: it has no marked landmarks, boxes or parts; mark at least one picture.")
    for other in marked:
        if len(other.landmarks) != len(marked[0].landmarks):
            raise InputError(
                f"{path}: {describe(marked[0].picture)} has {len(marked[0].landmarks)} landmarks but "
                f"{describe(other.picture)} has {len(other.landmarks)}; give all the same ones, some as missing."
            )
    try:
        return [annotation.to_example() for annotation in marked]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_annotations(
    path: PathLike, pictures: PathLike | None = None, *, unrotated: bool = False, require_pictures: bool = False
) -> list[Annotation]:
    """Like `read_examples`, but every specimen, marked or not."""
    return _read(Locator(Path(path), None if pictures is None else Path(pictures), unrotated), require_pictures)


def read_shapes(path: PathLike) -> list[Annotation]:
    """`read_annotations` without the pictures. Where the file's y points up, it is negated and not subtracted."""
    return _read(ShapeLocator(Path(path), None, False))


def read_shown(path: PathLike, pictures: Path | None, unrotated: bool) -> list[Annotation]:
    """`read_annotations`, but as `read_shapes` for a specimen whose picture is missing."""
    return _read(OptionalLocator(Path(path), pictures, unrotated))


def _read(locator: Locator, require_pictures: bool = False) -> list[Annotation]:
    annotations = []
    for file in annotation_files(locator.source):
        for annotation in READERS[file.suffix.lower()](file, locator):
            picture = annotation.picture
            if isinstance(picture, Path) and (isinstance(locator, ShapeLocator) or not is_picture_file(picture)):
                if locator.needs_pixels and (require_pictures or locator.unrotated):
                    locator.add_missing(picture)
            else:
                annotation = _upright(annotation, locator.unrotated, file)
            annotations.append(_without_derived_box(annotation))
    locator.check_missing()
    return list(map(_in_numeric_order, _aligned(annotations, locator.source)))


def read_parts(path: PathLike, picture: Path | None = None) -> PartMap:
    """Parts from an indexed, grey or colour-coded picture, LabelMe's named areas, or `picture`'s polygons in COCO."""
    if Path(path).suffix.lower() != ".json":
        return load_parts(path)
    document = read_json(Path(path))
    if isinstance(document, dict) and "annotations" in document:
        return coco.read_parts(document, Path(path), picture)
    return labelme.read_parts(document, Path(path))


def is_annotation(path: Path) -> bool:
    """Whether this path names annotations, and not a picture."""
    return path.is_dir() or path.suffix.lower() in READERS


def annotation_files(path: Path) -> list[Path]:
    """The file itself or, in a folder, the files of the first of the one-picture formats that it holds."""
    if not path.is_dir():
        if path.suffix.lower() not in READERS:
            raise InputError(f"{path}: its format is unknown; annotations end in {', '.join(READERS)}.")
        return [path]
    if files := folder_annotations(path):
        return files
    raise InputError(f"{path}: the folder holds no annotation files; they end in {', '.join(READERS)}.")


def folder_annotations(folder: Path) -> list[Path]:
    """The files of the first format that a folder holds; none if it has only pictures."""
    by_format = (list(walk(folder, [suffix])) for suffix in (".pts", ".json", ".tps", ".csv", ".xml", ".tsv", ".txt"))
    return next(filter(None, by_format), [])


def moved(annotation: Annotation, move: Callable[[np.ndarray], np.ndarray]) -> Annotation:
    """The annotation with every coordinate passed through a flip or a quarter turn."""
    box = annotation.box and box_around(move(box_corners(annotation.box)))
    return replace(
        annotation, landmarks=move(annotation.landmarks), curves=tuple(map(move, annotation.curves)), box=box
    )


def _upright(annotation: Annotation, unrotated: bool, file: Path) -> Annotation:
    try:
        header = picture_header(annotation.picture)
    except InputError:
        if unrotated:
            raise
        return annotation  # a damaged picture is reported when it is used
    if unrotated:
        return moved(annotation, header.to_upright)
    check_orientation(annotation.points, header, f"{file}, picture {describe(annotation.picture)}")
    return annotation


def _without_derived_box(annotation: Annotation) -> Annotation:
    """COCO and dlib must have a box. Dropping one made from the points gives all formats the same example."""
    if annotation.box and len(annotation.points):
        gap = box_corners(annotation.box) - box_corners(box_around(annotation.points))
        if np.abs(gap).max() <= DERIVED_BOX:
            return replace(annotation, box=None)
    return annotation


def _aligned(annotations: list[Annotation], path: Path) -> list[Annotation]:
    """Bring files that each name their own landmarks, as LabelMe's do, into one order."""
    orders = {annotation.landmark_names for annotation in annotations}
    if not path.is_dir() or len(orders) < 2 or any(a.landmark_names is None and len(a.landmarks) for a in annotations):
        return annotations
    names = merged_order((annotation.names for annotation in annotations), path)
    check_total(len(annotations), len(names), path)
    return [annotation.reordered(names) for annotation in annotations]


def _in_numeric_order(annotation: Annotation) -> Annotation:
    """Programs list numbered landmarks as text (1, 10, 2) or as they were drawn, but TPS knows them by position."""
    names = _sorted_if_numbered(annotation.names)
    return annotation if names == annotation.names else annotation.reordered(names)


@lru_cache(1)  # a file's specimens share their names
def _sorted_if_numbered(names: tuple[str, ...]) -> tuple[str, ...]:
    numbered = {name: found for name in names if (found := NUMBERED.fullmatch(name))}
    if len(numbered) < len(names) or len({found[1] for found in numbered.values()}) != 1:
        return names
    return tuple(sorted(names, key=lambda name: int(numbered[name][2])))
