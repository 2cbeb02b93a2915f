"""Annotations into the store. What a person did in the review is never overwritten."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..example import lie_outside
from ..files import read_bytes
from ..formats import Annotation, annotation_files, read_annotations
from ..formats.annotation import distinct, numbered
from ..pictures import picture_header
from ..pictures.folders import SUFFIXES, walk
from .folder import name_in
from .marks import Guess, Marks
from .store import Store


@dataclass(frozen=True)
class Imported:
    """Numbers of pictures."""

    accepted: int = 0
    open: int = 0
    """Those with points that a program placed."""
    kept: int = 0
    """Those that were edited in the review before, and stay as they are."""


def import_annotations(
    store: Store, folder: Path, listed: Sequence[str], path: Path, pictures: Path | None = None, unrotated: bool = False
) -> Imported | None:
    """None if these very annotations were imported before. `listed` are the names of the pictures in `folder`."""
    settings, stored, _ = store.read()
    digest = hashlib.sha256(bytes([unrotated]))
    for file in annotation_files(path):
        digest.update(hashlib.sha256(file.name.encode(errors="surrogateescape") + read_bytes(file)).digest())
    if digest.hexdigest() in settings["imported"]:
        return None
    annotations = _read(path, folder, pictures, unrotated)
    names, order = _landmarks(annotations, tuple(settings["names"]), path)
    by_file = {(folder / name).resolve(): name for name in listed}
    latest = max((marks.accepted for marks in stored.values()), default=0)
    marks, guesses, counts = {}, {}, Counter[str]()
    for number, annotation in enumerate(annotations, latest + 1):
        file = annotation.path.resolve()
        name = by_file.get(file) or name_in(folder, file)
        if name in stored and not stored[name].imported and stored[name].settled.any():
            counts["kept"] += 1
            continue
        new, guess = _converted(annotation, order, number, path)
        if new.accepted or (file in by_file and (new.manual.any() or new.units_per_pixel)):
            marks[name] = new
        if guess and file in by_file:
            guesses[name] = guess
        counts["accepted" if new.accepted else "open"] += bool(new.accepted or name in guesses)
    if not settings["names"]:  # pictures whose every landmark was removed again
        marks = {name: old.resized(0, len(names)) for name, old in stored.items()} | marks
    store.write({"names": names, "imported": [*settings["imported"], digest.hexdigest()]}, marks, guesses)
    return Imported(**counts)


def _read(path: Path, folder: Path, pictures: Path | None, unrotated: bool) -> list[Annotation]:
    try:
        annotations = read_annotations(path, pictures, unrotated=unrotated, require_pictures=True)
    except InputError:
        # Annotations that are kept apart from all pictures can only mean those under review.
        if pictures or any(walk(path if path.is_dir() else path.parent, SUFFIXES, recursive=False)):
            raise
        annotations = read_annotations(path, folder, unrotated=unrotated, require_pictures=True)
    if not all(isinstance(annotation.picture, Path) for annotation in annotations):
        raise InputError(f"{path}: a picture exists only inside the annotations; put its file beside them.")
    for file, count in Counter(annotation.path.resolve() for annotation in annotations).items():
        if count > 1:
            raise InputError(
                f"{path}: {file} has {count} specimens, and a review holds one a picture; crop them apart."
            )
    return annotations


def _landmarks(annotations: list[Annotation], ours: tuple[str, ...], path: Path) -> tuple[tuple[str, ...], list[int]]:
    """The review's names, and where the file has each."""
    kinds = {annotation.names for annotation in annotations if len(annotation.landmarks)}
    if not kinds:
        raise InputError(f"{path}: it has no landmarks; leave it out, and mark the first picture in the review.")
    if len(kinds) > 1:
        raise InputError(f"{path}: its pictures differ in their landmarks; give all the same ones, some as missing.")
    theirs = distinct(kinds.pop())
    if not ours or theirs == numbered(len(ours)):
        return ours or theirs, list(range(len(theirs)))
    if sorted(theirs) != sorted(ours):
        raise InputError(
            f"{path}: its {len(theirs)} landmarks are not the {len(ours)} that this review has, by name; "
            "make them agree, or start another review with --store."
        )
    return ours, list(map(theirs.index, ours))


def _converted(annotation: Annotation, order: list[int], number: int, path: Path) -> tuple[Marks, Guess | None]:
    """A person's points are accepted. Those that a program placed are only a first guess."""
    size, has_points = picture_header(annotation.path).size, len(annotation.landmarks) > 0
    points = annotation.landmarks[order] if has_points else np.full((len(order), 2), np.nan)
    known, origin = ~np.isnan(points[:, 0]), annotation.origin.reordered(order if has_points else [-1] * len(order))
    manual = origin.manual if annotation.provenance else known
    if lie_outside(points[manual], size).any():
        raise InputError(
            f"{path}: a point lies outside {annotation.path}, which is {size[0]}×{size[1]}; "
            "use the picture that was marked, at its original size."
        )
    scale, curves = annotation.units_per_pixel, annotation.curves
    drawn = curves if origin.manual_curves else ()
    if origin.accepted and (known.any() or annotation.provenance):
        return Marks(size, points, manual, number, True, curves, bool(drawn), annotation.box, scale), None
    marks = Marks(size, np.where(manual[:, None], points, np.nan), manual, 0, True, drawn, bool(drawn), None, scale)
    confidence = np.full(len(order), np.nan) if origin.confidence is None else origin.confidence
    return marks, Guess(points, confidence, curves, True, origin.reliability or 0.0) if (
        known & ~manual
    ).any() else None
