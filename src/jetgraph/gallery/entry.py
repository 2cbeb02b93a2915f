"""What a gallery keeps of an example: its pixels, cropped and normalised. Everything else is derived from them."""

import hashlib
import json
import math
import zlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..elastic.view import Scene, View, lattice_points
from ..errors import InputError
from ..example import Box, Example
from ..pictures import Picture, describe, load_grey, load_matchable, load_pixels
from ..pyramid import Pyramid
from ..results import Match
from ..warp import similarity_matrix, transform_points

# The object's size in stored pixels, at most: a third more than the finest jets use.
STORED_SIZE = 128
# Kept around the box, in shares of its sides, for the jets on its edge.
CONTEXT = 0.2
# Far above what those two allow; a file that claims more is damaged.
MAX_STORED_PIXELS = 2**20

# A border is plain if this share of it lies within `PLAIN_TOLERANCE` of the brightness range from one value.
PLAIN_SHARE = 0.85
PLAIN_TOLERANCE = 0.06
# A figure's box is this many standard deviations of its edges wide, which takes in most strokes.
FIGURE_WIDTH = 4.2


@dataclass(frozen=True, eq=False)
class Entry:
    """One enrolled picture. The box, shape and landmarks refer to the picture as it was given."""

    pixels: np.ndarray
    """uint8, stretched to the full range."""
    mask: np.ndarray | None
    origin: tuple[float, float]
    """Where the first stored pixel lay."""
    step: float
    """The given picture's pixels to a stored one."""
    box: Box
    shape: tuple[int, int]
    landmarks: np.ndarray
    landmark_names: tuple[str, ...]

    @classmethod
    def of(cls, example: Example) -> "Entry":
        pixels = load_pixels(example.picture)
        (x, y, width, height), mask = example.locate(pixels)
        grey = load_grey(pixels)
        step = max(1.0, math.sqrt(width * height) / STORED_SIZE)
        low = np.floor(np.maximum((x - CONTEXT * width, y - CONTEXT * height), 0))
        high = np.ceil(np.minimum((x + (1 + CONTEXT) * width, y + (1 + CONTEXT) * height), grey.shape[::-1]))
        counts = np.maximum(np.round((high - low) / step), 1).astype(int)
        origin = (low + high - 1 - (counts - 1) * step) / 2
        to_picture, shape = similarity_matrix(np.zeros(2), origin, step), (counts[1], counts[0])
        crop = Pyramid(grey).sample(to_picture, shape)
        if mask is not None:
            mask = Pyramid(mask).sample(to_picture, shape) >= 0.5
            crop[~mask] = crop[mask].mean() if mask.any() else 0  # the background is neither matched nor kept
        left, top = np.maximum(np.ceil(((x, y) - origin) / step), 0).astype(int)
        inside = crop[top : top + max(1, int(height / step)), left : left + max(1, int(width / step))]
        if inside.size == 0 or np.ptp(inside) <= 1e-5 * abs(inside).max():
            raise InputError(f"The object in {describe(example.picture)} is flat; enrol a picture or box with detail.")
        stretched = np.round((crop - crop.min()) * (255 / np.ptp(crop))).astype(np.uint8)
        landmarks = np.empty((0, 2)) if example.landmarks is None else example.landmarks
        names = example.landmark_names or ()
        return cls(stretched, mask, tuple(origin.tolist()), step, (x, y, width, height), grey.shape, landmarks, names)

    def encoded(self) -> tuple[str, bytes, bytes | None]:
        """The facts as JSON, then the pixels and the mask, each as zlib of one byte a pixel."""
        facts = {key: getattr(self, key) for key in ("origin", "step", "box", "shape", "landmark_names")}
        facts["stored_shape"] = self.pixels.shape
        facts["landmarks"] = [None if math.isnan(x) else (x, y) for x, y in self.landmarks.tolist()]
        mask = None if self.mask is None else zlib.compress(self.mask.tobytes())
        return json.dumps(facts), zlib.compress(self.pixels.tobytes(), 1), mask

    @classmethod
    def decoded(cls, text: str, pixels: bytes, mask: bytes | None) -> "Entry":
        facts = json.loads(text)
        rows, columns = facts["stored_shape"]
        if not 0 < rows * columns <= MAX_STORED_PIXELS:
            raise ValueError(f"an entry claims {rows}×{columns} pixels")

        def unpacked(data: bytes) -> np.ndarray:
            unzipper = zlib.decompressobj()
            values = np.frombuffer(unzipper.decompress(data, rows * columns + 1), np.uint8).reshape(rows, columns)
            if not unzipper.eof:
                raise ValueError("an entry's pixels are cut short")
            return values

        landmarks = np.array([point or (math.nan, math.nan) for point in facts["landmarks"]], float).reshape(-1, 2)
        return cls(
            unpacked(pixels),
            None if mask is None else unpacked(mask) > 0,
            tuple(facts["origin"]),
            float(facts["step"]),
            tuple(facts["box"]),
            tuple(facts["shape"]),
            landmarks,
            tuple(facts["landmark_names"]),
        )

    @property
    def digest(self) -> bytes:
        """Equal for equal pixels."""
        return hashlib.sha256(repr(self.pixels.shape).encode() + self.pixels.tobytes()).digest()[:16]

    @property
    def to_picture(self) -> np.ndarray:
        """From the stored pixels to the given picture's."""
        return similarity_matrix(np.zeros(2), np.array(self.origin), self.step)

    @property
    def stored_box(self) -> Box:
        x, y, width, height = self.box
        corner = transform_points(np.linalg.inv(self.to_picture), np.array([x - 0.5, y - 0.5])) + 0.5
        return float(corner[0]), float(corner[1]), width / self.step, height / self.step

    def carried(self, match: Match) -> Match:
        """A match of the enrolled picture, with this entry's box and landmarks."""
        return replace(
            match,
            example_box=self.box,
            landmarks=match.warp(self.landmarks),
            confidence=np.where(np.isnan(self.landmarks[:, 0]), 0.0, match.reliability),
            landmark_names=self.landmark_names,
            warps=(match.warp,),
        )

    @cached_property
    def figure(self) -> Box | None:
        """In the stored pixels, if the entry is a whole picture with a plain border."""
        is_whole = self.mask is None and self.box[2:] == self.shape[::-1]
        return figure_box(Scene(self.pixels)) if is_whole else None

    def view(self) -> View:
        """The object in the stored pixels."""
        return View.of_box(Scene(self.pixels), self.figure or self.stored_box, self.mask)


