"""What a gallery keeps of an example: its pixels, cropped and reduced. Everything else is derived from them."""

import hashlib
import io
import json
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from ..engine.crop import check_not_flat
from ..engine.figure import figure_box
from ..engine.scene import Scene, View, tame
from ..example import Box, Example
from ..pictures import describe, load_pixels
from ..pyramid import resample
from ..results import Match
from ..warp import similarity_matrix, transform_points

# The object's size in stored pixels, at most: enough for fine patterns.
STORED_SIZE = 512
# Kept around the box, in shares of its sides, for the jets on its edge.
CONTEXT = 0.2
# Far above what those two allow; a file that claims more is damaged.
MAX_STORED_PIXELS = 2**22
# Up to this many pixels are stored without loss. More are a JPEG, which is a tenth of the size and of the time.
LOSSLESS_PIXELS, QUALITY = 2**16, 95


@dataclass(frozen=True, eq=False)
class Entry:
    """One enrolled picture. The box, shape and landmarks refer to the picture as it was given."""

    picture: bytes
    """A PNG or JPEG file of 8 bits, grey or RGB."""
    mask: bytes | None
    origin: tuple[float, float]
    """Where the first stored pixel lay."""
    step: float
    """The given picture's pixels to a stored one."""
    box: Box
    shape: tuple[int, int]
    landmarks: np.ndarray
    landmark_names: tuple[str, ...]

    @classmethod
    def of(cls, example: Example, size: int = STORED_SIZE) -> Entry:
        pixels = load_pixels(example.picture)
        (x, y, width, height), mask = box, _ = example.locate(pixels)
        check_not_flat(pixels, box, describe(example.picture), mask is not None)
        step = max(1.0, math.sqrt(width * height) / size)
        low = np.floor(np.maximum((x - CONTEXT * width, y - CONTEXT * height), 0))
        high = np.ceil(np.minimum((x + (1 + CONTEXT) * width, y + (1 + CONTEXT) * height), pixels.shape[1::-1]))
        counts = np.maximum(np.round((high - low) / step), 1).astype(int)
        origin = (low + high - 1 - (counts - 1) * step) / 2
        to_picture, shape = similarity_matrix(np.zeros(2), origin, step), (counts[1], counts[0])
        crop = resample(tame(pixels if pixels.ndim == 2 else pixels[..., :3]), to_picture, shape)
        if mask is not None:
            mask = resample(mask.view(np.uint8), to_picture, shape) > 0
            crop[~mask] = crop[mask].mean(axis=0) if mask.any() else 0  # the background is neither matched nor kept
        landmarks = np.empty((0, 2)) if example.landmarks is None else example.landmarks
        stored = (
            encode(_in_8_bits(crop), lossless=math.prod(shape) <= LOSSLESS_PIXELS),
            None if mask is None else encode(mask),
        )
        return cls(
            *stored, tuple(origin.tolist()), step, box, pixels.shape[:2], landmarks, example.landmark_names or ()
        )

    def encoded(self) -> tuple[str, bytes, bytes | None]:
        """The facts as JSON, then the picture and the mask."""
        facts = {key: getattr(self, key) for key in ("origin", "step", "box", "shape", "landmark_names")}
        facts["landmarks"] = [None if math.isnan(x) else (x, y) for x, y in self.landmarks.tolist()]
        return json.dumps(facts), self.picture, self.mask

    @classmethod
    def decoded(cls, text: str, picture: bytes, mask: bytes | None) -> Entry:
        facts = json.loads(text)
        origin, box, shape, names = (tuple(facts[key]) for key in ("origin", "box", "shape", "landmark_names"))
        if tuple(map(len, (origin, box, shape))) != (2, 4, 2) or not np.isfinite(origin + box + shape).all():
            raise ValueError("its place in the picture is not given in numbers")
        landmarks = np.array([point or (math.nan, math.nan) for point in facts["landmarks"]], float).reshape(-1, 2)
        return cls(picture, mask, origin, float(facts["step"]), box, shape, landmarks, names)

    @cached_property
    def pixels(self) -> tuple[np.ndarray, np.ndarray | None]:
        """Of the picture and of the mask."""
        picture, mask = _decode(self.picture), None if self.mask is None else _decode(self.mask)
        if mask is not None and mask.shape != picture.shape[:2]:
            raise ValueError("its mask does not fit its picture")
        return picture, mask

    @property
    def digest(self) -> bytes:
        """Equal for equal pixels."""
        return digest_of(self.pixels[0])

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

    @property
    def in_picture(self) -> View:
        """The box in the picture that was enrolled, whose pixels are not at hand."""
        return View.of_box(Scene(np.zeros((1, 1))), self.box)

    @cached_property
    def boxed(self) -> View:
        """The box in the stored pixels."""
        return View.of_box(Scene.of(self.pixels[0]), self.stored_box, self.pixels[1])

    def view(self) -> View:
        """The object there: its box, or the figure on the plain ground of a whole picture."""
        figure = figure_box(self.boxed.scene) if self.mask is None and self.box[2:] == self.shape[::-1] else None
        return View.of_box(self.boxed.scene, figure) if figure else self.boxed


def digest_of(pixels: np.ndarray) -> bytes:
    return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).digest()[:16]


def encode(pixels: np.ndarray, lossless: bool = True) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG" if lossless else "JPEG", compress_level=1, quality=QUALITY, subsampling=0)
    return file.getvalue()


def _decode(data: bytes) -> np.ndarray:
    image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG"))
    if image.width * image.height > MAX_STORED_PIXELS or image.mode not in ("1", "L", "RGB"):
        raise ValueError(f"it claims {image.width}×{image.height} pixels of the kind {image.mode}")
    return np.array(image)


def _in_8_bits(crop: np.ndarray) -> np.ndarray:
    """Stretched to the full range. Colour keeps its black, on which its hues depend."""
    if crop.ndim == 3 and (crop == crop[..., :1]).all():
        crop = crop[..., 0]
    low, high = min(float(crop.min()), 0 if crop.ndim == 3 else math.inf), float(crop.max())
    return np.rint((crop - np.float32(low)) * np.float32(255 / (high - low or 1))).astype(np.uint8)
