"""A study's parts into a folder of masks, with a table of their areas."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..files import name_from, output_stems, replacing
from ..formats import csv_writer
from ..pictures import encode_parts
from .exporting import check_ready, check_targets
from .folder import check_inside
from .marks import Specimen
from .masks import UNPAINTED, full_size, to_grid
from .study import Study

HEADER = ("image", "part", "name", "pixels", "area", "accepted", "reliability")


def export_parts(
    study: Study,
    folder: Path,
    *,
    accepted_only: bool = False,
    units_per_pixel: float | None = None,
    force: bool = False,
    is_confined: bool = False,
    inputs: Sequence[Path] = (),
    **_: Any,
) -> list[str]:
    """Returns what the user should know. With `is_confined`, nothing is written outside the study's folder."""
    with study.changed:
        check_ready(study, accepted_only, units_per_pixel)
        specimens, rulers = list(study.specimens), study.rulers
    if not any(one.is_accepted for one in specimens):
        raise InputError("There is nothing to export yet; paint a picture and accept it.")
    masks, table = [folder / f"{stem}.png" for stem in output_stems([s.path for s in specimens])], folder / "areas.csv"
    for file in (table, *masks) if is_confined else ():
        check_inside(file, study.folder)
    check_targets(study, [table, *masks], inputs, force)
    names, written, scales = dict(enumerate(study.parts, 1)), 0, {}
    with csv_writer(table, HEADER) as write:
        for one, file in zip(specimens, masks, strict=True):
            is_wanted = one.is_accepted or not accepted_only
            if (parts := _parts(one) if is_wanted else None) is None:
                file.unlink(missing_ok=True)  # an earlier export's mask would pass for this one's
            else:
                with replacing(file) as draft:
                    draft.write_bytes(encode_parts(parts, part_names=names))
                written += 1
            scale = scales[one.name] = rulers.scale_of(one) or units_per_pixel
            trust = 1.0 if one.is_accepted else one.guess.reliability if one.guess else None
            for part, name in names.items() if is_wanted else ():
                pixels = None if parts is None else int(np.count_nonzero(parts == part))
                area = pixels * scale**2 if scale and pixels is not None else None
                write((name_from(folder, one.path), part, name, pixels, area, one.is_accepted, trust))
    accepted, unscaled = sum(one.is_accepted for one in specimens), [name for name in scales if not scales[name]]
    absent = 0 if accepted_only else len(specimens) - written
    remarks = {
        f"Wrote the masks and {table}.": True,
        f"Pictures: {accepted} accepted, {0 if accepted_only else len(specimens) - accepted} not yet.": True,
        f"Not found or unreadable, and without a mask: {absent}.": absent,
        f"Without a scale, and so in pixels only: {', '.join(unscaled)}.": 0 < len(unscaled) < len(scales),
    }
    return [remark for remark, applies in remarks.items() if applies]


def _parts(specimen: Specimen) -> np.ndarray | None:
    """A person's strokes over the guess. None where the object was not found."""
    marks, guess, size = specimen.marks, specimen.guess, specimen.size
    if size and marks and specimen.is_accepted:
        return full_size(to_grid(marks.parts, size), size)
    if not (size and guess and guess.found):
        return None
    strokes = to_grid(marks.strokes if marks else (), size, UNPAINTED)
    return full_size(np.where(strokes == UNPAINTED, to_grid(guess.parts, size), strokes), size)
