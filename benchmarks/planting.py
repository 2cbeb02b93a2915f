"""Patches of scikit-image's photographs, planted at a known place, size and angle."""

import io
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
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


def trial(seed, sides=SIDES):
    """Even seeds move the whole photograph. Odd ones paste the patch alone into another photograph."""
    rng = np.random.default_rng(seed)
    example, stranger = (photograph(name) for name in rng.choice(PHOTOGRAPHS, 2, replace=False))
    while True:
        size = rng.integers(*sides, 2)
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


def degraded(seed):
    """A trial as another camera would show it: from the side, blurred, in uneven light of another colour, as a JPEG.

    In every third, the picture's edge cuts the patch.
    """
    case, rng = trial(seed), np.random.default_rng([seed, 1])
    turn = transform.SimilarityTransform(rotation=rng.uniform(0, np.pi))
    about = transform.SimilarityTransform(translation=-case.centre) + turn
    tilt = transform.ProjectiveTransform(
        np.array([[rng.uniform(0.7, 1), 0, 0], [0, 1, 0], [rng.uniform(-1e-3, 1e-3), 0, 1]])
    )
    move = np.linalg.inv(about.params) @ tilt.params @ about.params
    picture = transform.warp(case.picture, np.linalg.inv(move), order=1, mode="edge")
    picture = ndimage.gaussian_filter(picture, (*[rng.uniform(0, 1.5)] * 2, 0)) ** rng.uniform(0.6, 1.6)
    picture *= rng.uniform(0.6, 1, 3) * np.linspace(1, rng.uniform(0.4, 1), picture.shape[1])[:, None]
    file = io.BytesIO()
    Image.fromarray(np.uint8(255 * picture.clip(0, 1))).save(file, "JPEG", quality=int(rng.integers(20, 90)))
    end = round(case.centre[0] + case.scale * min(case.box[2:]) * rng.uniform(0.1, 0.4)) if seed % 3 == 0 else None
    return replace(case, picture=np.array(Image.open(file))[:, :end])


def covered(seed):
    """A trial in which a bar or a disc, plain or cut from another photograph, comes from outside to hide a part."""
    case, rng = trial(seed), np.random.default_rng([seed, 2])
    y, x = np.indices(case.picture.shape[:2])
    half = case.scale * min(case.box[2:]) / 2
    place = (x - case.centre[0] + 1j * (y - case.centre[1])) * np.exp(2j * np.pi * rng.random()) / half
    bar, disc = abs(place.imag - rng.uniform(0, 0.7)) < rng.uniform(0.1, 0.25), abs(place - rng.uniform(1.3, 1.8)) < 1.2
    cover = np.resize(case.stranger[::-1], case.picture.shape) if seed % 4 == 1 else rng.integers(0, 256, 3, np.uint8)
    return replace(case, picture=np.where((bar if seed % 3 else disc)[..., None], cover, case.picture))


def retaken(picture, rng):
    """The same uint8 picture at any angle, smaller, a little tilted, in uneven light, with noise, as a JPEG."""
    centre = transform.SimilarityTransform(translation=-np.array(picture.shape[1::-1]) / 2)
    move = transform.AffineTransform(scale=rng.uniform(0.6, 1) * rng.uniform(0.9, 1, 2), rotation=rng.uniform(-3, 3))
    moved = transform.warp(picture, (centre + move + centre.inverse).inverse, mode="edge")
    moved = (moved.T * np.linspace(rng.uniform(0.5, 1), 1, len(moved))).T + rng.normal(0, 0.008, moved.shape)
    file = io.BytesIO()
    Image.fromarray(np.uint8(255 * moved.clip(0, 1))).save(file, "JPEG", quality=int(rng.integers(50, 95)))
    return np.array(Image.open(file))


LABELS = (
    *("Save", "Save as", "Open", "Close", "Cancel", "Confirm", "Level 3", "Level 8", "Sign in", "Sign up"),
    *("Next", "Back", "Start", "Stop", "Page 10", "Page 16", "Accept", "Reject", "Upload", "Unload"),
)


def buttons(seed):
    """A button, a screen of buttons that differ in their words alone, and the centre of the same one if it is there."""
    rng = np.random.default_rng(seed)
    width, height, radius = int(rng.integers(90, 220)), int(rng.integers(34, 64)), int(rng.integers(0, 16))
    colour, font = tuple(rng.integers(0, 170, 3).tolist()), ImageFont.load_default(int(height * rng.uniform(0.3, 0.5)))

    def button(label):
        image = Image.new("RGB", (width + 12, height + 12), "white")
        draw = ImageDraw.Draw(image)
        draw.rounded_rectangle((6, 6, width + 5, height + 5), radius, colour)
        draw.text((width / 2 + 6, height / 2 + 6), label, "white", font, anchor="mm")
        return np.array(image)

    wanted = int(rng.integers(len(LABELS)))
    shown = [n for n in rng.permutation(len(LABELS)) if n not in (wanted, wanted ^ 1)][:10]
    shown = rng.permutation([*shown, wanted ^ 1, wanted if seed % 2 else shown[0]]).reshape(4, 3)
    screen = np.pad(
        np.vstack([np.hstack([button(LABELS[n]) for n in row]) for row in shown]),
        ((20, 20), (20, 20), (0, 0)),
        constant_values=255,
    )
    scale = rng.choice([1, 1, 0.75, 1.25, 1.5])
    screen = Image.fromarray(screen).resize(
        np.rint(np.multiply(screen.shape[1::-1], scale)).astype(int), Image.Resampling.LANCZOS
    )
    centres = [
        (np.array([(j + 0.5) * (width + 12), (i + 0.5) * (height + 12)]) + 20) * scale
        for i, j in np.argwhere(shown == wanted)
    ]
    return button(LABELS[wanted]), np.array(screen), centres
