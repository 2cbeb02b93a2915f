"""Which accepted pictures make the model, and what it makes of another picture."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..elastic.shapes import fit_similarity
from ..errors import InputError
from ..example import Example, lie_outside
from ..model import Model
from ..pictures import load_pixels
from ..warp import Warp
from .marks import Guess, Marks, Specimen
from .store import as_json

# The model is built again after each acceptance. More examples than this add waiting and next to no accuracy.
MAX_MEMBERS = 40
# So many of the latest always take part, so that each acceptance has its effect.
LATEST = 10

# Of the object's diagonal. A guess this far from most of a person's points is in the wrong place, not just imprecise.
ASTRAY = 0.15

# In an exported file, 1 stands for a picture that a person accepted.
SUREST = 0.9999


@dataclass(frozen=True)
class Bunch:
    members: tuple[tuple[Specimen, Marks], ...]
    digest: str
    """Stands for everything that a guess depends on, but the picture itself. Empty without members."""

    @classmethod
    def of(cls, specimens: Iterable[Specimen], search: Mapping[str, Any]) -> "Bunch":
        """The most complete picture leads. Past the limit, those with the most corrections stay."""
        usable = [
            (one, one.marks) for one in specimens if one.marks and one.is_accepted and one.size and one.marks.known
        ]
        if not usable:
            return cls((), "")
        usable.sort(key=lambda member: -member[1].accepted)
        first = max(usable[::-1], key=lambda member: member[1].known)
        usable.remove(first)
        others = usable[:LATEST] + sorted(usable[LATEST:], key=lambda member: -member[1].manual.sum())
        members = (first, *sorted(others[: MAX_MEMBERS - 1], key=lambda member: member[1].accepted))
        basis = [__version__, search, [(one.name, one.stamp, marks.points, marks.curves) for one, marks in members]]
        return cls(members, hashlib.sha256(json.dumps(basis, default=as_json).encode()).hexdigest()[:16])

    def model(self, older: Model | None) -> tuple[Model | None, list[str]]:
        """The model of those members that can be examples, and why the others cannot."""
        examples = [_example(one.path, marks) for one, marks in self.members]
        try:
            return Model(examples, reuse=older), []
        except InputError:
            faults = [_fault(example, older) for example in examples]
        usable = [example for example, fault in zip(examples, faults, strict=True) if not fault]
        return Model(usable, reuse=older) if usable else None, list(filter(None, faults))


@lru_cache(2 * MAX_MEMBERS)  # a model reuses what an older one made of the very same example
def _example(picture: Path, marks: Marks) -> Example:
    """Curves and imported guesses may reach beyond the picture's edge, where an example can have no point."""
    points, *curves = (
        np.where(lie_outside(points, marks.size)[:, None], np.nan, points) for points in (marks.points, *marks.curves)
    )
    return Example(picture, points, marks.box, curves=curves)


def _fault(example: Example, older: Model | None) -> str | None:
    try:
        Model(example, reuse=older)
    except InputError as error:
        return str(error)
    return None


def make_guess(model: Model, digest: str, specimen: Specimen, search: Mapping[str, Any]) -> Guess:
    """Where the search fails, two or three points that a person set show the model where the object is."""
    pixels, marks, leader = load_pixels(specimen.path), specimen.marks, model.examples[0].landmarks
    match = model.match(pixels, **search)
    if marks and leader is not None and is_astray(match.landmarks, match.found, marks):
        shared = marks.manual & ~np.isnan(marks.points + leader)[:, 0]
        if shared.sum() > 1 and all(np.ptp(points[shared], axis=0).max() > 1 for points in (leader, marks.points)):
            guided = model.refine(pixels, Warp(fit_similarity(leader[shared], marks.points[shared])))
            match = min(match, guided, key=lambda match: _miss(match.landmarks, marks))
    points, *curves = (points.round(3) for points in (match.landmarks, *match.curves))
    *confidence, reliability = np.minimum(np.append(match.confidence, match.reliability), SUREST).round(5).tolist()
    return Guess(points, np.array(confidence), tuple(curves), bool(match.found), reliability, digest, specimen.stamp)


def is_astray(points: np.ndarray, found: bool, marks: Marks) -> bool:
    """Whether a guess has missed the object, and a person has set enough points to say where it is."""
    miss = _miss(points, marks)
    if np.isnan(miss):
        return False
    return not found or bool(miss > ASTRAY * np.linalg.norm(np.nanmax(points, axis=0) - np.nanmin(points, axis=0)))


def _miss(points: np.ndarray, marks: Marks) -> float:
    """The lower median of the distances from a person's points; NaN with fewer than two."""
    distances = np.linalg.norm(points - marks.points, axis=1)[marks.manual]
    distances = np.sort(distances[~np.isnan(distances)])
    return float(distances[(len(distances) - 1) // 2]) if len(distances) > 1 else np.nan
