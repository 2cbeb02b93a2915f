"""An example: a picture and what is known about the object in it."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import PurePath

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError
from .pictures import (
    Header,
    Picture,
    check_matchable,
    describe,
    load_mask,
    load_parts,
    load_pixels,
    picture_header,
)
from .pictures.folders import natural_key
from .provenance import Provenance

Box = tuple[float, float, float, float]

# Around landmarks or parts, in shares of their extent's longer side: jets on the outline need its outside too.
MARGIN = 0.1

# In pixels: a fish seen from above may be this thin.
MIN_OBJECT_SIDE = 4

# Landmarks and curve points of one example. Dense outlines have a few hundred.
MAX_POINTS = 10_000

# A point may lie outside by a pixel and this share of the picture: tools differ in origin, and chins get cut off.
POINT_OVERHANG = 0.02

# A box may hang over the edge by this share of its size, as detectors' boxes do. It is cut back.
BOX_OVERHANG = 0.1


@dataclass(frozen=True, eq=False, init=False)
class Example:
    """One picture of an object. With nothing else given, the object is the whole picture.

    Arrays are copied. A picture given as a path is read, and checked against the rest, when it is first needed.
    Coordinates are in the pixels of the upright picture, with (0, 0) the centre of the top-left one.

    Parameters
    ----------
    picture
        A path, a PIL image, or an array of H×W, H×W×3 or H×W×4.
    landmarks
        N×2 (x, y); NaN where missing.
    box
        The object's (x, y, width, height). By default it spans the mask, or else the points or the parts.
    mask
        H×W, not 0 on the object. By default, the picture's alpha.
    parts
        H×W part numbers, 0 for the background and −1 where unlabelled; or a picture of them.
    landmark_names
        N names.
    curves
        Outlines, each K×2, that are carried along with the landmarks.
    part_names, palette
        A name and an RGB colour for each part number.
    units_per_pixel
        The picture's physical scale.
    provenance
        Who set the points, if not simply a person.
    """

    picture: Picture = field(repr=False)
    landmarks: np.ndarray | None = field(repr=False)
    box: Box | None
    mask: np.ndarray | None = field(repr=False)
    parts: np.ndarray | None = field(repr=False)
    landmark_names: tuple[str, ...] | None
    curves: tuple[np.ndarray, ...] = field(repr=False)
    part_names: Mapping[int, str]
    palette: Mapping[int, tuple[int, int, int]] = field(repr=False)
    units_per_pixel: float | None
    provenance: Provenance | None = field(repr=False)

    def __init__(
        self,
        picture: Picture,
        landmarks: ArrayLike | None = None,
        box: ArrayLike | None = None,
        mask: Picture | None = None,
        parts: Picture | None = None,
        landmark_names: Iterable[str] | None = None,
        curves: Iterable[ArrayLike] = (),
        part_names: Mapping[int, str] | None = None,
        palette: Mapping[int, tuple[int, int, int]] | None = None,
        units_per_pixel: float | None = None,
        provenance: Provenance | None = None,
    ) -> None:
        name = describe(picture)
        part_map = None if parts is None else load_parts(parts)
        if units_per_pixel is not None and not (isinstance(units_per_pixel, Real) and 0 < units_per_pixel < math.inf):
            raise InputError(f"{name}: its scale is {units_per_pixel!r}; give a positive number of units per pixel.")
        vars(self).update(
            picture=picture if isinstance(picture, str | os.PathLike) else load_pixels(picture).copy(),
            landmarks=None if landmarks is None else _points(landmarks, name),
            box=None if box is None else _box(box, name),
            mask=None if mask is None else load_mask(mask),
            parts=part_map.parts if part_map else None,
            landmark_names=None if landmark_names is None else tuple(map(str, landmark_names)),
            curves=tuple(_points(curve, name) for curve in curves),
            part_names=dict(part_names or (part_map.part_names if part_map else {})),
            palette=dict(palette or (part_map.palette if part_map else {})),
            units_per_pixel=units_per_pixel,
            provenance=provenance,
        )
        self._check_contents(name)
        if isinstance(self.picture, np.ndarray):
            self._check_fit(self.picture)

    @property
    def accepted(self) -> bool:
        """False for marks that a program placed and nobody has accepted. A model passes over such an example."""
        return self.provenance is None or self.provenance.accepted

    def locate(self, pixels: np.ndarray) -> tuple[Box, np.ndarray | None]:
        """Check the example against its picture, and say where the object is.

        Parameters
        ----------
        pixels
            The loaded picture, H×W or H×W×channels.

        Returns
        -------
        box : tuple
            (x, y, width, height) in pixels.
        mask : ndarray or None
            H×W booleans, if the example has a mask or the picture has alpha.
        """
        pixels = load_pixels(pixels)
        name = describe(self.picture)
        check_matchable(pixels, name)
        self._check_fit(pixels)
        mask = self.mask
        if mask is None and pixels.ndim == 3 and pixels.shape[2] == 4:
            opaque = pixels[..., 3] > pixels[..., 3].max() / 2
            mask = opaque if opaque.any() and not opaque.all() else None
        corners, margin = self._outline(mask, pixels)
        box = _extent(corners, margin, pixels)
        if min(box[2:]) < MIN_OBJECT_SIDE:
            raise InputError(
                f"{name}: the object is {box[2]:.3g}×{box[3]:.3g} pixels, too small to match; "
                f"mark at least {MIN_OBJECT_SIDE} each way, with coordinates in pixels."
            )
        x, y, width, height = (round(value) for value in box)
        if mask is not None and not mask[y : y + height, x : x + width].any():
            raise InputError(f"{name}: the mask has nothing inside the box; correct one of them.")
        return box, mask

    def _outline(self, mask: np.ndarray | None, pixels: np.ndarray) -> tuple[np.ndarray, float]:
        """Points that span the object, and the margin that belongs around them."""
        if self.box is not None:
            return box_corners(self.box), 0
        if mask is not None:
            return _span(mask), 0
        points = self._marked_points()
        if len(points) and np.ptp(points, axis=0).any():
            return points, MARGIN
        if self.parts is not None:
            return _span(self.parts > 0), MARGIN
        return box_corners((0, 0, pixels.shape[1], pixels.shape[0])), 0

    def _marked_points(self) -> np.ndarray:
        points = np.vstack([np.empty((0, 2)) if self.landmarks is None else self.landmarks, *self.curves])
        return points[~np.isnan(points[:, 0])]

    def _check_contents(self, name: str) -> None:
        count = 0 if self.landmarks is None else len(self.landmarks)
        check_point_count(count + sum(map(len, self.curves)), name)
        if self.landmark_names is not None and len(self.landmark_names) != count:
            raise InputError(f"{name}: {count} landmarks have {len(self.landmark_names)} names; give one name each.")
        if count and not len(self._marked_points()):
            raise InputError(f"{name}: every landmark is missing; mark some, or leave this example out.")
        if self.mask is not None and not self.mask.any():
            raise InputError(f"{name}: its mask is empty; paint the object in any value but 0.")
        if self.parts is not None and self.parts.max() <= 0:
            raise InputError(f"{name}: its parts are all background; number them from 1.")

    def _check_fit(self, pixels: np.ndarray) -> None:
        name, (height, width) = describe(self.picture), pixels.shape[:2]
        for what, labels in ("mask", self.mask), ("parts mask", self.parts):
            if labels is not None and labels.shape != (height, width):
                raise InputError(
                    f"{name}: it is {width}×{height} when upright, but its {what} is "
                    f"{labels.shape[1]}×{labels.shape[0]}; draw the mask on this picture, at its size."
                )
        points = self._marked_points()
        outside = points[lie_outside(points, (width, height))]
        if len(outside):
            check_orientation(points, picture_header(self.picture), name)
            raise InputError(
                f"{name}: the point ({outside[0, 0]:g}, {outside[0, 1]:g}) lies outside the picture, which is "
                f"{width}×{height}; give (x, y) in this picture's pixels, and NaN for a missing landmark."
            )
        if self.box is not None:
            (low, high), slack = box_corners(self.box), 1 + BOX_OVERHANG * np.array(self.box[2:])
            if (low < -slack).any() or (high - slack > (width - 1, height - 1)).any():
                raise InputError(
                    f"{name}: the box {', '.join(f'{value:g}' for value in self.box)} reaches outside the picture, "
                    f"which is {width}×{height} when upright; give x, y, width and height in its pixels."
                )


def accepted_examples(examples: Sequence[Example]) -> list[Example]:
    """Those that a person vouches for. A model that learnt from guesses would repeat their errors with confidence."""
    accepted = [example for example in examples if example.accepted]
    if examples and not accepted:
        raise InputError(
            f"{describe(examples[0].picture)}: a program placed its points, and no example is accepted; give the "
            "file that a person marked, or accept some pictures in `jetgraph review` or in the file's `accepted` field."
        )
    return accepted


def precedence(example: Example) -> tuple:
    """A sort key under which the same examples make the same model, however a file lists them. The fullest leads."""
    points = example._marked_points()
    return -len(points), natural_key(PurePath(describe(example.picture)).name), points.round(2).tolist()


def box_corners(box: Box) -> np.ndarray:
    """2×2: a box's top-left and bottom-right pixels."""
    x, y, width, height = box
    return np.array([(x, y), (x + width - 1, y + height - 1)], float)


