"""Small pictures and files that the tests write themselves."""

from functools import cache

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont
from skimage import data

# What a camera stores under each EXIF orientation, given the upright picture.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}

# The astronaut's eyes, nose, mouth corners and chin in `portrait`, and the box around her face.
FACE_POINTS = np.array([(52.0, 46.0), (73.0, 47.5), (62.0, 58.5), (52.5, 66.0), (71.0, 67.5), (61.5, 82.0)])
FACE_NAMES = ("right eye", "left eye", "nose", "mouth right", "mouth left", "chin")
FACE_BOX = (34, 22, 58, 66)


@cache
def _reduced(name):
    pixels = np.asarray(Image.fromarray(getattr(data, name)()).reduce(2))
    pixels.flags.writeable = False
    return pixels


def portrait(right=0, down=0):
    """144×120 RGB pixels of the astronaut, with her face moved by up to 50 pixels right and 4 down."""
    return _reduced("astronaut")[4 - down : 124 - down, 50 - right : 194 - right]


def other(name):
    """144×120 pixels from the middle of another of scikit-image's photographs."""
    pixels = _reduced(name)
    top, left = (pixels.shape[0] - 120) // 2, (pixels.shape[1] - 144) // 2
    return pixels[top : top + 120, left : left + 144]


def save(path, pixels, orientation=1, **options):
    """Write upright pixels as a camera held this way would, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if orientation != 1:
        options["exif"] = Image.Exif()
        options["exif"][ExifTags.Base.Orientation] = orientation
    Image.fromarray(np.ascontiguousarray(STORED[orientation](pixels))).save(path, **options)
    return path


def button(label):
    """140×52 RGB pixels that differ from another button's in their words alone."""
    image = Image.new("RGB", (140, 52), "white")
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((6, 6, 133, 45), 8, (30, 90, 200))
    draw.text((70, 26), label, "white", ImageFont.load_default(18), anchor="mm")
    return np.array(image)


def screen(*labels):
    """A row of buttons, 20 pixels from the edges."""
    return np.pad(np.hstack([button(label) for label in labels]), ((20, 20), (20, 20), (0, 0)), constant_values=255)
