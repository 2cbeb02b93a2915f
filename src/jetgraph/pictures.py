"""The one way in for pictures."""

import os

import numpy as np
from PIL import Image, ImageOps

Picture = str | os.PathLike[str] | Image.Image | np.ndarray

LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def describe(picture: Picture) -> str:
    """What a message calls this picture."""
    return os.fspath(picture) if isinstance(picture, str | os.PathLike) else "the picture"


def load_pixels(picture: Picture) -> np.ndarray:
    """The upright pixels, H×W, H×W×3 or H×W×4, with the values they have. Passing the result in again is free."""
    if isinstance(picture, np.ndarray):
        return picture
    image = ImageOps.exif_transpose(picture if isinstance(picture, Image.Image) else Image.open(picture))
    return np.asarray(image if image.mode in ("L", "RGB", "RGBA") else image.convert("L" if image.mode == "1" else "RGB"))


def load_grey(picture: Picture) -> np.ndarray:
    """Contiguous, writeable float32 H×W brightness, on the scale that the picture has."""
    pixels = load_pixels(picture)
    return np.require(pixels if pixels.ndim == 2 else pixels[..., :3] @ LUMA, np.float32, "CW")
