"""A track as tables that grow frame by frame."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..results import Match
from .annotation import distinct
from .locating import reference
from .tables import csv_writer

Writer = Callable[[Path, int, Match], None]
"""Takes the frame's file (a picture or the video), its number and its match."""

POSE_HEADER = ("image", "frame", "time", "found", "score", "reliability", "x", "y", "width", "height", "scale", "angle")
LANDMARK_HEADER = ("image", "landmark", "x", "y", "confidence", "curve", "frame", "time")


@contextmanager
def pose_table(path: Path, landmark_names: Sequence[str], parts: Mapping[int, str]) -> Iterator[Writer]:
    """One row a frame: the pose, then each landmark, then each part's area. A lost frame's cells for them are empty."""
    header = [*POSE_HEADER]
    header += [f"{name}_{value}" for name in distinct(landmark_names) for value in ("x", "y", "confidence")]
    header += [f"{name}_area" for name in distinct(list(parts.values()))]
    with csv_writer(path, header) as write:

        def add(image: Path, frame: int, match: Match) -> None:
            row = [reference(image, path.parent), frame, match.time, match.found, match.score, match.reliability]
            if match.found:
                row += (np.round([*match.box, match.scale, match.angle], 4) + 0.0).tolist()  # no −0
                row += np.column_stack([match.landmarks, match.confidence]).round(4).ravel().tolist()
                row += [np.count_nonzero(match.parts == part) for part in parts]
            write(row + [None] * (len(header) - len(row)))

        yield add


@contextmanager
def landmark_table(path: Path, landmark_names: Sequence[str]) -> Iterator[Writer]:
    """One row for each landmark and curve point of each frame, as in any landmark CSV."""
    with csv_writer(path, LANDMARK_HEADER) as write:

        def add(image: Path, frame: int, match: Match) -> None:
            marks = zip(distinct(landmark_names), match.landmarks, match.confidence.round(4), strict=True)
            points: list[tuple] = [(*mark, None) for mark in marks]
            for number, curve in enumerate(match.curves, 1):
                points += [(f"curve {number} point {n}", point, None, number) for n, point in enumerate(curve, 1)]
            for name, point, confidence, curve_number in points:
                x, y = point.round(4) if match.found else (None, None)
                write((reference(image, path.parent), name, x, y, confidence, curve_number, frame, match.time))

        yield add
