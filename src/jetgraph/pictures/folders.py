"""Finding the pictures among a user's files."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from .saving import is_our_output

SUFFIXES = frozenset(
    [
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".png",
        ".tif",
        ".tiff",
        ".bmp",
        ".gif",
        ".webp",
        ".pgm",
        ".ppm",
        ".pbm",
        ".pnm",
        ".jp2",
    ]
)

# Listed although they cannot be read, so that they are reported and not passed over in silence.
UNREADABLE_SUFFIXES = frozenset({".heic", ".heif", ".avif"})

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
    on_skip: Callable[[Path], None] = lambda path: None,
) -> list[Path]:
    """The files given, and the pictures in the folders given, each once. A missing file fails later, on loading.

    Pictures that jetgraph wrote are left out of a folder, and passed to `on_skip`, unless it holds no others.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        pictures = [path]
        if path.is_dir():
            pictures = list(walk(path, SUFFIXES | UNREADABLE_SUFFIXES, recursive))
            if not pictures:
                raise InputError(f"{path}: the folder holds no pictures; check the path.")
            ours = dict.fromkeys(filter(is_our_output, pictures))
            if len(ours) < len(pictures):
                pictures = [picture for picture in pictures if picture not in ours]
                for picture in ours:
                    on_skip(picture)
        for picture in pictures:
            found.setdefault(Path(os.path.realpath(picture.parent), picture.name), picture)
    return list(found.values())
