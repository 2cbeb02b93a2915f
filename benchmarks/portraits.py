"""Folders of small and large pictures that nothing was tuned to, and the command as a user starts it."""

import os
import sys

import numpy as np
from PIL import Image
from skimage.data import astronaut, coffee

from .harness import run_process

FOLDER_SIZES = (100, 1000)
BOX = "--box", "30,20,64,72"


def jetgraph(*arguments, **settings):
    """Seconds and megabytes. Python keeps its bytecode, as it does after `pip install`."""
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **settings}
    return run_process([sys.executable, "-m", "jetgraph", *arguments], environment)


def write_pictures(folder):
    """A face of 128 px, folders of it at other places and angles, and 24 megapixels in which it is 1,300 px wide."""
    photograph, rng = Image.fromarray(astronaut()), np.random.default_rng(0)
    small = photograph.reduce(2)
    small.crop((50, 0, 178, 128)).save(folder / "face.jpg", quality=90)
    for count in FOLDER_SIZES:
        (folder / str(count)).mkdir()
        for number in range(count):
            left = int(rng.integers(30, 70))
            turned = small.rotate(rng.uniform(-15, 15), Image.Resampling.BILINEAR, center=(112, 56))
            turned.crop((left, 0, left + 128, 128)).save(folder / f"{count}/{number}.jpg", quality=90)
    large = Image.fromarray(coffee()).resize((6000, 4000))
    large.paste(photograph.crop((100, 0, 356, 256)).resize((2600, 2600)), (2800, 700))
    large.save(folder / "large.jpg", quality=90)
