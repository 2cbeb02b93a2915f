"""Text in any script, from the fonts that the system has. Pillow's own has little beyond ASCII."""

import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

# Pillow looks for these names in the system's font folders. Alphabets come first, then East Asian and Indic scripts.
SYSTEM_FONTS = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "LiberationSans-Regular.ttf", "segoeui.ttf", "Arial Unicode.ttf"),
    *("NotoSansCJK-Regular.ttc", "DroidSansFallbackFull.ttf", "wqy-microhei.ttc", "msyh.ttc", "malgun.ttf"),
    *("FreeSans.ttf", "Nirmala.ttf", "Nirmala.ttc", "LeelawUI.ttf", "ebrima.ttf", "seguisym.ttf"),
)

LONGEST = 80

# No font has this code point, so it shows what a font draws for a letter that it lacks.
NO_LETTER = "\U0010ffff"


def lettered(text: str, size: int) -> list[tuple[str, Font]]:
    r"""One line, in pieces that each have a font. A letter that none has is spelt as in \u7fc5, so names stay apart."""
    text = unicodedata.normalize("NFC", text[:LONGEST])
    letters = "".join(letter if _font_for(letter) is not None else ascii(letter)[1:-1] for letter in text)
    if (whole := _font_for(letters)) is not None:  # letters join, and run right to left, only within a piece
        return [(letters, _font(whole, size))]
    return [("".join(piece), _font(name, size)) for name, piece in groupby(letters, _font_for)]


@lru_cache(4096)
def _font_for(text: str) -> str | None:
    """The first font that has all these letters; empty for Pillow's own."""
    return next((name for name in ("", *SYSTEM_FONTS) if all(_has(name, letter) for letter in text)), None)


@lru_cache(4096)
def _has(name: str, letter: str) -> bool:
    if unicodedata.category(letter) in ("Cc", "Cs") or not _is_installed(name):
        return False
    return letter == " " or _shape(name, letter) != _shape(name, NO_LETTER)


def _shape(name: str, letter: str) -> bytes:
    return bytes(_font(name, 20).getmask(letter))


@cache
def _is_installed(name: str) -> bool:
    with suppress(OSError):
        return bool(_font(name, 20))
    return False


@cache
def _font(name: str, size: int) -> Font:
    return ImageFont.truetype(name, size) if name else ImageFont.load_default(size)
