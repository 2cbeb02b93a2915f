"""Outlined areas, painted into a map of parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from ..errors import InputError
from ..pictures import Header, PartMap
from ..pictures.labels import MAX_PARTS

# The labels that LabelMe's own converters give these meanings.
SPECIAL_PARTS = {"_background_": 0, "__ignore__": -1}

# Pillow draws in 32-bit integers.
FARTHEST = 10**6


@dataclass(frozen=True)
class Area:
    label: str
    points: np.ndarray
    kind: str = "polygon"
    mask: np.ndarray | None = None
    """Its pixels, from the first point on, if it is not an outline."""


def paint(areas: Sequence[Area], labels: Iterable[str], header: Header, path: Path) -> PartMap:
    """Later areas cover earlier ones. Parts are numbered by the sorted labels, the same in every file."""
    names = sorted(set(labels) - set(SPECIAL_PARTS))
    if len(names) > MAX_PARTS:
        raise InputError(f"{path}: it has {len(names)} parts, past the limit of {MAX_PARTS}; merge some.")
    canvas = Image.new("I", header.stored_size)
    draw = ImageDraw.Draw(canvas)
    part_numbers = {name: number for number, name in enumerate(names, 1)} | SPECIAL_PARTS
    for area in areas:
        part, points = part_numbers[area.label], area.points
        if len(points) < 2 or not (np.abs(points) < FARTHEST).all():
            raise InputError(f"{path}: the {area.kind} {area.label!r} lacks points, or has impossible ones; redraw it.")
        if area.mask is not None:
            canvas.paste(part, (int(points[0, 0]), int(points[0, 1])), Image.fromarray(area.mask))
        elif area.kind == "circle":
            radius = np.linalg.norm(points[1] - points[0])
            draw.ellipse([*(points[0] - radius), *(points[0] + radius)], part)
        elif area.kind == "rectangle":
            draw.rectangle([*points.min(axis=0), *points.max(axis=0)], part)
        else:
            draw.polygon(points.ravel().tolist(), part)
    return PartMap(header.turn(np.array(canvas)), dict(enumerate(names, 1)))
