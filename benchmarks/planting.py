"""Patches of scikit-image's photographs, planted at a known place, size and angle."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from skimage import data as samples
from skimage import transform

PHOTOGRAPHS = (
    "astronaut",
    "camera",
    "chelsea",
    "coffee",
    "coins",
    "gravel",
    "immunohistochemistry",
    "rocket",
    "stereo_motorcycle",
)
SIDES = (64, 160)
MIN_CONTRAST = 15  # a patch's standard deviation in grey levels; bare sky is not an object
NOISE = 2.0


@dataclass(frozen=True)
class Trial:
    """An example with its box, a picture that holds it at this centre, scale and angle, and one that does not."""

    example: np.ndarray
    box: tuple[int, int, int, int]
    picture: np.ndarray
    centre: np.ndarray
    scale: float
    angle: float
    stranger: np.ndarray


@cache
def photograph(name):
    pixels = getattr(samples, name)()
    pixels = pixels[0] if isinstance(pixels, tuple) else pixels
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def trial(seed):
    """Even seeds move the whole photograph. Odd ones paste the patch alone into another photograph."""
    rng = np.random.default_rng(seed)
    example, stranger = (photograph(name) for name in rng.choice(PHOTOGRAPHS, 2, replace=False))
    while True:
        size = rng.integers(*SIDES, 2)
        corner = rng.integers(0, np.array(example.shape[1::-1]) - size)
        window = np.s_[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
        if example[window].mean(axis=-1).std() >= MIN_CONTRAST:
            break
    scale, angle = 2 ** rng.uniform(-1, 1), rng.uniform(-180, 180)
    margin = scale * np.hypot(*size) / 2
    frame = np.maximum(stranger.shape[1::-1], np.ceil(2 * margin) + 8).astype(int)
    centre = rng.uniform(margin, frame - margin)
    move = (
        transform.SimilarityTransform(translation=-(corner + (size - 1) / 2))
        + transform.SimilarityTransform(scale=scale, rotation=-np.radians(angle))
        + transform.SimilarityTransform(translation=centre)
    )
    opaque = np.full(example.shape[:2], float(seed % 2 == 0))
    opaque[window] = 1
    layers = np.dstack([example, opaque]).astype(np.float32)
    moved = transform.warp(layers, move.inverse, output_shape=frame[::-1], order=1)
    behind = transform.resize(stranger, frame[::-1], order=1, preserve_range=True, anti_aliasing=False)
    picture = behind + moved[..., 3:] * (moved[..., :3] - behind) + rng.normal(0, NOISE, (*frame[::-1], 1))
    picture = np.clip(np.rint(picture), 0, 255).astype(np.uint8)
    return Trial(example, (*corner.tolist(), *size.tolist()), picture, centre, scale, angle, stranger)
