"""What every format reads and writes: one specimen's marks."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..example import MAX_POINTS, Box, Example, check_point_count
from ..pictures import PartMap, Picture
from ..provenance import Provenance
from ..results import Match
from .notes import stated

# Specimens times landmarks in one file, missing ones included: 100,000 specimens of 200 points.
MAX_FILE_POINTS = 20_000_000


@dataclass(frozen=True, eq=False)
class Annotation:
    """One specimen in a landmark file, in the package's coordinates. Unlike an example, it may have no marks."""

    picture: Picture
    landmarks: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    """N×2; NaN where missing."""
    landmark_names: tuple[str, ...] | None = None
    curves: tuple[np.ndarray, ...] = ()
    box: Box | None = None
    units_per_pixel: float | None = None
    provenance: Provenance | None = None
    """None for a person's marks."""
    part_map: PartMap | None = None
    specimen: int | None = None
    """Its number in its picture, from 1. By default they count in the order of the file."""

    @classmethod
    def of(cls, specimen: Match | Example | Annotation, keep_guess: bool = False) -> Annotation:
        if isinstance(specimen, Match):
            return cls.from_match(specimen, keep_guess=keep_guess)
        return cls.from_example(specimen) if isinstance(specimen, Example) else specimen

    @classmethod
    def from_match(cls, match: Match, picture: Picture | None = None, keep_guess: bool = False) -> Annotation:
        """A match's points. Where the object was not found they are missing, or kept with a reliability of 0."""
        picture = match.picture if picture is None else picture
        if picture is None:
            raise InputError("The match does not know its picture; pass the picture's path.")
        kept, trust = (1.0, 1.0) if match.found else (1.0, 0.0) if keep_guess else (np.nan, 1.0)
        return cls(
            picture,
            match.landmarks * kept,
            match.landmark_names or None,
            tuple(curve * kept for curve in match.curves),
            provenance=Provenance(
                np.zeros(len(match.landmarks), bool), False, match.confidence * kept * trust, match.reliability * trust
            ),
        )

    @classmethod
    def from_example(cls, example: Example) -> Annotation:
        landmarks = np.empty((0, 2)) if example.landmarks is None else example.landmarks
        names, curves = example.landmark_names, example.curves
        return cls(example.picture, landmarks, names, curves, example.box, example.units_per_pixel, example.provenance)

    def reordered(self, names: Sequence[str]) -> Annotation:
        """With these landmarks in this order. Those that it lacks are missing."""
        order = _places(self.names, names)
        return replace(
            self,
            landmarks=np.vstack([self.landmarks, (np.nan, np.nan)])[order],
            landmark_names=tuple(names),
            provenance=self.provenance and self.provenance.reordered(order),
        )

    def under(self, earlier: Annotation) -> Annotation:
        """These placed points, with those on top that a person set or accepted in an earlier annotation."""
        guessed, set_before = self.origin, earlier.origin
        kept = set_before.manual | set_before.accepted
        landmarks = np.where(kept[:, None], earlier.landmarks, self.landmarks)
        confidence = np.where(
            kept, landmarks[:, 0] * 0 + 1, np.nan if guessed.confidence is None else guessed.confidence
        )
        reliability = 1.0 if set_before.accepted else guessed.reliability
        return replace(
            self,
            landmarks=landmarks,
            curves=earlier.curves if set_before.accepted or set_before.manual_curves else self.curves,
            provenance=replace(set_before, confidence=confidence, reliability=reliability),
        )

    def to_example(self) -> Example:
        part_map = self.part_map
        return Example(
            self.picture,
            self.landmarks if len(self.landmarks) else None,
            self.box,
            parts=part_map.parts if part_map else None,
            landmark_names=self.landmark_names if len(self.landmarks) else None,
            curves=self.curves,
            part_names=part_map.part_names if part_map else None,
            units_per_pixel=self.units_per_pixel,
            provenance=self.provenance,
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The landmarks' names, or else their numbers from 1."""
        return self.landmark_names or numbered(len(self.landmarks))

    @property
    def points(self) -> np.ndarray:
        """The landmarks and curve points that are not missing."""
        points = np.vstack([self.landmarks, *self.curves])
        return points[~np.isnan(points).any(axis=1)]

    @property
    def path(self) -> Path:
        """The picture's path, which a file needs in order to refer to it."""
        if not isinstance(self.picture, str | os.PathLike):
            raise InputError("A landmark file names its pictures; give each picture as a path, not as pixels.")
        return Path(self.picture)

    @property
    def origin(self) -> Provenance:
        """The provenance, spelt out for a person's marks too."""
        return self.provenance or Provenance.by_hand(self.landmarks)

    @property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.landmarks).any())

    @property
    def is_guess(self) -> bool:
        """Whether the object was not found, and its best guess was kept."""
        return self.is_unusable and self.origin.reliability == 0 and len(self.points) > 0

    @property
    def is_unusable(self) -> bool:
        """Whether the object was not found, or its marks are more likely wrong than right."""
        return self.provenance is not None and (self.provenance.is_doubtful or not len(self.points))


