"""Which accepted pictures make the model."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..adaptation import MEMBERS, Progress
from ..batch import attempt
from ..errors import InputError
from ..example import Example, lie_outside, precedence
from ..model import Model
from ..morphometrics.curves import CurveLayout, have_curves
from ..pictures import picture_header
from ..pictures.planes import chosen_plane
from .marks import SavedMarks, Specimen
from .masks import grid_picture, to_grid
from .store import as_json

# The model is built again after each acceptance. More examples than this add waiting and next to no accuracy.
MAX_MEMBERS = 40

# As exported. Rounding to it makes the same examples from a file as from the review that wrote it.
DECIMALS = 4


@dataclass(frozen=True)
class ExampleSet:
    members: tuple[tuple[Specimen, SavedMarks], ...]
    digest: str
    """Stands for everything that a guess depends on, but the picture itself. Empty without members."""
    sample: tuple[Path, ...] = ()
    """The pictures that the model adapts to."""
    features: str = "jets"

    @classmethod
    def of(
        cls,
        specimens: Iterable[Specimen],
        search: Mapping[str, Any],
        sample: Sequence[Path] = (),
        features: str = "jets",
    ) -> ExampleSet:
        """It depends on the accepted marks alone, not on the order in which they came.

        Past the limit, a most complete picture stays, and those with the most points set by hand.
        """
        usable = [
            (one, one.marks)
            for one in specimens
            if one.marks and one.is_accepted and one.size and one.marks.shows_object
        ]
        if not usable:
            return cls((), "")
        # Equals are taken by a checksum: the first names of a folder are often all of one site or species.
        usable.sort(key=lambda member: (-_by_hand(member[1]), zlib.crc32(os.fsencode(member[0].name))))
        fullest = max(usable, key=lambda member: member[1].known)
        usable.remove(fullest)
        members = tuple(sorted([fullest, *usable[: MAX_MEMBERS - 1]], key=lambda member: member[0].name))
        examples = [(marks.file_digest, marks.points, marks.curves, marks.box, marks.parts) for _, marks in members]
        sample = tuple(sample if len(members) < MEMBERS[-1] else ())  # then no teacher is worth the wait
        basis = [__version__, search, chosen_plane(), examples, [path.name for path in sample], features]
        return cls(
            members, hashlib.sha256(json.dumps(basis, default=as_json).encode()).hexdigest()[:16], sample, features
        )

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
        faults: list[str | None] = []
        try:
            model: Model | None = Model(examples, reuse=older, features=self.features)
        except InputError:
            faults = [_fault(example, older) for example in examples]
            usable = [example for example, fault in zip(examples, faults, strict=True) if not fault]
            model = Model(usable, reuse=older, features=self.features) if usable else None
        return model, list(filter(None, faults))

    def adapted(self, model: Model, search: Mapping[str, Any], progress: Progress) -> Model:
        """For parts it learns from the reduced pictures, in which it will search."""
        pictures: list[Any] = list(self.sample)
        if self.members[0][1].parts:
            read = (attempt(lambda path: grid_picture(path, picture_header(path).size), path) for path in pictures)
            pictures = [one.value for one in read if one.value is not None]
        return model.adapt(pictures, progress=progress, **search) if pictures else model


def _by_hand(marks: SavedMarks) -> int:
    painted = sum(length for part, length in zip(marks.strokes[::2], marks.strokes[1::2], strict=True) if part >= 0)
    return painted + int((marks.provenance.manual & ~np.isnan(marks.points[:, 0])).sum())


@lru_cache(2 * MAX_MEMBERS)  # a model reuses what an older one made of the very same example
def _example(picture: Path, marks: SavedMarks) -> Example:
    """Curves and imported guesses may reach beyond the picture's edge, where an example can have no point."""
    if marks.parts:
        parts = to_grid(marks.parts, marks.size)
        names = {part: str(part) for part in set(marks.parts[::2]) - {0}}
        return Example(grid_picture(picture, marks.size), parts=parts, part_names=names)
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
