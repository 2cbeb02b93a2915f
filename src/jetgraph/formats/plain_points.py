"""Text with an x and a y on each line and no header: one file a picture, under the picture's name."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..example import check_point_count
from .annotation import Annotation
from .locating import Locator
from .numbers import MISSING, read_points, unless_zeros
from .tables import split_lines

# But not a spreadsheet's #DIV/0! or #N/A, which stands for a point.
COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")
NUMBER = re.compile(r"[-+−]?[0-9.,]+([eE][-+]?[0-9]+)?")


def is_plain(text: str) -> bool:
    cells = next((cells for _, cells in _lines(text) if cells), [])
    return len(cells) > 1 and all(NUMBER.fullmatch(cell) or cell.casefold() in MISSING for cell in cells)


def read(text: str, path: Path, locator: Locator) -> list[Annotation]:
    rows = []
    for number, cells in _lines(text):
        rows.append((f"{path}, line {number}", cells))
        check_point_count(len(rows), str(path))
    while not rows[-1][1]:  # a spreadsheet's empty rows
        rows.pop()
    return [Annotation(locator.path(path.stem, path), unless_zeros(read_points(rows)))]


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(split_lines(text, None), 1):
        if line.strip() and not COMMENT.match(line):
            yield number, _cells(line)


def _cells(line: str) -> list[str]:
    """A comma separates only where nothing else does; elsewhere it is a decimal mark."""
    cells = [cell for piece in re.split(r'[;|\s"]+', line) if (cell := piece.strip(","))]
    return cells[0].split(",") if len(cells) == 1 else cells