class Point(NamedTuple):
    """A landmark in a format that lists them one by one."""

    x: float = np.nan
    y: float = np.nan
    confidence: float = np.nan
    manual: bool | None = None


def specimen_numbers(annotations: Sequence[Annotation]) -> list[int]:
    """Each one's number in its picture."""
    last: dict[object, int] = {}
    numbers = []
    for one in annotations:
        picture = one.picture if isinstance(one.picture, str | os.PathLike) else id(one.picture)
        last[picture] = one.specimen or last.get(picture, 0) + 1
        numbers.append(last[picture])
    return numbers


@lru_cache(8)
def numbered(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    """Names by which a file can tell the landmarks apart: an empty or repeated one gets its number."""
    uses = Counter(names)
    return tuple(name if name and uses[name] == 1 else f"{name} {n + 1}".strip() for n, name in enumerate(names))


def thinned(curves: Sequence[np.ndarray], landmarks: int) -> tuple[np.ndarray, ...]:
    """Curves that were traced pixel by pixel, with as many of their points as an example can hold. The ends stay."""
    share = min(1, (MAX_POINTS - landmarks) / max(1, sum(map(len, curves))))
    return tuple(curve[np.linspace(0, len(curve) - 1, int(share * len(curve))).round().astype(int)] for curve in curves)


def merged_order(orders: Iterable[Iterable[str]], path: Path) -> tuple[str, ...]:
    """All names, in the order of the fullest list. One that it lacks comes after its predecessor in another."""
    lists = sorted(dict.fromkeys(map(tuple, orders)), key=len, reverse=True)
    following: dict[str | None, str | None] = {None: None}
    for names in lists:
        for before, name in zip((None, *names), names, strict=False):
            if name not in following:
                following[name], following[before] = following[before], name
    merged: list[str] = []
    while (after := following[merged[-1] if merged else None]) is not None:
        merged.append(after)
    _check_spelling(merged, lists, path)
    return tuple(merged)


def _check_spelling(names: list[str], lists: list[tuple[str, ...]], path: Path) -> None:
    """Refuse `Tip` beside `tip`, which would split a landmark in two, unless one specimen has both."""
    check_point_count(len(names), str(path))
    alike = defaultdict(list)
    for name in names:
        alike["".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())).lstrip("0")].append(name)
    sets = list(map(set, lists))
    for first, *others in alike.values():
        if others and not any(first in marked and others[0] in marked for marked in sets):
            raise InputError(f"{path}: a landmark is called both {first!r} and {others[0]!r}; spell it one way.")


def check_total(specimens: int, landmarks: int, path: Path) -> None:
    check_point_count(landmarks, str(path))
    if specimens * landmarks > MAX_FILE_POINTS:
        raise InputError(f"{path}: its points are past the limit of {MAX_FILE_POINTS:,} in one file; split it.")


def columns(points: Mapping[str, Point], names: Sequence[str], **specimen: Any) -> dict:
    """The `Annotation` fields that hold these points, in the order of `names`. `specimen` is passed to `stated`."""
    return arranged(tuple(points), np.array(list(points.values()), float).reshape(-1, 4), tuple(names), **specimen)


def arranged(own: tuple[str, ...], values: np.ndarray, names: tuple[str, ...], **specimen: Any) -> dict:
    """`columns` for points with the names `own`, whose fields are the rows of `values`."""
    # A point without a flag, among points that have one, was added by a person.
    is_flagged, manual = not np.isnan(values[:, 3]).all(), values[:, 3] != 0
    if own != names:
        order = _places(own, names)
        values, manual = np.vstack([values, np.full(4, np.nan)])[order], np.append(manual, False)[order]
    landmarks = np.where(np.isnan(values[:, :1] + values[:, 1:2]), np.nan, values[:, :2])
    provenance = stated(landmarks, manual if is_flagged else None, confidence=values[:, 2].copy(), **specimen)
    return {"landmarks": landmarks, "landmark_names": names or None, "provenance": provenance}


def _places(own: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where each name is in `own`. −1, for one that it lacks, picks a missing point that is appended."""
    place = {name: index for index, name in enumerate(own)}
    return [place.get(name, -1) for name in names]
