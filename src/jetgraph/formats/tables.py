"""CSV that is safe to open in a spreadsheet, and CSV as a spreadsheet saves it."""

import csv
import io
import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, groupby, islice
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

# Rows that are packed at a time: few enough to stay in the processor's cache.
BLOCK = 256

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


def write_columns(path: PathLike, columns: Mapping[str, Sequence[object] | np.ndarray]) -> None:
    """Write columns of equal length by name. Neighbouring arrays of floats are formatted in bulk."""
    groups = groupby(columns.values(), lambda column: isinstance(column, np.ndarray) and column.dtype.kind == "f")
    pieces = [_float_cells(list(run)) if are_floats else _text_cells(list(run)) for are_floats, run in groups]
    with _draft(path) as file:
        row_writer(file)(columns)
        file.writelines(",".join(row) + "\r\n" for row in zip(*pieces, strict=True))


def _float_cells(columns: list) -> Iterator[str]:
    form = ",".join(["%.8g"] * len(columns))
    return ((form % tuple(row.tolist())).replace("nan", "") for row in np.column_stack(columns))


def _text_cells(columns: list) -> Iterator[str]:
    # The extra cell keeps a lone empty one from being quoted.
    return (table_text([], [[*row, ""]]).removesuffix(",\r\n") for row in zip(*columns, strict=True))


def sliders_file(landmarks: Path) -> Path:
    return landmarks.with_name(f"{landmarks.stem}.sliders.csv")


def write_sliders(path: PathLike, sliders: np.ndarray) -> None:
    """Write K×3 numbers of semilandmarks between their neighbours, as geomorph's `define.sliders` does."""
    write_columns(path, dict(zip(["before", "slide", "after"], sliders.T, strict=True)))


@contextmanager
def _draft(path: PathLike) -> Iterator[IO[str]]:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        yield file


def column_key(title: str) -> str:
    """A header cell without its case, spacing and a unit of pixels: `File Name` is `filename`, `X (px)` is `x`."""
    return re.sub(r"[(\[](px|pixels?)[)\]]|(?<!^)[\s_.-]", "", title.casefold())


@dataclass(frozen=True)
class Table:
    """The rows below a header, packed so that a million of them take no more room than their text."""

    path: Path
    header: list[str]
    packed: list[list[str]]
    """For each column, its cells in blocks, joined by NUL."""
    lines: np.ndarray
    above: list[list[str]]
    delimiter: str

    def __len__(self) -> int:
        return len(self.lines)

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
        texts = (block.replace("\0", "\n") for column in columns for block in self.packed[column])
        read = NumberReader(texts, "." if self.delimiter == "," else None)
        values = np.empty((len(columns), len(self)))
        for own, column in zip(values, columns, strict=True):
            start = 0
            for cells in (block.split("\0") for block in self.packed[column]):
                own[start : start + len(cells)] = read.many(cells, lambda row: self.where(start + row))  # noqa: B023
                start += len(cells)
        return values.T

    def texts(self, *keys: str) -> list[str]:
        """The cells of `column`, or empty ones."""
        column = self.column(*keys)
        return [""] * len(self) if column is None else self.texts_in(column)

    def texts_in(self, column: int) -> list[str]:
        cells = chain.from_iterable(block.split("\0") for block in self.packed[column])
        return list(map(cache(str), cells))  # equal texts become one object

    def values(self, *keys: str) -> np.ndarray:
        column = self.column(*keys)
        return np.full(len(self), np.nan) if column is None else self.numbers([column])[:, 0]

    def flags(self, key: str) -> list[bool | None]:
        """None for a missing one."""
        texts, meanings = self.texts(key), {}
        for text in dict.fromkeys(texts):
            word = text.casefold()
            if not (word in MISSING or TRUE.fullmatch(word) or FALSE.fullmatch(word)):
                where = self.where(texts.index(text))
                raise InputError(f"{where}: {key} is {text[:40]!r}; write TRUE or FALSE, or rename the column.")
            meanings[text] = None if word in MISSING else bool(TRUE.fullmatch(word))
        return list(map(meanings.get, texts))

    def coordinates(self, pairs: Sequence[int]) -> np.ndarray:
        """(rows, points, 2) from the columns x, y, x, y, ..."""
        points = self.numbers(pairs).reshape(len(self), len(pairs) // 2, 2)
        for row in np.flatnonzero((np.isnan(points[..., 0]) != np.isnan(points[..., 1])).any(axis=1)):
            raise InputError(f"{self.where(row)}: a point has only one of x and y; give both or neither.")
        return points

    def three_dimensional(self) -> InputError:
        return InputError(f"{self.path}: its landmarks are 3-D; give x and y in the pixels of a picture, without z.")

    def where(self, row: int | np.integer) -> str:
        return f"{self.path}, line {self.lines[row]}"


def read_text(path: Path) -> str:
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := read_bytes(path).decode("utf-8-sig")):
            return text
    raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8 (in a spreadsheet, 'CSV UTF-8').")


def read_table(text: str, path: Path, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """A table with any usual separator. `expected` tells the user which columns a header needs."""
    for delimiter in ",;\t|" + " " * (path.suffix.lower() == ".txt"):
        rows, above = _rows(text, delimiter, path), []
        try:
            for cells in islice(filter(any, (list(map(_clean, row)) for _, row in rows)), HEADER_REACH):
                if is_header(cells):
                    break
                above.append(cells)
            else:
                continue
        except InputError:  # quotes make sense only with the right delimiter
            continue
        header = cells[: max(index for index, cell in enumerate(cells) if cell) + 1]
        return Table(path, header, *_body(rows, header, path), above, delimiter)
    raise InputError(f"{path}: no header was found; the table needs a row that names its columns, {expected}.")


def split_lines(text: str, newline: str | None) -> Iterator[str]:
    """As `io.StringIO` gives them, which would take four bytes for each character of the whole text."""
    pieces = (found[0] for found in re.finditer(r"(?s).{1,65536}[^\n]*\n?", text))
    return chain.from_iterable(io.StringIO(piece, newline) for piece in pieces)


def _rows(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(split_lines(text, ""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}; check its quotation marks.") from error


def _clean(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and NEEDS_GUARD.fullmatch(cell[1:]) else cell.strip()


def _body(rows: Iterator[tuple[int, list[str]]], header: list[str], path: Path) -> tuple[list[list[str]], np.ndarray]:
    """A table's packed columns and its lines, without empty rows and without those that repeat the header."""
    packed: list[list[str]] = [[] for _ in header]
    lines, width, nothing = array("i"), len(header), ("", header[0])
    while block := list(islice(rows, BLOCK)):
        kept = []
        for line, row in block:
            if len(row) != width or row[0].strip() in nothing:
                row = _fitted(row, width, f"{path}, line {line}")
                if not any(cleaned := list(map(_clean, row))) or cleaned == header:
                    continue
            kept.append(row)
            lines.append(line)
        for blocks, cells in zip(packed, zip(*kept, strict=True), strict=False):
            text = "\0".join(cells)
            is_clean = "'" not in text and text.split(maxsplit=1) == [text]
            blocks.append(text if is_clean else "\0".join(map(_clean, cells)))
    return packed, np.array(lines)


def _fitted(cells: list[str], width: int, where: str) -> list[str]:
    if any(map(str.strip, cells[width:])):
        raise InputError(
            f"{where}: the row has more cells than the header; put quotation marks around text and numbers "
            "that hold the separator."
        )
    return cells[:width] + [""] * (width - len(cells))
