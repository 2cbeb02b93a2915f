"""Landmarks into any annotation format."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from ..example import Example
from ..files import PathLike, check_outputs, output_stems, write_text
from ..pictures import picture_header
from ..results import Match
from . import coco, csv, dlib, labelme, pts, tps
from .annotation import Annotation
from .reading import moved

FORMATS = ("tps", "csv", "csv-wide", "imagej", "coco", "labelme", "dlib", "pts")
BY_SUFFIX = {".tps": "tps", ".csv": "csv", ".json": "coco", ".xml": "dlib", ".pts": "pts"}

# These have one file a picture, with this suffix.
PER_PICTURE = {"labelme": ".json", "pts": ".pts"}

HOLD_CURVES = ("tps", "csv", "coco", "labelme")
HOLD_SCALE = ("tps", "csv", "csv-wide", "coco", "labelme")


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
) -> None:
    """Write matches, examples or annotations, whose pictures are paths. A match that was not found has missing points.

    `format` is one of `FORMATS`; by default the suffix decides. `unrotated` writes coordinates of the stored pixels,
    for programs that ignore EXIF orientation. An existing file is replaced only with `force`.
    """
    format = choose_format(path, format)
    annotations = [_annotation(specimen) for specimen in specimens]
    if not annotations:
        raise InputError(f"{path}: there is nothing to write; pass at least one match or example.")
    if any(annotation.names != annotations[0].names for annotation in annotations):
        raise InputError(f"{path}: the specimens have different landmarks; write each kind to a file of its own.")
    if unrotated:
        annotations = [moved(annotation, picture_header(annotation.picture).to_stored) for annotation in annotations]
    files = landmark_files(path, [annotation.path for annotation in annotations], format)
    by_file = defaultdict(list)
    for annotation in annotations:
        by_file[files[annotation.path]].append(annotation)
    check_outputs(by_file, files, force)
    texts = {file: _text(members, file, format, unrotated) for file, members in by_file.items()}
    for file, text in texts.items():
        write_text(file, text)


def _annotation(specimen: Match | Example | Annotation) -> Annotation:
    if isinstance(specimen, Match):
        return Annotation.from_match(specimen)
    return Annotation.from_example(specimen) if isinstance(specimen, Example) else specimen


def _text(annotations: list[Annotation], file: Path, format: str, unrotated: bool) -> str:
    if format == "pts":
        if len(annotations) > 1:
            raise InputError(f"{file}: a .pts file holds one specimen, not {len(annotations)}; choose another format.")
        return pts.write(annotations[0])
    if sized := {"tps": tps.write, "coco": coco.write, "labelme": labelme.write}.get(format):
        return sized(annotations, file.parent, unrotated)
    plain = {"csv": csv.write_long, "csv-wide": csv.write_wide, "imagej": csv.write_imagej, "dlib": dlib.write}
    return plain[format](annotations, file.parent)
