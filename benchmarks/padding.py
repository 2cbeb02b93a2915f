"""Distinct distorted crops of other pictures, with which a gallery is padded to any size."""

import numpy as np
from PIL import Image

from jetgraph.pyramid import Pyramid
from jetgraph.warp import similarity_matrix

SHAPE = (112, 92)


def padding(data, count, start=0):
    """(name, picture). Most are cut from the faces in fasseg, imm and yaleb; the rest from other objects."""
    paths = [
        path
        for name in ("fasseg", "imm", "wings", "snails", "cells")
        for path in sorted((data / name / "images").iterdir())
    ]
    paths += sorted((data / "yaleb").glob("*/*"))[::10]
    sources = [Pyramid(np.array(Image.open(path).convert("L"))) for path in paths]
    for number in range(start, start + count):
        rng = np.random.default_rng(number)
        source = sources[number % len(sources)]
        sides = np.array(source.shape[::-1])
        scale = rng.uniform(0.4, 0.9) * (sides / SHAPE[::-1]).min()
        centre = sides / 2 + rng.uniform(-0.3, 0.3, 2) * (sides - scale * np.array(SHAPE[::-1]))
        matrix = similarity_matrix(np.array(SHAPE[::-1]) / 2, centre, scale, rng.normal(0, 10), rng.random() < 0.5)
        matrix[:2, :2] += rng.normal(0, 0.05 * scale, (2, 2))
        crop = 255 * (source.sample(matrix, SHAPE) / 255) ** rng.uniform(0.7, 1.4) + rng.normal(0, 2, SHAPE)
        yield f"padding {number}", crop.clip(0, 255).astype(np.uint8)
