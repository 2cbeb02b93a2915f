"""Landmarks into any annotation format."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..example import Example
from ..files import PathLike, check_outputs, output_stems, write_text
from ..pictures import picture_header
from ..results import Match
from . import coco, deeplabcut, dlib, labelme, long_table, pts, stereomorph, tps, wide_table
from .annotation import Annotation, specimen_numbers
from .reading import moved

FORMATS = ("tps", "csv", "csv-wide", "imagej", "coco", "labelme", "dlib", "pts", "stereomorph", "deeplabcut")
BY_SUFFIX = {".tps": "tps", ".csv": "csv", ".json": "coco", ".xml": "dlib", ".pts": "pts"}

# These have one file a picture, with this suffix.
PER_PICTURE = {"labelme": ".json", "pts": ".pts", "stereomorph": ".txt"}

# Programs that read the other formats would take a doubtful or absent specimen for a measurement.
FLAG_DOUBT = ("csv", "csv-wide", "imagej", "coco", "labelme")
HOLD_CURVES = ("tps", "csv", "coco", "labelme", "stereomorph")
HOLD_SEVERAL = ("tps", "csv", "csv-wide", "imagej", "coco", "labelme", "dlib")
HOLD_SCALE = ("tps", "csv", "csv-wide", "coco", "labelme", "stereomorph")


def choose_format(path: PathLike, format: str | None = None) -> str:
    """The format that was asked for, or else the one that the path's suffix stands for."""
    if format is None and (format := BY_SUFFIX.get(Path(path).suffix.lower())) is None:
        raise InputError(f"{path}: its suffix names no format; end it in {', '.join(BY_SUFFIX)}, or choose a format.")
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}; choose one of {', '.join(FORMATS)}.")
    return format


def landmark_files(path: PathLike, pictures: Sequence[Path], format: str | None = None) -> dict[Path, Path]:
    """The file that each picture's landmarks go to. For one file a picture, `path` becomes a folder of them."""
    path, suffix = Path(path), PER_PICTURE.get(choose_format(path, format))
    pictures = list(dict.fromkeys(pictures))
    if suffix is None or (len(pictures) == 1 and path.suffix.lower() == suffix and not path.is_dir()):
        return dict.fromkeys(pictures, path)
    return {picture: path / f"{stem}{suffix}" for picture, stem in zip(pictures, output_stems(pictures), strict=True)}


def write_landmarks(
    path: PathLike,
    specimens: Iterable[Match | Example | Annotation],
    format: str | None = None,
    *,
    unrotated: bool = False,
    force: bool = False,
    keep_guesses: bool = False,
) -> list[Path]:
    """Write landmarks, and who set them, in an annotation format.

    Parameters
    ----------
    path
        The file or, for a format with one file a picture, the folder.
    specimens
        Matches or examples with the same landmarks, whose pictures are paths.
    format
        One of the manual's format names. By default the suffix decides.
    unrotated
        Write coordinates of the stored pixels, for programs that ignore EXIF orientation.
    force
        Replace existing files.
    keep_guesses
        Write doubtful specimens in every format, and the best guess, with a reliability of 0, where none was found.

    Returns
    -------
    list of Path
        The pictures that were left out, of which there is a warning too: the object was not found or has a reliability
        below 0.5, and the format cannot flag that.
    """
    annotations = [Annotation.of(specimen, keep_guesses) for specimen in specimens]
    left_out = write_annotations(path, annotations, format, unrotated=unrotated, force=force, keep_guesses=keep_guesses)
    if left_out:
        warnings.warn(describe_left_out(path, left_out), stacklevel=2)
    return left_out


def describe_left_out(path: PathLike, pictures: Sequence[Path]) -> str:
    counts = Counter(pictures).items()
    listed = ", ".join(f"{picture} ({count} specimens)" if count > 1 else str(picture) for picture, count in counts)
    return f"Left out of {path}, whose format cannot flag them as not found or doubtful (CSV can): {listed}."


def write_annotations(
    path: PathLike,
    annotations: Sequence[Annotation],
    format: str | None = None,
    *,
    unrotated: bool = False,
    force: bool = False,
    keep_guesses: bool = False,
) -> list[Path]:
    """`write_landmarks` for a caller that tells the user itself which pictures were left out."""
    format = choose_format(path, format)
    if not annotations:
        raise InputError(f"{path}: there is nothing to write; pass at least one match or example.")
    if any(annotation.names != annotations[0].names for annotation in annotations):
        raise InputError(f"{path}: the specimens have different landmarks; write each kind to a file of its own.")
    if unrotated:
        annotations = [moved(annotation, picture_header(annotation.picture).to_stored) for annotation in annotations]
    files = landmark_files(path, [annotation.path for annotation in annotations], format)
    by_file: dict[Path, list[Annotation]] = {file: [] for file in files.values()}
    if max(numbers := specimen_numbers(annotations)) > 1:  # so that leaving one out does not renumber the others
        annotations = [replace(one, specimen=number) for one, number in zip(annotations, numbers, strict=True)]
    left_out = []
    for annotation in annotations:
        if annotation.is_unusable and format not in FLAG_DOUBT and not (keep_guesses and len(annotation.points)):
            left_out.append(annotation.path)
        else:
            by_file[files[annotation.path]].append(annotation)
    check_outputs(by_file, files, force)
    is_single = format not in PER_PICTURE
    texts = {file: _text(members, file, format, unrotated) for file, members in by_file.items() if members or is_single}
    for file in by_file:
        if file in texts:
            write_text(file, texts[file])
        else:  # an earlier run's file would pass for this one's
            file.unlink(missing_ok=True)
    return left_out


def _text(annotations: list[Annotation], file: Path, format: str, unrotated: bool) -> str:
    if format in ("pts", "stereomorph"):
        if len(annotations) > 1:
            raise InputError(f"{file}: its format holds one specimen, not {len(annotations)}; choose another.")
        return pts.write(annotations[0]) if format == "pts" else stereomorph.write(annotations[0], file.parent)
    if format == "deeplabcut":
        return deeplabcut.write(annotations, file)
    if sized := {"tps": tps.write, "coco": coco.write, "labelme": labelme.write}.get(format):
        return sized(annotations, file.parent, unrotated)
    plain = {
        "csv": long_table.write,
        "csv-wide": wide_table.write,
        "imagej": long_table.write_imagej,
        "dlib": dlib.write,
    }
    return plain[format](annotations, file.parent)
