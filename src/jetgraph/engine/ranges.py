"""Which sizes and angles are searched."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..warp import similarity_matrix
from .pose_prior import PosePrior

Range = tuple[float, float]

# Sizes and angles this far apart leave a template's outer nodes about a node off. It holds TURNS angles.
SIZE_STEP, ANGLE_STEP, TURNS = 2 ** (1 / 4), 15.0, 3
DEFAULT_SCALE, DEFAULT_ANGLE = (0.5, 2.0), (-30.0, 30.0)
WIDE_SCALE, WIDE_ANGLE = (1 / 8, 8.0), (-180.0, 180.0)
# A flat object is also searched for from the side, shortened by this factor along each of these directions.
FORESHORTENING, TILTS = 1.8, (0.0, 45.0, 90.0, 135.0)
# In pixels. A smaller object has too little detail to be told from clutter.
SMALLEST_SIZE = 14.0
# A copy that has shrunk to less than this is searched for upright only. Those sizes would take most of the time.
SMALLEST_TURNED = 28.0
# In sizes of the picture. Of a larger object, less than half would show.
LARGEST_SIZE = 1.5
# Sizes up to this factor below the examples' share of the frame always get the thorough search.
LIKELY_REACH = 1.3
# A pose counts as inside a range up to this factor and these degrees beyond it: objects that differ in shape have
# no exact size or angle.
SIZE_SLACK, ANGLE_SLACK = 1.12, 8.0
# The log of a change of size that is no surprise, and how much more of one is counted.
RESCALED = 0.15, 0.5
# A pose outside the first range is the best of many more tries, and as surprising as this change of size.
WIDENED = 0.35
# In a picture of more than this many times the example's area, a copy is first sought at the example's size alone, and
# one of its kind at the examples' share of the frame.
VAST = 500
# If more of the known objects than this lie outside the default angles, every angle is searched at once.
TURNED_SHARE = 0.15


def checked_range(name: str, given: Range, above: float = -math.inf) -> Range:
    try:
        low, high = (float(value) for value in given)
    except TypeError, ValueError:
        low = high = math.nan
    if not above < low <= high < math.inf:
        limit = "" if above == -math.inf else f", both above {above:g}"
        raise InputError(f"The {name} range is {given!r}; give (low, high){limit}.")
    return low, high


def spread(low: float, high: float, step: float) -> np.ndarray:
    """Evenly spaced values that leave nothing from `low` to `high` more than half a step away; one is the middle."""
    count = 2 * math.ceil((high - low) / step / 2 - 0.5 - 1e-9) + 1
    return low + (high - low) * (np.arange(max(count, 1)) + 0.5) / max(count, 1)


class Turns(NamedTuple):
    angles: tuple[float, ...]
    mirrored: bool = False
    tilt: float | None = None
    """The direction in degrees along which the object is foreshortened."""

    @property
    def foreshortening(self) -> np.ndarray:
        """3×3, in the object's coordinates. It keeps the area."""
        if self.tilt is None:
            return np.eye(3)
        turn = similarity_matrix(np.zeros(2), np.zeros(2), 1.0, self.tilt)
        return turn @ np.diag([FORESHORTENING**-0.5, FORESHORTENING**0.5, 1]) @ turn.T


@dataclass(frozen=True)
class SearchRange:
    """Object sizes in the picture's pixels, and angles."""

    sizes: tuple[Range, ...]
    angle: Range = DEFAULT_ANGLE
    mirror: bool = False
    quick_below: float = 0.0
    """For smaller objects, coarser templates serve, which find only clear likenesses."""
    smallest: float = SMALLEST_SIZE
    tilts: tuple[float | None, ...] = (None,)

    def size_steps(self, shape: tuple[int, int]) -> list[float]:
        """The sizes to try in a picture of this shape. Ranges that overlap are covered once."""
        largest = LARGEST_SIZE * math.sqrt(shape[0] * shape[1])
        merged: list[list[float]] = []
        for low, high in sorted(self.sizes):
            low, high = max(low, min(self.smallest, high)), min(high, max(largest, low))
            if merged and low <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], high)
            else:
                merged.append([low, high])
        steps = [
            math.exp(size)
            for low, high in merged
            for size in spread(math.log(low), math.log(high), math.log(SIZE_STEP))
        ]
        # A range that is out of reach still gets one size, so that there is a best guess.
        return [size for size in steps if self.smallest <= size <= largest] or [
            min(max(steps[0], self.smallest), largest)
        ]

    def holds(self, size: float, angle: float, mirrored: bool) -> bool:
        first, last = self.angle
        return (
            (self.mirror or not mirrored)
            and abs((angle - (first + last) / 2 + 180) % 360 - 180) <= (last - first) / 2 + ANGLE_SLACK
            and any(low / SIZE_SLACK <= size <= high * SIZE_SLACK for low, high in self.sizes)
        )

    def turns(self) -> list[Turns]:
        """For each template that is needed."""
        low, high = self.angle
        count = TURNS * max(1, math.ceil(min(high - low, 360) / ANGLE_STEP / TURNS - 1e-9))
        if high - low >= 360 - ANGLE_STEP:  # with 0 in the middle of a template
            low, high = -ANGLE_STEP * TURNS / 2, 360 - ANGLE_STEP * TURNS / 2
        angles = low + (high - low) * (np.arange(count) + 0.5) / count
        groups = [tuple(group) for group in angles.reshape(-1, TURNS).tolist()]
        return list(starmap(Turns, product(groups, (False, True)[: 1 + self.mirror], self.tilts)))


