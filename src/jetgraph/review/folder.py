"""The pictures of a study's folder. A file that cannot be used is listed with its problem."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..pictures import read_header
from .marks import Guess, Marks, Specimen


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path`, with links followed, lies in `folder`, which is resolved."""
    return Path(os.path.realpath(path)).is_relative_to(folder)


def check_inside(path: Path, folder: Path) -> None:
    if not is_inside(path, folder):
        raise InputError(f"{path}: it is a link that leads out of {folder}; copy the file itself into that folder.")


def name_in(folder: Path, path: Path) -> str:
    """The name under which a picture is stored. It is absolute only on another drive."""
    return (Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path).as_posix()


def inspect(folder: Path, name: str, marks: Mapping[str, Marks], guesses: Mapping[str, Guess]) -> Specimen:
    """The picture with what the store holds about it. Only its header is read."""
    specimen = Specimen(name, folder / name, marks=marks.get(name))
    try:
        size, status = read_header(specimen.path, str(specimen.path)).size, specimen.path.stat()
        if specimen.marks and specimen.marks.size != size:
            then, now = (f"{width}×{height}" for width, height in (specimen.marks.size, size))
            raise InputError(
                f"{specimen.path}: it was marked at {then} and is now {now}; put the original back, or rename this one."
            )
    except (InputError, OSError) as error:
        return replace(specimen, problem=str(error))
    stamp, guess = f"{status.st_size} {status.st_mtime_ns}", guesses.get(name)
    return replace(specimen, size=size, stamp=stamp, guess=guess if guess and guess.file in ("", stamp) else None)
