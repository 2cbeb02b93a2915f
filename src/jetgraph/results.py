"""What the calls return."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Literal

import numpy as np

from .errors import InputError
from .example import Box
from .pictures import Picture, encode_picture
from .provenance import RELIABLE as RELIABLE
from .warp import Warp, fit_homography, size_and_angle, transform_points

Status = Literal["recognized", "uncertain", "unknown"]

UNLABELLED = -1

# An object is flat if a homography is this near to its warp, in its sizes.
FLAT = 0.004


class _Drawn:
    """A result that draws itself in a notebook."""

    def _repr_png_(self) -> bytes | None:
        show = import_module(__package__).show  # drawing lies in a higher layer, so only its public name is used
        try:
            return encode_picture(show(self))
        except InputError:  # without its picture, the notebook shows the result as text
            return None


@dataclass(frozen=True, eq=False)
class Match(_Drawn):
    """Where an example lies in a picture. When `found` is false, the rest is still the best guess."""

    found: bool
    """Whether the picture holds what was asked for."""
    score: float
    """1 for the same picture. Unrelated ones reach about 0.4."""
    reliability: float
    """From 0 to 0.99: the probability that this result is right. Below 0.5, a person should look."""
    warp: Warp = field(repr=False)
    """From the (first) example's pixels to the picture's. Its matrix is the object's pose."""
    example_box: Box = field(repr=False)
    """The object's (x, y, width, height) in that example."""
    picture: Picture | None = field(default=None, repr=False)
    """The picture as it was given, for drawing."""
    grid: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 2)), repr=False)
    """(rows, columns, 2): the deformed graph's nodes in the picture; NaN where the graph has none."""
    landmarks: np.ndarray = field(default_factory=lambda: np.empty((0, 2)), repr=False)
    """N×2 (x, y), in the examples' order."""
    confidence: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    """From 0 to 1, for each landmark."""
    landmark_names: tuple[str, ...] = field(default=(), repr=False)
    """In the same order, if the examples name them."""
    curves: tuple[np.ndarray, ...] = field(default=(), repr=False)
    """The examples' outlines, each K×2."""
    warps: tuple[Warp, ...] = field(default=(), repr=False)
    """From each example of the model to the picture."""
    appearance: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    """How the object departs from the model, in shape and look. Like objects have vectors near each other."""
    parts: np.ndarray | None = field(default=None, repr=False)
    """H×W part labels, when tracking was asked for them."""
    time: float | None = field(default=None, repr=False)
    """Seconds into the video."""
    id: int | None = field(default=None, repr=False)
    """Which object it is, from 0, when several are tracked."""
    sides: tuple[float, float] | None = field(default=None, repr=False)
    """The width and height of `box`, where a tracker follows them."""
    look_alikes: int = field(default=0, repr=False)
    """How many objects of the example's kind were seen and passed over, since they are not this very thing."""
    measurements: Mapping[str, float] = field(default_factory=dict, repr=False)
    """What `reliability` was computed from."""

    @property
    def scale(self) -> float:
        """2 means twice the example's size in pixels."""
        return size_and_angle(self.warp.matrix)[0]

    @property
    def angle(self) -> float:
        """Degrees, counter-clockwise on screen."""
        return size_and_angle(self.warp.matrix)[1]

    @property
    def mirrored(self) -> bool:
        """Whether the example was flipped left to right before it was turned."""
        return size_and_angle(self.warp.matrix)[2]

    @property
    def corners(self) -> np.ndarray:
        """4×2: the example box's corner pixels in the picture, clockwise from its top left."""
        x, y, width, height = self.example_box
        right, bottom = x + width - 1, y + height - 1
        return transform_points(self.warp.matrix, np.array([(x, y), (right, y), (right, bottom), (x, bottom)], float))

    @property
    def homography(self) -> np.ndarray | None:
        """3×3, from the example's pixels to the picture's; None unless the object is flat."""
        x, y, width, height = self.example_box
        points = (x, y) + np.indices((5, 5)).reshape(2, -1).T * (np.array([width, height]) - 1) / 4
        matrix, miss = fit_homography(points, self.warp(points))
        return matrix if miss < FLAT * self.scale * math.sqrt(width * height) else None

    @property
    def box(self) -> Box:
        """Upright (x, y, width, height): the example's box times the scale, about the found centre.

        In a track, its width and height each follow the object as that turns and changes its shape.
        """
        x, y = self.corners.mean(axis=0)
        width, height = self.sides or (self.example_box[2] * self.scale, self.example_box[3] * self.scale)
        return float(x - (width - 1) / 2), float(y - (height - 1) / 2), width, height


class Matches(list[Match]):
    """The instances that are found, as a list, and their look-alikes.

    Attributes
    ----------
    look_alikes
        Objects of the example's kind that were passed over, since they are not this very thing. None is `found`.
    """

    look_alikes: tuple[Match, ...] = ()


@dataclass(frozen=True, eq=False)
class Answer(_Drawn):
    """A gallery's verdict on a picture."""

    status: Status
    """Whether the picture is "recognized", "uncertain" or "unknown"."""
    name: str | None
    """None unless recognized."""
    ranking: list[tuple[str, float]]
    """(name, score), best first, whatever the status."""
    match: Match | None = field(default=None, repr=False)
    """Where the first-ranked entry lies; None for an empty gallery."""
    message: str = field(default="", repr=False)
    """If uncertain: why, and what would settle it."""


@dataclass(frozen=True, eq=False)
class Labeling(_Drawn):
    """A picture's parts.

    Attributes
    ----------
    parts
        H×W integers: 0 is the background and −1 unlabelled.
    match
        Where the object lies. If it is not `found`, the parts are only the best guess.
    part_names, palette
        A name and an RGB colour for each part number, where the examples have them.
    regions
        H×W indices of the regions that were labelled; −1 outside them.
    reliability
        From 0 to 1, of the labels: 0.5 stands for a mean IoU of about 0.65 with a person's. It is halved if the object
        is not found. For `method="regions"` it is the match's.
    measurements
        What `reliability` was computed from.
    """

    parts: np.ndarray = field(repr=False)
    match: Match
    part_names: Mapping[int, str] = field(default_factory=dict)
    palette: Mapping[int, tuple[int, int, int]] = field(default_factory=dict, repr=False)
    regions: np.ndarray | None = field(default=None, repr=False)
    reliability: float = 0.0
    measurements: Mapping[str, float] = field(default_factory=dict, repr=False)