def sizes_around(size: float, share: float, shape: tuple[int, int], scale: Range = DEFAULT_SCALE) -> tuple[Range, ...]:
    """`scale` times both an example's size in pixels and its share of the frame."""
    return tuple((scale[0] * base, scale[1] * base) for base in (size, share * math.sqrt(shape[0] * shape[1])))


@dataclass(frozen=True)
class Plan:
    """What is searched first, and then for as long as nothing is found."""

    searches: tuple[SearchRange, ...]
    sizes: tuple[float, ...] = ()
    """The examples' sizes, in pixels and by their share of the frame, unless the user gave a scale."""
    usual: PosePrior | None = None
    glance: SearchRange | None = None
    """Where a clear find ends the search at once."""

    @classmethod
    def of(
        cls,
        examples: Sequence[tuple[float, float]],
        shape: tuple[int, int],
        scale: Range | None,
        angle: Range | None,
        mirror: bool,
        flat: bool = False,
        usual: PosePrior | None = None,
        turned: float = 0.0,
    ) -> Plan:
        """From each example's (size, share of its frame), and the user's ranges, which are never widened.

        `turned` is the share of the objects seen so far that lie outside the default angles.
        """
        size = examples[0][0]
        near = tuple(span for example in examples for span in sizes_around(*example, shape))
        if scale is not None:
            near = ((scale[0] * size, scale[1] * size),)
        if angle is None and turned > TURNED_SHARE:
            angle = WIDE_ANGLE
        smallest = min(SMALLEST_SIZE, size / SIZE_SLACK)
        # A copy is a clear likeness, for which the quick templates suffice.
        searches = [first := SearchRange(near, angle or DEFAULT_ANGLE, mirror, math.inf if flat else 0, smallest)]
        # In a picture much larger than the examples', their size in pixels is the unlikely guess, and the costly one.
        likely = min(low for low, _ in near[1::2] or near) / LIKELY_REACH
        if not flat and likely > min(low for low, _ in near):
            searches.insert(0, replace(first, quick_below=likely))
        if scale is None and usual and (common := usual.sizes(shape)):
            searches.insert(0, replace(first, sizes=(common,)))
            near += (common,)
        if angle is None:
            searches += [replace(first, angle=WIDE_ANGLE, quick_below=below) for below in (math.inf, 0)[: 2 - flat]]
        if flat:
            searches.append(replace(first, tilts=TILTS))
        if scale is None:
            low, high = WIDE_SCALE[0] * size, WIDE_SCALE[1] * size
            least = max(low, min(SMALLEST_TURNED, near[0][0])) if flat else low
            searches.append(SearchRange(((least, high),), angle or WIDE_ANGLE, mirror, quick_below=math.inf))
            if least > max(low, SMALLEST_SIZE):
                searches.append(SearchRange(((low, least),), angle or DEFAULT_ANGLE, mirror, quick_below=math.inf))
        sizes = () if scale else tuple(math.sqrt(low * high) for low, high in near)
        glance, vast_below = None, math.sqrt(math.prod(shape) / VAST)
        if scale is None and size < vast_below:
            if flat:
                glance = replace(first, sizes=((size, size),))
            elif likely * LIKELY_REACH > vast_below:
                glance = replace(first, sizes=near[1::2])
        return cls(tuple(searches), sizes, usual, glance)

    def surprise(self, size: float, angle: float, mirrored: bool) -> float:
        """By how much a pose's size differs from any example's, and more if it is outside the first range."""
        change = min((abs(math.log(size / usual + 1e-9)) for usual in self.sizes), default=0)
        return min(max(change - RESCALED[0], 0), RESCALED[1]) + WIDENED * (
            not self.searches[0].holds(size, angle, mirrored)
        )

    def allows(self, size: float, angle: float, mirrored: bool) -> bool:
        return any(search.holds(size, angle, mirrored) for search in self.searches)
