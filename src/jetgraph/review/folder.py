"""The pictures of a study's folder, and which of the stored marks are theirs."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import open_input
from ..pictures import load_pixels, picture_header
from ..pictures.planes import chosen_plane
from ..provenance import Provenance
from .marks import Guess, Key, SavedMarks, Specimen


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path`, with links followed, lies in `folder`, which is resolved."""
    return Path(os.path.realpath(path)).is_relative_to(folder)


def check_inside(path: Path, folder: Path) -> None:
    if not is_inside(path, folder):
        raise InputError(f"{path}: it is a link that leads out of {folder}; copy the file itself into that folder.")


def inspect(folder: Path, key: Key, saved: Sequence[SavedMarks], guess: Guess | None = None) -> list[Specimen]:
    """The picture of this name, then one for each other picture that was marked under it.

    A file that cannot be used comes with its problem. Of one that has no marks, only the header is read.
    """
    name, slot = key
    path = folder / name
    stamp = file_stamp(path)
    try:
        size = picture_header(path).size
        marks = _own_marks(path, [marks for marks in saved if marks.size == size])
        guess = guess if guess and guess.file in ("", stamp) else None
        present = Specimen(name, path, size, stamp, None, marks, guess, marks.version if marks else len(saved))
    except (InputError, OSError) as error:
        present = Specimen(name, path, None, stamp, str(error), saved[-1] if saved else None, version=len(saved) - 1)
    problem = f"{path}: it is not the picture that was marked; put the original back, or mark this one."
    earlier = (marks for marks in saved if marks.version != present.version)
    others = (Specimen(name, path, problem=problem, marks=marks) for marks in earlier)
    return [replace(one, slot=slot) for one in (present, *others)]


def _own_marks(path: Path, saved: list[SavedMarks]) -> SavedMarks | None:
    """Pixels are decoded only if the file has changed, as it also does when a keyword is added."""
    if not saved:
        return None
    file = _file_digest(path)
    for marks in saved:
        if marks.file_digest == file:
            return marks
    pixels = _pixel_digest(path)
    for marks in saved:
        if marks.pixel_digest in (pixels, ""):
            return replace(marks, file_digest=file, pixel_digest=pixels)
    return None


def blank_marks(specimen: Specimen, count: int) -> SavedMarks:
    """Marks with no point yet, tied to the picture as it is."""
    path = specimen.path
    if specimen.size is None:
        raise InputError(specimen.problem)
    digests = _file_digest(path), _pixel_digest(path)
    if file_stamp(path) != specimen.stamp:
        raise InputError(f"{path}: it has changed since the review started; start the review again.")
    points = np.full((count, 2), np.nan)
    return SavedMarks(specimen.size, *digests, specimen.version, points, Provenance(np.zeros(count, bool)))


def file_stamp(path: Path) -> str:
    """Empty if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


def _file_digest(path: Path) -> str:
    """With the page, since another page of a stack is another picture. Another channel is not."""
    with open_input(path) as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    return f"{digest} {chosen_plane().get('page', 1)}"


def _pixel_digest(path: Path) -> str:
    try:
        return hashlib.sha256(np.ascontiguousarray(load_pixels(path)).data).hexdigest()
    except InputError:  # reported when the picture is shown or placed
        return ""
