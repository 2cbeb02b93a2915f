"""The demonstration's pictures."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from ..example import Example
from ..pictures import load_pixels
from ..report import show
from .jobs import Showing

PANEL = (560, 420)
INSET = 140
GAP = 8
COLUMNS = 3
GROUND = (24, 26, 30)


def side_by_side(showing: Showing) -> Image.Image:
    """The example, and to its right the result."""
    result = show(showing.result, size=800)
    example = _close_up(showing.example, 400)
    sheet = Image.new("RGB", (example.width + GAP + result.width, result.height), GROUND)
    top = (result.height - example.height) // 2
    sheet.paste(example, (0, top))
    sheet.paste(result, (example.width + GAP, 0))
    _tag(sheet, "example", (0, top), 20)
    return sheet


def overview(showings: Mapping[str, Showing]) -> Image.Image:
    """All results under their jobs' names, each with its example in a corner."""
    rows, (width, height) = -(-len(showings) // COLUMNS), PANEL
    sheet = Image.new("RGB", (COLUMNS * (width + GAP) - GAP, rows * (height + GAP) - GAP), GROUND)
    for index, (name, showing) in enumerate(showings.items()):
        panel = ImageOps.fit(show(showing.result, size=width), PANEL, centering=(0, 0))
        inset = ImageOps.expand(_close_up(showing.example, INSET), 2, "white")
        panel.paste(inset, (GAP, height - GAP - inset.height))
        _tag(panel, "example", (GAP, height - GAP - inset.height), 14)
        _tag(panel, name, (width - GAP, height - GAP), 24, leftwards=True)
        sheet.paste(panel, (index % COLUMNS * (width + GAP), index // COLUMNS * (height + GAP)))
    return sheet


def _close_up(example: Example, side: int) -> Image.Image:
    """The example's object with its marks."""
    pixels = load_pixels(example.picture)
    (x, y, width, height), _ = example.locate(pixels)
    margin = 0.06 * max(width, height)
    left, top = max(0, round(x - margin)), max(0, round(y - margin))
    window = np.s_[top : round(y + height + margin), left : round(x + width + margin)]
    cut_out = Example(
        pixels[window],
        None if example.landmarks is None else example.landmarks - (left, top),
        (x - left, y - top, width, height),
        parts=None if example.parts is None else example.parts[window],
        palette=example.palette,
    )
    return show(cut_out, size=side)


def _tag(image: Image.Image, text: str, corner: tuple[int, int], size: int, leftwards: bool = False) -> None:
    draw, font, pad = ImageDraw.Draw(image, "RGBA"), ImageFont.load_default(size), size // 3
    width, height = draw.textlength(text, font) + 2 * pad, size + 2 * pad
    left, top = corner[0] - width * leftwards, corner[1] - height
    draw.rectangle((left, top, left + width, top + height), (0, 0, 0, 190))
    draw.text((left + width / 2, top + height / 2), text, "white", font, "mm")