def box_around(points: np.ndarray) -> Box:
    """The smallest box that covers N×2 points, of which some may be missing."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    return float(low[0]), float(low[1]), float(high[0] - low[0] + 1), float(high[1] - low[1] + 1)


def lie_outside(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Which of N×2 points are clearly not on a picture of this (width, height)."""
    slack = 1 + POINT_OVERHANG * np.array(size)
    return ((points < -slack) | (points > slack + size - 1)).any(axis=1)


def check_orientation(points: np.ndarray, header: Header, name: str) -> None:
    """Refuse points that fit the stored pixels but not the upright picture."""
    if lie_outside(points, header.size).any() and not lie_outside(points, header.stored_size).any():
        raise InputError(
            f"{name}: the points fit the picture only before it is turned upright by its EXIF orientation. If they "
            "were marked on the unrotated pixels, pass --unrotated (unrotated=True to read_examples)."
        )


def check_point_count(count: int, name: str) -> None:
    if count > MAX_POINTS:
        raise InputError(f"{name}: {count} landmarks and curve points are past the limit of {MAX_POINTS}; use fewer.")


def _numbers(values: ArrayLike) -> np.ndarray:
    try:
        return np.array(values, np.float64, order="C")
    except TypeError, ValueError, OverflowError:
        return np.empty(0)


def _points(values: ArrayLike, name: str) -> np.ndarray:
    points = _numbers(values)
    if points.ndim != 2 or points.shape[1] != 2 or np.isinf(points).any():
        raise InputError(f"{name}: its points are not N×2 numbers; give one (x, y) a row, and NaN for a missing one.")
    points[np.isnan(points).any(axis=1)] = np.nan
    return points


def _box(values: ArrayLike, name: str) -> Box:
    box = _numbers(values)
    if box.shape != (4,) or not np.isfinite(box).all() or box[2:].min() <= 0:
        raise InputError(f"{name}: {values!r} is not a box; give x, y and a positive width and height.")
    return float(box[0]), float(box[1]), float(box[2]), float(box[3])


def _span(region: np.ndarray) -> np.ndarray:
    return np.stack([np.flatnonzero(region.any(axis=axis))[[0, -1]] for axis in (0, 1)], axis=1)


def _extent(points: np.ndarray, margin: float, pixels: np.ndarray) -> Box:
    low, high = points.min(axis=0), points.max(axis=0)
    pad = margin * (high - low).max()
    return box_around(np.clip([low - pad, high + pad], 0, (pixels.shape[1] - 1, pixels.shape[0] - 1)))
