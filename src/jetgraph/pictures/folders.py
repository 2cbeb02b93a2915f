"""Finding the pictures among a user's files."""

import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from ..files import canonical_path
from .saving import is_our_output

SUFFIXES = frozenset(
    f".{suffix}"
    for group in (
        "jpg jpeg jpe jfif png bmp gif webp pgm ppm pbm pnm jp2 j2k",
        "tif tiff btf lsm stk",
        "avif heic heif hif dcm dicom",
    )
    for suffix in group.split()
)

# Pictures that are not read, and are counted so that nobody misses them.
UNREAD_SUFFIXES = frozenset(
    f".{suffix}"
    for group in (
        "dng cr2 cr3 nef nrw arw orf rw2 raf pef srw",
        "czi nd2 lif oib oir vsi ims dm3 dm4 svs ndpi fits",
        "jxl psd xcf exr tga",
    )
    for suffix in group.split()
)

# What archivers and file servers leave behind, besides hidden files.
LITTER = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})


def natural_key(path: str | os.PathLike[str]) -> tuple[list[str | int], str]:
    """Sorts 2 before 10, whatever the letter case."""
    text = os.fspath(path)
    pieces = re.split(r"([0-9]+)", text.casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], text


def walk(folder: Path, suffixes: Collection[str], recursive: bool = True) -> Iterator[Path]:
    """The files with these suffixes in natural order, without hidden ones. Links are followed, but not in circles."""

    def visit(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := folder.resolve()) in above:
            return
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: natural_key(entry.name))
        except OSError as error:
            raise InputError(f"{folder}: the folder cannot be read ({error.strerror}); check its rights.") from error
        for entry in entries:
            if entry.name.startswith(".") or entry.name in LITTER:
                continue
            path = folder / entry.name
            if os.path.isdir(entry):  # noqa: PTH112 (false for a circle of links, where entry.is_dir raises)
                if recursive:
                    yield from visit(path, above | {real})
            elif path.suffix.lower() in suffixes:
                yield path

    return visit(folder, frozenset())


def find_pictures(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    recursive: bool = True,
    on_skip: Callable[[str], None] = warnings.warn,
) -> list[Path]:
    """The files given, and the pictures in the folders given, each once. A missing file fails later, on loading.

    Pictures that jetgraph wrote, and those in formats that are not read, are left out of a folder unless it holds no
    others. `on_skip` gets a message that counts them.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        pictures = [path]
        if path.is_dir():
            pictures = list(walk(path, SUFFIXES | UNREAD_SUFFIXES, recursive))
            if not pictures:
                raise InputError(f"{path}: the folder holds no pictures; check the path.")
            pictures = _without(pictures, is_our_output, "that jetgraph wrote", on_skip)
            pictures = _without(pictures, _is_unread, "in a format that is not read", on_skip)
        for picture in pictures:
            found.setdefault(canonical_path(picture), picture)
    return list(found.values())


def _is_unread(path: Path) -> bool:
    return path.suffix.lower() in UNREAD_SUFFIXES


def _without(
    pictures: list[Path], is_skipped: Callable[[Path], bool], reason: str, on_skip: Callable[[str], None]
) -> list[Path]:
    skipped = dict.fromkeys(filter(is_skipped, pictures))
    if not 0 < (count := len(skipped)) < len(pictures):
        return pictures
    on_skip(f"Leaving out {count} picture{'s' * (count > 1)} {reason}, such as {next(iter(skipped))}.")
    return [picture for picture in pictures if picture not in skipped]
