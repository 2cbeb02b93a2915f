"""What is known about one picture: a person's marks, which are never changed, and the model's guess at the rest."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..example import Box, lie_outside
from ..provenance import Provenance
from .masks import Runs

# A picture's name, and a specimen's slot in it.
Key = tuple[str, int]


@dataclass(frozen=True)
class RulerMarks:
    """Two ticks and the length between them."""

    ticks: tuple[tuple[float, float], ...]
    length: float
    box: Box | None
    """Around the ruler, if it is to be read in the other pictures."""

    @classmethod
    def from_json(cls, value: Any) -> RulerMarks | None:
        if value is None:
            return None
        ticks, length, box = tuple((float(x), float(y)) for x, y in value["ticks"]), float(value["length"]), None
        if value["box"] is not None:
            x, y, width, height = map(int, value["box"])
            box = x, y, width, height
        if len(ticks) != 2 or not 1 <= math.dist(*ticks) < math.inf or not 0 < length < math.inf:
            raise ValueError("a ruler needs two ticks that lie apart, and a positive length")
        return cls(ticks, length, box)

    @property
    def units_per_pixel(self) -> float:
        return self.length / math.dist(*self.ticks)


@dataclass(frozen=True)
class Reading:
    """A picture's scale by the rulers."""

    units_per_pixel: float | None
    rulers: str
    """Their digest."""
    file: str
    """The picture file's `stamp` at the time."""


@dataclass(frozen=True, eq=False)
class SavedMarks:
    size: tuple[int, int]
    """Of the upright picture that was marked."""
    file_digest: str
    pixel_digest: str
    """These two tell that picture from another of its name. Empty where unknown."""
    version: int
    """Numbers the pictures that have been marked under one name, from 0."""
    points: np.ndarray
    """N×2. All count once the picture is accepted, and before that only the manual ones."""
    provenance: Provenance
    imported: bool = False
    """Whether these marks are still as an annotation file gave them."""
    curves: tuple[np.ndarray, ...] = ()
    box: Box | None = None
    units_per_pixel: float | None = None
    """As imported."""
    ruler: RulerMarks | None = None
    dismissed: np.ndarray | None = None
    """The points of the guess at which a person said that there is no specimen, so that it is not offered again."""
    strokes: Runs = ()
    """The parts where a person painted them."""
    parts: Runs = ()
    """All of them, as they were shown when the picture was accepted."""

    @property
    def settled(self) -> np.ndarray:
        """N booleans: the landmarks that are not the model's to place."""
        return self.provenance.manual | self.provenance.accepted

    @property
    def is_set(self) -> bool:
        """Whether a person has had a say about the specimen."""
        return bool(self.settled.any() or self.provenance.manual_curves)

    @cached_property
    def shows_object(self) -> bool:
        return bool(self.known) or any(self.parts[::2])

    @cached_property
    def known(self) -> int:
        """How many points are on the picture."""
        return int(np.count_nonzero(~np.isnan(self.points[:, 0]) & ~lie_outside(self.points, self.size)))

    def reordered(self, order: list[int]) -> SavedMarks:
        """With the landmarks of these indices. −1 stands for a new one."""
        return replace(self, points=pick(self.points, order), provenance=self.provenance.reordered(order))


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
    parts: Runs = ()

    @classmethod
    def empty(cls, count: int, bunch: str = "", file: str = "") -> Guess:
        return cls(np.full((count, 2), np.nan), np.full(count, np.nan), (), False, 0.0, bunch, file)

    def reordered(self, order: list[int]) -> Guess:
        return replace(self, points=pick(self.points, order), confidence=pick(self.confidence, order), bunch="")


@dataclass(frozen=True, eq=False)
class Specimen:
    """A picture of the study, or with `--all` one place for a specimen in it."""

    name: str
    """Its path from the study's folder, with forward slashes."""
    path: Path
    size: tuple[int, int] | None = None
    """Upright (width, height); None if the file cannot be used."""
    stamp: str = ""
    """Changes when the file does."""
    problem: str | None = None
    marks: SavedMarks | None = None
    guess: Guess | None = None
    version: int = 0
    """That its marks have, or will get."""
    reading: Reading | None = None
    slot: int = 0
    """Tells a picture's specimens apart, in the order in which they turned up. The first holds its ruler and scale."""

    @property
    def key(self) -> Key:
        return self.name, self.slot

    @property
    def is_edited(self) -> bool:
        return self.marks is not None and self.marks.is_set

    @property
    def is_vacant(self) -> bool:
        """Whether neither a person nor the model has put a specimen here."""
        return not (self.is_edited or (self.guess and self.guess.found))

    @property
    def is_accepted(self) -> bool:
        return self.marks is not None and self.marks.provenance.accepted

    @property
    def shape(self) -> np.ndarray | None:
        """A person's points, and the guess for the others. None where the object has not been found."""
        if self.marks and self.is_accepted:
            return self.marks.points
        if not (self.guess and self.guess.found):
            return None
        guessed = self.guess.points
        return np.where(self.marks.settled[:, None], self.marks.points, guessed) if self.marks else guessed

    @property
    def urgency(self) -> tuple[bool, bool, float]:
        """Lowest for a picture without a guess, then for the worst guess."""
        if self.slot and self.is_vacant:
            return True, True, 1.0
        return (True, self.guess.found, self.guess.reliability) if self.guess else (False, False, 0.0)


def pick(values: np.ndarray, order: list[int]) -> np.ndarray:
    """The rows of these indices; NaN for −1."""
    return np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)])[order]
