"""Reads the rulers in the pictures, again after every change of the rulers."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from ..batch import attempt
from ..morphometrics.ruler import Ruler
from ..pictures import load_pixels
from .marks import Reading
from .study import Study

# Rulers whose scales of one picture differ by more than this share give it none. Clicks on ticks err by about 1%.
DISAGREEMENT = 0.05


def read_waiting(study: Study, mapper: Callable[..., Iterator] = map) -> Iterator[int]:
    """Yields each picture's index, until none is left or the rulers change.

    By default it keeps to one thread, so that the next picture's points never queue behind a slow search for a ruler.
    """
    shown, waiting = study.rulers, study.unread()
    if not waiting:
        return
    built = [attempt(partial(Ruler, box=box, units_per_pixel=units), path) for path, box, units in shown.members]
    rulers, faults = [one.value for one in built if one.value], [one.error for one in built if one.error]
    with study.changed:
        if study.rulers.digest == shown.digest:
            study.ruler_faults = faults

    def read(index: int) -> tuple[int, Reading]:
        one = study.specimens[index]
        return index, Reading(attempt(partial(_scale, rulers), one.path).value, shown.digest, one.stamp)

    for index, reading in mapper(read, waiting):
        if study.rulers.digest != shown.digest or study.is_closed:
            return
        study.record_reading(index, reading)
        yield index


def _scale(rulers: list[Ruler], picture: Path) -> float | None:
    pixels = load_pixels(picture)
    scales = [scale for ruler in rulers if (scale := ruler.read(pixels))]
    return fmean(scales) if scales and max(scales) <= (1 + DISAGREEMENT) * min(scales) else None
