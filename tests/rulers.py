"""Drawn rulers on photographs, at a known size."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

# A ruler is drawn this many times larger than it appears at size 1, where a millimetre has 5 pixels.
FINE, UNITS_PER_PIXEL = 4, 0.2
LENGTH, WIDTH, SCENE = 420, 48, (900, 700)
BOX = ((SCENE[0] - LENGTH) // 2, (SCENE[1] - WIDTH) // 2, LENGTH, WIDTH)
KINDS = ("numbered", "ticks", "even", "chequered", "bar")


def drawn(kind):
    """`even` has ticks that are all alike, `bar` is a labelled scale bar, and `inches` another ruler altogether."""
    ruler = Image.new("L", (FINE * LENGTH, FINE * WIDTH), 225)
    pen, font = ImageDraw.Draw(ruler), ImageFont.load_default(13 * FINE)

    def mark(left, top, width, height):
        pen.rectangle([FINE * left, FINE * top, FINE * (left + width) - 1, FINE * (top + height) - 1], 30)

    if kind == "chequered":
        for block in range(8):
            mark(10 + 50 * block, 4 + 20 * (block % 2), 50, 20)
    elif kind == "bar":
        mark(10, 30, 400, 10)
        pen.text((FINE * 210, FINE * 16), "80 mm", 30, font, "mm")
    else:
        step, long, longer = (8, 4, 16) if kind == "inches" else (5, 5, 10)
        for tick in range(400 // step + 1):
            height = 20 if kind == "even" else 12 + 6 * (tick % long == 0) + 6 * (tick % longer == 0)
            mark(10 + step * tick, 0, 1.5, height)
            if kind in ("numbered", "inches") and tick % longer == 0:
                pen.text((FINE * (11 + step * tick), FINE * 35), str(tick // longer), 30, font, "mm")
    return ruler


def scene(kind, size=1.0, angle=0.0, hidden=0.0, seed=0, ground="gravel"):
    """A JPEG's grey pixels. Seed 0 leaves the ruler in `BOX`; `hidden` is the share of its length that is covered."""
    rng = np.random.default_rng(seed)
    picture = Image.fromarray(getattr(data, ground)()).convert("L").rotate(90 * seed).resize(SCENE)
    if kind:
        ruler = drawn(kind).convert("LA")
        start = rng.uniform(0, 1 - hidden) * ruler.width
        ruler.paste((0, 0), (round(start), 0, round(start + hidden * ruler.width), ruler.height))
        cos, sin = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))]) / size
        x, y = FINE * (np.array(SCENE) / 2 + rng.uniform(-40, 40, 2) * bool(seed))
        back = cos, -sin, ruler.width / 2 - cos * x + sin * y, sin, cos, ruler.height / 2 - sin * x - cos * y
        laid = ruler.transform([FINE * n for n in SCENE], Image.AFFINE, back, Image.BILINEAR).reduce(FINE)
        picture.paste(laid.convert("L"), mask=laid.getchannel("A"))
    noisy = np.asarray(picture) * rng.uniform(0.6, 1) + rng.normal(0, 3, SCENE[::-1])
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=85)
    return np.asarray(Image.open(file))
