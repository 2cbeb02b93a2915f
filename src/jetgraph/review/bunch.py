"""Which accepted pictures make the model, and what it makes of another picture."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from skimage.transform import estimate_transform

from .. import __version__
from ..errors import InputError
from ..example import Example, lie_outside, precedence
from ..model import Model
from ..morphometrics.curves import CurveLayout, have_curves
from ..morphometrics.tracing import CurveTracer
from ..pictures import load_pixels
from ..pictures.planes import chosen_plane
from ..warp import Warp
from .marks import Guess, SavedMarks, Specimen
from .store import as_json

# The model is built again after each acceptance. More examples than this add waiting and next to no accuracy.
MAX_MEMBERS = 40

# Of the object's diagonal. A guess this far from most of a person's points is in the wrong place, not just imprecise.
ASTRAY = 0.15

# As exported. Rounding to it makes the same examples from a file as from the review that wrote it.
DECIMALS = 4

# In an exported file, 1 stands for a picture that a person accepted.
SUREST = 0.9999


@dataclass(frozen=True)
class ExampleSet:
    members: tuple[tuple[Specimen, SavedMarks], ...]
    digest: str
    """Stands for everything that a guess depends on, but the picture itself. Empty without members."""

    @classmethod
    def of(cls, specimens: Iterable[Specimen], search: Mapping[str, Any]) -> "ExampleSet":
        """It depends on the accepted marks alone, not on the order in which they came.

        Past the limit, a most complete picture stays, and those with the most points set by hand.
        """
        usable = [
            (one, one.marks) for one in specimens if one.marks and one.is_accepted and one.size and one.marks.known
        ]
        if not usable:
            return cls((), "")
        # Equals are taken by a checksum: the first names of a folder are often all of one site or species.
        usable.sort(key=lambda member: (-_by_hand(member[1]), zlib.crc32(os.fsencode(member[0].name))))
        fullest = max(usable, key=lambda member: member[1].known)
        usable.remove(fullest)
        members = tuple(sorted([fullest, *usable[: MAX_MEMBERS - 1]], key=lambda member: member[0].name))
        examples = [(marks.file_digest, marks.points, marks.curves, marks.box) for _, marks in members]
        basis = [__version__, search, chosen_plane(), examples]
        return cls(members, hashlib.sha256(json.dumps(basis, default=as_json).encode()).hexdigest()[:16])

    @property
    def curves(self) -> int:
        return max((len(marks.curves) for _, marks in self.members), default=0)

    @property
    def examples(self) -> list[Example]:
        examples = sorted((_example(one.path, marks) for one, marks in self.members), key=precedence)
        return list(map(CurveLayout(examples).conformed, examples)) if have_curves(examples) else examples

    def model(self, older: Model | None) -> tuple[Model | None, list[str]]:
        """The model of those members that can be examples, and why the others cannot."""
        examples = self.examples
        try:
            return Model(examples, reuse=older), []
        except InputError:
            faults = [_fault(example, older) for example in examples]
        usable = [example for example, fault in zip(examples, faults, strict=True) if not fault]
        return Model(usable, reuse=older) if usable else None, list(filter(None, faults))


def _by_hand(marks: SavedMarks) -> int:
    return int((marks.provenance.manual & ~np.isnan(marks.points[:, 0])).sum())


@lru_cache(2 * MAX_MEMBERS)  # a model reuses what an older one made of the very same example
def _example(picture: Path, marks: SavedMarks) -> Example:
    """Curves and imported guesses may reach beyond the picture's edge, where an example can have no point."""
    points, *curves = (
        np.where(lie_outside(points, marks.size)[:, None], np.nan, points.round(DECIMALS))
        for points in (marks.points, *marks.curves)
    )
    return Example(picture, points, marks.box, curves=curves)


def _fault(example: Example, older: Model | None) -> str | None:
    try:
        Model(example, reuse=older)
    except InputError as error:
        return str(error)
    return None


def make_guess(
    model: Model, tracer: CurveTracer | None, digest: str, specimen: Specimen, search: Mapping[str, Any]
) -> Guess:
    """Where the search fails, two or three points that a person set show the model where the object is."""
    pixels, marks, leader = load_pixels(specimen.path), specimen.marks, model.examples[0].landmarks
    match = model.match(pixels, **search)
    if marks and leader is not None and is_astray(match.landmarks, match.found, marks):
        shared = marks.provenance.manual & ~np.isnan(marks.points + leader)[:, 0]
        if shared.sum() > 1 and all(np.ptp(points[shared], axis=0).max() > 1 for points in (leader, marks.points)):
            flips = (1, -1) if shared.sum() > 2 or search.get("mirror") else (1,)
            starts = (_pose(leader[shared], marks.points[shared], flip) for flip in flips)
            guided = max((model.refine(pixels, start) for start in starts), key=lambda match: match.score)
            match = min(match, guided, key=lambda match: _miss(match.landmarks, marks))
    if tracer and match.found:
        match = tracer.trace(pixels, match)
    points, *curves = (points.round(3) for points in (match.landmarks, *match.curves))
    *confidence, reliability = np.minimum(np.append(match.confidence, match.reliability), SUREST).round(5).tolist()
    return Guess(points, np.array(confidence), tuple(curves), bool(match.found), reliability, digest, specimen.stamp)


def _pose(sources: np.ndarray, targets: np.ndarray, flip: int) -> Warp:
    return Warp(estimate_transform("similarity", sources * (flip, 1), targets).params @ np.diag([flip, 1, 1]))


def is_astray(points: np.ndarray, found: bool, marks: SavedMarks) -> bool:
    """Whether a guess has missed the object, and a person has set enough points to say where it is."""
    miss = _miss(points, marks)
    if np.isnan(miss):
        return False
    return not found or bool(miss > ASTRAY * np.linalg.norm(np.nanmax(points, axis=0) - np.nanmin(points, axis=0)))


def _miss(points: np.ndarray, marks: SavedMarks) -> float:
    """The lower median of the distances from a person's points; NaN with fewer than two."""
    distances = np.linalg.norm(points - marks.points, axis=1)[marks.provenance.manual]
    distances = np.sort(distances[~np.isnan(distances)])
    return float(distances[(len(distances) - 1) // 2]) if len(distances) > 1 else np.nan
