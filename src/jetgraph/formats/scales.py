"""Pictures' physical scales."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..files import folded
from . import csv, tps


def read_scales(path: Path, pictures: Sequence[Path]) -> dict[Path, float]:
    """Units per pixel for those of these pictures that a table or a TPS file lists, with or without their suffix."""
    by_ending = defaultdict(list)
    for picture in pictures:
        for spelling in {picture.absolute(), picture.absolute().with_suffix("")}:
            parts = folded(spelling.as_posix()).split("/")
            for start in range(len(parts)):
                by_ending[tuple(parts[start:])].append(picture)
    scales: dict[Path, float] = {}
    for where, name, scale in (tps if path.suffix.lower() == ".tps" else csv).listed_scales(path):
        parts = folded(name.replace("\\", "/")).split("/")
        # The longest ending counts: the folders above it may be another machine's.
        found = next(filter(None, (by_ending.get(tuple(parts[start:])) for start in range(len(parts)))), [])
        if len(found) > 1:
            raise InputError(f"{where}: {name} could be {found[0]} or {found[1]}; add its folder and suffix.")
        if scale <= 0 or (found and scale > 0 and scales.setdefault(found[0], scale) != scale):
            raise InputError(f"{where}: {name} needs one scale; give a positive number of units per pixel.")
    return scales
