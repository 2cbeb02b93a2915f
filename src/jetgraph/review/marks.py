"""What is known about one picture: a person's marks, which are never changed, and the model's guess at the rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..example import Box, lie_outside


@dataclass(frozen=True, eq=False)
class Marks:
    size: tuple[int, int]
    """Of the upright picture that was marked."""
    points: np.ndarray
    """N×2. All count once the picture is accepted, and before that only the manual ones."""
    manual: np.ndarray
    """N booleans: the points that a person set, or marked as missing."""
    accepted: int = 0
    """Counts up in the order of acceptance; 0 for a picture that is still open."""
    imported: bool = False
    """Whether these marks are still as an annotation file gave them."""
    curves: tuple[np.ndarray, ...] = ()
    manual_curves: bool = False
    """Whether a person drew the curves. Otherwise they were accepted with the points."""
    box: Box | None = None
    units_per_pixel: float | None = None

    @property
    def settled(self) -> np.ndarray:
        """N booleans: the landmarks that are not the model's to place."""
        return self.manual | bool(self.accepted)

    @cached_property
    def known(self) -> int:
        """How many points are on the picture."""
        return int(np.count_nonzero(~np.isnan(self.points[:, 0]) & ~lie_outside(self.points, self.size)))

    def resized(self, kept: int, count: int) -> "Marks":
        """With `count` landmarks, of which the first `kept` are the present ones."""
        manual = np.pad(self.manual[:kept], (0, count - kept))
        return replace(self, points=_resized(self.points, kept, count), manual=manual)


@dataclass(frozen=True, eq=False)
class Guess:
    points: np.ndarray
    confidence: np.ndarray
    curves: tuple[np.ndarray, ...]
    found: bool
    reliability: float
    bunch: str = ""
    """The digest of the bunch that made it. A guess by another bunch is made again."""
    file: str = ""
    """The picture file's `stamp` at the time."""

    def resized(self, kept: int, count: int) -> "Guess":
        points, confidence = (_resized(values, kept, count) for values in (self.points, self.confidence))
        return replace(self, points=points, confidence=confidence, bunch="")


@dataclass(frozen=True, eq=False)
class Specimen:
    """A picture of the study."""

    name: str
    """Its path from the study's folder, with forward slashes."""
    path: Path
    size: tuple[int, int] | None = None
    """Upright (width, height); None if the file cannot be used."""
    stamp: str = ""
    """Changes when the file does."""
    problem: str | None = None
    marks: Marks | None = None
    guess: Guess | None = None

    @property
    def is_accepted(self) -> bool:
        return self.marks is not None and self.marks.accepted > 0

    @property
    def urgency(self) -> tuple[bool, bool, float]:
        """Lowest for a picture without a guess, then for the worst guess."""
        return (True, self.guess.found, self.guess.reliability) if self.guess else (False, False, 0.0)


def _resized(values: np.ndarray, kept: int, count: int) -> np.ndarray:
    return np.concatenate([values[:kept], np.full((count - kept, *values.shape[1:]), np.nan)])
