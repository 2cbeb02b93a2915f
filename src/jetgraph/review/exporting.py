"""A study's landmarks into an annotation file."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import check_outputs
from ..formats import Annotation, choose_format, describe_left_out, landmark_files, write_annotations
from ..formats.annotation import numbered
from ..formats.writing import HOLD_CURVES, HOLD_SCALE
from ..provenance import Provenance
from .folder import check_inside, name_in
from .marks import Specimen
from .study import Study

# For the page: each format's title, and what is added to the name. Those without a suffix make a folder.
CHOICES = {
    "tps": ("TPS", ".tps"),
    "csv": ("CSV, a row for each point", ".csv"),
    "csv-wide": ("CSV, a row for each picture", ".csv"),
    "imagej": ("ImageJ results table", ".csv"),
    "coco": ("COCO keypoints", ".json"),
    "dlib": ("dlib XML (whole pixels)", ".xml"),
    "labelme": ("LabelMe, a file for each picture", ""),
    "pts": ("ibug .pts, a file for each picture", ""),
    "stereomorph": ("StereoMorph, a file for each picture", ""),
    "deeplabcut": ("DeepLabCut", ".csv"),
}

PLAIN_NAME = re.compile(r'[^.\x00-\x1f/\\:*?"<>|][^\x00-\x1f/\\:*?"<>|]{0,99}')


class Exists(InputError):
    """The export would replace a file, which it may do once the user agrees."""


def path_in_folder(study: Study, name: str, format: str) -> Path:
    """Where the page's export goes. The page can write only beside the pictures."""
    suffix = CHOICES[choose_format(name, format)][1]
    if not PLAIN_NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name the export; give a plain file name, with no folder.")
    path = study.folder / (name if name.lower().endswith(suffix) else name + suffix)
    for file in landmark_files(path, [one.path for one in study.specimens], format).values():
        check_inside(file, study.folder)
    return path


def export(
    study: Study,
    path: Path,
    format: str | None = None,
    *,
    accepted_only: bool = False,
    units_per_pixel: float | None = None,
    unrotated: bool = False,
    force: bool = False,
    inputs: Sequence[Path] = (),
) -> list[str]:
    """Write the landmarks, never over `inputs`, and return what the user should know about the result."""
    format = choose_format(path, format)
    if units_per_pixel is not None and not 0 < units_per_pixel < math.inf:
        raise InputError(f"The scale is {units_per_pixel}; give a positive number of units per pixel.")
    with study.changed:
        names, waiting = study.names, 0 if accepted_only else len(study.waiting())
        wanted = [one for one in study.specimens if one.is_accepted or not accepted_only]
    chosen = [one for one in wanted if one.size and (one.marks or not one.problem)]
    if not names or not chosen:
        raise InputError("There is nothing to export yet; mark a picture and accept it.")
    annotations = [_annotation(one, names, units_per_pixel) for one in chosen]
    unscaled = sum(annotation.units_per_pixel is None for annotation in annotations)
    if unscaled:  # a mixture would pass pixels for millimetres
        annotations = [replace(annotation, units_per_pixel=None) for annotation in annotations]
    files = set(landmark_files(path, [annotation.path for annotation in annotations], format).values())
    check_outputs(files, [*inputs, study.store.path, *(one.path for one in study.specimens)], force=True)
    if not force and any(file.exists() for file in files):
        raise Exists(f"{path}: it exists; choose another name, or replace it (--force on the command line).")
    left_out = write_annotations(path, annotations, format, unrotated=unrotated, force=True)
    accepted = sum(one.is_accepted for one in chosen)
    absent = sum(not one.is_accepted and not (one.guess and one.guess.found) for one in chosen)
    remarks = {
        f"Wrote {path}.": True,
        f"Pictures: {accepted} accepted, {len(chosen) - accepted} not yet.": True,
        f"Unreadable, and left out: {len(wanted) - len(chosen)}.": len(chosen) < len(wanted),
        f"Not found, and written with missing points: {absent}.": absent and not left_out,
        f"Not yet placed with the latest examples: {waiting}. Export again when they are.": waiting,
        f"It is in pixels, since not all pictures have a scale. Without one: {unscaled}.": 0 < unscaled < len(chosen),
        "It is in pixels: this format cannot hold a scale.": not unscaled and format not in HOLD_SCALE,
        "This format cannot hold the curves.": any(one.curves for one in annotations) and format not in HOLD_CURVES,
        describe_left_out(path, left_out): left_out,
    }
    return [remark for remark, applies in remarks.items() if applies]


def _annotation(specimen: Specimen, names: tuple[str, ...], units_per_pixel: float | None) -> Annotation:
    marks, guess, count = specimen.marks, specimen.guess, len(names)
    result = Annotation(
        Path(
            name_in(Path.cwd(), specimen.path)
        ),  # a relative path is written relative to the file, which can then move
        np.full((count, 2), np.nan),
        None if names == numbered(count) else names,
        units_per_pixel=(marks and marks.units_per_pixel) or units_per_pixel,
    )
    origin = Provenance(np.zeros(count, bool), False, np.full(count, np.nan), 0.0)
    if guess:  # where the object was not found, points are missing and never guessed
        kept = 1.0 if guess.found else np.nan
        result = replace(result, landmarks=guess.points * kept, curves=tuple(curve * kept for curve in guess.curves))
        origin = replace(origin, confidence=guess.confidence * kept, reliability=guess.reliability)
    if marks is None:
        return replace(result, provenance=origin)
    confidence = np.where(marks.settled, marks.points[:, 0] * 0 + 1, origin.confidence)  # type: ignore[arg-type]
    reliability = 1.0 if marks.accepted else origin.reliability
    return replace(
        result,
        landmarks=np.where(marks.settled[:, None], marks.points, result.landmarks),
        curves=marks.curves or result.curves,
        box=marks.box,
        provenance=Provenance(marks.manual, bool(marks.accepted), confidence, reliability, marks.manual_curves),
    )
