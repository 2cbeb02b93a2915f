"""Results to standard output; progress and messages to standard error. Users' text is never read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len, set_cell_size

# In a name, these could start a new line or command the terminal.
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# A longer text pushes its own row out of line, and not the whole table off the screen.
WIDEST_COLUMN = 60


def printable(text: str) -> str:
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def complain(message: str) -> None:
    note(f"Error: {message}")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def progress[Item](items: Iterable[Item], total: int | None, label: str) -> Iterator[Item]:
    """Pass the items through, with a bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn(label, markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True, soft_wrap=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total)


@dataclass(frozen=True)
class Column:
    """A record's key as a column. With `digits` it holds numbers, or lists of them, and is aligned right."""

    key: str
    digits: int | None = None
    width: int = 0

    def text(self, value: Any) -> str:
        if value is None:
            return "-"
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, list | tuple):
            return ("," if self.digits is not None else ", ").join(map(self.text, value))
        return printable(str(value)) if self.digits is None else f"{value:z.{self.digits}f}"

    def cell(self, text: str) -> str:
        width = max(self.width, cell_len(self.key), cell_len(text))
        return set_cell_size(text, width) if self.digits is None else text.rjust(width)


POSE = [Column("box", 0, 19), Column("scale", 3), Column("angle", 1, 6)]


def without_guess(record: Mapping[str, Any]) -> dict[str, Any]:
    """For a table: no pose where nothing was found."""
    return {} if record["found"] else dict.fromkeys(("box", "scale", "angle", "mirrored"))


def text_column(key: str, values: Iterable[object]) -> Column:
    """A column as wide as these values."""
    return Column(key, width=min(WIDEST_COLUMN, max((cell_len(str(value)) for value in values), default=0)))


class Printer:
    """Prints records as they come: as the rows of a table, or whole as one JSON object a line."""

    def __init__(self, columns: Sequence[Column], as_json: bool) -> None:
        self._columns, self._as_json, self._has_header = columns, as_json, False

    def __call__(self, record: Mapping[str, Any], shown: Mapping[str, Any] | None = None) -> None:
        """`shown` adds or replaces values in the table alone."""
        if self._as_json:
            print(json.dumps(record, allow_nan=False), flush=True)
            return
        if not self._has_header:
            self._has_header = True
            self._print_row(column.key for column in self._columns)
        values = {**record, **(shown or {})}
        self._print_row(column.text(values.get(column.key)) for column in self._columns)

    def _print_row(self, texts: Iterable[str]) -> None:
        print("  ".join(map(Column.cell, self._columns, texts, strict=True)).rstrip(), flush=True)
