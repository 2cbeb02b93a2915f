"""Pictures' physical scales."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from ..files import match_names
from . import csv, tps


def read_scales(path: Path, pictures: Sequence[Path]) -> dict[Path, float]:
    """Units per pixel for those of these pictures that a table or a TPS file lists, with or without their suffix."""
    listed = (tps if path.suffix.lower() == ".tps" else csv).listed_scales(path)
    meant = match_names((name for _, name, _ in listed), path.parent, pictures)
    scales: dict[Path, float] = {}
    for where, name, scale in listed:
        found = meant[name]
        if len(found) > 1:
            raise InputError(f"{where}: {name} could be {found[0]} or {found[1]}; add its folder and suffix.")
        if scale <= 0 or (found and scale > 0 and scales.setdefault(found[0], scale) != scale):
            raise InputError(f"{where}: {name} needs one scale; give a positive number of units per pixel.")
    return scales
