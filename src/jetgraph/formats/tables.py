"""CSV that is safe to open in a spreadsheet, and CSV as a spreadsheet saves it."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from ..errors import InputError
from ..files import PathLike, read_bytes, replacing
from .numbers import MISSING, NumberReader

# Text that a spreadsheet would run as a formula, or that a reader would trim. An apostrophe in front keeps it as it is.
NEEDS_GUARD = re.compile(r"'*[-=+@\s].*|.*\s", re.DOTALL)

# A header is looked for in this many rows, below any title.
HEADER_REACH = 30

PICTURE_KEYS = ("image", "picture", "filename", "file", "imagename", "imagepath", "path", "photo", "img")

# As people type them, and as spreadsheets save them in their own language.
TRUE = re.compile(r"true|t|1|1\.0|yes|y|x|wahr|vrai|verdadei?ro|vero|waar|истина")
FALSE = re.compile(r"false|f|0|0\.0|no|n|falsch|faux|falso|onwaar|ложь")


def format_cell(value: object) -> str:
    """None and NaN are empty, booleans are as R reads them, floats keep eight digits, and text stays text."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else repr(float(f"{value:.8g}"))
    if isinstance(value, int | np.integer):
        return str(value)
    text = "" if value is None else str(value)
    return f"'{text}" if NEEDS_GUARD.fullmatch(text) else text


def row_writer(file: IO[str]) -> Callable[[Iterable[object]], None]:
    """A function that writes one row to a file opened with `newline=""`."""
    writer = csv.writer(file)
    return lambda row: writer.writerow(map(format_cell, row))


def table_text(header: Iterable[Iterable[object]], rows: Iterable[Iterable[object]]) -> str:
    """CSV with one or more header rows."""
    text = io.StringIO(newline="")
    write = row_writer(text)
    for row in chain(header, rows):
        write(row)
    return text.getvalue()


@contextmanager
def csv_writer(path: PathLike, header: Sequence[str]) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yield a function that writes one row. The file appears, whole, when the block ends."""
    with _draft(path) as file:
        write = row_writer(file)
        write(header)
        yield write


def write_matrix(path: PathLike, names: Sequence[str], values: np.ndarray) -> None:
    """Write a square table with the names along its top and down its side."""
    with _draft(path) as file:
        row_writer(file)(["image", *names])
        writer = csv.writer(file)  # millions of numbers are too many for `format_cell`
        for name, row in zip(names, values, strict=True):
            writer.writerow([format_cell(name), *map("{:.5f}".format, row.tolist())])


@contextmanager
def _draft(path: PathLike) -> Iterator[IO[str]]:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file


def column_key(title: str) -> str:
    """A header cell without its case, spacing and a unit of pixels: `File Name` is `filename`, `X (px)` is `x`."""
    return re.sub(r"[(\[](px|pixels?)[)\]]|(?<!^)[\s_.-]", "", title.casefold())


@dataclass(frozen=True)
class Table:
    """The rows below a header, each with its line number and as many cells as the header."""

    path: Path
    header: list[str]
    rows: list[tuple[int, list[str]]]
    above: list[list[str]]
    delimiter: str

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(title) for title in self.header]

    def column(self, *keys: str) -> int | None:
        """The column with the first of these keys that the header has."""
        key = next((key for key in keys if key in self.keys), None)
        if key is not None and self.keys.count(key) > 1:
            raise InputError(f"{self.path}: two columns are called {key}; rename or remove one.")
        return None if key is None else self.keys.index(key)

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """(rows, columns) values, NaN where missing."""
        texts = (cells[column] for _, cells in self.rows for column in columns)
        read = NumberReader(texts, "." if self.delimiter == "," else None)
        values = [[read(cells[column], self.where(line)) for column in columns] for line, cells in self.rows]
        return np.array(values, float).reshape(len(self.rows), len(columns))

    def texts(self, *keys: str) -> list[str]:
        """The cells of `column`, or empty ones."""
        column = self.column(*keys)
        return ["" if column is None else cells[column] for _, cells in self.rows]

    def values(self, *keys: str) -> np.ndarray:
        column = self.column(*keys)
        return np.full(len(self.rows), np.nan) if column is None else self.numbers([column])[:, 0]

    def flags(self, key: str) -> list[bool | None]:
        """None for a missing one."""
        texts = [text.casefold() for text in self.texts(key)]
        for (line, _), text in zip(self.rows, texts, strict=True):
            if not (text in MISSING or TRUE.fullmatch(text) or FALSE.fullmatch(text)):
                raise InputError(
                    f"{self.where(line)}: {key} is {text[:40]!r}; write TRUE or FALSE, or rename the column."
                )
        return [None if text in MISSING else bool(TRUE.fullmatch(text)) for text in texts]

    def coordinates(self, pairs: Sequence[int]) -> np.ndarray:
        """(rows, points, 2) from the columns x, y, x, y, ..."""
        points = self.numbers(pairs).reshape(len(self.rows), len(pairs) // 2, 2)
        for row in np.flatnonzero((np.isnan(points).sum(axis=2) == 1).any(axis=1)):
            raise InputError(f"{self.where(self.rows[row][0])}: a point has only one of x and y; give both or neither.")
        return points

    def three_dimensional(self) -> InputError:
        return InputError(f"{self.path}: its landmarks are 3-D; give x and y in the pixels of a picture, without z.")

    def where(self, line: int) -> str:
        return f"{self.path}, line {line}"


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8').") from None


def read_table(text: str, path: Path, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """A table with any usual separator. `expected` tells the user which columns a header needs."""
    for delimiter in ",;\t|" + " " * (path.suffix.lower() == ".txt"):
        rows, above = _rows(text, delimiter, path), []
        try:
            for _, (_, cells) in zip(range(HEADER_REACH), rows, strict=False):
                if is_header(cells):
                    break
                above.append(cells)
            else:
                continue
        except InputError:  # quotes make sense only with the right delimiter
            continue
        header = cells[: max(index for index, cell in enumerate(cells) if cell) + 1]
        body = [(line, _fitted(row, len(header), f"{path}, line {line}")) for line, row in rows if row != cells]
        return Table(path, header, body, above, delimiter)
    raise InputError(f"{path}: no header was found; the table needs a row that names its columns, {expected}.")


def _rows(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [
                cell[1:] if cell[:1] == "'" and NEEDS_GUARD.fullmatch(cell[1:]) else cell.strip() for cell in cells
            ]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; check its quotation marks.") from error


def _fitted(cells: list[str], count: int, where: str) -> list[str]:
    if any(cells[count:]):
        raise InputError(
            f"{where}: the row has more cells than the header; put quotation marks around text and numbers "
            "that hold the separator."
        )
    return cells[:count] + [""] * (count - len(cells))
