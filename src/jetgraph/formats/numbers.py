"""Numbers as people type them and as spreadsheets save them."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from ..errors import InputError

# Where a line is, and its cells.
Row = tuple[str, list[str]]

MISSING = frozenset({"", "na", "nan", "n/a", "#n/a", "null", "none", "-", "?"})

PLAIN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")

# 1,234 or 1.234: a thousand, or one?
TWO_READINGS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")

# 1,234.5 and its kin, with a group separator that is not also the decimal mark.
GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,'’ \xa0\u202f])[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]*)?")

# No picture is 100,000 pixels wide, so 123,456 has a decimal mark.
LARGEST_THOUSANDS = 99

# Far above any coordinate or scale, and far below where arithmetic overflows.
LARGEST = 1e15

# A number that ends in decimals behind this mark, and cannot be thousands.
SHOWS_MARK = {
    mark: re.compile(rf"^(?![+-]?[1-9][0-9]?[.,][0-9]{{3}}$)[^{mark}\n]*+[{mark}][^.,\n]*\d$", re.MULTILINE)
    for mark in ".,"
}
WHOLE = re.compile(r"^\d+$", re.MULTILINE)


class NumberReader:
    """Reads one file's numbers. What 1,234 means follows from its other numbers, or is an error."""

    def __init__(self, texts: Iterable[str], usual_mark: str | None) -> None:
        """A text may hold several numbers, one a line."""
        marks, has_whole = set[str](), False
        for lines in texts:
            marks |= {mark for mark in {".", ","} - marks if mark in lines and SHOWS_MARK[mark].search(lines)}
            has_whole = has_whole or not (marks or WHOLE.search(lines) is None)
        # Thousands come with smaller whole numbers; three decimals throughout come with none.
        self._decimal_marks = marks or (
            {usual_mark} if usual_mark and has_whole else set() if has_whole else {".", ","}
        )
        self._is_evident = len(marks) == 1

    def many(self, texts: Sequence[str], where: Callable[[int], str]) -> np.ndarray:
        """The value of each text. `where` takes its index. Plain numbers, which are most, are read all at once."""
        mark, lines = max(self._decimal_marks, default=""), "\n".join(texts)
        if not lines.encode(errors="replace").translate(None, f"0123456789+-eENA\n{mark}".encode()):
            with suppress(ValueError):
                pieces = lines.replace(",", ".").split("\n") if mark == "," else texts
                values = np.array([float(text) if text and text != "NA" else math.nan for text in pieces])
                if len(values) == len(texts) and not (abs(values) > LARGEST).any():
                    return values
        return np.array([self(text, where(index)) for index, text in enumerate(texts)], float)

    def __call__(self, text: str, where: str) -> float:
        """The value, or NaN for a missing one. `where` names the file and the line."""
        text = plain = text.strip().replace("−", "-")
        if text.casefold() in MISSING:
            return math.nan
        if _may_be_thousands(text):
            if text[-4] not in self._decimal_marks:
                if not self._is_evident:
                    raise InputError(f"{where}: {text} could have a decimal mark or thousands; save it as 1234.5 is.")
                plain = text.replace(text[-4], "")
        elif not TWO_READINGS.fullmatch(text) and (grouped := GROUPED.fullmatch(text)):
            plain = text.replace(grouped[1], "")
        plain = plain.replace(",", ".")
        if not PLAIN.fullmatch(plain) or abs(value := float(plain)) > LARGEST:
            raise InputError(f"{where}: {text[:40]!r} is not a number; correct it, or write NA if it is missing.")
        return value


def _may_be_thousands(text: str) -> bool:
    return bool(TWO_READINGS.fullmatch(text)) and abs(int(text[:-4])) <= LARGEST_THOUSANDS


def read_points(rows: Sequence[Row], number: NumberReader | None = None) -> np.ndarray:
    """N×2 from lines of an x and a y. By default they are all the numbers of their file."""
    for where, cells in rows:
        if len(cells) == 3:
            raise InputError(f"{where}: the landmarks are 3-D, or numbered; give only x and y, in a picture's pixels.")
        if len(cells) != 2:
            raise InputError(f"{where}: a point is two numbers with a space between them; correct the line.")
    number = number or NumberReader((text for _, cells in rows for text in cells), ".")
    return as_points(number.many([text for _, cells in rows for text in cells], lambda index: rows[index // 2][0]))


def as_points(values: np.ndarray) -> np.ndarray:
    """N×2 from x, y, x, y, … A point at (−1, −1) is missing."""
    points = values.reshape(-1, 2)
    points[(points == -1).all(axis=1) | np.isnan(points).any(axis=1)] = np.nan
    return points


def unless_zeros(points: np.ndarray) -> np.ndarray:
    """Missing points for a specimen that is all zeros, which is how geomorph saves those not yet marked."""
    return points * np.nan if len(points) > 1 and not points.any() else points


def read_scale(text: str, where: str) -> float | None:
    """Units per pixel, which never has thousands. None if it is missing or 0."""
    return optional(NumberReader([], None)(text.replace(",", "."), where)) or None


def optional(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def format_number(value: float, missing: str = "", decimals: int = 4) -> str:
    """A coordinate or a score, to more decimals than anybody can take for thousands."""
    return missing if math.isnan(value) else f"{value:.{decimals}f}"
