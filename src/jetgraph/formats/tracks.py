"""A track as tables that grow frame by frame."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..results import Match
from . import deeplabcut
from .annotation import distinct
from .locating import reference
from .tables import csv_writer

Writer = Callable[[Path, int, Sequence[Match]], None]
"""Takes the frame's file (a picture or the video), its number and a match for each object."""

POSE_HEADER = ("image", "frame", "time", "found", "score", "reliability", "x", "y", "width", "height", "scale", "angle")
LANDMARK_HEADER = ("image", "landmark", "x", "y", "confidence", "curve", "frame", "time")


@contextmanager
def pose_table(path: Path, landmark_names: Sequence[str], parts: Mapping[int, str], has_ids: bool) -> Iterator[Writer]:
    """One row a frame and object: the pose, then each landmark, then each part's area. A lost one's are empty."""
    header = [*POSE_HEADER[:3], *["id"] * has_ids, *POSE_HEADER[3:]]
    header += [f"{name}_{value}" for name in distinct(landmark_names) for value in ("x", "y", "confidence")]
    header += [f"{name}_area" for name in distinct(list(parts.values()))]
    with csv_writer(path, header) as write:

        def add(image: Path, frame: int, match: Match) -> None:
            row: list[object] = [reference(image, path.parent), frame, match.time, *[match.id] * has_ids]
            row += [match.found, match.score, match.reliability]
            if match.found:
                row += (np.round([*match.box, match.scale, match.angle], 4) + 0.0).tolist()  # no −0
                row += np.column_stack([match.landmarks, match.confidence]).round(4).ravel().tolist()
                row += [np.count_nonzero(match.parts == part) for part in parts]
            write(row + [None] * (len(header) - len(row)))

        yield _for_each(add)


@contextmanager
def landmark_table(path: Path, landmark_names: Sequence[str], has_ids: bool) -> Iterator[Writer]:
    """One row for each landmark and curve point of each frame, as in any landmark CSV."""
    with csv_writer(path, [*LANDMARK_HEADER, *["specimen"] * has_ids]) as write:

        def add(image: Path, frame: int, match: Match) -> None:
            marks = zip(distinct(landmark_names), match.landmarks, match.confidence.round(4), strict=True)
            points: list[tuple] = [(*mark, None) for mark in marks]
            for number, curve in enumerate(match.curves, 1):
                points += [(f"curve {number} point {n}", point, None, number) for n, point in enumerate(curve, 1)]
            for name, point, confidence, curve_number in points:
                x, y = point.round(4) if match.found else (None, None)
                row = reference(image, path.parent), name, x, y, confidence, curve_number, frame, match.time
                write([*row, *[match.id] * has_ids])

        yield _for_each(add)


@contextmanager
def deeplabcut_table(path: Path, landmark_names: Sequence[str], has_ids: bool) -> Iterator[Writer]:
    """As DeepLabCut writes it for a video. It is kept until the end, since its header lists every animal."""
    frames: dict[int, np.ndarray] = {}
    lost = np.tile((np.nan, np.nan, 0), (len(landmark_names), 1))

    def add(image: Path, frame: int, matches: Sequence[Match]) -> None:
        animals = [np.column_stack([match.landmarks, match.confidence]) if match.found else lost for match in matches]
        frames[frame] = np.reshape(animals, (-1, *lost.shape)).round(4)

    yield add
    count = max(map(len, frames.values()), default=0)
    animals = [f"id{number}" for number in range(count * has_ids)]
    first, *others = deeplabcut.header("jetgraph", distinct(landmark_names), ("x", "y", "likelihood"), animals)
    with csv_writer(path, first) as write:
        for row in others:
            write(row)
        for frame in range(max(frames, default=-1) + 1):  # its readers take a row's place for its frame
            known = frames.get(frame, ())
            write([frame, *np.ravel([*known, *[lost] * (count - len(known))])])


def _for_each(add: Callable[[Path, int, Match], None]) -> Writer:
    def add_all(image: Path, frame: int, matches: Sequence[Match]) -> None:
        for match in matches:
            add(image, frame, match)

    return add_all
