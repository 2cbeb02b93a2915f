"""A study's landmarks into an annotation file."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..files import check_outputs, name_from
from ..formats import (
    Annotation,
    choose_format,
    describe_left_out,
    landmark_files,
    sliders_file,
    write_annotations,
    write_sliders,
)
from ..formats.annotation import numbered
from ..formats.writing import HOLD_CURVES, HOLD_SCALE, HOLD_SEVERAL
from ..morphometrics.curves import Semilandmarks, have_curves
from ..pictures.folders import SUFFIXES, natural_key
from ..provenance import Provenance
from .folder import check_inside
from .marks import Guess, Specimen
from .numbering import numbers_of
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
    if study.parts:
        return study.folder / name
    path = study.folder / (name if name.lower().endswith(suffix) else name + suffix)
    for file in sliders_file(path), *landmark_files(path, [one.path for one in study.specimens], format).values():
        check_inside(file, study.folder)
    return path


def export(
    study: Study,
    path: Path,
    format: str | None = None,
    *,
    accepted_only: bool = False,
    units_per_pixel: float | None = None,
    semilandmarks: Sequence[int] | None = None,
    unrotated: bool = False,
    force: bool = False,
    inputs: Sequence[Path] = (),
) -> list[str]:
    """Write the landmarks, never over `inputs` or a picture, and return what the user should know about the result."""
    format = choose_format(path, format)
    if study.every and format not in HOLD_SEVERAL:
        raise InputError(f"{format} holds one specimen a picture; choose from {', '.join(HOLD_SEVERAL)}.")
    with study.changed:
        check_ready(study, accepted_only, units_per_pixel)
        rulers, bunch = study.rulers, study.bunch
        names = study.names
        numbers, wanted, first = {}, [], {}
        for name, indices in study.indices.items():
            slots = study.slots(indices[0])
            first[name] = slots[0]
            for slot, number in numbers_of(slots).items():
                numbers[name, slot] = number if study.every else None
                wanted += [slots[slot]] * (slots[slot].is_accepted or not accepted_only)
    chosen = [one for one in wanted if one.size and (one.marks or not one.problem)]
    chosen.sort(key=lambda one: list(map(natural_key, one.name.split("/"))))  # late arrivals too
    if not names or not chosen:
        raise InputError("There is nothing to export yet; mark a picture and accept it.")
    scales = [rulers.scale_of(first[one.name]) or units_per_pixel for one in chosen]
    unscaled = {one.name: None for one, scale in zip(chosen, scales, strict=True) if scale is None}
    # The scales that came with a few imported examples were never meant for the study, which is then in pixels.
    is_measured = bool(rulers.members) or any(one.marks and one.marks.ruler for one in first.values())
    has_scale, is_mixed = is_measured or not unscaled, is_measured and unscaled and format in HOLD_SCALE
    annotations = [
        replace(_annotation(one, names, scale if has_scale else None), specimen=numbers[one.key])
        for one, scale in zip(chosen, scales, strict=True)
    ]
    files = set(landmark_files(path, [annotation.path for annotation in annotations], format).values())
    spaced, sliders = None, sliders_file(path)
    if semilandmarks is not None:
        if not have_curves(examples := bunch.examples):
            raise InputError("Semilandmarks need curves; draw one in the review, and accept its picture.")
        spaced = Semilandmarks(examples, semilandmarks)
        annotations, files = list(map(spaced.add, annotations)), {*files, sliders}
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"{path}: that is a picture's name; choose another for the landmarks.")
    check_targets(study, files, inputs, force)
    left_out = write_annotations(path, annotations, format, unrotated=unrotated, force=True)
    if spaced:
        write_sliders(sliders, spaced.sliders)
    lacking = sum(
        one.is_accepted and len(one.marks.curves) < bunch.curves for one in chosen if one.marks and one.marks.known
    )
    accepted = sum(one.is_accepted for one in chosen)
    absent = sum(not one.is_accepted and not (one.guess and one.guess.found) for one in chosen)
    remarks = {
        f"Wrote {path}.": True,
        f"Wrote the semilandmarks' neighbours to {sliders}.": spaced,
        f"Accepted without one of the curves: {lacking}. Reopen them to have it placed.": lacking,
        f"{'Specimens' if study.every else 'Pictures'}: {accepted} accepted, {len(chosen) - accepted} not yet.": True,
        f"Unreadable, and left out: {len(wanted) - len(chosen)}.": len(chosen) < len(wanted),
        f"Not found, and written with missing points: {absent}.": absent and not left_out,
        f"It is in pixels, since not all pictures have a scale. Without one: {len(unscaled)}.": any(scales)
        and not has_scale,
        f"No scale is written for {', '.join(unscaled)}. Click two ticks in each to give it one.": is_mixed,
        "Until then geomorph reads all specimens in pixels.": is_mixed and format == "tps",
        "It is in pixels: this format cannot hold a scale.": has_scale and format not in HOLD_SCALE,
        "This format cannot hold the curves.": any(one.curves for one in annotations) and format not in HOLD_CURVES,
        describe_left_out(path, left_out): left_out,
    }
    return [remark for remark, applies in remarks.items() if applies]


def check_ready(study: Study, accepted_only: bool, units_per_pixel: float | None) -> None:
    if units_per_pixel is not None and not 0 < units_per_pixel < math.inf:
        raise InputError(f"The scale is {units_per_pixel}; give a positive number of units per pixel.")
    if not accepted_only and study.waiting():
        raise InputError("Some pictures are still being placed; export again when they are.")
    if study.unread():
        raise InputError("The ruler is still being read in some pictures; export again when it is.")


def check_targets(study: Study, files: Collection[Path], inputs: Sequence[Path], force: bool) -> None:
    pictures = [one.path for one in (*study.specimens, *study.unlisted)]
    check_outputs(files, [*inputs, study.store.path, *pictures], force=True)
    for file in (file for file in files if not force and file.exists()):
        raise Exists(f"{file}: it exists; choose another name, or replace it (--force on the command line).")


def _annotation(specimen: Specimen, names: tuple[str, ...], units_per_pixel: float | None) -> Annotation:
    """A person's points, and the guess for the others. Where the object was not found, those are missing."""
    marks, guess, count = specimen.marks, specimen.guess, len(names)
    guess = guess or Guess.empty(count)
    is_absent = marks is not None and marks.settled.all() and not marks.known
    kept = 1.0 if guess.found and not is_absent else np.nan
    placed = Annotation(
        Path(name_from(Path.cwd(), specimen.path)),  # written relative to the file, which can then move
        guess.points * kept,
        None if names == numbered(count) else names,
        tuple(curve * kept for curve in guess.curves),
        marks.box if marks else None,
        units_per_pixel,
        Provenance(np.zeros(count, bool), False, guess.confidence * kept, guess.reliability),
    )
    if marks is None:
        return placed
    curves = placed.curves if is_absent and not marks.provenance.manual_curves else marks.curves
    return placed.under(replace(placed, landmarks=marks.points, curves=curves, provenance=marks.provenance))
