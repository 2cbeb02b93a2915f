"""The two jobs that start from a set of things, and not from an example."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from scipy import ndimage
from skimage import data
from skimage.filters import sobel
from skimage.segmentation import watershed

from ..comparison import compare
from ..example import Example
from ..report import show
from ..solvers import LabelingProblem, solve
from .altering import Alteration

CELL = 96


def compare_views() -> tuple[Image.Image, str]:
    pictures = list(data.stereo_motorcycle()[:2])
    for photograph, centre, scale in (data.chelsea(), (225, 150), 1.7), (data.astronaut(), (240, 170), 1.5):
        pictures += [Alteration(centre, scale)(photograph), Alteration(centre, scale, 3, 10, shade=0.5)(photograph)]
    scores = compare(pictures)
    sheet = Image.new("RGB", (CELL * (len(pictures) + 1),) * 2)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(22)
    for row, picture in enumerate(pictures, 1):
        thumbnail = ImageOps.fit(Image.fromarray(picture), (CELL, CELL))
        sheet.paste(thumbnail, (0, CELL * row))
        sheet.paste(thumbnail, (CELL * row, 0))
        for column, score in enumerate(scores[row - 1], 1):
            x, y, level = CELL * column, CELL * row, max(0, score)
            draw.rectangle((x, y, x + CELL, y + CELL), (20, round(24 + 120 * level), round(30 + 150 * level)))
            draw.text((x + CELL / 2, y + CELL / 2), f"{score:z.2f}", "white", font, "mm")
    nearest = (scores - 2 * np.eye(len(scores))).argmax(axis=1)
    paired = np.sum(nearest == np.arange(len(scores)) ^ 1)
    return sheet, f"Two views each of three things: {paired} of {len(scores)} are nearest to their partner."


def solve_graphs() -> tuple[Image.Image, str]:
    coins, alteration = np.pad(data.coins(), 40), Alteration((232, 192), 1.45, 3, ripple=8)
    seeds = np.select([data.coins() < 30, data.coins() > 160], [1, 2])  # surely ground, and surely coin
    bright = np.pad(ndimage.binary_opening(watershed(sobel(data.coins()), seeds) == 2, iterations=2), 40)
    (model, model_sizes), (seen, seen_sizes) = _blobs(bright), _blobs(alteration(255.0 * bright) > 127)
    costs = np.abs(np.log(seen_sizes[:, None] / seen_sizes.mean()) - np.log(model_sizes / model_sizes.mean()))
    here, there = ((nodes - nodes.mean(axis=0)) / (2 * np.hypot(*np.ptp(nodes, axis=0))) for nodes in (seen, model))
    labels = solve(LabelingProblem.from_positions(costs, here, there, alpha=0.1), rng=0).labels
    right = np.sum(np.linalg.norm(model[labels] - alteration.source(seen), axis=1) < 10)
    sheet = Image.new("RGB", (1280, 530))
    sheet.paste(show(Example(coins, model), size=640))
    sheet.paste(show(Example(alteration(coins), seen, landmark_names=map(str, labels + 1)), size=640), (640, 25))
    return sheet, f"Two graphs of coins, matched by size and layout: {right} of {len(seen)} nodes are right."


def _blobs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each blob's (x, y) and area."""
    numbers, count = ndimage.label(mask)
    centres = ndimage.center_of_mass(mask, numbers, range(1, count + 1))
    return np.array(centres)[:, ::-1], np.bincount(numbers.ravel())[1:]


SET_JOBS: dict[str, Callable[[], tuple[Image.Image, str]]] = {"compare": compare_views, "solve": solve_graphs}
