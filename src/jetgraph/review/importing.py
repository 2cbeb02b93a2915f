"""Annotations into the store. What a person did in the review is never overwritten."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..example import lie_outside
from ..files import name_from, read_bytes
from ..formats import Annotation, annotation_files, read_annotations
from ..formats.annotation import distinct, numbered
from ..pictures.folders import SUFFIXES, walk
from ..provenance import Provenance
from ..runtime.parallel import imap
from .folder import blank_marks, inspect
from .marks import Guess, Specimen, pick
from .store import ReviewFile


@dataclass(frozen=True)
class Imported:
    """Numbers of specimens."""

    accepted: int = 0
    open: int = 0
    """Those with points that a program placed."""
    kept: int = 0
    """Those that were edited in the review before, and stay as they are."""


def import_annotations(
    store: ReviewFile,
    folder: Path,
    listed: Sequence[str],
    path: Path,
    pictures: Path | None = None,
    unrotated: bool = False,
) -> Imported | None:
    """None if these very annotations were imported before. `listed` are the names of the pictures in `folder`."""
    settings, stored, _ = store.read()
    digest = hashlib.sha256(bytes([unrotated]))
    for file in annotation_files(path):
        digest.update(hashlib.sha256(file.name.encode(errors="surrogateescape") + read_bytes(file)).digest())
    if digest.hexdigest() in settings["imported"]:
        return None
    annotations = _read(path, folder, pictures, unrotated)
    by_picture: dict[Path, list[Annotation]] = {}
    for annotation in annotations:
        by_picture.setdefault(annotation.path.resolve(), []).append(annotation)
    for file, own in by_picture.items():
        if len(own) > 1 and not settings["all"]:
            raise InputError(f"{path}: {file} has {len(own)} specimens; pass --all to review several in a picture.")
    names, order = _landmarks(annotations, tuple(settings["names"]), path)
    by_file = {(folder / name).resolve(): name for name in listed}
    if not settings["names"]:  # pictures whose every landmark was removed again
        stored = {key: [old.reordered([-1] * len(names)) for old in saved] for key, saved in stored.items()}

    counts = {name: slot + 1 for name, slot in sorted(stored)}

    def convert(file: Path) -> list[Specimen]:
        name, own = by_file.get(file) or name_from(folder, file), by_picture[file]
        keys = [(name, slot) for slot in range(max(len(own), counts.get(name, 0)))]
        slots = [inspect(folder, key, stored.get(key, ()))[0] for key in keys]
        if any(one.marks and not one.marks.imported and one.marks.is_set for one in slots):
            return []
        converted = [_converted(one, new, order, path, file in by_file) for one, new in zip(slots, own, strict=False)]
        # An earlier file's further specimens may be among these under other numbers.
        return converted + [replace(one, marks=blank_marks(one, len(order))) for one in slots[len(own) :] if one.marks]

    converted = list(imap(convert, by_picture))
    taken = [one for slots in converted for one in slots]
    kept = sum(len(own) for own, slots in zip(by_picture.values(), converted, strict=True) if not slots)
    earlier = [Specimen(key[0], folder / key[0], marks=old, slot=key[1]) for key in stored for old in stored[key]]
    guesses = {one.key: one.guess for one in taken if one.guess}
    store.write({"names": names, "imported": [*settings["imported"], digest.hexdigest()]}, earlier + taken, guesses)
    return Imported(sum(one.is_accepted for one in taken), len(guesses), kept)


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


def _converted(one: Specimen, annotation: Annotation, order: list[int], path: Path, is_listed: bool) -> Specimen:
    """Points that a program placed are only a first guess, unless a person accepted them."""
    order = order if len(annotation.landmarks) else [-1] * len(order)
    points, origin = pick(annotation.landmarks, order), annotation.origin.reordered(order)
    known, curves = ~np.isnan(points[:, 0]), annotation.curves
    manual = origin.manual if annotation.provenance else known
    accepted = origin.accepted and bool(known.any() or annotation.provenance)
    is_drawn = origin.manual_curves and bool(curves)
    marks = guess = None
    if accepted or (is_listed and (manual.any() or annotation.units_per_pixel)):
        marks = replace(
            one.marks or blank_marks(one, len(order)),
            points=np.where((manual | accepted)[:, None], points, np.nan),
            provenance=Provenance(manual, accepted, manual_curves=is_drawn),
            imported=True,
            curves=curves if accepted or is_drawn else (),
            box=annotation.box if accepted else None,
            units_per_pixel=annotation.units_per_pixel,
        )
        if lie_outside(points[manual], marks.size).any():
            raise InputError(
                f"{path}: a point lies outside {annotation.path}, which is {marks.size[0]}×{marks.size[1]}; "
                "use the picture that was marked, at its original size."
            )
    if is_listed and not accepted and (known & ~manual).any():
        confidence = np.full(len(order), np.nan) if origin.confidence is None else origin.confidence
        guess = Guess(points, confidence, curves, True, origin.reliability or 0.0, file=one.stamp)
    return replace(one, marks=marks, guess=guess)
