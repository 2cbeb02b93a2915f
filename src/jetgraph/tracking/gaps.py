"""Tracking backwards, from where an object is marked or found again, through the frames before."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..example import box_corners
from ..results import Match
from .elastic_tracker import ElasticTracker
from .follower import CLEAR
from .frames import Frame
from .group import CROWDED, Group

# The most that the frames which are held back may take.
HELD_BYTES = 2**28
# Boxes whose sides lie this near, as a share of their size, are the same.
SAME_BOX = 0.25

Step = tuple[Frame, list[Match]]


def both_ways(group: Group, frames: Iterable[Frame]) -> Iterator[Step]:
    """Frames are held back while an object is lost or a mark may come, since their matches may still change."""
    held: deque[Step] = deque()
    for frame in frames:
        since_marks = [tracker.since_mark for tracker in group.trackers]
        matches = group(frame.pixels)
        for number, tracker in enumerate(group.trackers[: len(since_marks)] if held else ()):
            is_marked = not tracker.since_mark
            if matches[number].found and (is_marked or not held[-1][1][number].found):
                overruled = since_marks[number] / 2 if is_marked else None
                _go_back(tracker.reversed(), held, number, matches[number], overruled)
        held.append((frame, matches))
        is_open = not all(match.found for match in matches) or any(t.awaits_mark(frame.pixels) for t in group.trackers)
        while len(held) > is_open * math.ceil(HELD_BYTES / frame.pixels.nbytes):
            yield held.popleft()
    yield from held


def _go_back(tracker: ElasticTracker, held: deque[Step], number: int, start: Match, overruled: float | None) -> None:
    """Until the object is lost, or meets its forward track or another object.

    From a mark, it wins for the `overruled` frames that are nearer to that than to the one before. From a mere
    find, it goes on only while the object is clear, and is never surer than that find.
    """
    least, surest = (CLEAR * start.score, start.reliability) if overruled is None else (0, 1)
    backward = Group([tracker])
    for count, (frame, matches) in enumerate(reversed(held)):
        if number >= len(matches):
            break
        (new,), old = backward(frame.pixels), matches[number]
        reaches = [SAME_BOX if other is old else CROWDED for other in matches]
        if not new.found or new.score < least or any(map(partial(_is_near, new), matches, reaches, strict=True)):
            break
        if count < (overruled or 0) or not old.found or new.reliability > old.reliability:
            matches[number] = replace(new, reliability=min(new.reliability, surest))


def _is_near(match: Match, other: Match, reach: float) -> bool:
    return other.found and bool(
        abs(box_corners(match.box) - box_corners(other.box)).max() < reach * np.mean(match.box[2:])
    )