def probe_scene(picture: Picture) -> Scene:
    return Scene(load_grey(load_matchable(picture)))


def figure_box(scene: Scene) -> Box | None:
    """The box of a figure on a plain ground, from the centre and spread of its edges. None for other pictures."""
    step = max(1.0, math.sqrt(math.prod(scene.shape)) / STORED_SIZE)
    rows, columns = (max(2, round(side / step)) for side in scene.shape)
    centre = (np.array(scene.shape[::-1]) - 1) / 2
    grey = scene.sample(similarity_matrix(np.array([columns - 1, rows - 1]) / 2, centre, step), (rows, columns))
    border, tolerance = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]), PLAIN_TOLERANCE * np.ptp(grey)
    if np.mean(abs(border - np.median(border)) < tolerance) < PLAIN_SHARE:
        return None
    edges = np.maximum(np.hypot(*np.gradient(grey)) - tolerance / 2, 0).reshape(-1, 1)
    if not edges.any():
        return None
    points = lattice_points(rows, columns, step).reshape(-1, 2)
    mean = (edges * points).sum(axis=0) / edges.sum()
    variances = (edges * (points - mean) ** 2).sum(axis=0) / edges.sum() + step**2
    # Half way to a square: a drawing's proportions vary, but they also tell it from others.
    width, height = FIGURE_WIDTH * (variances * variances.mean()) ** 0.25
    x, y = centre + mean
    return float(x - (width - 1) / 2), float(y - (height - 1) / 2), float(width), float(height)
