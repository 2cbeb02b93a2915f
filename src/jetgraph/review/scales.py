"""The rulers that a person has shown, and the scale that they give each picture."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .. import __version__
from ..example import Box
from ..pictures.planes import chosen_plane
from .marks import Specimen


@dataclass(frozen=True)
class RulerSet:
    members: tuple[tuple[Path, Box, float], ...]
    """The arguments of each `Ruler`."""
    digest: str
    """Stands for everything that a reading depends on, but the picture itself. Empty without members."""

    @classmethod
    def of(cls, specimens: Iterable[Specimen]) -> RulerSet:
        members = {}
        for one in specimens:
            if one.size and one.marks and (ruler := one.marks.ruler) and ruler.box:
                members[one.marks.file_digest, ruler.box, ruler.units_per_pixel] = one.path
        digest = hashlib.sha256(repr([__version__, chosen_plane(), sorted(members)]).encode()).hexdigest()[:16]
        return cls(tuple((path, box, units) for (_, box, units), path in members.items()), digest * bool(members))

    def has_to_read(self, specimen: Specimen) -> bool:
        is_known = (specimen.marks and specimen.marks.ruler) or self._has_read(specimen)
        return bool(self.members) and not (is_known or specimen.problem or specimen.slot)

    def scale_of(self, specimen: Specimen) -> float | None:
        """Once there is a ruler, imported scales no longer count: they may be in another unit."""
        marks, reading = specimen.marks, specimen.reading
        if marks and marks.ruler:
            return marks.ruler.units_per_pixel
        if not self.members:
            return marks.units_per_pixel if marks else None
        return reading.units_per_pixel if reading and self._has_read(specimen) else None

    def _has_read(self, specimen: Specimen) -> bool:
        reading = specimen.reading
        return reading is not None and (reading.rulers, reading.file) == (self.digest, specimen.stamp)
