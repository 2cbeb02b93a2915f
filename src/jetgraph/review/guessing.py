"""What the model makes of a picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from skimage.transform import estimate_transform

from ..formats import Annotation
from ..model import Model
from ..morphometrics.specimens import find_specimens, paired
from ..morphometrics.tracing import CurveTracer
from ..pictures import load_pixels
from ..results import Match
from ..warp import Warp
from .marks import Guess, SavedMarks, Specimen
from .masks import grid_picture, to_runs

# Of the object's diagonal. A guess this far from most of a person's points is in the wrong place, not just imprecise.
ASTRAY = 0.15

# In an exported file, 1 stands for a picture that a person accepted.
SUREST = 0.9999


@dataclass(frozen=True)
class Guesser:
    model: Model
    tracer: CurveTracer | None
    digest: str
    search: Mapping[str, Any]
    every: bool

    def __call__(self, slots: Sequence[Specimen]) -> list[Guess]:
        """A guess for each slot of a picture, then one for each further specimen."""
        if self.model.examples[0].parts is not None:
            return [self._labelled(slots[0])]
        pixels, stamp = load_pixels(slots[0].path), slots[0].stamp
        matches: list[Match | None]
        matches = self._all_matches(pixels, slots) if self.every else [self.model.match(pixels, **self.search)]
        for index, one in enumerate(slots):
            if one.is_accepted:
                matches[index] = None
            elif one.marks:
                matches[index] = self._guided(pixels, matches[index], one.marks)
        empty = Guess.empty(len(self._leader), self.digest, stamp)
        return [self._guess(pixels, match, stamp) if match else empty for match in matches]

    def _labelled(self, specimen: Specimen) -> Guess:
        assert specimen.size
        result = self.model.label(grid_picture(specimen.path, specimen.size), **self.search)
        parts = np.zeros(result.parts.shape, int)
        for part in filter(None, result.part_names):  # the model numbers them as it meets them
            parts[result.parts == part] = int(result.part_names[part])
        guess = self._guess(result.parts, result.match, specimen.stamp)
        return replace(guess, parts=to_runs(parts), reliability=round(min(float(result.reliability), SUREST), 5))

    @property
    def _leader(self) -> np.ndarray:
        return Annotation.of(self.model.examples[0]).landmarks

    def _all_matches(self, pixels: np.ndarray, slots: Sequence[Specimen]) -> list[Match | None]:
        """A specimen keeps its slot, since a person may be working on it."""
        found = find_specimens(self.model, pixels, **self.search)
        if not found and not any(one.is_edited for one in slots):
            return [self.model.match(pixels, **self.search), *[None] * (len(slots) - 1)]
        matches: list[Match | None] = [None] * len(slots)
        left = dict(enumerate(found))
        for is_edited in True, False:  # an old guess must not take a specimen from a person's marks
            numbers, places = list(left), [n for n, one in enumerate(slots) if one.is_edited == is_edited]
            shapes = [_known(left[number].landmarks) for number in numbers]
            for shape, place in paired(shapes, [whereabouts(slots[n]) for n in places]).items():
                matches[places[place]] = left.pop(numbers[shape])
        for index, one in enumerate(slots):
            if left and one.is_vacant:
                matches[index] = left.pop(next(iter(left)))
        return [*matches, *left.values()]

    def _guided(self, pixels: np.ndarray, match: Match | None, marks: SavedMarks) -> Match | None:
        """Where the search fails, two or three points that a person set show the model where the object is."""
        if match and not is_astray(match.landmarks, match.found, marks):
            return match
        leader = self._leader
        shared = marks.provenance.manual & ~np.isnan(marks.points + leader)[:, 0]
        if shared.sum() < 2 or any(np.ptp(points[shared], axis=0).max() <= 1 for points in (leader, marks.points)):
            return match
        flips = (1, -1) if shared.sum() > 2 or self.search.get("mirror") else (1,)
        starts = (_pose(leader[shared], marks.points[shared], flip) for flip in flips)
        guided = max((self.model.refine(pixels, start) for start in starts), key=lambda match: match.score)
        return min(match or guided, guided, key=lambda match: _miss(match.landmarks, marks))

    def _guess(self, pixels: np.ndarray, match: Match, stamp: str) -> Guess:
        if self.tracer and match.found:
            match = self.tracer.trace(pixels, match)
        points, *curves = (points.round(3) for points in (match.landmarks, *match.curves))
        *confidence, reliability = np.minimum(np.append(match.confidence, match.reliability), SUREST).round(5).tolist()
        return Guess(points, np.array(confidence), tuple(curves), bool(match.found), reliability, self.digest, stamp)


def whereabouts(specimen: Specimen) -> np.ndarray:
    """Points that tell it from its neighbours: a person's if there are two, since the guess may be of another."""
    marks, shape = specimen.marks, specimen.shape
    own = _known(marks.points) if marks else np.empty((0, 2))
    if marks and marks.dismissed is not None:
        return _known(marks.dismissed)
    return own if len(own) > 1 or shape is None else _known(shape)


def _known(points: np.ndarray) -> np.ndarray:
    return points[~np.isnan(points[:, 0])]


def _pose(sources: np.ndarray, targets: np.ndarray, flip: int) -> Warp:
    return Warp(estimate_transform("similarity", sources * (flip, 1), targets).params @ np.diag([flip, 1, 1]))


def is_astray(points: np.ndarray, found: bool, marks: SavedMarks) -> bool:
    """Whether a guess has missed the object, and a person has set enough points to say where it is."""
    if np.isnan(points).all():
        return len(_known(marks.points)) > 1
    miss = _miss(points, marks)
    if np.isnan(miss):
        return False
    return not found or bool(miss > ASTRAY * np.linalg.norm(np.nanmax(points, axis=0) - np.nanmin(points, axis=0)))


def _miss(points: np.ndarray, marks: SavedMarks) -> float:
    """The lower median of the distances from a person's points; NaN with fewer than two."""
    distances = np.linalg.norm(points - marks.points, axis=1)[marks.provenance.manual]
    distances = np.sort(distances[~np.isnan(distances)])
    return float(distances[(len(distances) - 1) // 2]) if len(distances) > 1 else np.nan
